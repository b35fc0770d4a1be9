"""How a ladder grows with cores and games, what it keeps, and how quickly it does nothing."""

import json
import statistics
import tempfile
from pathlib import Path

from benchmarks.big_store import fill_store
from benchmarks.command import RANDOM_BOT, from_no_results, timed, write_ladder
from referee.sandbox.interface import usable_cores
from referee.shipped import SAMPLE_BOTS

REPEATS = 3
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
    from_no_results(ladder)
    one_core = {usable_cores()[0]}
    ratios = [
        from_no_results(ladder, "--jobs", 2).rate / from_no_results(ladder, "--jobs", 1, cores=one_core).rate
        for _ in range(REPEATS)
    ]
    print(f"--jobs 2 against --jobs 1 on one core, 5 ms bots: {statistics.median(ratios):.2f} times as fast")


def ten_times_the_games(folder: Path) -> None:
    few, many = (
        write_ladder(folder / str(deals), [RANDOM_BOT] * 4, f"deals = {deals}") for deals in (500, 5000)
    )
    from_no_results(few)
    before, long, after = from_no_results(few), from_no_results(many), from_no_results(few)
    factor = 2 * long.seconds / (before.seconds + after.seconds)
    print(f"{long.games:,} games against {before.games:,}: {factor:.1f} times as long")
    print(f"Largest process: {before.peak_mib:.0f} MiB and {long.peak_mib:.0f} MiB")
    print(f"Store: {long.store_bytes / long.games:.0f} bytes a game")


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
    for measure in (both_cores, ten_times_the_games, floods, reruns):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))


if __name__ == "__main__":
    main()
