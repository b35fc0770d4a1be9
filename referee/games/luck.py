"""Asks a game how good a deal is, and checks the answer before any rating rests on it."""

import math

from referee.errors import GameError
from referee.games import Deal, Game


def has_luck(game: Game) -> bool:
    """A field called `luck` is the game's own affair."""
    return callable(game.luck) and type(game).luck is not Game.luck


def luck_of(game: Game, deal: Deal) -> list[float] | None:
    try:
        luck = game.luck(deal) if has_luck(game) else None
        figures = None if luck is None else [figure + 0.0 for figure in luck]
        if figures is None or (len(figures) == game.players and all(map(math.isfinite, figures))):
            return figures
        problem = f"gave {figures}"
    except Exception as error:
        problem = f"failed with {type(error).__name__}: {error}"
    raise GameError(f"luck(deal) of the game {game.name} {problem}. Give one finite number for each seat.")
