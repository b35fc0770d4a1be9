"""A bot's stdio over the engine's own stream, which may be a plain, TLS or SSH connection."""

import os
import select
import socket
import ssl
from contextlib import suppress
from typing import Any

import trio

from referee.sandbox.docker.engine.frames import STDOUT, FrameDecoder
from referee.sandbox.pipes import LOG_PAUSE, READ_BYTES, Pipes

_NOT_READY = (BlockingIOError, TimeoutError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_FLOOD_BYTES = 16 * 1024
_RETRY_SECONDS = 0.02


class AttachedPipes(Pipes):
    """Stdout and stderr share the stream, so whoever reads it passes on what is meant for the other."""

    def __init__(self, stream: Any) -> None:
        super().__init__()
        self._stream = stream
        # docker-py wraps a plain socket in a file object, and hands over TLS and SSH ones as they are.
        self._connection = getattr(stream, "_sock", stream)
        self._connection.settimeout(0)
        # One for each task that waits, as trio allows a descriptor only one.
        self._reader, self._drainer = (os.dup(self._connection.fileno()) for _ in range(2))
        self._poll = select.poll()
        self._poll.register(self._reader, select.POLLIN)
        self._frames = FrameDecoder()
        self._output = b""
        self._waiting = trio.CancelScope()
        self._ended = self._input_closed = self._closed = self._letting_go = False

    async def flush(self) -> None:
        while self.unsent:
            with trio.move_on_after(_RETRY_SECONDS):  # an SSH channel's descriptor never shows room
                await trio.lowlevel.wait_writable(self._reader)
            del self.unsent[: self._write(self.unsent)]

    def receive_now(self, patience_ms: int) -> bytes | None:
        if self.unsent:
            return None
        if not (self._output or self._ended) and self._poll.poll(patience_ms):
            self._read()
        return self._take()

    async def receive(self, seconds: float) -> bytes | None:
        await trio.lowlevel.checkpoint()
        with trio.move_on_after(seconds):
            await self.flush()
            while (data := self._take()) is None:
                with trio.CancelScope() as self._waiting:
                    await trio.lowlevel.wait_readable(self._reader)
                    if self._read() > _FLOOD_BYTES and not self._output:
                        await trio.sleep(LOG_PAUSE)
            return data
        return None

    def close_input(self) -> None:
        self._input_closed = True
        self._shut_down(socket.SHUT_WR)

    def fresh_log(self) -> bytes:
        if len(self._output) < READ_BYTES:
            self._read()
        return self.log.take_fresh()

    def let_go(self) -> None:
        """Drops output that nobody reads. The engine cannot end a container whose output is backed up."""
        self._letting_go = True

    def close(self) -> None:
        if not self._closed:
            self._closed = self._ended = self._input_closed = True
            self._shut_down(socket.SHUT_RDWR)
            os.close(self._reader)
            os.close(self._drainer)
            with suppress(OSError, ValueError):
                self._stream._response.close()

    def _write(self, data: bytes | bytearray) -> int:
        try:
            return len(data) if self._input_closed else int(self._connection.send(bytes(data[:READ_BYTES])))
        except _NOT_READY:
            return 0
        except OSError:  # stdout or the clock will show what became of the bot
            return len(data)

    def _read(self) -> int:
        """Returns how many bytes came."""
        try:
            data = b"" if self._ended else self._connection.recv(READ_BYTES)
        except _NOT_READY:
            return 0
        except OSError:  # the pipes end, and whoever reads them asks the engine why
            data = b""
        for stream, payload in self._frames.feed(data):
            if stream != STDOUT:
                self.log.add(payload)
                if self.listener:
                    self.listener("stderr", payload)
            elif not (self._letting_go and len(self._output) >= READ_BYTES):
                self._output += payload
        if not data and not self._ended:
            self._ended = True
            self._log_ended.set()
            if self.listener:
                self.listener("stderr", b"")
        return len(data)

    def _take(self) -> bytes | None:
        if not (self._output or self._ended):
            return None
        data, self._output = self._output, b""
        if self.listener:
            self.listener("stdout", data)
        return data

    async def _drain(self) -> None:
        while not self._ended:
            await trio.lowlevel.wait_readable(self._drainer)
            if len(self._output) >= READ_BYTES and not self._letting_go:
                await trio.sleep(_RETRY_SECONDS)
                continue
            self._read()
            if self._output or self._ended:
                self._waiting.cancel()
            await trio.sleep(LOG_PAUSE)

    def _shut_down(self, how: int) -> None:
        with suppress(OSError):
            if isinstance(self._connection, socket.socket):
                # A TLS socket's own method would stop decrypting.
                socket.socket.shutdown(self._connection, how)
            else:
                self._connection.shutdown(how)
