"""Finds a game from its plain description."""

from importlib.util import find_spec
from typing import Any

from attrs import field, frozen

from referee.errors import InputError, RefereeError
from referee.games import plugins
from referee.games.interface import Game
from referee.games.savanna import Savanna
from referee.settings import suggestion

BUILT_IN: dict[str, type[Game]] = {"savanna": Savanna}
OPENSPIEL = "openspiel:"


@frozen
class GameSpec:
    """All that another process or machine needs to load the same game."""

    name: str  # as in the ladder file; for a game file, the file's name without its folder
    players: int
    rules: dict[str, Any] = field(factory=dict)
    source: str | None = None  # the text of a game file


def load_game(spec: GameSpec) -> Game:
    """Raises InputError for a wrong name, table size or rule, and GameError if the game's code fails."""
    if spec.source is not None:
        return plugins.from_file(spec.name, spec.source).create(spec.players, spec.rules)
    if spec.name in BUILT_IN:
        return BUILT_IN[spec.name](spec.players, spec.rules)
    if spec.name.startswith(OPENSPIEL):
        return _openspiel_game(spec)
    if spec.name in plugins.installed_names():
        return plugins.from_entry_point(spec.name).create(spec.players, spec.rules)
    raise InputError(
        f"game: there is no game called {spec.name}. {suggestion(spec.name, registered_games())}"
        f" A game file's name ends in .py, and an OpenSpiel game's starts with {OPENSPIEL}"
    )


def registered_games() -> list[str]:
    return sorted(BUILT_IN.keys() | plugins.installed_names())


def _openspiel_game(spec: GameSpec) -> Game:
    if find_spec("pyspiel") is None:
        raise RefereeError(f"{spec.name} needs OpenSpiel. Install it: pip install 'referee[openspiel]'")
    from referee.games.openspiel import OpenSpielGame

    return OpenSpielGame(spec.name, spec.players, spec.rules)
