"""Finds a game from its plain description."""

from typing import Any

from attrs import field, frozen

from referee.errors import InputError
from referee.games.interface import Game
from referee.games.savanna import Savanna
from referee.settings import suggestion

BUILT_IN: dict[str, type[Game]] = {"savanna": Savanna}


@frozen
class GameSpec:
    """All that another process or machine needs to load the same game."""

    name: str  # as in the ladder file; for a game file, the file's name without its folder
    players: int
    rules: dict[str, Any] = field(factory=dict)
    source: str | None = None  # the text of a game file


def load_game(spec: GameSpec) -> Game:
    if spec.name not in BUILT_IN:
        raise InputError(f"game: there is no game called {spec.name}. {suggestion(spec.name, BUILT_IN)}")
    return BUILT_IN[spec.name](spec.players, spec.rules)
