"""What the commands share: options, notices and a clean stop."""

import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import click

from referee.errors import Interrupted
from referee.text import escaped_json, printable_lines

if TYPE_CHECKING:
    from referee.ladder.file import Ladder
    from referee.sandbox.spec import SandboxKind
    from referee.season.season import Season
    from referee.store.results import Store

T = TypeVar("T")
SandboxChoice: TypeAlias = "SandboxKind | None"

PATH = click.Path(path_type=Path, readable=False)

ladder_file = click.argument("file", type=PATH)
data_option = click.option(
    "--data",
    type=PATH,
    metavar="DIR",
    help="The results folder. Default: FILE's stem plus .results, beside it.",
)
season_option = click.option(
    "--season",
    "label",
    metavar="LABEL",
    help="A season's label, or '' for the open ladder. Default: the one played last.",
)
format_option = click.option(
    "--format",
    "style",
    type=click.Choice(["table", "json", "csv", "markdown"]),
    default="table",
    show_default=True,
)
cross_table_option = click.option(
    "--cross-table", is_flag=True, help="Show every bot's score against every other."
)
by_seat_option = click.option("--by-seat", is_flag=True, help="Show every bot's results in each seat.")
sandbox_option = click.option(
    "--sandbox",
    type=click.Choice(["docker", "process"]),
    help="Default: docker. `process` isolates nothing: use it only for bots that you trust.",
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1, 4096), metavar="N", help="Matches at once. Default: one for each core."
)

cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="Play on the workers of this Dask scheduler."
)


def notify(message: str) -> None:
    clear_progress_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(clear_progress_bar + printable_lines(message), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    from referee.settings import to_json

    click.echo(escaped_json(to_json(value)))


def run_until_signal(work: Callable[[], Awaitable[T]], farewell: str = "Interrupted.") -> T:
    """Ctrl-C, SIGTERM and a hang-up cancel the work, which removes its containers as it unwinds."""
    import trio

    from referee.tasks import alongside

    async def until_signal() -> T:
        # Under nohup a hang-up is ignored, and must stay so.
        hang_up = [] if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN else [signal.SIGHUP]
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hang_up) as signals:

            async def await_signal() -> None:
                await anext(signals)
                raise Interrupted(farewell)

            async with alongside(await_signal):
                return await work()

    return trio.run(until_signal)


def load(file: Path, data: Path | None = None, reading: bool = False) -> "Ladder":
    from referee.ladder.file import load_ladder

    return load_ladder(file, data, reading=reading)


@contextmanager
def reading_season(
    file: Path, data: Path | None, label: str | None
) -> Iterator["tuple[Ladder, Store, Season]"]:
    from referee.store.results import open_store
    from referee.tournament.reading import meant_season

    ladder = load(file, data, reading=True)
    with open_store(ladder.folder) as store, store.snapshot():
        yield ladder, store, meant_season(ladder, store, label)
