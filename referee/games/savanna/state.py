"""A game of Savanna in progress."""

from collections.abc import Sequence
from typing import Any, Self

from referee.games import Deal, State

from .rules import DEAD_POINTS, KINDS, LIVING_POINTS, taker


class SavannaState(State):
    """Lists that appear in a view are replaced, never changed, so a view needs no copies."""

    phase: str
    animal: str
    _bids: list[int]
    _waiting: list[int]

    def __init__(
        self, players: int, hand_size: int, food: Sequence[int], animals: Sequence[str], deal: Deal
    ) -> None:
        self.players = players
        self.animal_pile = deal.chance("animals").shuffled(animals)
        self.savannas = [dict.fromkeys(KINDS, 0) for _ in range(players)]
        self.graveyards = [0] * players
        self.points = [0] * players
        self.history: list[dict[str, Any]] = []
        self.round = -1
        self._hand_size = hand_size
        self._food_deck = food
        self._deal = deal
        self._deal_hands(hand_size)
        self._next_round()

    def to_act(self) -> Sequence[int]:
        return self._waiting

    def legal(self, seat: int) -> list[str]:
        if self.phase == "bid":
            return [f"bid {card}" for card in dict.fromkeys(self.hands[seat])]
        return [*self._meals(seat), "pass"]

    def view(self, seat: int) -> dict[str, Any]:
        return {
            "phase": self.phase,
            "round": self.round,
            "active": self.round % self.players,
            "animal": self.animal,
            "food": self.food,
            "need": self.food * self.players,
            "hand": self.hands[seat],
            "animals_left": len(self.animal_pile),
            "discards": self.discards,
            "savannas": self.savannas,
            "graveyards": self.graveyards,
            "scores": self.points,
        }

    def events(self, seat: int) -> Sequence[Any]:
        return self.history

    def scores(self) -> Sequence[float]:
        return self.points

    def ranks(self) -> list[int]:
        merits = [
            (points, living["boar"], living["lion"], living["hyena"])
            for points, living in zip(self.points, self.savannas, strict=True)
        ]
        best_first = sorted(merits, reverse=True)
        return [best_first.index(merit) + 1 for merit in merits]

    def board(self) -> dict[str, Any]:
        public = {key: value for key, value in self.view(0).items() if key != "hand"}
        return public | {"hands": self.hands}

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        # These are the only lists that are changed in place.
        twin.animal_pile, twin.food_pile = self.animal_pile.copy(), self.food_pile.copy()
        twin.hands, twin.history, twin._bids = self.hands.copy(), self.history.copy(), self._bids.copy()
        return twin

    def play(self, seat: int, action: str) -> None:
        if self.phase == "bid":
            self._bids[seat] = int(action[4:])
            self._waiting = self._waiting.copy()
            self._waiting.remove(seat)
            if not self._waiting:
                self._reveal()
            return
        if action == "eat":
            self._bury(seat, -1)
            self.history.append({"type": "scavenge", "seat": seat})
        elif action != "pass":
            _, victim, kind = action.split()
            self._house(int(victim), kind, -1)
            self.history.append({"type": "hunt", "seat": seat, "victim": int(victim), "animal": kind})
        self._house(seat, self.animal, 1)
        self._next_round()

    def _deal_hands(self, size: int) -> None:
        cards = self._deal.chance("food", self.round + 1).shuffled(self._food_deck)
        self.hands = [sorted(cards[seat * size : (seat + 1) * size]) for seat in range(self.players)]
        self.food_pile = cards[self.players * size :]
        self.discards: list[int] = []
        self.history.append({"type": "deal", "cards": size})

    def _next_round(self) -> None:
        self._waiting = []
        if not self.animal_pile:
            self.phase = "over"
            return
        if not self.hands[0]:
            self._deal_hands(min(self._hand_size, len(self.animal_pile)))
        self.round += 1
        self.phase = "bid"
        self.animal = self.animal_pile.pop()
        self.food = self.food_pile.pop()
        self._bids = [0] * self.players
        self._waiting = list(range(self.players))

    def _reveal(self) -> None:
        bids = self._bids
        for seat, bid in enumerate(bids):
            self.hands[seat] = hand = self.hands[seat].copy()
            hand.remove(bid)
        self.discards = sorted([*self.discards, *bids, self.food])
        alive = sum(bids) >= self.food * self.players
        seat = taker(bids, self.round % self.players, alive)
        self.history.append(
            {
                "type": "reveal",
                "round": self.round,
                "animal": self.animal,
                "food": self.food,
                "bids": bids,
                "alive": alive,
                "seat": seat,
            }
        )
        if not alive:
            self._bury(seat, 1)
        elif self._meals(seat):
            self.phase = self.animal
            self._waiting = [seat]
            return
        else:
            self._house(seat, self.animal, 1)
        self._next_round()

    def _meals(self, seat: int) -> list[str]:
        """What the animal on the table could eat for this seat."""
        if self.animal == "lion":
            return [
                f"eat {victim} {kind}"
                for victim, living in enumerate(self.savannas)
                if victim != seat
                for kind in KINDS
                if living[kind]
            ]
        return ["eat"] if self.animal == "hyena" and self.graveyards[seat] else []

    def _house(self, seat: int, kind: str, count: int) -> None:
        self.savannas = self.savannas.copy()
        self.savannas[seat] = living = self.savannas[seat].copy()
        living[kind] += count
        self._score(seat, LIVING_POINTS * count)

    def _bury(self, seat: int, count: int) -> None:
        self.graveyards = self.graveyards.copy()
        self.graveyards[seat] += count
        self._score(seat, DEAD_POINTS * count)

    def _score(self, seat: int, points: int) -> None:
        self.points = self.points.copy()
        self.points[seat] += points
