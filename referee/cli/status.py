"""`referee status`: what a competition is doing, and what holds it up."""

from pathlib import Path

import click

from referee.cli import bot_options, common


@click.command()
@common.ladder_file
@bot_options.format_option
@common.data_option
def status(file: Path, style: str, data: Path | None) -> None:
    """Show what is being checked and played, and what is held up."""
    from referee.report.status import status_text
    from referee.upkeep.damage import sound_databases
    from referee.upkeep.status import read_status

    ladder = common.load(file, data)
    with sound_databases(ladder.folder):
        found = read_status(ladder)
    if style == "json":
        common.print_json(found)
    else:
        click.echo(status_text(found))
