"""Each firefly drifts one way for a while and then another, and settles on any lantern that it meets."""

import json
import random
import sys


def choose(view, seat):
    orders = {}
    for number, x, y in view["fireflies"]:
        if view["map"][y][x] != "*":
            drift = "nesw"[hash((number, (view["turn"] + number) // 6, seat)) // 7 % 4]
            orders[number] = random.choice("nesw") if random.random() < 0.3 else drift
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
