"""`referee rate`: ratings for results from anywhere."""

from pathlib import Path

import click

from referee.cli import common
from referee.text import printable


@click.command()
@click.argument("results", type=common.PATH)
@common.format_option
@common.cross_table_option
def rate(results: Path, style: str, cross_table: bool) -> None:
    """Rate a CSV file of results from anywhere.

    It has a row for each bot in each game, with the columns game, bot and rank. The columns match and deal,
    if present, make the intervals honest.
    """
    from referee.ladder.standings import Row, Standings, ranked
    from referee.rating import elo
    from referee.report.results_csv import read_results
    from referee.report.tables import render

    outcomes = read_results(results)
    games = sum(len(block.bots) for block in outcomes.blocks)
    rows = ranked([Row(rating) for rating in elo.rate(outcomes).rows], house=set())
    click.echo(render(Standings(printable(results.stem), rows, outcomes, games), style, cross_table))
