"""`referee rate`: ratings for results from anywhere."""

from pathlib import Path

import click

from referee.cli import common
from referee.text import printable


@click.command()
@click.argument("results", type=common.PATH)
@common.format_option
@common.cross_table_option
@click.option(
    "--bot", multiple=True, metavar="COLUMN", help="The bots' names. Repeat it if a row is a whole game."
)
@click.option("--game", multiple=True, metavar="COLUMN", help="The game's id, if a row is one bot in a game.")
@click.option(
    "--rank", multiple=True, metavar="COLUMN", help="A bot's place, with 1 the best. One for each --bot."
)
@click.option("--score", multiple=True, metavar="COLUMN", help="A bot's score. One for each --bot.")
@click.option("--lowest-wins", is_flag=True, help="A lower score is better, as in golf.")
@click.option(
    "--result",
    multiple=True,
    metavar="COLUMN",
    help="Such as 1-0, or how the first bot did: win, loss or draw.",
)
@click.option("--winner", multiple=True, metavar="COLUMN", help="The winner's name, or draw.")
@click.option(
    "--loser", multiple=True, metavar="COLUMN", help="The loser's name, where --winner is the only other."
)
@click.option("--empty-winner", type=click.Choice(["tie", "unplayed"]), help="What a game with no winner is.")
def rate(
    results: Path,
    style: str,
    cross_table: bool,
    lowest_wins: bool,
    empty_winner: str | None,
    **columns: tuple[str, ...],
) -> None:
    """Rate a CSV or PGN file of results from anywhere.

    A CSV file has a row for each game, as with the columns White, Black and Result, or a row for each bot in
    each game, as with game, bot and rank. The usual titles are recognised, and the options name others.
    The most is 256 MiB, 4,000 bots and 4 million results of a bot in a game.
    """
    from referee.rating import elo
    from referee.report.result_files import read_results
    from referee.report.result_files.forms import Form
    from referee.report.result_files.verdicts import Choices
    from referee.report.tables import render
    from referee.season.rows import Row, ranked
    from referee.season.standings import Standings
    from referee.sheets import plain

    named = Form(**{option: tuple(map(plain, titles)) for option, titles in columns.items()})
    outcomes = read_results(results, Choices(named, lowest_wins, empty_winner), common.notify)
    games = sum(len(block.bots) for block in outcomes.blocks)
    rows = ranked([Row(rating) for rating in elo.rate(outcomes).rows], set(outcomes.bots))
    click.echo(render(Standings(printable(results.stem), rows, outcomes, games), style, cross_table))
