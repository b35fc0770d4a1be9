"""Games: their interface, loading and tests. The names exported here are the public Python API."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from referee.games.chance import Chance, Deal
from referee.games.interface import Game, State

__all__ = ["Chance", "Deal", "Game", "State", "load"]


def load(name: str | os.PathLike[str], players: int = 2, rules: Mapping[str, Any] | None = None) -> Game:
    """The game that a ladder file in the current folder would get from these three settings."""
    # Not at the top, since it imports games that import this.
    from referee.games.loading.registry import game_spec_for, load_game

    return load_game(game_spec_for(os.fspath(name), players, dict(rules or {}), Path()))
