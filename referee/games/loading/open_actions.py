"""Judges an action that is not in `legal`, for a game that has a `check`.

Depth and size are bounded before the game sees the action, so that whatever a game accepts can be stored,
exported and read again. The game only ever gets copies, so it cannot change the record.
"""

from collections.abc import Callable
from subprocess import SubprocessError
from typing import Any

import orjson

from referee.errors import GameError, RefereeError
from referee.games import State
from referee.games.loading.plugins import failure_text
from referee.text import shortened

MOST_DEPTH = 32
MOST_MIB_A_GAME = 32  # shared equally among the seats
_MOST_REASON_CHARACTERS = 500
# These do not come of reading a malformed value.
_GAMES_OWN_FAILURES = (OSError, EOFError, SubprocessError, RuntimeError, MemoryError)


class IllegalAction(Exception):
    """The bot's `illegal` fault. `reason` is empty in a game that takes only what is in `legal`."""

    def __init__(self, reason: str = "") -> None:
        self.reason = shortened(reason, _MOST_REASON_CHARACTERS)
        super().__init__(self.reason)


class OpenActions:
    """For one game."""

    def __init__(self, check: Callable[[State, int, Any], object], players: int) -> None:
        self.check_failed = False  # which is held against the bot, provided that the game still works
        self._check = check
        self._share = (MOST_MIB_A_GAME << 20) // players
        self._used = [0] * players

    def admit(self, state: State, seat: int, action: Any) -> None:
        """For a bot's action. Raises IllegalAction."""
        if _too_deep(action):
            raise IllegalAction(f"Its lists and objects are nested more than {MOST_DEPTH} deep.")
        encoded = orjson.dumps(action)
        self._used[seat] += len(encoded)
        if self._used[seat] > self._share:
            raise IllegalAction(
                f"This bot's actions in one game add up to more than {self._share >> 10:,} KiB."
            )
        self._ask_game(state, seat, encoded)

    def accepts(self, state: State, seat: int, action: Any) -> bool:
        """For an action of the game's own making."""
        try:
            self._ask_game(state, seat, orjson.dumps(action))
        except IllegalAction:
            return False
        return True

    def _ask_game(self, state: State, seat: int, encoded: bytes) -> None:
        try:
            verdict = self._check(state, seat, orjson.loads(encoded))
        except RefereeError:
            raise
        except _GAMES_OWN_FAILURES as error:
            raise GameError(
                f"The game's check() failed: {failure_text(error)}. No bot is blamed. Fix the game."
            ) from error
        except Exception as error:
            self.check_failed = True
            raise IllegalAction(f"The game could not read it: {failure_text(error)}") from None
        if verdict is not None:
            raise IllegalAction(verdict if isinstance(verdict, str) else "")


def copy_of(action: Any) -> Any:
    return action if type(action) is str else orjson.loads(orjson.dumps(action))


def _too_deep(action: Any) -> bool:
    level = [action] if type(action) in (list, dict) else []
    for _ in range(MOST_DEPTH):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) is list or type(inner) is dict
        ]
        if not level:
            return False
    return True
