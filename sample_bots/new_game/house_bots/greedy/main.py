"""Sends each of its troops to a hill at random, the richer hills more often."""

import json
import random
import sys


def choose(view):
    hills = range(len(view["hills"]))
    orders = random.choices(hills, view["hills"], k=view["troops"])
    return [orders.count(hill) for hill in hills]


for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message:
        continue
    reply = {"id": message["id"]}
    if message["type"] == "hello":
        random.seed(message["seed"])
    elif message["type"] == "act":
        reply["action"] = choose(message["view"])
    print(json.dumps(reply), flush=True)
