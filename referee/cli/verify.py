"""`referee verify`: checks a closed season from its audit file alone."""

from itertools import chain, islice
from pathlib import Path

import click

from referee.cli import common
from referee.errors import InputError
from referee.text import counted, printable

_MOST_PROBLEMS = 1000


@click.command()
@click.argument("audit", type=common.PATH)
@click.option(
    "--hash", "published", metavar="HEX", help="The secret's hash, as published at the season's start."
)
@click.option(
    "--export", type=common.PATH, metavar="FILE", help="An export saved earlier, to look for changes."
)
@click.option(
    "--run-game-code", is_flag=True, help="Allow the game file inside the audit to run on this machine."
)
def verify(audit: Path, published: str | None, export: Path | None, run_game_code: bool) -> int:
    """Derive every deal of a closed season again, replay every game and refit the ratings."""
    from referee.audit.file import parse_header
    from referee.audit.verify import Verifier
    from referee.errors import blaming
    from referee.games.loading.registry import load_game
    from referee.replay.lines import read_lines
    from referee.report.tables import render

    with blaming(audit):
        lines = read_lines(audit)
        header = parse_header(next(lines, b""))
        if header.conditions.game.digest is not None and not run_game_code:
            raise InputError(
                "its game is Python code from the organiser, under conditions.game in the first line."
                " Read it, then allow it to run with --run-game-code."
            )
        verifier = Verifier(header, load_game(header.conditions.game))
        checks = chain(
            verifier.check_header(published), verifier.check_games(lines), verifier.check_results()
        )
        problems = list(islice(checks, _MOST_PROBLEMS))
    if export and len(problems) < _MOST_PROBLEMS:
        with blaming(export):
            problems += islice(verifier.check_export(read_lines(export)), _MOST_PROBLEMS)
    if problems:
        click.echo("\n".join(map(printable, problems)))
        click.echo(
            f"Not verified: {counted(len(problems), 'problem')}{' or more' * (len(problems) >= _MOST_PROBLEMS)}."
        )
        return 1
    click.echo(render(verifier.standings, "table"))
    click.echo("".join(f"\n{printable(note)}" for note in verifier.plan_checks.notes()))
    games, counting = counted(verifier.games, "game"), verifier.standings.games
    click.echo(
        f"Verified: {games} follow from the secret, and the {counting:,} that count give these standings."
    )
    if published is None:
        common.notify(
            "Compare the secret's hash with the one published at the start, or give it with --hash."
        )
    return 0
