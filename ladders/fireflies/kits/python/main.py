"""A starter bot for Fireflies. Improve choose(). Stdout is for replies only: log to sys.stderr."""

import json
import random
import sys

STEPS = {"n": (0, -1), "e": (1, 0), "s": (0, 1), "w": (-1, 0)}


def choose(view, seat):
    """Returns a direction for each firefly that should move. Here each heads for a lantern of its own."""
    rows = view["map"]
    lanterns = [(x, y) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark == "*"]
    orders = {}
    for number, x, y in view["fireflies"]:
        goal_x, goal_y = lanterns[number % len(lanterns)]
        away = {way: abs(goal_x - x - right) + abs(goal_y - y - down) for way, (right, down) in STEPS.items()}
        if (x, y) != (goal_x, goal_y):
            # It does not find its way around thickets, so it sometimes tries another direction.
            orders[number] = random.choice("nesw") if random.random() < 0.3 else min(away, key=away.get)
    return orders


def main():
    for line in sys.stdin:
        message = json.loads(line)
        if "id" not in message:
            continue
        reply = {"id": message["id"]}
        if message["type"] == "hello":
            random.seed(message["seed"])
        elif message["type"] == "act":
            reply["action"] = choose(message["view"], message["seat"])
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
