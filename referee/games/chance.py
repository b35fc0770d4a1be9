"""Secret, repeatable randomness from SHAKE-256. Stored games depend on every byte of this recipe."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from hashlib import shake_256
from typing import TypeVar

T = TypeVar("T")

KEY_BYTES = 32
_WORD_RANGE = 1 << 64


def derive(key: bytes, *labels: str | int) -> bytes:
    """A key that says nothing about `key`, nor about the keys that other labels give."""
    parts = [key, *(str(label).encode() for label in labels)]
    return shake_256(b"".join(len(part).to_bytes(4) + part for part in parts)).digest(KEY_BYTES)


class Chance:
    """A stream of unbiased draws."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._draws = 0

    def _next_key(self) -> bytes:
        self._draws += 1
        return self._key + self._draws.to_bytes(8)

    def below(self, bound: int) -> int:
        """A whole number from 0 to `bound` - 1."""
        if not 0 < bound <= _WORD_RANGE:
            raise ValueError(f"the bound must be from 1 to 2**64, not {bound}")
        while True:
            (word,) = _words(self._next_key(), 1)
            if word < _WORD_RANGE - _WORD_RANGE % bound:
                return word % bound

    def choice(self, items: Sequence[T]) -> T:
        return items[self.below(len(items))]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        while (order := _order(self._next_key(), len(items))) is None:
            pass
        return [*map(list(items).__getitem__, order)]


def _words(key: bytes, count: int) -> tuple[int, ...]:
    return struct.unpack(f">{count}Q", shake_256(key).digest(8 * count))


@lru_cache(16)  # a game's `luck` makes its shuffles again
def _order(key: bytes, count: int) -> list[int] | None:
    # Sorting by random tags is several times faster in Python than swapping, and as fair
    # provided that no two tags are equal.
    tags = _words(key, count)
    return sorted(range(count), key=tags.__getitem__) if len(set(tags)) == count else None


class Deal:
    """All the luck of one game."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    @classmethod
    def from_seed(cls, seed: int | str) -> "Deal":
        """A repeatable deal, for simulations. It is only as secret as its seed."""
        return cls(derive(b"seed", seed))

    def chance(self, *labels: str | int) -> Chance:
        """The stream with these labels. One stream for each shuffle keeps the luck independent of play."""
        return Chance(derive(self._key, "game", *labels))
