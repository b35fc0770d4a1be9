"""Spreads its swarm evenly over the lanterns, the nearest first, and pays no heed to its rivals."""

import json
import sys
from functools import lru_cache

STEPS = {"n": (0, -1), "e": (1, 0), "s": (0, 1), "w": (-1, 0)}


@lru_cache(maxsize=1)
def routes(rows):
    """By lantern, how many steps each cell is from it."""
    grass = {(x, y) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark != "#"}
    found = {}
    for lantern in sorted(cell for cell in grass if rows[cell[1]][cell[0]] == "*"):
        found[lantern], queue = {lantern: 0}, [lantern]
        for x, y in queue:
            for right, down in STEPS.values():
                if (beyond := (x + right, y + down)) in grass and beyond not in found[lantern]:
                    found[lantern][beyond] = found[lantern][x, y] + 1
                    queue.append(beyond)
    return found


def choose(view, seat):
    steps = routes(tuple(view["map"]))
    nest = next((row.index(str(seat)), y) for y, row in enumerate(view["map"]) if str(seat) in row)
    lanterns = sorted(steps, key=lambda lantern: steps[lantern][nest])
    taken, orders = {(x, y) for _, x, y in view["fireflies"]}, {}
    for number, x, y in view["fireflies"]:
        away = steps[lanterns[number % len(lanterns)]]
        free = {way: (x + right, y + down) for way, (right, down) in STEPS.items()}
        free = {way: cell for way, cell in free.items() if cell in away and cell not in taken}
        if free and away[x, y] > 1:
            orders[number] = way = min(free, key=lambda way: away[free[way]])
            taken ^= {(x, y), free[way]}
    return orders


def main():
    for line in sys.stdin:
        message = json.loads(line)
        if "id" not in message:
            continue
        reply = {"id": message["id"]}
        if message["type"] == "act":
            reply["action"] = choose(message["view"], message["seat"])
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
