"""A copy of a whole competition as of one moment, taken while others write to it."""

import os
import shlex
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import tomli_w

from referee.errors import InputError, RefereeError, os_errors_as
from referee.files import drafting_at_length
from referee.ladder.entrants import find_bots, find_versions
from referee.ladder.file import Ladder
from referee.settings import parse_toml
from referee.store.results import open_store
from referee.store.teams import open_teams
from referee.upkeep.damage import lost_sources, sound_databases, source_owners


def back_up(ladder: Ladder, out: Path) -> str | None:
    """`out` becomes a results folder, whole or not at all, with a ladder file and all that it names.

    Returns what there is to say of lost sources. They are no reason to leave the rest without a backup.
    """
    if out.exists():
        raise InputError(f"{out} exists already. Choose a new folder.")
    if not ladder.folder.is_dir():
        raise InputError(f"There is nothing in {ladder.folder} to back up. Check the file, or give --data.")
    with os_errors_as(RefereeError, f"Cannot write {out}", "Choose another folder."):
        out.parent.mkdir(parents=True, exist_ok=True)
        with drafting_at_length(out) as copy:
            copy.mkdir(0o700)
            _copy_databases(ladder.folder, copy)
            # A source is shelved before any row names it, and never changes.
            (shelf := copy / ladder.shelf.name).mkdir()
            for archive in ladder.shelf.glob("*.tar.gz"):
                shutil.copyfile(archive, shelf / archive.name)
            _copy_ladder(ladder, copy)
            with open_store(copy) as store, open_teams(copy) as teams:
                return lost_sources(shelf, source_owners(store, teams), unpack=True)


def _copy_databases(folder: Path, copy: Path) -> None:
    with sound_databases(folder) as sources:
        for name, source in sources.items():
            try:
                with closing(sqlite3.connect(copy / name)) as target:
                    source.backup(target)
            except sqlite3.OperationalError as error:
                raise OSError(0, str(error)) from None


def _copy_ladder(ladder: Ladder, copy: Path) -> None:
    """Its ladder.toml names only what is in the copy, and takes the copy as its results folder."""
    text = ladder.path.read_bytes()
    (copy / "original.toml").write_bytes(text)
    folder, numbers = ladder.path.parent, count(1)

    def bring(path: Path) -> str:
        """Each in a folder of its own, so that it keeps its name."""
        place = Path("files", str(next(numbers)), path.name)
        (copy / place).parent.mkdir(parents=True)
        if path.is_dir():
            shutil.copytree(path, copy / place, symlinks=True, ignore=partial(_not_to_copy, ladder))
        elif path.is_file():
            shutil.copyfile(path, copy / place)
        return place.as_posix()

    settings: dict[str, Any] = parse_toml(text) | {"name": ladder.name, "data": "."}
    if ladder.setup.game_spec.digest:
        settings["game"] = bring(Path(os.path.abspath(folder / ladder.file.game)))
    bots = {path: house for path, house in find_bots(ladder).items() if path.is_dir() or path.is_file()}
    settings["house_bots"] = [bring(path) for path, house in bots.items() if house]
    settings["bots"] = [bring(path) for path, house in bots.items() if not house]
    for bot in find_versions(ladder):
        if not bot.house:
            settings["versions"][bot.name] = shlex.join([bring(bot.path), *bot.arguments])
    for key in ("front_page", "logo"):
        if name := settings.get("site", {}).get(key):
            settings["site"][key] = bring(folder / name)
    (copy / "ladder.toml").write_text(tomli_w.dumps(settings), "utf-8")


def _not_to_copy(ladder: Ladder, folder: str, names: list[str]) -> list[str]:
    """Devices and FIFOs, which no bot may hold, and the results, which are copied apart."""

    def is_wanted(path: Path) -> bool:
        return path.is_symlink() or path.is_file() or (path.is_dir() and path.resolve() != results)

    results = ladder.folder.resolve()
    return [name for name in names if not is_wanted(Path(folder, name))]
