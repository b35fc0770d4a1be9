"""When an upload's last byte arrived, however long a busy server took to read it.

Linux knows when each connection last received data. Elsewhere the time is that of our own last read.
The kernel holds only the start of a large upload, and the rest cannot come until we read. So pages give way.
A freeze may be made by any process, so the server keeps saying up to what time it has recorded every upload.
"""

import socket
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import anyio
from attrs import define

from referee.teams.pending import mark_recorded

_TCP_INFO = struct.Struct("52xI")  # as far as tcpi_last_data_recv, in milliseconds
_TICK_SECONDS = 0.01  # the most by which the kernel's count can be too long
# A request that has reached the kernel takes about eight turns of the event loop to reach its route,
# and each pause is at least two.
_PAUSES, _PAUSE_SECONDS = 10, 0.02
_GIVING_WAY_SECONDS = 0.1  # at most for each page, so that no sender can stop them


class Listener(socket.socket):
    """Remembers its connections by their client's address, which is all that Hypercorn tells of them."""

    def __init__(self, fileno: int) -> None:
        super().__init__(fileno=fileno)
        self.connections: WeakValueDictionary[tuple[str, int], socket.socket] = WeakValueDictionary()

    def accept(self) -> tuple[socket.socket, Any]:
        connection, address = super().accept()
        self.connections[address[:2]] = connection
        return connection, address


@define(eq=False)
class Arrival:
    _connection: socket.socket | None
    _time: float  # never goes back, since a promise may rest on it
    _ended: bool = False

    def latest(self) -> float:
        """The time of its last byte so far. It may be a tick late, and is never early."""
        if not self._ended:
            silence = self._silence()
            self._time = max(self._time, time.time() - silence)
        return self._time

    def end(self) -> float:
        """To be called once the whole body is read."""
        self.latest()
        self._ended = True
        return self._time

    def is_held_back(self) -> bool:
        """Whether some of it waits in the kernel for us."""
        if self._connection and not self._ended:
            with suppress(OSError):  # nothing does, or the client has gone
                return bool(self._connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT))
        return False

    def _silence(self) -> float:
        if sys.platform == "linux" and self._connection:
            with suppress(OSError):  # the client has gone
                info = self._connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
                return max(0.0, float(_TCP_INFO.unpack(info)[0]) / 1000 - _TICK_SECONDS)
        return 0.0


class Arrivals:
    def __init__(self, listener: Listener, folder: Path) -> None:
        self._listener = listener
        self._folder = folder
        self._unrecorded: set[Arrival] = set()
        self._promised = time.time()  # before now, a freeze may have found no server
        self._pages = anyio.Lock()

    async def give_way(self) -> None:
        """Lets one page go in each turn of the event loop, so that turns stay short, and uploads go first."""
        async with self._pages:
            with anyio.move_on_after(_GIVING_WAY_SECONDS):
                while any(arrival.is_held_back() for arrival in self._unrecorded):
                    await anyio.sleep(0)

    @contextmanager
    def expecting(self, client: tuple[str, int]) -> Iterator[Arrival]:
        """Until the block ends, no deadline after the upload's last byte so far can be frozen.

        So one that stalls holds a freeze up until it goes on or is sent away, and a slow one does not.
        """
        arrival = Arrival(self._listener.connections.get(client), self._promised)
        self._unrecorded.add(arrival)
        try:
            yield arrival
        finally:
            self._unrecorded.remove(arrival)

    async def keep_promising(self) -> None:
        while True:
            began = time.time()
            for _ in range(_PAUSES):
                await anyio.sleep(_PAUSE_SECONDS)
            self._promised = min([began, *(arrival.latest() for arrival in self._unrecorded)])
            with suppress(OSError):  # then freezes wait, and `status` says so
                mark_recorded(self._folder, self._promised)
