"""What is kept of a game."""

from enum import StrEnum
from typing import Any

from attrs import field, frozen


class Cause(StrEnum):
    TIMEOUT = "timeout"
    CRASH = "crash"
    MEMORY = "memory"
    CPU = "cpu"
    PROTOCOL = "protocol"
    ILLEGAL = "illegal"


@frozen
class Forfeit:
    seat: int
    move: int  # how many actions the game had before the step in which the bot failed
    cause: Cause
    allowed_ms: int
    used_ms: int
    # False for a failed hello and for a leg given up: the seat was out before the game began.
    asked: bool = True
    abandoned: bool = False


@frozen
class MoveNote:
    """How a bot made one move. Kept only in a contestant's own matches."""

    move: int  # how many actions the game had before this step
    seat: int
    used_ms: float
    allowed_ms: int
    note: str  # from its reply
    stderr: str  # written since its last move


@frozen
class Played:
    """One finished game. With its deal's key, that is enough to resimulate it."""

    actions: list[Any]
    scores: list[float]
    ranks: list[int]
    forfeits: list[Forfeit]
    # (seat, move, time_ms) wherever a seat was offered less time than at its request before.
    time_left: list[tuple[int, int, int]]
    notes: list[MoveNote] = field(factory=list)
