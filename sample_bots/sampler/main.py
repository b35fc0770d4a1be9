"""Samples the hidden cards many times, and plays out the rest of the hand for each card it could bid.

The work is a fixed number of simulated bids, never a span of time, so its play is repeatable.
"""

import json
import sys
from collections import Counter
from random import Random
from typing import Any

Message = dict[str, Any]

SIMULATED_BIDS = 2400
NOISE = 0.8


def choose(hello: Message, request: Message, rng: Random) -> str:
    view, seat = request["view"], request["seat"]
    if view["phase"] != "bid":
        return best_meal(request)
    hand, players = view["hand"], hello["players"]
    if hand[0] == hand[-1]:
        return f"bid {hand[0]}"
    seen = Counter([*hand, *view["discards"], view["food"]])
    unseen = list((Counter(hello["rules"]["food"]) - seen).elements())
    totals = [0.0] * len(hand)
    for _ in range(max(1, SIMULATED_BIDS // (len(hand) * players))):
        for place, gain in enumerate(play_out(view, seat, unseen, rng)):
            totals[place] += gain
    return f"bid {hand[totals.index(max(totals))]}"


def play_out(view: Message, seat: int, unseen: list[int], rng: Random) -> list[float]:
    hand, players = view["hand"], len(view["scores"])
    size, random = len(hand), rng.random
    cards = rng.sample(unseen, size * players - 1)
    foods = [view["food"], *sorted(cards[: size - 1], reverse=True)]
    spread = NOISE * (max(foods) - min(foods) + 1)
    plans = []
    for start in range(size - 1, len(cards), size):
        held = sorted(cards[start : start + size], reverse=True)
        order = sorted(range(size), key=lambda turn: foods[turn] + spread * random())
        plans.append([card for _, card in sorted(zip(order, held, strict=True))])
    bids = list(zip(*plans, strict=True))

    def gain(turn: int, card: int) -> float:
        rivals = bids[turn]
        if card + sum(rivals) >= foods[turn] * players:
            return 2.5 if card + random() - 0.5 > max(rivals) else -2.5 / (players - 1)
        return -1 if card + random() - 0.5 < min(rivals) else 1 / (players - 1)

    gains, later = [gain(0, hand[0])], 0.0
    for turn in range(1, size):
        later += gain(turn, hand[turn - 1]) - gain(turn, hand[turn])
        gains.append(gain(0, hand[turn]) + later)
    return gains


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
            sys.stdout.write(json.dumps(reply) + "\n")
            sys.stdout.flush()


if __name__ == "__main__":
    main()
