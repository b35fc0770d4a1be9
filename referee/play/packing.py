"""A match's games as bytes. This layout is part of the store's format.

Games run leg by leg, and within a leg deal by deal. `games` is zlib over one JSON array a line;
`ranks` and `scores` are little-endian numbers, by game and then by seat. Where the margin does not count,
`scores` has NaN for a seat that forfeited, so that a ranking by score cannot reward a crash.
"""

import math
import struct
import zlib
from collections.abc import Iterator

import attrs
import orjson

from referee.play.records import Cause, Forfeit, MoveNote, Played

RANK_TYPE = "<u2"
SCORE_TYPE = "<f8"
_BATCH_BYTES = 1 << 18  # zlib's tables would push the game out of the cache after every one


class GamePacker:
    """Compresses as it goes, so that a long match needs little memory."""

    def __init__(self, margin: bool) -> None:
        self._compressor = zlib.compressobj(3)
        self._lines = bytearray()
        self._games = bytearray()
        self._ranks = bytearray()
        self._scores = bytearray()
        self._margin = margin

    def add(self, game: Played) -> None:
        forfeits = [attrs.astuple(forfeit) for forfeit in game.forfeits]
        row: list[object] = [game.actions, game.scores, game.ranks, forfeits, game.time_left]
        if game.notes:
            row.append([attrs.astuple(note, recurse=False) for note in game.notes])
        self._lines += orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
        if len(self._lines) > _BATCH_BYTES:
            self._compress()
        self._ranks += struct.pack(f"<{len(game.ranks)}H", *game.ranks)
        scores = game.scores
        if game.forfeits and not self._margin:
            out = {forfeit.seat for forfeit in game.forfeits}
            scores = [math.nan if seat in out else score for seat, score in enumerate(scores)]
        self._scores += struct.pack(f"<{len(scores)}d", *scores)

    def finish(self) -> tuple[bytes, bytes, bytes]:
        self._compress()
        return bytes(self._games + self._compressor.flush()), bytes(self._ranks), bytes(self._scores)

    def _compress(self) -> None:
        self._games += self._compressor.compress(self._lines)
        self._lines.clear()


def unpack_games(games: bytes) -> Iterator[Played]:
    for line in _lines(games):
        actions, scores, ranks, forfeits, time_left, *notes = orjson.loads(line)
        yield Played(
            actions,
            scores,
            ranks,
            [Forfeit(seat, move, Cause(cause), *rest) for seat, move, cause, *rest in forfeits],
            [tuple(change) for change in time_left],
            [MoveNote(*note) for note in notes[0]] if notes else [],
        )


def unpack_results(ranks: bytes, scores: bytes, players: int) -> Iterator[Played]:
    """Without their moves, which is far quicker. Only for a match in which nobody forfeited."""
    by_game = struct.iter_unpack(f"<{players}d", scores), struct.iter_unpack(f"<{players}H", ranks)
    return (Played([], [*points], [*places], [], []) for points, places in zip(*by_game, strict=True))


def _lines(games: bytes) -> Iterator[bytes]:
    """A piece at a time, since a match of long games can be far larger unpacked."""
    unpacker, rest = zlib.decompressobj(), b""
    while not unpacker.eof:
        if not (piece := unpacker.decompress(games, _BATCH_BYTES << 4)) and not unpacker.eof:
            raise zlib.error("the games are cut short")
        games = unpacker.unconsumed_tail
        *lines, rest = (rest + piece).split(b"\n")
        yield from lines
