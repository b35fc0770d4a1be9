"""Pickles over a socket. Both ends are ours: nothing that a bot wrote is ever unpickled."""

import pickle
import socket
from typing import Any

import trio


class PickleChannel:
    """Raises EOFError once the far end has gone."""

    def __init__(self, connection: socket.socket) -> None:
        self._stream = trio.SocketStream(trio.socket.from_stdlib_socket(connection))
        self._sending = trio.Lock()

    async def send(self, message: object) -> None:
        data = pickle.dumps(message)
        async with self._sending:
            try:
                await self._stream.send_all(len(data).to_bytes(8) + data)
            except trio.BrokenResourceError:
                raise EOFError from None

    async def receive(self) -> Any:
        return pickle.loads(await self._exactly(int.from_bytes(await self._exactly(8))))

    def close(self) -> None:
        self._stream.socket.close()

    async def _exactly(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            try:
                piece = await self._stream.receive_some(size - len(data))
            except trio.BrokenResourceError:
                piece = b""
            if not piece:
                raise EOFError
            data += piece
        return data
