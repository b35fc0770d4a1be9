"""Plays any game by picking a legal action at random. Kept lean, since the speed benchmark runs it."""

import json
import os
import sys
from random import Random


def choose(hello: object, request: dict[str, list[str]], rng: Random) -> str:
    return rng.choice(request["legal"])


def main() -> None:
    rng = Random()
    decode = json.JSONDecoder().raw_decode
    for line in sys.stdin.buffer:
        message, _ = decode(line.decode())
        if message["type"] == "act":
            # An action never needs escaping, and os.write has no buffer to flush.
            os.write(1, f'{{"id":{message["id"]},"action":"{choose(None, message, rng)}"}}\n'.encode())
        elif "id" in message:
            if message["type"] == "hello":
                rng.seed(message["seed"])
            os.write(1, b'{"id":%d}\n' % message["id"])


if __name__ == "__main__":
    main()
