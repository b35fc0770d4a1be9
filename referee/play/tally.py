"""Counts a match's forfeits for each of its bots."""

from collections import Counter

from referee.play.records import Played
from referee.play.rotation import seating


class ForfeitTally:
    def __init__(self, players: int) -> None:
        self._causes: list[Counter[str]] = [Counter() for _ in range(players)]
        self._abandoned: list[set[int]] = [set() for _ in range(players)]

    def add(self, leg: int, game: Played) -> None:
        for forfeit in game.forfeits:
            place = seating(len(self._causes), leg)[forfeit.seat]
            self._causes[place][forfeit.cause.value] += 1
            if forfeit.abandoned:
                self._abandoned[place].add(leg)

    def of(self, place: int) -> tuple[dict[str, int], int]:
        """A bot's forfeits by cause, and how many legs it abandoned."""
        return dict(self._causes[place]), len(self._abandoned[place])
