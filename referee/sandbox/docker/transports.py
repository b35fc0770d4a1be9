"""The two ways to reach a container's stdio. Both end in the same three pipes."""

import os
import select
import shutil
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from referee.sandbox.docker.frames import STDERR, STDOUT, FrameDecoder
from referee.sandbox.pipes import Pipes

# As PID 1 this shell reaps orphans and passes on the bot's exit status. Its own stdin is the attach
# stream, which serves as a lifeline: when the referee dies it ends, and the watcher kills everything.
# It goes on until the container ends, since the bot may not have started yet.
_FIFO_INIT = (
    "exec 3<&0 >/dev/null 2>&1; (read x <&3; while :; do kill -9 -1; done) &"
    ' (exec "$@" 2>/run/io/e >/run/io/o </run/io/i 3<&-); exit $?'
)


class FifoTransport:
    """Named pipes in a mounted folder: as fast as a bare pipe, but the engine must share our files."""

    helper_processes = 2

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stream: Any = None
        folder.mkdir()
        folder.chmod(0o711)
        self.pipes = Pipes(
            self._fifo("i", 0o604, os.O_RDWR),
            self._fifo("o", 0o602, os.O_RDONLY),
            self._fifo("e", 0o602, os.O_RDONLY),
        )
        mount = {"Type": "bind", "Source": str(folder), "Target": "/run/io", "ReadOnly": True}
        self.host_config: dict[str, Any] = {"Init": False, "Mounts": [mount]}
        self.entrypoint = ["sh", "-c", _FIFO_INIT, "sh"]
        self.streams = {"stdin": 1, "stream": 1}  # output that nobody read would block the engine

    def connect(self, stream: Any) -> None:
        self._stream = stream

    def let_go(self) -> None:
        """Output never passes through the engine here."""

    def close(self) -> None:
        self.pipes.close()
        _hang_up(self._stream)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _fifo(self, name: str, mode: int, access: int) -> int:
        os.mkfifo(self._folder / name)
        (self._folder / name).chmod(mode)
        return os.open(self._folder / name, access | os.O_NONBLOCK)


class AttachTransport:
    """The engine's own stream. A thread relays it, since a TLS or SSH stream is no socket to trio."""

    helper_processes = 1

    def __init__(self) -> None:
        stdin, stdout, stderr = os.pipe(), os.pipe(), os.pipe()
        self._input = stdin[0]
        self._outputs = {STDOUT: stdout[1], STDERR: stderr[1]}
        self._letting_go = False
        for fd in self._outputs.values():
            os.set_blocking(fd, False)
        self._stream: Any = None
        self.pipes = Pipes(stdin[1], stdout[0], stderr[0])
        self.host_config: dict[str, Any] = {"Init": True}
        self.entrypoint: list[str] = []
        self.streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}

    def connect(self, stream: Any) -> None:
        self._stream = stream
        threading.Thread(target=self._relay, daemon=True).start()

    def let_go(self) -> None:
        """Drops output that nobody reads. The engine cannot end a container whose output is backed up."""
        self._letting_go = True

    def close(self) -> None:
        self.pipes.close()
        if self._stream is None:
            self._close_far_ends()
        else:
            _shut_down(self._stream, socket.SHUT_RDWR)  # wakes the relay, which closes the rest

    def _relay(self) -> None:
        connection, frames, poll = _connection(self._stream), FrameDecoder(), select.poll()
        try:
            connection.settimeout(None)
            poll.register(self._input, select.POLLIN)
            poll.register(connection, select.POLLIN)
            while True:
                for fd, _ in poll.poll():
                    if fd == self._input:
                        if not self._forward_input(connection):
                            poll.unregister(fd)
                    elif data := connection.recv(1 << 16):
                        for stream, payload in frames.feed(data):
                            self._deliver(self._outputs.get(stream, self._outputs[STDERR]), payload)
                    else:
                        return
        except OSError:  # the pipes end, and whoever reads them asks the engine why
            return
        finally:
            self._close_far_ends()
            _hang_up(self._stream)

    def _deliver(self, fd: int, payload: bytes) -> None:
        while payload:
            try:
                payload = payload[os.write(fd, payload) :]
            except BlockingIOError:
                if self._letting_go:
                    return
                room = select.poll()
                room.register(fd, select.POLLOUT)
                room.poll(20)

    def _forward_input(self, connection: Any) -> bool:
        with suppress(OSError):  # a container that has exited may still have output on its way
            if data := os.read(self._input, 1 << 16):
                connection.sendall(data)
                return True
        _shut_down(self._stream, socket.SHUT_WR)
        return False

    def _close_far_ends(self) -> None:
        for fd in (self._input, *self._outputs.values()):
            os.close(fd)


Transport = FifoTransport | AttachTransport


def _connection(stream: Any) -> Any:
    """docker-py wraps a plain socket in a file object, and hands over TLS and SSH ones as they are."""
    return getattr(stream, "_sock", stream)


def _shut_down(stream: Any, how: int) -> None:
    connection = _connection(stream)
    with suppress(OSError):
        if isinstance(connection, socket.socket):
            socket.socket.shutdown(connection, how)  # a TLS socket's own method would stop decrypting
        elif connection is not None:
            connection.shutdown(how)


def _hang_up(stream: Any) -> None:
    if stream is not None:
        _shut_down(stream, socket.SHUT_RDWR)
        with suppress(OSError, ValueError):
            stream._response.close()
