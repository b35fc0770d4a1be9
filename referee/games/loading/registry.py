"""Finds a game from its plain description."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from attrs import evolve, field, frozen

from referee.errors import InputError
from referee.extras import require_extra
from referee.games.chance import Deal
from referee.games.interface import Game, own_method, require_callable
from referee.games.loading import plugins
from referee.games.loading.folder import MAIN, GameFiles, folder_digest, list_folder, read_folder
from referee.games.savanna import Savanna
from referee.settings import suggestion

BUILT_IN: Mapping[str, type[Game]] = {"savanna": Savanna}
OPENSPIEL = "openspiel:"
# OpenSpiel does not say so of these.
_COOPERATIVE = {f"{OPENSPIEL}lewis_signaling", f"{OPENSPIEL}trade_comm"}


@frozen
class GameSpec:
    """All that another process or machine needs to load the same game."""

    ALWAYS_WRITTEN: ClassVar = ("name", "players", "rules", "source")

    name: str  # as in the ladder file; for a game's file or folder, the last part of its path
    players: int
    rules: dict[str, Any] = field(factory=dict)
    source: str | None = None  # the text of a game that is one file
    # Of a game that is a folder. A season of format 2 has its extras among its `files`, and in its digest.
    files: GameFiles = field(default=(), repr=False)
    extras: GameFiles = field(default=(), repr=False, eq=False)

    @property
    def digest(self) -> str | None:
        """Of the code that this holds. None for a game that is built in or installed."""
        if self.source is not None:
            return hashlib.sha256(self.source.encode()).hexdigest()
        return folder_digest(self.files) if self.files else None

    @property
    def private_files(self) -> GameFiles:
        return tuple(file for file in self.files if file.private)

    def published(self) -> "GameSpec":
        """As contestants get it."""
        return evolve(self, files=_public(self.files), extras=_public(self.extras))

    def sorted_out(self) -> "GameSpec":
        """With only what plays in `files`."""
        extras = self.extras + tuple(file for file in self.files if file.extra)
        return evolve(self, files=tuple(file for file in self.files if not file.extra), extras=extras)

    def continuing(self, begun: "GameSpec") -> "GameSpec":
        """A season keeps the private files that it began with, though the ladder file now names only some."""
        if set(self.private_files) <= set(begun.private_files):
            return evolve(self, files=_public(self.files) + begun.private_files)
        return self

    def mended(self, today: "GameSpec") -> "GameSpec":
        """With today's extras, unless the game that contestants get has changed since. For display only."""
        own = self.sorted_out()
        return evolve(own, extras=today.extras) if _public(own.files) == _public(today.files) else own


def _public(files: GameFiles) -> GameFiles:
    return tuple(file for file in files if not file.private)


def load_game(spec: GameSpec) -> Game:
    """Raises InputError for a wrong name, table size or rule, and GameError if the game's code fails."""
    if spec.source is not None:
        return plugins.from_file(spec.name, spec.source).create(spec.players, spec.rules)
    if spec.files:
        return plugins.from_folder(spec.name, spec.files).create(spec.players, spec.rules)
    if spec.name in BUILT_IN:
        return plugins.Plugin(BUILT_IN[spec.name], spec.name, "").create(spec.players, spec.rules)
    if spec.name.startswith(OPENSPIEL):
        return _openspiel_game(spec)
    if spec.name in plugins.installed_names():
        return plugins.from_entry_point(spec.name).create(spec.players, spec.rules)
    raise InputError(
        f"game: there is no game called {spec.name}. {suggestion(spec.name, registered_games())}"
        f" Or give the path of a game's folder or .py file, or {OPENSPIEL} and the name of an OpenSpiel game."
    )


def at_smallest_table(spec: GameSpec) -> GameSpec:
    """For a game that nobody has given a table size. If none will do, loading the result says why."""
    for players in range(2, 17):
        with suppress(InputError):
            load_game(seated := evolve(spec, players=players))
            return seated
    return spec


def require_playable(spec: GameSpec, game: Game) -> None:
    """For new matches. Such a game still loads, so that its stored results open."""
    if spec.name in _COOPERATIVE:
        raise InputError(
            f"game: {spec.name.removeprefix(OPENSPIEL)} cannot be served: all seats get the same return,"
            " so there is nothing to rank. Choose another game."
        )
    try:
        state = game.start(Deal.from_seed(0))
        if stop := own_method(type(state), "stop_engine"):
            stop(state)
    except Exception:  # its first game will tell of that, with the place
        return
    require_callable(type(state))


def registered_games() -> list[str]:
    return sorted(BUILT_IN.keys() | plugins.installed_names())


def _openspiel_game(spec: GameSpec) -> Game:
    require_extra("openspiel", spec.name)
    from referee.games.openspiel import OpenSpielGame

    return OpenSpielGame(spec.name, spec.players, spec.rules)


def game_spec_for(name: str, players: int, rules: dict[str, Any], folder: Path) -> GameSpec:
    """Reads the game's file or folder, if it has one, relative to `folder`."""
    path = _path_of(name, folder)
    if path is None:
        return GameSpec(name, players, rules)
    if not os.path.isdir(path):
        try:
            return GameSpec(path.name, players, rules, path.read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8")
            raise InputError(
                f"game: cannot read {path}: {cause}. Give the path of the game's file."
            ) from None
    if folder.resolve().is_relative_to(path.resolve()):
        raise InputError(
            f"game: all of {path.resolve()} would be published, with the ladder file and the bots that are in it."
            f" Move {MAIN} and the game's other files into a folder of their own."
        )
    return GameSpec(Path(os.path.abspath(path)).name, players, rules, files=read_folder(path)).sorted_out()


def game_stamp(name: str, folder: Path) -> list[tuple[Path, int, int]]:
    """Changes when the game's files do, and reads none of them."""
    with suppress(OSError, ValueError):
        if top := _path_of(name, folder):
            files = list_folder(top) if top.is_dir() else [top]
            return [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return []


def _path_of(name: str, folder: Path) -> Path | None:
    """A game's name wins over a folder that happens to share it. `./savanna` is the folder."""
    if name.endswith(".py"):
        return folder / name
    named = not name or name.startswith(OPENSPIEL) or name in BUILT_IN or name in plugins.installed_names()
    return folder / name if not named and os.path.isdir(folder / name) else None
