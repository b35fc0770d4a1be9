"""`referee clean`: frees a competition's disk."""

from functools import partial
from pathlib import Path

import click

from referee.cli import common


@click.command()
@common.ladder_file
@click.option("--dry-run", is_flag=True, help="Say what would be removed, and remove nothing.")
@common.data_option
def clean(file: Path, dry_run: bool, data: Path | None) -> None:
    """Remove the images and builds that no open season or current entry needs.

    Sources and results are never removed, so any bot can be built again.
    """
    from referee.upkeep import cleaning

    freed = common.run_until_signal(partial(cleaning.clean, common.load(file, data), dry_run, common.notify))
    click.echo(cleaning.freed_text(freed, dry_run))
