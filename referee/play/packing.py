"""A match's games as bytes. This layout is part of the store's format.

Games run leg by leg, and within a leg deal by deal. `games` is zlib over one JSON array a line;
`ranks` and `scores` are little-endian numbers, by game and then by seat.
"""

import struct
import zlib
from collections.abc import Iterator

import attrs
import orjson

from referee.play.records import Cause, Forfeit, Played

RANK_TYPE = "<u2"
SCORE_TYPE = "<f8"
_BATCH_BYTES = 1 << 18  # zlib's tables would push the game out of the cache after every one


class GamePacker:
    """Compresses as it goes, so that a long match needs little memory."""

    def __init__(self, keep_scores: bool) -> None:
        self._compressor = zlib.compressobj(3)
        self._lines = bytearray()
        self._games = bytearray()
        self._ranks = bytearray()
        self._scores = bytearray()
        self._keep_scores = keep_scores

    def add(self, game: Played) -> None:
        forfeits = [attrs.astuple(forfeit) for forfeit in game.forfeits]
        row = (game.actions, game.scores, game.ranks, forfeits, game.time_left)
        self._lines += orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
        if len(self._lines) > _BATCH_BYTES:
            self._compress()
        self._ranks += struct.pack(f"<{len(game.ranks)}H", *game.ranks)
        if self._keep_scores:
            self._scores += struct.pack(f"<{len(game.scores)}d", *game.scores)

    def finish(self) -> tuple[bytes, bytes, bytes]:
        self._compress()
        return bytes(self._games + self._compressor.flush()), bytes(self._ranks), bytes(self._scores)

    def _compress(self) -> None:
        self._games += self._compressor.compress(self._lines)
        self._lines.clear()


def unpack_games(games: bytes) -> Iterator[Played]:
    for line in zlib.decompress(games).split(b"\n")[:-1]:
        actions, scores, ranks, forfeits, time_left = orjson.loads(line)
        yield Played(
            actions,
            scores,
            ranks,
            [Forfeit(seat, move, Cause(cause), *rest) for seat, move, cause, *rest in forfeits],
            [tuple(change) for change in time_left],
        )
