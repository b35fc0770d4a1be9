"""`referee backup`."""

from pathlib import Path

import click

from referee.cli import common


@click.command()
@common.ladder_file
@click.option("--out", type=common.PATH, metavar="DIR", required=True, help="A new folder.")
@common.data_option
def backup(file: Path, out: Path, data: Path | None) -> None:
    """Copy the results, teams and uploads as of one moment, also while they are in use."""
    from referee.ladder.file import load_ladder
    from referee.ladder.store.backup import back_up

    back_up(load_ladder(file, data), out)
    common.notify(f"Saved in {out}. Give it to any command as --data. It holds the secrets: keep it private.")
