"""Counts the cards, and works out each card's odds against rivals who bid unseen cards at random.

It bids the card that gains most now, compared with what the same card would gain in a later round.
"""

import json
import sys
from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import accumulate
from math import erfc, sqrt
from random import Random
from typing import Any

Message = dict[str, Any]

LIVING_POINTS = 2
LATER_ROUNDS = 5


class Odds:
    """The chances of a bid, given the cards that this seat has not seen."""

    def __init__(self, unseen: list[int], rivals: int) -> None:
        self.unseen = unseen
        self.rivals = rivals
        self.sums = [0, *accumulate(unseen)]
        self.squares = [0, *accumulate(card * card for card in unseen)]

    def of(self, start: int, stop: int, total: int) -> tuple[float, float]:
        """The chances that all rivals bid from unseen[start:stop] and miss `total`, or reach it."""
        count = stop - start
        if not count:
            return 0, 0
        mean = (self.sums[stop] - self.sums[start]) / count
        variance = max(1e-9, (self.squares[stop] - self.squares[start]) / count - mean * mean)
        # A sum of bids is close to normal.
        reach = erfc((total - 0.5 - self.rivals * mean) / sqrt(2 * self.rivals * variance)) / 2
        within = (count / len(self.unseen)) ** self.rivals
        return within * (1 - reach), within * reach

    def gain(self, card: int, food: int, prize: float) -> float:
        """The points that this bid expects to gain on the average rival. Ties count half."""
        rest = food * (self.rivals + 1) - card
        dies, lives = self.of(0, len(self.unseen), rest)
        edges = bisect_left(self.unseen, card), bisect_right(self.unseen, card)
        wins = sum(self.of(0, edge, rest)[1] for edge in edges) / 2
        buries = sum(self.of(edge, len(self.unseen), rest)[0] for edge in edges) / 2
        return prize * wins - buries + (dies - buries - prize * (lives - wins)) / self.rivals


def choose(hello: Message, request: Message, rng: Random) -> str:
    view = request["view"]
    if view["phase"] != "bid":
        return best_meal(request)
    seen = Counter([*view["hand"], *view["discards"], view["food"]])
    unseen = sorted((Counter(hello["rules"]["food"]) - seen).elements())
    odds = Odds(unseen, hello["players"] - 1)
    later_foods = [unseen[len(unseen) * (2 * n + 1) // (2 * LATER_ROUNDS)] for n in range(LATER_ROUNDS)]
    prize = LIVING_POINTS + (view["animal"] != "boar")

    def advantage(card: int) -> float:
        later = sum(odds.gain(card, food, LIVING_POINTS + 0.5) for food in later_foods) / LATER_ROUNDS
        return odds.gain(card, view["food"], prize) - later

    return f"bid {max(dict.fromkeys(view['hand']), key=advantage)}"


def best_meal(request: Message) -> str:
    """A hyena always eats. A lion robs the leader, of a boar if it can, since boars settle ties."""
    meals: list[str] = request["legal"][:-1]
    if request["view"]["phase"] == "hyena":
        return meals[0]
    return max(meals, key=lambda meal: request["view"]["scores"][int(meal.split()[1])])


def main() -> None:
    hello: Message = {}
    rng = Random()
    for line in sys.stdin.buffer:
        message = json.loads(line)
        reply = {"id": message.get("id")}
        if message["type"] == "hello":
            hello = message
            rng.seed(hello["seed"])
        elif message["type"] == "act":
            reply["action"] = choose(hello, message, rng)
        if "id" in message:
            sys.stdout.write(json.dumps(reply, separators=(",", ":")) + "\n")
            sys.stdout.flush()


if __name__ == "__main__":
    main()
