"""Follows the three tips on the rule sheet, and otherwise bids its middle card."""

import json
import sys
from random import Random
from typing import Any

Message = dict[str, Any]


def choose(hello: Message, request: Message, rng: Random) -> str:
    view, seat = request["view"], request["seat"]
    if view["phase"] != "bid":
        return best_meal(request)
    hand, deck = view["hand"], hello["rules"]["food"]
    # Fight for a hyena or a lion only when it has something to eat.
    if has_prey(view, seat):
        return f"bid {hand[-1]}"
    # Shed low cards when the animal is sure to live.
    if hand[0] + min(deck) * (hello["players"] - 1) >= view["need"]:
        return f"bid {hand[0]}"
    # Dare a low card just after being active: a tie for a dead animal then goes to someone else.
    if view["active"] == (seat + 1) % hello["players"]:
        return f"bid {hand[len(hand) // 4]}"
    return f"bid {hand[len(hand) // 2]}"


def has_prey(view: Message, seat: int) -> bool:
    if view["animal"] == "hyena":
        return bool(view["graveyards"][seat])
    rivals = view["savannas"][:seat] + view["savannas"][seat + 1 :]
    return view["animal"] == "lion" and any(any(living.values()) for living in rivals)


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
