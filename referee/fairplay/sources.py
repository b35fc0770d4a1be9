"""Writes a folder for each entry, which is the layout that source comparers take."""

import re
from itertools import count
from pathlib import Path

from referee.bots.entrant import read_shelved, shelf_path
from referee.errors import InputError
from referee.season.season import Season
from referee.text import Notify, counted, printable


def write_sources(season: Season, shelf: Path, out: Path, notify: Notify) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Give --out a new one.")
    out.mkdir(0o700, parents=True, exist_ok=True)
    # MOSS takes no blanks, and a leading dot or hyphen would hide a folder or make an option of it.
    entries = [entry for entry in season.terms.lineup.entries if not entry.house]
    stems = {entry.bot: re.sub(r"^[.-]|[^\w.-]", "_", entry.bot)[:60] for entry in entries}
    for entry in sorted(entries, key=lambda entry: stems[entry.bot] != entry.bot):
        names = (stems[entry.bot] + f"-{number}" * (number > 1) for number in count(1))
        folder = next(out / name for name in names if not (out / name).exists())
        digest = entry.source or entry.digest
        read_shelved(shelf_path(shelf, digest), digest).write_to(folder)
        if folder.name != entry.bot:
            notify(f"{printable(entry.bot)} is in {folder.name}.")
    notify(f"Wrote {counted(len(entries), 'entry', 'entries')} in {out}.")
