"""Games: their interface, loading and tests. The names exported here are the public Python API."""

from referee.games.chance import Chance, Deal
from referee.games.interface import Game, State

__all__ = ["Chance", "Deal", "Game", "State"]
