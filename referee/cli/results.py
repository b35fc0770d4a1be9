"""Commands that read results, also while a ladder is running."""

import sys
from pathlib import Path

import click

from referee.cli import common
from referee.errors import InputError


@click.command()
@common.ladder_file
@common.format_option
@common.data_option
@common.season_option
@common.cross_table_option
@common.by_seat_option
@click.option("--division", metavar="NAME", help="Show only its members, with their places among themselves.")
def standings(
    file: Path,
    style: str,
    data: Path | None,
    label: str | None,
    cross_table: bool,
    by_seat: bool,
    division: str | None,
) -> None:
    """Print the standings without playing."""
    from referee.report.tables import render
    from referee.season.standings import narrowed
    from referee.settings import suggestion
    from referee.tournament.reading import read_standings

    with common.reading_season(file, data, label) as (ladder, store, season):
        table = read_standings(ladder, store, season)
        if division is not None and division not in season.terms.divisions:
            raise InputError(
                f"--division: this season has none called {division}. {suggestion(division, season.terms.divisions)}"
            )
        click.echo(
            render(table if division is None else narrowed(table, division), style, cross_table, by_seat)
        )


@click.command()
@common.ladder_file
@common.data_option
@common.season_option
@click.option("--format", "style", type=click.Choice(["jsonl", "csv"]), default="jsonl", show_default=True)
def export(file: Path, data: Path | None, label: str | None, style: str) -> None:
    """Print the games behind the standings."""
    from referee.report.export import as_csv, as_jsonl

    with common.reading_season(file, data, label) as (_, store, season):
        sys.stdout.writelines((as_csv if style == "csv" else as_jsonl)(store.counting_records(season)))


@click.command()
@common.ladder_file
@click.argument("bot")
@common.data_option
@common.season_option
def logs(file: Path, bot: str, data: Path | None, label: str | None) -> None:
    """Explain a bot's faults, and show its stderr."""
    from referee.report.logs import log_paragraphs
    from referee.settings import suggestion

    with common.reading_season(file, data, label) as (_, store, season):
        names = season.terms.lineup.names
        if bot not in names and bot not in season.disqualified:
            raise InputError(f"No bot of this ladder is called {bot}. {suggestion(bot, names)}")
        for paragraph in log_paragraphs(store, season, bot):
            click.echo(paragraph + "\n")
