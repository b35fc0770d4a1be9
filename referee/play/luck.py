"""How good each seat's deal was, in a match with fresh deals."""

import struct
from collections.abc import Iterable

from referee.games import Deal, Game
from referee.games.luck import luck_of
from referee.play import keys


def packed_luck(game: Game, match_key: bytes, games: Iterable[tuple[int, int]]) -> bytes:
    """For each leg and deal, laid out like a match's scores. Empty for a game that has no `luck`."""
    figures: list[float] = []
    for leg, deal in games:
        if (luck := luck_of(game, Deal(keys.deal_key(match_key, deal, leg, duplicate=False)))) is None:
            return b""
        figures += luck
    return struct.pack(f"<{len(figures)}d", *figures)
