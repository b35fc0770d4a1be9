"""Spends its high cards on animals that are cheap to feed, and its low ones on those likely to die."""

import json
import sys
from random import Random
from typing import Any

Message = dict[str, Any]


def choose(hello: Message, request: Message, rng: Random) -> str:
    view = request["view"]
    if view["phase"] != "bid":
        return best_meal(request)
    hand, deck = view["hand"], hello["rules"]["food"]
    dearer = sum(card > view["food"] for card in deck)
    return f"bid {hand[len(hand) * dearer // len(deck)]}"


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
