"""Savanna, a sealed-bid card game."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from referee.games.chance import Deal
from referee.games.interface import Game
from referee.games.savanna import words
from referee.games.savanna.rules import Rules
from referee.games.savanna.state import SavannaState
from referee.settings import structure


class Savanna(Game):
    name = "savanna"

    def __init__(self, players: int, rules: Mapping[str, Any]) -> None:
        parsed = structure(dict(rules), Rules, "rules")
        self.players = players
        self.rules = attrs.asdict(parsed) | {"food": list(parsed.food)}
        self._hand_size = parsed.cards_each(players)
        self._food = parsed.food
        self._animals = parsed.animals.deck()

    def start(self, deal: Deal) -> SavannaState:
        return SavannaState(self.players, self._hand_size, self._food, self._animals, deal)

    def describe_view(self, view: Any, names: Sequence[str]) -> str:
        return words.describe_view(view, names)

    def describe_event(self, event: Any, names: Sequence[str]) -> str:
        return words.describe_event(event, names)
