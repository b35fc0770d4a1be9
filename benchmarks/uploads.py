"""Thirty teams upload at once while a ladder runs in Docker. Run `python -m benchmarks.uploads`."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from gzip import compress
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from referee.bots.files.intake import read_submission
from referee.bots.files.source import Source
from referee.ladder.file import load_ladder
from referee.shipped import KITS, house_bots
from referee.teams.roster import add_teams
from referee.web.server.client import Client, Receipt

T = TypeVar("T")

TEAMS = 30
DATA_BYTES = 256 << 10  # that do not compress, beside each team's code
HOUSE = ("random", "tips", "counter", "hasty", "gentle", "thrifty")
MOST_PAGE_SECONDS = 1


def wait_for(probe: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + 1800
    while not (value := probe()):
        if time.monotonic() > deadline:
            sys.exit("Gave up waiting for the server.")
        time.sleep(0.1)
    return value


def fetch(url: str) -> bytes:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as answer:
        return bytes(answer.read())


@contextmanager
def serving(file: Path, *options: str) -> Iterator[str]:
    log = file.with_name("log")
    with log.open("w") as stderr:
        server = subprocess.Popen(
            [sys.executable, "-m", "referee", "serve", file, "--port", "0", *options], stderr=stderr
        )

    def address() -> str | None:
        if server.poll() is not None:
            sys.exit(log.read_text())
        found = re.search(r"Serving .* at (\S+)/", log.read_text())
        return found[1] if found else None

    try:
        yield wait_for(address)
    finally:
        server.terminate()
        server.wait()


def measure(url: str, tokens: dict[str, str]) -> bool:
    kit = read_submission(KITS / "python").files
    sources = [Source({**kit, "table.bin": Random(team).randbytes(DATA_BYTES)}) for team in tokens]
    clients = [Client(url, token) for token in tokens.values()]
    together, done = threading.Barrier(TEAMS), threading.Event()

    def standings() -> dict[str, Any]:
        return dict(json.loads(fetch(f"{url}/standings.json")))

    def upload(client: Client, source: Source) -> tuple[Receipt, float]:
        archive = compress(source.pack())
        together.wait()
        began = time.monotonic()
        return client.upload(archive), time.monotonic() - began

    def verdict(client: Client) -> Receipt:
        return wait_for(lambda: None if (receipt := client.status(1)).state == "waiting" else receipt)

    def read_leaderboard() -> list[float]:
        waits = []
        while not done.wait(0.05):
            began = time.monotonic()
            fetch(url)
            waits.append(time.monotonic() - began)
        return waits

    def all_rated() -> dict[str, Any] | None:
        table = standings()
        rated = {row["bot"] for row in table["standings"] if row["games"]}
        return table if rated | {left["bot"] for left in table["excluded"]} >= set(passed) else None

    before = wait_for(lambda: table if (table := standings())["games"] else None)
    with ThreadPoolExecutor(TEAMS + 1) as pool:
        reader, began = pool.submit(read_leaderboard), time.monotonic()
        try:
            receipts, seconds = zip(*pool.map(upload, clients, sources), strict=True)
            running = standings()["unfinished"]
            verdicts = [verdict(client) for client in clients]
            checked = time.monotonic() - began
            passed = [receipt.team for receipt in verdicts if receipt.state == "passed"]
            after = wait_for(all_rated)
            rated = time.monotonic() - began
        finally:
            done.set()
        waits = sorted(reader.result())

    kept = sum(
        source.digest == receipt.digest == final.digest
        for source, receipt, final in zip(sources, receipts, verdicts, strict=True)
    )
    faults = sum(sum(row["faults"].values()) for row in after["standings"])
    print(f"Ladder running during the uploads: {running}")
    print(f"Receipts: {kept} of {TEAMS} with the right digest, the last after {max(seconds):.1f} s")
    print(f"Checks: {len(passed)} passed, the last after {checked:.0f} s")
    print(f"All on the leaderboard after {rated:.0f} s; {len(after['excluded'])} left out")
    print(
        f"Faults: {faults} in {after['games']:,} games, {after['games'] - before['games']:,} of them meanwhile"
    )
    print(
        f"Leaderboard: {len(waits):,} answers, median {statistics.median(waits) * 1000:.0f} ms,"
        f" 99th percentile {waits[len(waits) * 99 // 100] * 1000:.0f} ms, slowest {waits[-1] * 1000:.0f} ms"
    )
    whole = kept == len(passed) == TEAMS and not after["excluded"]
    return bool(running and whole and not faults and waits[-1] < MOST_PAGE_SECONDS)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "ladder.toml")
        house = json.dumps([str(house_bots()[bot]) for bot in HOUSE])
        file.write_text(f'game = "savanna"\nhouse_bots = {house}\n')
        tokens = add_teams(load_ladder(file), [f"team {number}" for number in range(TEAMS)])
        with serving(file) as url:
            good = measure(url, tokens)
    print("ok" if good else "FAILED")
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
