"""Organisers' own games: a single file, a folder, or an entry point of an installed package."""

import hashlib
import inspect
import math
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import orjson
from attrs import frozen

from referee.errors import GameError, InputError, RefereeError
from referee.games.interface import Game
from referee.games.loading.folder import MAIN, GameFiles, as_written, described, folder_digest, unpacked
from referee.games.loading.folder_modules import import_main

GROUP = "referee.games"


@frozen
class Plugin:
    game_class: type[Game]
    default_name: str
    code_file: str  # as tracebacks name it
    build: str = ""  # tells one state of an installed package's code from another

    def create(self, players: int, rules: Mapping[str, Any]) -> Game:
        with _blaming(self.default_name, self.code_file):
            try:
                game = self.game_class(players, rules)
            except ValueError as refusal:
                if str(refusal).startswith(("rules.", "players:")):  # it names the key, as our own errors do
                    raise InputError(str(refusal)) from None
                raise InputError(f"{self.default_name} refuses these settings: {refusal}") from None
            if not hasattr(game, "name"):
                game.name = self.default_name
            if flaw := _flaw(game, players):
                raise GameError(f"The game {self.default_name} cannot be used: {flaw}.")
            if self.build:
                game.version = f"{game.version}+{self.build}"
            return game


@cache
def from_file(file_name: str, source: str) -> Plugin:
    """Runs the text as a module. It has no `__file__`, because only the text is stored and sent to workers."""
    digest = hashlib.sha256(f"{file_name}\0{source}".encode()).hexdigest()
    module = ModuleType(f"referee_game_{digest[:16]}")
    sys.modules[module.__name__] = module  # where dataclasses, pickle and typing look for it
    with _blaming(file_name, file_name):
        exec(compile(source, file_name, "exec", dont_inherit=True), vars(module))
    return Plugin(_only_game(module, module.__name__, file_name), Path(file_name).stem, file_name)


@cache
def from_folder(name: str, files: GameFiles) -> Plugin:
    package = f"referee_game_{hashlib.sha256(folder_digest(files).encode()).hexdigest()[:16]}"
    folder = unpacked(files)
    with _blaming(name, ""):
        game_class = _only_game(import_main(package, folder), package, f"{name}/{MAIN}")
    game_class.folder = folder
    return Plugin(game_class, name, "")


def _only_game(module: ModuleType, package: str, file_name: str) -> type[Game]:
    defined = {
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Game)
        and value.__module__.partition(".")[0] == package
    }
    # A class that another one extends is only a base.
    games = [game for game in defined if defined.isdisjoint(game.__subclasses__())]
    if len(games) != 1:
        found = ", ".join(sorted(game.__name__ for game in games)) or "none"
        raise GameError(f"{file_name} must define one subclass of referee.games.Game. It defines: {found}.")
    return games[0]


@cache
def installed_names() -> set[str]:
    return metadata.entry_points(group=GROUP).names


@cache
def from_entry_point(name: str) -> Plugin:
    point, *others = metadata.entry_points(group=GROUP, name=name)
    if others:
        targets = " and ".join(sorted(each.value for each in (point, *others)))
        raise InputError(f"game: {name} is the name of both {targets}. Uninstall one of their packages.")
    with _blaming(name, ""):
        game_class = point.load()
        if not (isinstance(game_class, type) and issubclass(game_class, Game)):
            raise GameError(
                f"The entry point {name} = {point.value} must name a subclass of referee.games.Game."
            )
        release = point.dist.version if point.dist else ""
        code_file = inspect.getfile(game_class)
        return Plugin(game_class, name, code_file, f"{release}.{_code_digest(game_class)}")


def failure_text(error: BaseException, code_file: str = "") -> str:
    """The exception, and the last line of the game's own code that it passed through."""
    if isinstance(error, SyntaxError) and error.lineno:
        file = as_written(error.filename or "") or error.filename
        return f"{file}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename == code_file or as_written(frame.filename)]
    place = (own or frames)[-1]
    where = f"{as_written(place.filename) or place.filename}, line {place.lineno}: "
    return f"{where * (bool(own) or len(frames) > 1)}{described(error)}"


def digest_files(root: Path, files: Iterable[Path]) -> str:
    """The same wherever the code is installed."""
    digest = hashlib.sha256()
    for file in sorted(files):
        content = file.read_bytes().replace(b"\r\n", b"\n")
        digest.update(f"{file.relative_to(root).as_posix()}\0{len(content)}\0".encode() + content)
    return digest.hexdigest()[:16]


@contextmanager
def _blaming(name: str, code_file: str) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):  # stdout is for results
            yield
    except RefereeError:
        raise
    except (Exception, SystemExit) as error:
        if (trace := error.__traceback__) and trace.tb_next:
            error.__traceback__ = trace.tb_next  # this frame is no part of the story
        raise GameError(
            f"The game {name} failed to load: {failure_text(error, code_file)}. No bot is blamed. Fix the game."
        ) from error


def _code_digest(game_class: type[Game]) -> str:
    """Covers the package's files, because an editable install changes with no new release number."""
    parts = game_class.__module__.split(".")
    lineage = (sys.modules[".".join(parts[:depth])] for depth in range(1, len(parts) + 1))
    # A namespace package has no file, and belongs to no one distribution.
    top = Path(next(file for module in lineage if (file := getattr(module, "__file__", None))))
    files = top.parent.rglob("*.py") if top.stem == "__init__" else [top]
    return digest_files(top.parent, files)


def _flaw(game: Game, players: int) -> str | None:
    if getattr(game, "players", None) != players or not isinstance(getattr(game, "rules", None), dict):
        return "its __init__ must call super().__init__(players, rules)"
    if not (isinstance(game.name, str) and re.fullmatch(r"[\w .:+-]{1,100}", game.name)):
        return "its name must be up to 100 letters, digits, spaces, dots and hyphens"
    if not isinstance(game.version, str):
        return 'its version must be text, such as "2"'
    worst = game.worst_score
    if worst is not None and not (type(worst) in (int, float) and math.isfinite(worst)):
        return "its worst_score must be None or a finite number"
    try:
        if orjson.loads(orjson.dumps(game.rules)) == game.rules:
            return None
    except TypeError:
        pass
    return "its rules must be JSON data: dicts with text keys, lists, text, finite numbers, booleans and None"
