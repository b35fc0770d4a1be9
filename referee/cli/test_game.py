"""`referee test-game`: for the author of a game."""

from pathlib import Path

import click

from referee.errors import RefereeError
from referee.text import counted, printable


@click.command("test-game")
@click.argument("game")
@click.option(
    "--players", type=click.IntRange(2, 1000), metavar="N", help="Default: the ladder file's, or else 2."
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

    GAME is a game's .py file, a game's name, or a ladder file, whose rules are then used.
    """
    import attrs

    from referee.games.conformance import examine
    from referee.games.registry import game_spec_for
    from referee.ladder.file import load_ladder

    spec = (
        load_ladder(Path(game)).setup.game_spec
        if game.endswith(".toml")
        else game_spec_for(game, 2, {}, Path())
    )
    verdicts = examine(attrs.evolve(spec, players=players or spec.players), games)
    for verdict in verdicts:
        click.echo(f"{'FAIL' if verdict.failure else 'ok':4}  {verdict.claim}")
        if verdict.failure:
            click.echo(f"      {printable(verdict.failure)}")
    if failed := sum(verdict.failure is not None for verdict in verdicts):
        raise RefereeError(f"{printable(spec.name)} failed {counted(failed, 'test')}.")
