"""Always bids its highest card, whatever is at stake, and never stops to eat."""

import json
import sys
from random import Random
from typing import Any

Message = dict[str, Any]


def choose(hello: Message, request: Message, rng: Random) -> str:
    view = request["view"]
    return f"bid {view['hand'][-1]}" if view["phase"] == "bid" else "pass"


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
