"""Bids what a small neural network advises. The network learned by playing itself: see sample_bots/train_scholar.py."""

import argparse
import json
import sys
from functools import cache
from math import exp
from operator import mul
from pathlib import Path
from random import Random
from typing import Any

Message = dict[str, Any]
Layer = list[list[float]]  # for each output, the weights of the inputs and then a bias

GRADES = 10  # any deck is seen as cards of this many values
WEIGHTS = Path(__file__).with_name("weights.json")
# In training it tries every card now and then. In a real game it keeps closer to what it thinks best.
SHARPNESS = 5.0


class Deck:
    def __init__(self, cards: list[int]) -> None:
        low, span = min(cards), max(cards) - min(cards) + 1
        self.grade = {card: (card - low) * GRADES // span for card in set(cards)}
        self.counts = self.tally(cards)

    def tally(self, cards: list[int]) -> list[int]:
        counts, grade = [0] * GRADES, self.grade
        for card in cards:
            counts[grade[card]] += 1
        return counts


def features(deck: Deck, view: Message, seat: int) -> list[float]:
    """What the network is told. The first GRADES are above 0 for the cards in the hand."""
    hand, food = deck.tally(view["hand"]), deck.grade[view["food"]]
    size, gone = len(view["hand"]), deck.tally(view["discards"])
    gone[food] += 1
    unseen = [all - mine - out for all, mine, out in zip(deck.counts, hand, gone, strict=True)]
    hidden = sum(unseen) or 1
    lower_held, lower_unseen, held, other = [], [], 0, 0
    for grade in range(GRADES - 1):
        held, other = held + hand[grade], other + unseen[grade]
        even = (grade + 1) / GRADES
        lower_held.append(3 * (held / size - even))
        lower_unseen.append(8 * (other / hidden - even))
    hyena, lion, scores = view["animal"] == "hyena", view["animal"] == "lion", view["scores"]
    rival = max((other for other in range(len(scores)) if other != seat), key=scores.__getitem__)
    return [
        *(min(count, 3) / 2 for count in hand),
        *lower_held,
        *lower_unseen,
        *(2.0 * (grade == food) for grade in range(GRADES)),
        (food - 4.5) / 2,
        1.0 if view["active"] == seat else -1.0,
        float(hyena and view["graveyards"][seat] > 0),
        float(hyena and view["graveyards"][rival] > 0),
        float(lion and any(view["savannas"][rival].values())),
        float(lion and any(view["savannas"][seat].values())),
        min(size, 10) / 4 - 1.25,
        2 / size,
        min(view["animals_left"], 24) / 12 - 1,
    ]


@cache
def network() -> list[Layer]:
    layers: list[Layer] = json.loads(WEIGHTS.read_bytes())
    return layers


def advice(inputs: list[float]) -> list[float]:
    """For each grade of card, how much the network likes it."""
    *hidden, last = network()
    for layer in hidden:
        inputs = [max(0.0, sum(map(mul, row, inputs), row[-1])) for row in layer]
    return [sum(map(mul, row, inputs), row[-1]) for row in last]


def choose(hello: Message, request: Message, rng: Random, lean: float = 0.0) -> str:
    view = request["view"]
    if view["phase"] != "bid":
        return best_meal(view, request["legal"])
    deck = Deck(hello["rules"]["food"])
    liking = advice(features(deck, view, request["seat"]))
    cards = sorted(set(view["hand"]))
    merits = [SHARPNESS * liking[deck.grade[card]] + lean * deck.grade[card] for card in cards]
    return f"bid {rng.choices(cards, [exp(merit - max(merits)) for merit in merits])[0]}"


def best_meal(view: Message, legal: list[str]) -> str:
    """A hyena always eats. A lion robs the leader, of a boar if it can, since boars settle ties."""
    if view["phase"] == "hyena":
        return legal[0]
    return max(legal[:-1], key=lambda meal: view["scores"][int(meal.split()[1])])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--lean", type=float, default=0.0, help="from -3 to 3: a bias towards high cards")
    lean = parser.parse_args().lean
    hello: Message = {}
    rng = Random()
    for line in sys.stdin.buffer:
        message = json.loads(line)
        reply = {"id": message.get("id")}
        if message["type"] == "hello":
            hello = message
            rng.seed(hello["seed"])
        elif message["type"] == "act":
            reply["action"] = choose(hello, message, rng, lean)
        if "id" in message:
            sys.stdout.write(json.dumps(reply, separators=(",", ":")) + "\n")
            sys.stdout.flush()


if __name__ == "__main__":
    main()
