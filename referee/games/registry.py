"""Finds a game from its plain description."""

from pathlib import Path
from typing import Any

from attrs import field, frozen

from referee.errors import InputError
from referee.extras import require_extra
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
    require_extra("openspiel", spec.name)
    from referee.games.openspiel import OpenSpielGame

    return OpenSpielGame(spec.name, spec.players, spec.rules)


def game_spec_for(name: str, players: int, rules: dict[str, Any], folder: Path) -> GameSpec:
    """Reads the game's file, if it is one, relative to `folder`."""
    if not name.endswith(".py"):
        return GameSpec(name, players, rules)
    try:
        return GameSpec(Path(name).name, players, rules, (folder / name).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8")
        raise InputError(
            f"game: cannot read {folder / name}: {cause}. Give the path of the game's file."
        ) from None
