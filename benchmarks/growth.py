"""How a ladder grows with cores and games, what it keeps, and how quickly it does nothing.

Words after the command choose among the parts, as in `python -m benchmarks.growth floods`.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import docker

from benchmarks.big_store import fill_store
from benchmarks.command import RANDOM_BOT, build, from_no_results, timed, write_ladder
from referee.sandbox import home
from referee.sandbox.docker.engine.calls import HOME_LABEL
from referee.sandbox.interface import usable_cores
from referee.shipped import SAMPLE_BOTS

_FIELD, _FIELD_SECONDS = 300, 75
_ANSWERING = """
import json, sys, time
for line in sys.stdin:
    message = json.loads(line)
    if "legal" in message:
        {work}
    if "id" in message:
        print(json.dumps({{"id": message["id"], "action": message.get("legal", [""])[0]}}))
"""
THINKER = _ANSWERING.format(
    work="until = time.process_time() + 0.005\n        while time.process_time() < until: pass"
)


def both_cores(folder: Path) -> None:
    ladder = write_ladder(folder, [THINKER] * 4, "deals = 10")
    build(ladder)
    two, one = (
        from_no_results(ladder, "--jobs", 2),
        from_no_results(ladder, "--jobs", 1, cores={usable_cores()[0]}),
    )
    print(f"--jobs 2 against --jobs 1 on one core, 5 ms bots: {two.rate / one.rate:.2f} times as fast")


def ten_times_the_games(folder: Path) -> None:
    few, many = (
        write_ladder(folder / str(deals), [RANDOM_BOT] * 4, f"deals = {deals}") for deals in (250, 2500)
    )
    build(few)
    before, long, after = from_no_results(few), from_no_results(many), from_no_results(few)
    factor = 2 * long.seconds / (before.seconds + after.seconds)
    print(f"{long.games:,} games against {before.games:,}: {factor:.1f} times as long")
    print(f"Largest process: {before.peak_mib:.0f} MiB and {long.peak_mib:.0f} MiB")
    print(f"Store: {long.store_bytes / long.games:.0f} bytes a game")


def large_field(folder: Path) -> None:
    """The start of a round robin that would take hours. Its memory stops growing once the cores keep all they may."""
    versions = "".join(f'bot{number} = "bots/bot0.py {number}"\n' for number in range(1, _FIELD))
    ladder = write_ladder(folder, [RANDOM_BOT], f"[versions]\n{versions}")
    build(ladder)
    api, ours = docker.from_env().api, {"label": f"{HOME_LABEL}={home.home_id()}"}
    command = [sys.executable, "-m", "referee", "ladder", str(ladder), "--jobs", "2"]
    before, peak, most, stop_at = _available_mib(), 0.0, 0, float("inf")
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as run:
        while run.poll() is None and time.monotonic() < stop_at:
            time.sleep(3)
            if "To play" in (folder / "log").read_text():
                stop_at = min(stop_at, time.monotonic() + _FIELD_SECONDS)
            containers = [found["Id"] for found in api.containers(filters=ours)]
            # The machine's figure has every process, the engine's too. A container's adds the files it has cached.
            peak = max(peak, before - _available_mib() + sum(_charged_mib(api, one) for one in containers))
            most = max(most, len(containers))
        run.terminate()
    if run.returncode != 130:
        raise RuntimeError((folder / "log").read_text())
    print(f"{_FIELD} bots on two cores: at most {peak:.0f} MiB in all, and {most} containers")
    print(re.findall(r"[\d,]+/[\d,]+ games.*", (folder / "log").read_text())[-1], f"after {_FIELD_SECONDS} s")


def _available_mib() -> float:
    return int(Path("/proc/meminfo").read_text().partition("MemAvailable:")[2].split()[0]) / 1024


def _charged_mib(api: docker.APIClient, container: str) -> float:
    with suppress(OSError):  # it has gone meanwhile
        return (
            float(api.stats(container, stream=False, one_shot=True)["memory_stats"].get("usage", 0)) / 2**20
        )
    return 0


def floods(folder: Path) -> None:
    for megabytes in (1, 10):
        noise = f'"x" * {megabytes}_000_000'
        scripts = [_ANSWERING.format(work=f"sys.{stream}.write({noise})") for stream in ("stderr", "stdout")]
        ladder = write_ladder(
            folder / str(megabytes), [*scripts, RANDOM_BOT], "deals = 2\n[limits]\nmove_ms = 1000"
        )
        print(
            f"Largest process, with bots that flood {megabytes} MB a move: {from_no_results(ladder).peak_mib:.0f} MiB"
        )


def reruns(folder: Path) -> None:
    weekly = (
        "ladder",
        SAMPLE_BOTS.parent / "ladders" / "weekly.toml",
        "--format",
        "json",
        "--data",
        folder / "weekly",
    )
    first = timed(*weekly)
    best, *_, worst = json.loads(first.output)["standings"]
    print(
        f"Weekly: {first.games} games in {first.seconds:.0f} s; best from {best['low']}, worst to {worst['high']}"
    )
    million = (
        "ladder",
        fill_store(folder / "big", 200, 1_000_000),
        "--format",
        "json",
        "--sandbox",
        "process",
    )
    for name, command in {"weekly ladder": weekly, "million games": million}.items():
        runs = [timed(*command) for _ in range(5)]
        if any(run.games for run in runs):
            raise RuntimeError("there was something to play")
        print(
            f"Rerun, {name}: {statistics.median(run.seconds for run in runs):.2f} s, {runs[0].peak_mib:.0f} MiB"
        )
    print(f"--help: {statistics.median(timed('--help').seconds for _ in range(9)):.2f} s")


def main() -> None:
    parts = {part.__name__: part for part in (both_cores, ten_times_the_games, large_field, floods, reruns)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
