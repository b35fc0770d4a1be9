"""`referee match`: a quick match with no ladder."""

import os
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from referee.cli import bot_options, common
from referee.errors import InputError

if TYPE_CHECKING:
    from referee.sandbox.spec import SandboxKind


@click.command()
@bot_options.bots_argument
@bot_options.format_option
@click.option(
    "--players",
    type=click.IntRange(2, 1000),
    metavar="N",
    help="Seats at the table. The opponents are repeated to fill them.",
)
@bot_options.ladder_option
@bot_options.seed_option
@click.option(
    "--deals",
    type=click.IntRange(1, 1_000_000),
    default=20,
    metavar="N",
    help="Each is played once in each rotation of the seats. Default: 20.",
)
@click.option("--stderr", is_flag=True, help="Show the bots' stderr as it comes.")
@click.option("--save", type=common.PATH, metavar="FILE", help="Write the games for `referee replay`.")
@click.option(
    "--traffic", type=common.PATH, metavar="DIR", help="Write each process's exact stdin and stdout."
)
@click.option("--no-clock", is_flag=True, help="Wait for every reply, however long it takes: for a debugger.")
@common.sandbox_option
def match(
    bots: tuple[str, ...],
    style: str,
    players: int | None,
    ladder_file: Path | None,
    seed: str | None,
    deals: int,
    stderr: bool,
    save: Path | None,
    traffic: Path | None,
    no_clock: bool,
    sandbox: "SandboxKind | None",
) -> None:
    """Play a quick match, with one BOT for each seat.

    A BOT is a folder, a source file or an archive, or a house bot's name, such as random, tips or counter.
    """
    from contextlib import closing

    import attrs

    from referee.cli.progress import ProgressBar
    from referee.report.export import as_jsonl
    from referee.workbench.match import Friendly, play_friendly
    from referee.workbench.output import match_data, match_text
    from referee.workbench.setup import entering, friendly_key, load_setup_seating, open_venue
    from referee.workbench.traffic import Traffic

    if len(bots) < 2:
        raise InputError("A match needs two bots or more. Add an opponent, such as the house bot random.")
    bots += tuple(islice(cycle(bots[1:]), max((players or 0) - len(bots), 0)))
    setup = load_setup_seating(ladder_file, len(bots), players)
    if save:
        _require_replaceable(save)

    async def run() -> Friendly:
        with (
            entering(bots, setup) as entrants,
            closing(
                Traffic([bot.name for bot in entrants], common.notify, stderr, traffic, no_clock)
            ) as taps,
        ):
            async with open_venue(setup, entrants, sandbox, common.notify) as venue:
                venue = attrs.evolve(venue, clocked=not no_clock)
                return await play_friendly(
                    setup, entrants, venue, friendly_key(seed), range(deals), ProgressBar(), taps.attach
                )

    friendly = common.run_until_signal(run)
    if save:
        with save.open("w", encoding="utf-8") as file:
            file.writelines(as_jsonl(friendly.records()))
    if style == "json":
        common.print_json(match_data(friendly))
    else:
        click.echo(match_text(friendly, save))


def _require_replaceable(path: Path) -> None:
    """Before play, so that no match is lost to a wrong path, and no bot to a misplaced option."""
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"--save: cannot write {path}. Give a file in a folder that exists.")
    if path.is_file():
        with path.open("rb") as file:
            if file.read(10) not in (b"", b'{"format":'):
                raise InputError(f"--save: {path} exists, and holds no games. Choose another file.")
