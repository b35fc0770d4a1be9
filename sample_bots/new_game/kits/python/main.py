"""A starter bot. Improve choose(). Stdout is for replies only: log with print(..., file=sys.stderr)."""

import json
import random
import sys


def choose(view):
    """Returns the troops for each hill."""
    army = [0] * len(view["hills"])
    for _ in range(view["troops"]):
        army[random.randrange(len(army))] += 1
    return army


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
