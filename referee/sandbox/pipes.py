"""The referee's ends of a bot's stdin, stdout and stderr."""

import fcntl
import os
import select
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import Literal

import trio

from referee.sandbox.log import Log
from referee.tasks import alongside

Stream = Literal["stdin", "stdout", "stderr"]

READ_BYTES = 64 * 1024
_LOG_PIPE_BYTES = 256 * 1024
# A pause after each read of stderr, so that a flood cannot keep the referee busy on the bot's core.
LOG_PAUSE = 0.001


class Pipes(ABC):
    """No output is read while input is still waiting to go, so a bot that stops reading stops replying."""

    def __init__(self) -> None:
        self.log = Log()
        self.unsent = bytearray()
        self.listener: Callable[[Stream, bytes], None] | None = None
        self._log_ended = trio.Event()

    def send(self, data: bytes) -> None:
        """Never waits. What the pipe has no room for stays in `unsent`."""
        if self.listener:
            self.listener("stdin", data)
        if self.unsent:
            self.unsent += data
            del self.unsent[: self._write(self.unsent)]
        elif (sent := self._write(data)) < len(data):
            self.unsent += memoryview(data)[sent:]

    def exchange(self, request: bytes, patience_ms: int) -> bytes | None:
        """`send`, then `receive_now`."""
        self.send(request)
        return self.receive_now(patience_ms)

    @abstractmethod
    async def flush(self) -> None: ...

    @abstractmethod
    def receive_now(self, patience_ms: int) -> bytes | None:
        """Like `receive`, but blocks the event loop, and gives up early if stderr needs draining."""

    @abstractmethod
    async def receive(self, seconds: float) -> bytes | None:
        """Some of stdout; b"" at its end; None if there was none in time."""

    @abstractmethod
    def close_input(self) -> None: ...

    @abstractmethod
    def fresh_log(self) -> bytes:
        """The end of what has come on stderr since the last call."""

    async def wait_for_log(self, seconds: float) -> None:
        with trio.move_on_after(seconds):
            await self._log_ended.wait()

    def draining(self) -> AbstractAsyncContextManager[object]:
        """Keeps stderr flowing into the log."""
        return alongside(self._drain)

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _write(self, data: bytes | bytearray) -> int:
        """How much of it went. If the far end has gone, all of it did."""

    @abstractmethod
    async def _drain(self) -> None: ...


class FilePipes(Pipes):
    """Three pipes of the system's, named or not."""

    def __init__(self, stdin: int, stdout: int, stderr: int) -> None:
        super().__init__()
        self._stdin: int | None = stdin
        self._stdout = stdout
        self._stderr = stderr
        self._closed = False
        self._only_stdout = [(stdout, select.POLLIN)]
        self._poll = select.poll()
        self._poll.register(stdout, select.POLLIN)
        self._poll.register(stderr, select.POLLIN)
        for fd in (stdin, stdout, stderr):
            os.set_blocking(fd, False)
        with suppress(OSError, AttributeError):  # only Linux can grow a pipe, and only within a quota
            fcntl.fcntl(stderr, fcntl.F_SETPIPE_SZ, _LOG_PIPE_BYTES)

    def exchange(self, request: bytes, patience_ms: int) -> bytes | None:
        """Every move takes this path, so the usual case is spelt out."""
        if self.listener or self.unsent:
            self.send(request)
        elif (sent := self._write(request)) < len(request):
            self.unsent += request[sent:]
        elif self._poll.poll(patience_ms) == self._only_stdout:
            return os.read(self._stdout, READ_BYTES)
        else:
            patience_ms = 0
        return self.receive_now(patience_ms)

    async def flush(self) -> None:
        while self.unsent and self._stdin is not None:
            await trio.lowlevel.wait_writable(self._stdin)
            del self.unsent[: self._write(self.unsent)]

    def receive_now(self, patience_ms: int) -> bytes | None:
        if not self.unsent:
            for fd, _ in self._poll.poll(patience_ms):
                if fd == self._stdout:
                    return self._read("stdout", fd, READ_BYTES)
        return None

    async def receive(self, seconds: float) -> bytes | None:
        with trio.move_on_after(seconds):
            await self.flush()
            # Also keeps a FIFO that the bot has not opened yet from reading as ended.
            await trio.lowlevel.wait_readable(self._stdout)
            return self._read("stdout", self._stdout, READ_BYTES)
        return None

    def close_input(self) -> None:
        if self._stdin is not None:
            os.close(self._stdin)
            self._stdin = None

    def fresh_log(self) -> bytes:
        if not self._closed and (data := self._read("stderr", self._stderr, _LOG_PIPE_BYTES)):
            self.log.add(data)
        return self.log.take_fresh()

    def close(self) -> None:
        self._closed = True
        self.close_input()
        os.close(self._stdout)
        os.close(self._stderr)

    def _write(self, data: bytes | bytearray) -> int:
        try:
            return len(data) if self._stdin is None else os.write(self._stdin, data)
        except BlockingIOError:
            return 0
        except BrokenPipeError:  # stdout or the clock will show what became of the bot
            return len(data)

    def _read(self, stream: Stream, fd: int, size: int) -> bytes | None:
        try:
            data = os.read(fd, size)
        except BlockingIOError:
            return None
        if self.listener:
            self.listener(stream, data)
        return data

    async def _drain(self) -> None:
        while True:
            await trio.lowlevel.wait_readable(self._stderr)
            data = self._read("stderr", self._stderr, _LOG_PIPE_BYTES)
            if data == b"":
                self._poll.unregister(self._stderr)
                self._log_ended.set()
                return
            self.log.add(data or b"")
            await trio.sleep(LOG_PAUSE)
