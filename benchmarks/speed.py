"""Games a second against the bare-pipe floor. Each run is paired with a floor run just before it.

Words after the command choose among the rows, as in `python -m benchmarks.speed default attach`.
`--against PYTHON` also times the referee that is installed for that interpreter, such as an earlier release.
"""

import argparse
import math
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from attrs import frozen
from tabulate import tabulate

from benchmarks import floor
from benchmarks.command import RANDOM_BOT, build, from_no_results, timed, write_ladder
from referee.sandbox.interface import usable_cores

_FLOOR_GAMES = 12_000  # divided by the number of seats
_WEEKLY = Path(__file__).parents[1] / "ladders/weekly.toml"
_ATTACH = '[docker]\ntransport = "attach"'


@frozen
class Shape:
    """A ladder of untrusted, instant Python bots."""

    bots: int
    players: int
    deals: int
    settings: str = ""
    in_docker: bool = True


SHAPES = {
    "default": Shape(16, 2, 50),
    "four-seats": Shape(12, 4, 12),
    "long": Shape(4, 2, 1000),
    "attach": Shape(16, 2, 50, _ATTACH),
    "attach-long": Shape(4, 2, 1000, _ATTACH),
    "process": Shape(16, 2, 50, in_docker=False),
}

Round = Callable[[], list[float]]  # the games a second of the yardstick, our own, and any other referee's


def _against_the_floor(shape: Shape, folder: Path, other: str | None) -> Round:
    scripts, seats = [RANDOM_BOT] * shape.bots, f"players = {shape.players}"
    ladder = write_ladder(folder, scripts, f"{seats}\ndeals = {shape.deals}\n{shape.settings}")
    options = () if shape.in_docker else ("--sandbox", "process")
    built = build(ladder, "docker" if shape.in_docker else "process")
    python = floor.python_of_image(built[0].location, folder / "root") if shape.in_docker else ["python3"]
    command = [*python, "-u", str(folder / "bots/bot0.py")]
    cores = len(usable_cores())
    legs = cores * math.ceil(_FLOOR_GAMES / shape.players / shape.deals / cores)
    if other:  # its images may differ from ours
        for bot in (folder / "bots").iterdir():
            timed("match", bot, "random", "--deals", 1, *options, python=other)

    def one_round() -> list[float]:
        bare = floor.games_a_second(command, shape.players, legs, shape.deals)
        referees = filter(None, (sys.executable, other))
        return [bare, *(from_no_results(ladder, *options, python=each).rate for each in referees)]

    return one_round


def _weekly() -> list[float]:
    """The yardstick here is the process sandbox."""
    runs = (from_no_results(_WEEKLY, "--sandbox", kind) for kind in ("process", "docker"))
    return [run.games / run.seconds for run in runs]


def _ratio(rounds: list[list[float]], yardstick: int) -> str:
    ratios = sorted(rates[1] / rates[yardstick] for rates in rounds)
    spread = f" ({ratios[0]:.2f} to {ratios[-1]:.2f})" if len(ratios) > 1 else ""
    return f"{statistics.median(ratios):.2f}{spread}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=[*SHAPES, "weekly"])
    parser.add_argument("--against", metavar="PYTHON")
    parser.add_argument("--rounds", type=int, default=3)
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.rows:
            folder = Path(scratch, name)
            run = _weekly if name == "weekly" else _against_the_floor(SHAPES[name], folder, options.against)
            rounds = [run() for _ in range(options.rounds)]
            bare, ours, *other = (f"{statistics.median(rates):.0f}" for rates in zip(*rounds, strict=True))
            rows.append(
                [name, ours, bare, _ratio(rounds, 0), *([*other, _ratio(rounds, 2)] if other else [])]
            )
    headers = ["", "Games a second", "Floor", "Ratio", "The other referee", "Ratio"]
    print(tabulate(rows, headers[: max(map(len, rows))], disable_numparse=True))


if __name__ == "__main__":
    main()
