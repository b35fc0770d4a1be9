"""`referee init`: a working ladder to start from."""

from pathlib import Path

import click

from referee.cli import common
from referee.errors import InputError

_LADDER = """\
game = "savanna"
bots = ["submissions/*"]       # folders, archives or single files; only ever run in a sandbox
house_bots = ["house_bots/*"]  # your own; they run as plain processes where there is no Docker

players = 2  # seats at a table
deals = 50   # in each match; every deal is played once in each rotation of the seats

[limits]
move_ms = 100
bank_ms = 1000
memory_mb = 256
"""


@click.command()
@click.argument("folder", metavar="DIR", type=common.PATH)
def init(folder: Path) -> None:
    """Write a ladder with the house bots, ready to run."""
    import shlex

    from referee.bots.intake import read_submission
    from referee.shipped import house_bots

    file = folder / "ladder.toml"
    for path in (file, folder / "house_bots"):
        if path.exists():
            raise InputError(f"{path} exists already. Choose another folder.")
    try:
        for name, path in house_bots().items():
            read_submission(path).write_to(folder / "house_bots" / name)
        (folder / "submissions").mkdir(exist_ok=True)
        file.write_text(_LADDER)
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Choose another folder.") from None
    common.notify(
        f"Put entries in {folder / 'submissions'}, and run: referee ladder {shlex.quote(str(file))}"
    )
