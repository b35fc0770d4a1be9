"""`referee fairplay` and `referee sources`: what to look at before the prizes."""

import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import click

from referee.cli import bot_options, common


@click.command()
@common.ladder_file
@common.season_option
@bot_options.format_option
@common.sandbox_option
@common.data_option
def fairplay(
    file: Path, label: str | None, style: str, sandbox: common.SandboxChoice, data: Path | None
) -> None:
    """Look for copied entries, and for bots that feed a friend."""
    from referee.fairplay.inquiry import inquire
    from referee.fairplay.report import report_text

    # Whatever a game prints stays out of the report.
    with redirect_stdout(sys.stderr), common.reading_season(file, data, label) as found:
        report = common.run_until_signal(partial(inquire, *found, sandbox, common.notify))
    if style == "json":
        common.print_json(report)
    else:
        click.echo(report_text(report))


@click.command()
@common.ladder_file
@common.season_option
@click.option("--out", type=common.PATH, metavar="DIR", required=True, help="A new or empty folder.")
@common.data_option
def sources(file: Path, label: str | None, out: Path, data: Path | None) -> None:
    """Write each entry's files, for JPlag or MOSS."""
    from referee.fairplay.sources import write_sources

    with common.reading_season(file, data, label) as (ladder, _, season):
        write_sources(season, ladder.shelf, out, common.notify)
