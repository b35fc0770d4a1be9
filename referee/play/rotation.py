"""How seats rotate within a match, and how to undo that.

A bot's *place* is its position in its table's list of bots, and never changes. Its *seat* moves on by one
with each leg.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # a match process never needs NumPy, which is slow to load
    from numpy.typing import NDArray


def seating(players: int, leg: int) -> list[int]:
    """By seat, the place of the bot that sits there."""
    return [(seat + leg) % players for seat in range(players)]


def seat_of(place: int, players: int, leg: int) -> int:
    return seating(players, leg).index(place)


def by_place(by_seat: "NDArray[Any]", players: int) -> "NDArray[Any]":
    """Turns a match's packed ranks or scores into an array by leg, deal and place."""
    games = by_seat.reshape(players, -1, players)
    placed = games.copy()
    for leg in range(players):
        placed[leg][:, seating(players, leg)] = games[leg]
    return placed
