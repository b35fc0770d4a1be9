"""Games a second against the bare-pipe floor. Each run is paired with a floor run just before it.

Words after the command choose among the rows, as in `python -m benchmarks.speed default attach`.
"""

import math
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import trio
from attrs import frozen
from tabulate import tabulate

from benchmarks import floor
from benchmarks.command import RANDOM_BOT, from_no_results, write_ladder
from referee.bots.entrant import take_in
from referee.sandbox.interface import usable_cores
from referee.sandbox.opening import open_sandbox
from referee.sandbox.programs import Programs
from referee.sandbox.spec import Program, SandboxKind, SandboxSpec

REPEATS = 3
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
    repeats: int = REPEATS


SHAPES = {
    "default": Shape(16, 2, 50),
    "four-seats": Shape(12, 4, 12),
    "long": Shape(4, 2, 1000),
    "attach": Shape(16, 2, 50, _ATTACH, repeats=1),
    "attach-long": Shape(4, 2, 1000, _ATTACH, repeats=1),
    "process": Shape(16, 2, 50, in_docker=False, repeats=2),
}

Pair = Callable[[], tuple[float, float]]  # the games a second of the yardstick, and then our own


async def _build(bots: Iterable[Path], kind: SandboxKind) -> list[Program]:
    """So that no timed run has to."""
    spec = SandboxSpec(kind)
    with tempfile.TemporaryDirectory() as shelf:
        async with open_sandbox(spec, print) as sandbox:
            programs = Programs(sandbox)
            return [await programs.build(take_in(bot, Path(shelf), spec.languages)) for bot in bots]


def _against_the_floor(shape: Shape, folder: Path) -> Pair:
    scripts, seats = [RANDOM_BOT] * shape.bots, f"players = {shape.players}"
    ladder = write_ladder(folder, scripts, f"{seats}\ndeals = {shape.deals}\n{shape.settings}")
    options = () if shape.in_docker else ("--sandbox", "process")
    built = trio.run(_build, (folder / "bots").iterdir(), "docker" if shape.in_docker else "process")
    python = floor.python_of_image(built[0].location, folder / "root") if shape.in_docker else ["python3"]
    command = [*python, "-u", str(folder / "bots/bot0.py")]
    cores = len(usable_cores())
    legs = cores * math.ceil(_FLOOR_GAMES / shape.players / shape.deals / cores)

    def pair() -> tuple[float, float]:
        bare = floor.games_a_second(command, shape.players, legs, shape.deals)
        return bare, from_no_results(ladder, *options).rate

    return pair


def _weekly() -> tuple[float, float]:
    """The yardstick here is the process sandbox."""
    as_processes, in_docker = (from_no_results(_WEEKLY, "--sandbox", kind) for kind in ("process", "docker"))
    return as_processes.games / as_processes.seconds, in_docker.games / in_docker.seconds


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or [*SHAPES, "weekly"]:
            if name == "weekly":
                runs = [_weekly()]
            else:
                pair = _against_the_floor(SHAPES[name], Path(scratch, name))
                runs = [pair() for _ in range(SHAPES[name].repeats)]
            ratios = sorted(ours / bare for bare, ours in runs)
            bare_rate, our_rate = map(statistics.median, zip(*runs, strict=True))
            spread = (statistics.median(ratios), ratios[0], ratios[-1])
            rows.append([name, f"{our_rate:.0f}", f"{bare_rate:.0f}", *(f"{ratio:.3f}" for ratio in spread)])
    headers = ["", "Games a second", "Floor", "Median ratio", "Lowest", "Highest"]
    print(tabulate(rows, headers, disable_numparse=True))


if __name__ == "__main__":
    main()
