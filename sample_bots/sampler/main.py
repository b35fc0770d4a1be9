"""Samples the hidden cards many times, and plays out the rest of the hand for each card it could bid.

Simulated rivals bid as the real ones have so far in this game. The work is a fixed number of simulated
bids, never a span of time, so its play is repeatable.
"""

import json
import sys
from collections import Counter
from math import sqrt
from random import Random
from typing import Any

Message = dict[str, Any]
Stakes = tuple[float, float, float]

SIMULATED_BIDS = 1500
MOST_WORLDS = 300
LIVING_POINTS = 2
LATER_PRIZE = 2.6  # what a living animal not yet turned up is worth, its meal included
# Before a rival has bid, expect high cards on cheap animals, as firmly as if seen for this many rounds.
USUAL_HABIT = -0.5
PRIOR_ROUNDS = 2


def choose(hello: Message, request: Message, rng: Random) -> str:
    """The request's events are all those of this game so far."""
    view, seat = request["view"], request["seat"]
    if view["phase"] != "bid":
        return best_meal(request)
    hand, players = view["hand"], hello["players"]
    if hand[0] == hand[-1]:
        return f"bid {hand[0]}"
    seen = Counter([*hand, *view["discards"], view["food"]])
    unseen = list((Counter(hello["rules"]["food"]) - seen).elements())
    reveals = [event for event in request["events"] if event["type"] == "reveal"]
    habits = [habit(reveals, rival) for rival in range(players) if rival != seat]
    stakes = [stakes_now(view, seat), *[(LATER_PRIZE, -LATER_PRIZE / len(habits), 0.5)] * (len(hand) - 1)]

    hidden = len(hand) * players - 1
    gains: list[list[float]] = []
    while len(gains) < min(MOST_WORLDS, SIMULATED_BIDS / hidden):
        # One shuffle serves as many worlds as it can: that is cheaper, and evens out the luck.
        unseen.sort(key=lambda _: rng.random())
        for start in range(0, len(unseen) - hidden + 1, hidden):
            gains.append(play_out(view, unseen[start : start + hidden], habits, stakes, rng))
    totals = [sum(column) for column in zip(*gains, strict=True)]
    return f"bid {hand[totals.index(max(totals))]}"


def habit(reveals: list[Message], rival: int) -> float:
    """How this rival's bids have followed the food card: a correlation, from -1 to 1."""
    foods = centred([reveal["food"] for reveal in reveals])
    bids = centred([reveal["bids"][rival] for reveal in reveals])
    spread = sqrt(sum(food * food for food in foods) * sum(bid * bid for bid in bids))
    if not spread:
        return USUAL_HABIT
    observed = sum(food * bid for food, bid in zip(foods, bids, strict=True)) / spread
    return (observed * len(reveals) + USUAL_HABIT * PRIOR_ROUNDS) / (len(reveals) + PRIOR_ROUNDS)


def centred(values: list[int]) -> list[float]:
    mean = sum(values) / max(1, len(values))
    return [value - mean for value in values]


def stakes_now(view: Message, seat: int) -> Stakes:
    """The gain on the average rival if the living animal comes here or goes elsewhere, and a tie's odds."""
    rivals = len(view["scores"]) - 1
    won = lost = float(LIVING_POINTS)
    if view["animal"] == "hyena":
        fed = [dead > 0 for dead in view["graveyards"]]
        won += fed[seat]
        lost += (sum(fed) - fed[seat]) / rivals
    elif view["animal"] == "lion":
        stocked = [any(living.values()) for living in view["savannas"]]
        if any(stocked[:seat] + stocked[seat + 1 :]):
            won += LIVING_POINTS / rivals
        lost += stocked[seat] * LIVING_POINTS / rivals
    return won, -lost / rivals, 1 - (view["active"] - seat) % (rivals + 1) / rivals


def play_out(
    view: Message, hidden: list[int], habits: list[float], stakes: list[Stakes], rng: Random
) -> list[float]:
    """For each card, the gain over the whole hand if it is bid now. `hidden` fills the pile and the hands."""
    hand, random = view["hand"], rng.random
    size = len(hand)
    # Later rounds stand dearest first, which is the order in which this seat would spend its sorted hand.
    foods = [view["food"], *sorted(hidden[: size - 1], reverse=True)]
    span = max(foods) - min(foods) + 1
    plans = []
    for rival, lean in enumerate(habits, 1):
        whim = span * sqrt(1 - lean * lean)
        keenness = [lean * food + whim * random() for food in foods]
        held = sorted(hidden[rival * size - 1 : (rival + 1) * size - 1])
        plans.append([held[place] for place in map(sorted(keenness).index, keenness)])
    rounds = list(zip(*plans, strict=True))
    players, spared = len(habits) + 1, 1 / len(habits)

    def gain(turn: int, card: int) -> float:
        bids = rounds[turn]
        won, lost, tie = stakes[turn]
        if card + sum(bids) >= foods[turn] * players:
            highest = max(bids)
            return won if card > highest else lost if card < highest else lost + (won - lost) * tie
        lowest = min(bids)
        return spared if card > lowest else -1 if card < lowest else -1 + (spared + 1) * tie

    # Bidding the next card up now moves just one later round down a card, so the sums build on each other.
    gains = [gain(0, hand[0])]
    later = 0.0
    for turn in range(1, size):
        lower, card = hand[turn - 1], hand[turn]
        if lower == card:
            gains.append(gains[-1])
        else:
            later += gain(turn, lower) - gain(turn, card)
            gains.append(gain(0, card) + later)
    return gains


def best_meal(request: Message) -> str:
    """A hyena always eats. A lion robs the leader, of a boar if it can, since boars settle ties."""
    meals: list[str] = request["legal"][:-1]
    if request["view"]["phase"] == "hyena":
        return meals[0]
    return max(meals, key=lambda meal: request["view"]["scores"][int(meal.split()[1])])


def main() -> None:
    hello: Message = {}
    events: list[Message] = []
    rng = Random()
    for line in sys.stdin.buffer:
        message = json.loads(line)
        reply = {"id": message.get("id")}
        if message["type"] == "hello":
            hello = message
            rng.seed(hello["seed"])
        elif message["type"] == "act":
            events += message["events"]
            reply["action"] = choose(hello, message | {"events": events}, rng)
        elif message["type"] == "game_over":
            events = []
        if "id" in message:
            sys.stdout.write(json.dumps(reply, separators=(",", ":")) + "\n")
            sys.stdout.flush()


if __name__ == "__main__":
    main()
