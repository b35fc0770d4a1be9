"""Ratings and schedules at a size beyond any contest. Run `python -m benchmarks.scale`."""

import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from referee.rating.elo import rate
from referee.rating.fit import ELO_PER_STRENGTH
from referee.rating.outcomes import Block, Outcomes
from referee.report.result_files import read_results
from referee.report.result_files.verdicts import Choices
from referee.season.schedule import plan_tables, unmet_pairs

BOTS = 1000
GAMES = 1_000_000
MOST_SECONDS = 10
MOST_MIB = 1024


def made_up_outcomes(players: int, games_in_unit: int) -> Outcomes:
    rng = np.random.default_rng(players)
    strengths = rng.normal(0, 200 / ELO_PER_STRENGTH, BOTS)
    units = GAMES // games_in_unit
    strides = rng.integers(1, BOTS // players, (units, players))
    tables = (rng.integers(BOTS, size=(units, 1)) + strides.cumsum(axis=1)) % BOTS
    bots = np.repeat(tables, games_in_unit, axis=0)
    ranks = 1 + (-strengths[bots] - rng.gumbel(size=bots.shape)).argsort().argsort()
    names = tuple(f"bot{number}" for number in range(BOTS))
    return Outcomes(names, (Block(bots, ranks, np.arange(GAMES) // games_in_unit),))


def report(task: str, started: float, good: bool, detail: str = "") -> bool:
    seconds = time.perf_counter() - started
    # The peak of the whole process so far, with the made-up input. macOS counts bytes, Linux KiB.
    mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    good = good and seconds < MOST_SECONDS and mib < MOST_MIB
    print(f"{'ok    ' if good else 'MISSED'} {task}: {seconds:.2f} s, peak {mib:.0f} MiB{detail}", flush=True)
    return good


def time_schedule(count: int, meetings: int, most_tables: int | None = None) -> bool:
    bots = [f"bot{number}" for number in range(count)]
    started = time.perf_counter()
    tables = plan_tables(bots, 4, meetings, "balanced", {}, [])
    good = not unmet_pairs(bots, 4, meetings, {}, tables) and len(tables) <= (most_tables or len(tables))
    seats = Counter(bot for table in tables for bot in table).values()
    detail = f", {len(tables):,} tables, {min(seats)} to {max(seats)} for each bot"
    return report(f"plan and check {count} bots, 4 seats, meetings = {meetings}", started, good, detail)


def time_rating(players: int, games_in_unit: int) -> bool:
    outcomes = made_up_outcomes(players, games_in_unit)
    started = time.perf_counter()
    rows = rate(outcomes).rows
    return report(f"rate {BOTS:,} bots, {GAMES:,} games of {players}", started, len(rows) == BOTS)


def time_file() -> bool:
    (block,) = made_up_outcomes(2, 2).blocks
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.csv")
        with path.open("w") as file:
            file.write("game,deal,bot,rank\n")
            for row, (bot, rank) in enumerate(zip(block.bots.flat, block.ranks.flat, strict=True)):
                file.write(f"g{row // 2},d{row // 4},bot{bot},{rank}\n")
        started = time.perf_counter()
        rows = rate(read_results(path, Choices(), print)).rows
    return report(f"read and rate a CSV file of {GAMES:,} games of 2", started, len(rows) == BOTS)


def main() -> int:
    results = [
        time_schedule(7, 4),
        time_schedule(50, 1, most_tables=255),
        time_schedule(500, 1),
        time_schedule(500, 4),
        time_rating(2, 2),
        time_rating(4, 200),
        time_file(),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
