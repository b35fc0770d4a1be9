"""A copy of a results folder as of one moment, taken while others write to it."""

import shutil
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

from referee.errors import InputError, RefereeError
from referee.files import drafting
from referee.ladder.file import Ladder
from referee.ladder.store import results, teams
from referee.ladder.store.database import open_database, transaction


def back_up(ladder: Ladder, out: Path) -> None:
    """`out` becomes a results folder, whole or not at all, with a copy of the ladder file in it."""
    if out.exists():
        raise InputError(f"{out} exists already. Choose a new folder.")
    if not ladder.folder.is_dir():
        raise InputError(f"There is nothing in {ladder.folder} to back up. Check the file, or give --data.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with drafting(out) as copy:
            copy.mkdir(0o700)
            _copy_databases(ladder.folder, copy)
            # A source is shelved before any row names it, and never changes.
            (copy / ladder.shelf.name).mkdir()
            for archive in ladder.shelf.glob("*.tar.gz"):
                shutil.copyfile(archive, copy / ladder.shelf.name / archive.name)
            shutil.copyfile(ladder.path, copy / "ladder.toml")
    except OSError as error:
        raise RefereeError(f"Cannot write {out}: {error.strerror}. Choose another folder.") from None


def _copy_databases(folder: Path, copy: Path) -> None:
    with ExitStack() as stack:
        sources = {}
        # With the teams held still, the two snapshots are of one moment.
        with teams.open_teams(folder, write=True) as held, held.alone():
            for name, schema in ((results.FILE_NAME, results.SCHEMA), (teams.FILE_NAME, teams.SCHEMA)):
                sources[name] = stack.enter_context(open_database(folder / name, schema, write=False))
                stack.enter_context(transaction(sources[name], write=False))
                sources[name].execute("SELECT count(*) FROM sqlite_schema").fetchall()
        for name, source in sources.items():
            try:
                with closing(sqlite3.connect(copy / name)) as target:
                    source.backup(target)
            except sqlite3.OperationalError as error:
                raise OSError(0, str(error)) from None
