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
@click.option("--game", metavar="COLUMN", help="The game's id, if a row is one bot in a game.")
@click.option(
    "--rank", multiple=True, metavar="COLUMN", help="A bot's place, with 1 the best. One for each --bot."
)
@click.option("--score", multiple=True, metavar="COLUMN", help="A bot's score. One for each --bot.")
@click.option("--lowest-wins", is_flag=True, help="A lower score is better, as in golf.")
@click.option("--result", metavar="COLUMN", help="Such as 1-0, or how the first bot did: win, loss or draw.")
@click.option("--winner", metavar="COLUMN", help="The winner's name, or draw.")
@click.option("--loser", metavar="COLUMN", help="The loser's name, where --winner is the only other.")
def rate(
    results: Path,
    style: str,
    cross_table: bool,
    bot: tuple[str, ...],
    game: str | None,
    rank: tuple[str, ...],
    score: tuple[str, ...],
    lowest_wins: bool,
    result: str | None,
    winner: str | None,
    loser: str | None,
) -> None:
    """Rate a CSV or PGN file of results from anywhere.

    A CSV file has a row for each game, as with the columns White, Black and Result, or a row for each bot in
    each game, as with game, bot and rank. The usual titles are recognised, and the options name others.
    The most is 256 MiB, 4,000 bots and 4 million results of a bot in a game.
    """
    from referee.rating import elo
    from referee.report.result_files import read_results
    from referee.report.result_files.columns import Columns, plain
    from referee.report.tables import render
    from referee.season.rows import Row, ranked
    from referee.season.standings import Standings

    bot, rank, score = (tuple(map(plain, titles)) for titles in (bot, rank, score))
    game, result, winner, loser = (title and plain(title) for title in (game, result, winner, loser))
    outcomes = read_results(
        results, Columns(game, bot, rank, score, result, winner, loser, lowest_wins), common.notify
    )
    games = sum(len(block.bots) for block in outcomes.blocks)
    rows = ranked([Row(rating) for rating in elo.rate(outcomes).rows], house=set())
    click.echo(render(Standings(printable(results.stem), rows, outcomes, games), style, cross_table))
