"""Docker's attach stream: frames with an 8-byte header, cut anywhere."""

from collections.abc import Iterator

STDOUT, STDERR = 1, 2
_HEADER_BYTES = 8


class FrameDecoder:
    """Holds back at most a header, whatever length a frame claims."""

    def __init__(self) -> None:
        self._header = b""
        self._stream = 0
        self._remaining = 0

    def feed(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        """Yields (stream, payload)."""
        at = 0
        while at < len(data):
            if self._remaining:
                payload = data[at : at + self._remaining]
                at += len(payload)
                self._remaining -= len(payload)
                yield self._stream, payload
                continue
            piece = data[at : at + _HEADER_BYTES - len(self._header)]
            at += len(piece)
            self._header += piece
            if len(self._header) == _HEADER_BYTES:
                self._stream, self._remaining = self._header[0], int.from_bytes(self._header[4:])
                self._header = b""
