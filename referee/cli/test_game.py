"""`referee test-game`: for the author of a game."""

from pathlib import Path

import click

from referee.cli import common
from referee.errors import RefereeError
from referee.text import counted, printable


@click.command("test-game")
@click.argument("game")
@click.option(
    "--players",
    type=click.IntRange(2, 1000),
    metavar="N",
    help="Default: the ladder file's, or else the fewest.",
)
@click.option(
    "--games",
    type=click.IntRange(1),
    default=20,
    metavar="N",
    show_default=True,
    help="Random games to play.",
)
def test_game(game: str, players: int | None, games: int) -> None:
    """Run the tests that every game must pass.

    GAME is a game's folder or .py file, a game's name, or a ladder file, whose rules are then used.
    """
    import attrs

    from referee.games.conformance.required import examine
    from referee.games.loading.registry import at_smallest_table, game_spec_for

    if game.endswith(".toml"):
        spec = common.load(Path(game)).setup.game_spec
    else:
        # From its parent, so that `.` works: no ladder file is involved here.
        place = Path(game).resolve()
        inside = game and place.is_dir() and Path.cwd().is_relative_to(place)
        name, base = (f"./{place.name}", place.parent) if inside else (game, Path())
        spec = at_smallest_table(game_spec_for(name, 2, {}, base))
    verdicts = examine(attrs.evolve(spec, players=players or spec.players), games)
    for verdict in verdicts:
        click.echo(f"{'FAIL' if verdict.failure else 'ok':4}  {verdict.claim}")
        if verdict.failure:
            click.echo(f"      {printable(verdict.failure)}")
    if failed := sum(verdict.failure is not None for verdict in verdicts):
        raise RefereeError(f"{printable(spec.name)} failed {counted(failed, 'test')}.")
