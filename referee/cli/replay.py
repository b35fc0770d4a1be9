"""`referee replay`: a stored or exported game, for a person or for a bot."""

import sys
from pathlib import Path

import click

from referee.cli import common
from referee.errors import InputError
from referee.text import escaped_json, printable


@click.command()
@click.argument("file", type=common.PATH)
@click.argument("game_id", required=False)
@click.option(
    "--input",
    "seat",
    metavar="SEAT",
    help="Print the exact input of the process in this seat, up to its fault. A number, or the bot's name.",
)
@click.option("--game", "game_file", type=common.PATH, metavar="FILE", help="The game's file, for an export.")
@common.data_option
@common.season_option
def replay(
    file: Path,
    game_id: str | None,
    seat: str | None,
    game_file: Path | None,
    data: Path | None,
    label: str | None,
) -> None:
    """Show a game round by round.

    FILE is a ladder file (.toml), or games from `referee export` or `referee match --save`. GAME_ID is
    MATCH-DEAL-LEG, where the start of MATCH is enough. A file of one game needs none.
    """
    from referee.play.resimulation import Mismatch
    from referee.replay import find
    from referee.replay.narration import narrate
    from referee.replay.seat_input import seat_input, seat_named

    wanted = None if game_id is None else find.parse_game_id(game_id)
    if file.suffix.lower() == ".toml" or data or label is not None:
        if game_file:
            raise InputError("--game is for exports: a ladder's results hold their game. Leave it out.")
        with common.reading_season(file, data, label) as (_, store, season):
            found, spec = find.find_stored(store, season, wanted), season.conditions.game
    else:
        found = find.find_exported(file, wanted)
        spec = find.exported_spec(found.record, game_file)
    game = find.game_of(found.record, spec)
    try:
        if seat is None:
            click.echo(narrate(game, found.record))
            return
        lines = seat_input(game, found, seat_named(found.record, seat))
    except Mismatch as error:
        raise InputError(
            f"Game {printable(found.record.id)} cannot be replayed: {error}. The record is damaged or was edited."
        ) from None
    if sys.stdout.isatty():
        click.echo("\n".join(escaped_json(line.rstrip()) for line in lines))
    else:
        sys.stdout.buffer.writelines(lines)
