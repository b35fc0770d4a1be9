"""A person at the terminal, who is shown nothing but what the lines sent to a bot would hold."""

import os
import sys
import textwrap
from collections.abc import Sequence
from typing import Any

import orjson
import trio

from referee.games import Game
from referee.games.loading.open_actions import IllegalAction
from referee.play.umpire import Umpire
from referee.replay.narration import described, final_places
from referee.text import printable


class Left(Exception):
    """The person ended the input."""


class HumanPlayer:
    def __init__(self, game: Game, names: Sequence[str]) -> None:
        self._game = game
        self._names = [printable(name) for name in names]
        self._typed = b""

    def begin_game(self) -> None:
        print("Type a move, or just its last word. Ctrl-D leaves the game.")

    async def act(self, umpire: Umpire, seat: int) -> Any:
        request = self._read(umpire.request(seat, request_id=0, time_ms=0))
        print("\n" + described(self._game.describe_view, request["view"], self._names))
        legal: list[str] = request["legal"]
        print(textwrap.fill("Moves: " + printable(", ".join(legal)), 100, subsequent_indent="  "))
        if umpire.takes_open_actions:
            print("Type one of these in full, or any action that the rules allow, as JSON on one line.")
        while True:
            typed = await self._ask()
            meant = actions_meant(typed, legal)
            # Where more than the list is allowed, "raise" or "5" must not be taken for the listed "raise 5".
            if len(meant) == 1 and (not umpire.takes_open_actions or typed.strip() in legal):
                return meant[0]
            if not (umpire.takes_open_actions and typed.strip()):
                print(f"Type one of: {printable(', '.join(meant or legal))}")
                continue
            try:
                umpire.admit(seat, action := _json_or_text(typed))
                return action
            except IllegalAction as refusal:
                print(f"Refused. {printable(refusal.reason)}")

    def tell(self, message: bytes) -> None:
        over = self._read(message)
        print("\n" + final_places(self._names, over["scores"], over["ranks"], over["forfeited"]))

    def _read(self, line: bytes) -> Any:
        message = orjson.loads(line)
        for event in message["events"]:
            print(described(self._game.describe_event, event, self._names))
        return message

    async def _ask(self) -> str:
        print("> ", end="", flush=True)
        while b"\n" not in self._typed:
            # Not input(): a thread abandoned in it holds a lock that Python needs in order to exit.
            data = sys.stdin and await trio.to_thread.run_sync(os.read, 0, 4096, abandon_on_cancel=True)
            if not data and not self._typed:
                raise Left
            self._typed += data or b"\n"
        line, _, self._typed = self._typed.partition(b"\n")
        return line.decode(errors="replace")


def _json_or_text(typed: str) -> Any:
    try:
        return orjson.loads(typed)
    except orjson.JSONDecodeError:
        return typed.strip()


def actions_meant(typed: str, legal: Sequence[str]) -> list[str]:
    """The action itself, or else those that end, or failing that begin, with the typed words."""
    if typed.strip() in legal:
        return [typed.strip()]
    ending = ["", *typed.lower().split()]
    words = {action: " ".join(["", *action.lower().split()]) for action in legal}
    whole = [action for action in legal if words[action] == " ".join(ending)]
    last = [action for action in legal if words[action].endswith(" ".join(ending))]
    return whole or last or [action for action in legal if words[action].startswith(" ".join([*ending, ""]))]
