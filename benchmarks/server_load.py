"""A server with a large contest behind it, and before it readers, slow clients and a rush of uploads. All on loopback.

Run `python -m benchmarks.server_load [DIR]`. The contest takes minutes to make, and is kept in DIR if given.
"""

import gzip
import http.client
import json
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from itertools import combinations
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

import attrs

from benchmarks.command import RANDOM_BOT
from benchmarks.uploads import serving
from referee.admission.check import Step
from referee.bots.files.source import Source
from referee.ladder.file import Ladder, load_ladder
from referee.play.match import MatchResult
from referee.season.formats import basis_of
from referee.season.plan import Table
from referee.season.terms import Entry, Lineup
from referee.store.results import open_store
from referee.store.teams import UploadState, open_teams
from referee.web.server.access import COOKIE
from referee.web.site.addresses import slug

TEAMS, UPLOADS_EACH, SEASONS, SLOW_CLIENTS = 300, 100, 10, 2_000
READERS, ROUNDS, ROUND_SECONDS = 20, 6, 2
RUSH_SECONDS, LAST_UPLOADS, UPLOAD_BYTES = 6, 40, 256 << 10
MOST_START_SECONDS, MOST_CROWDED_SECONDS, MOST_TIMES_THE_LEADERBOARD = 5, 5, 5
PAGES = {
    "The leaderboard": "/",
    "A team's page": "/team",
    "A team's games": f"/team/seasons/{slug('Week 3')}/games",
}
USUAL_OPEN_FILES = 1024
_FORM = {"Content-Type": "application/x-www-form-urlencoded", "Sec-Fetch-Site": "same-origin"}


def make_contest(file: Path) -> None:
    """Every season is a whole round robin. Each of its matches is a copy of one that two house bots played."""
    model = file.with_name("model.toml")
    model.write_text('game = "savanna"\nhouse_bots = ["random", "hasty", "gentle", "thrifty"]\ndeals = 1\n')
    command = [sys.executable, "-m", "referee", "ladder", str(model), "--sandbox", "process"]
    subprocess.run(command, check=True, capture_output=True)
    deadlines = "".join(
        f'[[seasons]]\nlabel = "Week {week}"\ndeadline = 2020-01-{week:02}T18:00:00Z\n'
        for week in range(1, SEASONS + 1)
    )
    file.write_text(f'game = "savanna"\ndeals = 1\n[server]\npractice = false\n{deadlines}')
    ladder = load_ladder(file)
    _add_seasons(ladder, load_ladder(model), _add_uploads(ladder))


def _add_uploads(ladder: Ladder) -> tuple[Entry, ...]:
    steps, entries = [Step(f"step {number}", True, "as long as a real one " * 3) for number in range(9)], []
    with open_teams(ladder.folder, write=True) as teams, teams.alone():
        for number in range(TEAMS):
            teams.add(team := f"team {number}")
            for version in range(UPLOADS_EACH):
                upload = teams.receive(
                    team, received=datetime(2019, 12, 1, tzinfo=UTC) + timedelta(hours=version)
                )
                teams.advance(upload, UploadState.PASSED, digest := f"{number:032}{version:032}", steps)
            entries.append(Entry(team, digest, upload=UPLOADS_EACH))
    return tuple(entries)


def _add_seasons(ladder: Ladder, model: Ladder, entries: tuple[Entry, ...]) -> None:
    with open_store(model.folder) as store:
        pattern, rng = store.season(), Random(0)
        results = [
            MatchResult(store.games(part), part.ranks, part.scores, store.reports(part), part.seconds, True)
            for (part,) in store.parts(pattern).values()
        ]
    tables = [Table((one.bot, other.bot), 0) for one, other in combinations(entries, 2)]
    with open_store(ladder.folder, write=True) as store, store.snapshot():
        for listed in ladder.file.seasons:
            rng.shuffle(tables)  # so that no two plans are the same
            terms = attrs.evolve(pattern.terms, lineup=Lineup(entries), deadline=listed.due.isoformat())
            season = attrs.evolve(pattern, label=listed.label, secret=rng.randbytes(32), terms=terms)
            plan = attrs.evolve(season.plan, tables=tuple(tables), basis=basis_of(season))
            season = store.add_season(attrs.evolve(season, plan=plan), False)
            for match in season.matches():
                store.save_part(season, match, range(1), rng.choice(results))


def ask(port: int, path: str, body: str | None = None, **headers: str) -> http.client.HTTPResponse:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST" if body else "GET", path, body, headers)
        answer = connection.getresponse()
        answer.read()
    if answer.status >= 400:
        sys.exit(f"{path} answered {answer.status}.")
    return answer


def timed(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def beside_slow_clients(port: int, visit: Callable[[], object]) -> list[float]:
    """Half stall in their headers and half in a form. It lasts until the server has sent them all away."""
    fields = "".join(f"{name}: {value}\r\n" for name, value in _FORM.items())
    head = f"POST /team/sign-in HTTP/1.1\r\nHost: a\r\n{fields}Content-Length: 100\r\n\r\ntoken=".encode()
    with ExitStack() as stack:
        for number in range(SLOW_CLIENTS):
            slow = stack.enter_context(socket.create_connection(("127.0.0.1", port), 60))
            slow.sendall(head[:30] if number % 2 else head)
        waits, end = [], time.monotonic() + 15
        while time.monotonic() < end:
            waits.append(timed(visit))
            time.sleep(0.05)
    return waits


def read(port: int, path: str, cookies: list[str], seconds: float) -> list[float]:
    """Each reader asks again as soon as it is answered, and each time as another team."""
    end = time.monotonic() + seconds

    def reader(rng: Random) -> list[float]:
        waits = []
        while time.monotonic() < end:
            waits.append(timed(lambda: ask(port, path, Cookie=rng.choice(cookies))))
        return waits

    with ThreadPoolExecutor(READERS) as threads:
        return [wait for waits in threads.map(reader, [Random() for _ in range(READERS)]) for wait in waits]


def rush(port: int, tokens: list[str], deadline: float) -> list[tuple[float, float]]:
    """Spreads uploads over the last second. For each, when it was sent and the time on its receipt."""
    files = {"main.py": RANDOM_BOT.encode(), "table.bin": Random(0).randbytes(UPLOAD_BYTES)}
    body = gzip.compress(Source(files).pack())

    def upload(number: int) -> tuple[float, float]:
        time.sleep(max(0, deadline - 1 + 0.9 * number / LAST_UPLOADS - time.time()))
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            connection.request("POST", "/api/v1/uploads", body, {"Authorization": f"Bearer {tokens[number]}"})
            sent = time.time()
            return sent, datetime.fromisoformat(json.load(connection.getresponse())["received"]).timestamp()

    with ThreadPoolExecutor(LAST_UPLOADS) as threads:
        return list(threads.map(upload, range(LAST_UPLOADS)))


def measure(file: Path) -> bool:
    with open_teams(load_ladder(file).folder, write=True) as teams, teams.alone():
        tokens = [teams.reissue(f"team {number}") for number in range(TEAMS)]
        token, cookies = tokens[7], [f"{COOKIE}={teams.sign_in(token)}" for token in tokens]
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (USUAL_OPEN_FILES, hard))  # for the server to inherit
    began = time.monotonic()
    with serving(file, "--sandbox", "process") as url:
        port = urlsplit(url).port or 0
        ask(port, "/api/v1/team", Authorization=f"Bearer {token}")
        start = time.monotonic() - began
        ask(port, "/")
        rated = time.monotonic() - began
        resource.setrlimit(resource.RLIMIT_NOFILE, (2 * SLOW_CLIENTS, hard))

        def sign_in() -> str:
            return (
                ask(port, "/team/sign-in", f"token={token}", **_FORM).headers["set-cookie"].partition(";")[0]
            )

        pages: dict[str, list[float]] = {what: [] for what in PAGES}
        for what in [*PAGES] * ROUNDS:  # in turns, since the machine's speed drifts
            pages[what] += read(port, PAGES[what], cookies, ROUND_SECONDS)
        with ProcessPoolExecutor(1) as apart:  # so that the readers' threads do not delay the senders'
            reading = apart.submit(read, port, "/team", cookies, RUSH_SECONDS)
            stamps = rush(port, tokens, deadline := time.time() + RUSH_SECONDS / 2)
            reading.result()
        # Last, since so many sign-ins end that team's oldest session.
        crowded = beside_slow_clients(port, lambda: (ask(port, "/"), ask(port, "/team", Cookie=sign_in())))
    print(f"{TEAMS} teams, {TEAMS * UPLOADS_EACH:,} uploads, {SEASONS} seasons, {READERS} readers")
    print(f"From the command to the first answer: {start:.1f} s, and to the first leaderboard: {rated:.1f} s")
    for what, waits in (*pages.items(), (f"A visit beside {SLOW_CLIENTS:,} slow clients", crowded)):
        median, slowest = statistics.median(waits) * 1000, max(waits) * 1000
        print(f"{what}, {len(waits)} times: median {median:.0f} ms, slowest {slowest:.0f} ms")
    leaderboard, *own = map(statistics.median, pages.values())
    print(f"Times the leaderboard's median: {', '.join(f'{median / leaderboard:.1f}' for median in own)}")
    late, delay = sum(stamp >= deadline for _, stamp in stamps), max(stamp - sent for sent, stamp in stamps)
    print(
        f"Of {LAST_UPLOADS} uploads in the last second, {late} are late."
        f" A stamp is at most {delay * 1000:.0f} ms after the sending."
    )
    return (
        start < MOST_START_SECONDS
        and max(own) < MOST_TIMES_THE_LEADERBOARD * leaderboard
        and max(crowded) < MOST_CROWDED_SECONDS
        and not late
    )


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(sys.argv[1] if sys.argv[1:] else scratch, "ladder.toml")
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            make_contest(file)
        good = measure(file)
    print("ok" if good else "FAILED")
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
