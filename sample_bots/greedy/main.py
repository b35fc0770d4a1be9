"""Bids its highest card and eats the first thing on offer, with no thought for later rounds."""

import json
import sys
from random import Random
from typing import Any

Message = dict[str, Any]


def choose(hello: Message, request: Message, rng: Random) -> str:
    legal: list[str] = request["legal"]
    return legal[-1] if request["view"]["phase"] == "bid" else legal[0]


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
            sys.stdout.write(json.dumps(reply) + "\n")
            sys.stdout.flush()


if __name__ == "__main__":
    main()
