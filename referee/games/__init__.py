"""The public API: what an organiser's own game is written against."""

from referee.games.chance import Chance, Deal
from referee.games.interface import Game, State

__all__ = ["Chance", "Deal", "Game", "State"]
