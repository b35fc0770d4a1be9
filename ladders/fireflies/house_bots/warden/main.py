"""Posts one guard at each quiet lantern, masses the rest at the front, and keeps out of losing fights."""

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


def within(cells, x, y, reach):
    return sum(abs(x - far) + abs(y - down) <= reach for far, down in cells)


def assign(view, seat, steps, swarm, rivals):
    """By firefly, its lantern."""
    nest = next((row.index(str(seat)), y) for y, row in enumerate(view["map"]) if str(seat) in row)
    own = {(x, y) for x, y, owner, _ in view["lanterns"] if owner == seat}
    lanterns = sorted(steps, key=lambda lantern: steps[lantern][nest])
    idle, goals = dict(swarm), {}

    def send(lantern, count):
        for number in sorted(idle, key=lambda number: steps[lantern][idle[number]])[:count]:
            goals[number] = lantern
            del idle[number]

    threats = {lantern: within(rivals, *lantern, 4) for lantern in lanterns}
    for lantern in lanterns:
        if lantern in own or not threats[lantern]:
            send(lantern, 1)
    front = [lantern for lantern in lanterns if threats[lantern] or lantern not in own]
    for lantern in front:
        send(lantern, 2 * threats[lantern] + 3)
    while idle:
        for lantern in front[:3] or lanterns[-3:]:
            send(lantern, 4)
    return goals


def choose(view, seat):
    steps = routes(tuple(view["map"]))
    swarm = {number: (x, y) for number, x, y in view["fireflies"]}
    rivals = [(x, y) for _, x, y in view["rivals"]]
    goals, taken, orders = assign(view, seat, steps, swarm, rivals), {*swarm.values(), *rivals}, {}
    # Those in front move first, and make room for those behind.
    for number in sorted(swarm, key=lambda number: steps[goals[number]][swarm[number]]):
        (x, y), away = swarm[number], steps[goals[number]]
        near = [(far, down) for far, down in rivals if abs(x - far) + abs(y - down) <= 4]
        friends = within(swarm.values(), x, y, 2) if near else 0
        options = {way: (x + right, y + down) for way, (right, down) in STEPS.items()}
        options = {way: cell for way, cell in options.items() if cell in away and cell not in taken}
        options[None] = x, y
        costs = {
            way: away[cell]
            + 3 * max(within(near, *cell, 3) - friends, 0)
            + 1.5 * (not way and away[cell] > 2)
            for way, cell in options.items()
        }
        if way := min(costs, key=costs.get):
            orders[number] = way
            taken ^= {(x, y), options[way]}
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
