"""Savanna's settings, and the start of a game."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from referee.games import Deal, Game

from . import words
from .rules import ANIMALS, FOOD, KINDS, cards_each, require_sound
from .state import SavannaState


class Savanna(Game):
    name = "savanna"
    seats = range(2, 1001)
    defaults: ClassVar = {"hand_size": 10, "animals": ANIMALS, "food": FOOD}
    folder = Path(__file__).parent

    def __init__(self, players: int, rules: Mapping[str, Any]) -> None:
        super().__init__(players, rules)
        self.rules["animals"] = ANIMALS | self.rules["animals"]
        self.rules["food"] = self._food = list(self.rules["food"])
        require_sound(**self.rules)
        self._hand_size = cards_each(players, self.rules["hand_size"], len(self._food))
        self._animals = [kind for kind in KINDS for _ in range(self.rules["animals"][kind])]

    def start(self, deal: Deal) -> SavannaState:
        return SavannaState(self.players, self._hand_size, self._food, self._animals, deal)

    def luck(self, deal: Deal) -> list[int]:
        """A seat's cards, squared since the highest count most. Audits rest on this, so it never changes."""
        sums, rounds = [0] * self.players, len(self._animals)
        for first in range(0, rounds, self._hand_size):
            cards = deal.chance("food", first).shuffled(self._food)
            size = min(self._hand_size, rounds - first) if first else self._hand_size
            for seat in range(self.players):
                sums[seat] += sum(card * card for card in cards[seat * size : (seat + 1) * size])
        return sums

    def describe_view(self, view: Any, names: Sequence[str]) -> str:
        return words.describe_view(view, names)

    def describe_event(self, event: Any, names: Sequence[str]) -> str:
        return words.describe_event(event, names)
