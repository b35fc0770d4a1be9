"""Games a second against the bare-pipe floor. Each run is paired with a floor run just before it."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import trio
from tabulate import tabulate

from benchmarks import floor
from benchmarks.command import RANDOM_BOT, from_no_results, write_ladder
from referee.bots.recipe import recipe_for
from referee.bots.source import Source
from referee.games.registry import GameSpec, load_game
from referee.play.match import MatchSpec, play_match
from referee.play.seat import Venue
from referee.sandbox.interface import usable_cores
from referee.sandbox.opening import open_sandbox
from referee.sandbox.spec import Program, SandboxSpec
from referee.tasks import gather
from referee.wire.limits import Limits

REPEATS = 3
HEADLINE = "Docker, FIFOs"
_SOURCE = Source({"main.py": RANDOM_BOT.encode()})


async def _built() -> Program:
    async with open_sandbox(SandboxSpec("docker"), print) as sandbox:
        return await sandbox.build(_SOURCE, recipe_for(_SOURCE, sandbox.spec.languages))


async def _fresh_containers_for_every_game(program: Program, matches_a_core: int = 6) -> float:
    game = GameSpec("savanna", 2)
    async with open_sandbox(SandboxSpec("docker"), print) as sandbox:

        async def play_on(core: int) -> None:
            for _ in range(matches_a_core):
                venue = Venue(load_game(game), Limits(), sandbox, core)
                await play_match(MatchSpec(game, Limits(), b"key", range(1)), [program, program], venue)

        cores, began = await sandbox.cores(), time.perf_counter()
        await gather(play_on, cores, len(cores))
        return 2 * matches_a_core * len(cores) / (time.perf_counter() - began)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, program = Path(scratch), trio.run(_built)
        two = write_ladder(folder / "two", [RANDOM_BOT] * 4, "deals = 1000")
        long = write_ladder(folder / "long", [RANDOM_BOT] * 4, "deals = 5000")
        attach = write_ladder(
            folder / "attach", [RANDOM_BOT] * 4, 'deals = 1000\n[docker]\ntransport = "attach"'
        )
        six = write_ladder(folder / "six", [RANDOM_BOT] * 6, "deals = 500\nplayers = 6\nmeetings = 2")
        from_no_results(
            write_ladder(folder / "warm", [RANDOM_BOT] * 6, "deals = 1\nplayers = 6\nmeetings = 1")
        )
        script = ["-u", str(folder / "two" / "bots" / "bot0.py")]
        as_in_image = [*floor.python_of_image(program.location, folder / "root"), *script]
        two_seats = partial(floor.games_a_second, as_in_image, 2, 12, 1000)
        # The same rate from a shorter run, for the rows that are nowhere near it.
        a_leg_a_core = partial(floor.games_a_second, as_in_image, 2, len(usable_cores()), 1000)

        def ladder(file: Path, *options: str) -> Callable[[], float]:
            return lambda: from_no_results(file, *options).rate

        pairs: dict[str, tuple[Callable[[], float], Callable[[], float]]] = {
            HEADLINE: (two_seats, ladder(two)),
            "Docker, long legs": (partial(floor.games_a_second, as_in_image, 2, 12, 5000), ladder(long)),
            "Docker, six seats": (partial(floor.games_a_second, as_in_image, 6, 12, 500), ladder(six)),
            "Process sandbox": (
                partial(floor.games_a_second, [sys.executable, *script], 2, 12, 1000),
                ladder(two, "--sandbox", "process"),
            ),
            "Docker, attach": (a_leg_a_core, ladder(attach)),
            "Fresh processes for every game": (
                a_leg_a_core,
                partial(floor.games_a_second, as_in_image, 2, 60, 1),
            ),
            "Fresh containers for every game": (
                a_leg_a_core,
                partial(trio.run, _fresh_containers_for_every_game, program),
            ),
        }
        chosen = {name: pair for name, pair in pairs.items() if all(word in name for word in sys.argv[1:])}
        runs: dict[str, list[tuple[float, float]]] = {name: [] for name in chosen}
        for _ in range(REPEATS):
            for name in [*chosen, *chosen.keys() & {HEADLINE}]:  # which gets twice the repeats
                bare, ours = chosen[name]
                runs[name].append((bare(), ours()))
    rows = []
    for name, results in runs.items():
        ratios = sorted(ours / bare for bare, ours in results)
        bare_rate, our_rate = map(statistics.median, zip(*results, strict=True))
        rows.append(
            [
                name,
                f"{our_rate:.0f}",
                f"{bare_rate:.0f}",
                *(f"{r:.3f}" for r in (statistics.median(ratios), ratios[0], ratios[-1])),
            ]
        )
    print(
        tabulate(
            rows, ["", "Games a second", "Floor", "Median ratio", "Lowest", "Highest"], disable_numparse=True
        )
    )


if __name__ == "__main__":
    main()
