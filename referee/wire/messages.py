"""The three messages that a bot is sent."""

from collections.abc import Sequence
from typing import Any

import orjson

from referee.errors import GameError
from referee.games import Game
from referee.settings import fields_of
from referee.wire.limits import Limits

PROTOCOL = 1
SEED_RANGE = 1 << 31


def hello(game: Game, limits: Limits, seed: int) -> bytes:
    table = {"game": game.name, "players": game.players, "rules": game.rules}
    return _line(type="hello", id=0, protocol=PROTOCOL, **table, limits=fields_of(limits), seed=seed)


def act(number: int, seat: int, time_ms: int, events: Sequence[Any], view: Any, legal: list[str]) -> bytes:
    return _line(type="act", id=number, seat=seat, time_ms=time_ms, events=events, view=view, legal=legal)


def game_over(
    seat: int, events: Sequence[Any], scores: Sequence[float], ranks: Sequence[int], forfeited: Sequence[int]
) -> bytes:
    return _line(type="game_over", seat=seat, events=events, scores=scores, ranks=ranks, forfeited=forfeited)


def _line(**message: Any) -> bytes:
    try:
        return orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE)
    except TypeError as error:
        raise GameError(
            f"The game gave something that is not JSON for the message {message['type']}: {error}."
            " Use only dicts with text keys, lists, text, numbers, booleans and None."
        ) from None
