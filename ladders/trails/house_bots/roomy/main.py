"""Crawls to wherever it can reach the most ground."""

import json
import random
import sys

STEPS = {"n": (0, -1), "e": (1, 0), "s": (0, 1), "w": (-1, 0)}


def room(rows, start):
    found, waiting = set(), [start]
    while waiting:
        x, y = waiting.pop()
        if rows[y][x] == "." and (x, y) not in found:
            found.add((x, y))
            waiting += [(x + right, y + down) for right, down in STEPS.values()]
    return len(found)


def choose(view, seat):
    x, y = view["heads"][seat]
    rooms = {way: room(view["map"], (x + right, y + down)) for way, (right, down) in STEPS.items()}
    return max(rooms, key=lambda way: (rooms[way], random.random()))


for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "hello":
        random.seed(message["seed"])
    if "id" in message:
        action = choose(message["view"], message["seat"]) if message["type"] == "act" else None
        print(json.dumps({"id": message["id"], "action": action}), flush=True)
