"""A bot's stderr, of which the start and the end are kept."""

from referee.text import decoded

KEPT_BYTES = 4096


class Log:
    def __init__(self) -> None:
        self._head = b""
        self._tail = b""
        self._size = 0
        self._fresh = b""

    def add(self, data: bytes) -> None:
        self._size += len(data)
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:][-KEPT_BYTES:])[-KEPT_BYTES:]
        self._fresh = (self._fresh + data[-KEPT_BYTES:])[-KEPT_BYTES:]

    def take_fresh(self) -> bytes:
        """The end of what was added since the last call."""
        fresh, self._fresh = self._fresh, b""
        return fresh

    def text(self) -> str:
        dropped = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{dropped:,} bytes left out]\n".encode() if dropped else b""
        return decoded(self._head + gap + self._tail).rstrip()
