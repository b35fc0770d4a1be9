"""`referee backup`."""

from pathlib import Path

import click

from referee.cli import common
from referee.errors import RefereeError


@click.command()
@common.ladder_file
@click.option("--out", type=common.PATH, metavar="DIR", required=True, help="A new folder.")
@common.data_option
def backup(file: Path, out: Path, data: Path | None) -> None:
    """Copy the whole competition as of one moment, also while it is running."""
    from referee.upkeep.backup import back_up

    if lost := back_up(common.load(file, data, reading=True), out):
        raise RefereeError(f"Saved in {out}, but not all was there to save. {lost}")
    common.notify(f"Saved. {out / 'ladder.toml'} runs from there. It holds the secrets: keep it private.")
