"""A process that owns one core and plays one match at a time, and the handle by which it is driven.

It runs in a session of its own, so only its parent hears Ctrl-C. When its socket ends, because the
parent closed it or died, it removes its containers and exits.
"""

import gc
import importlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import trio
from attrs import frozen

from referee.errors import HostError, RefereeError
from referee.games.registry import load_game
from referee.play.match import MatchResult, MatchSpec, play_match
from referee.play.seat import Venue
from referee.sandbox.interface import Sandbox, pin
from referee.sandbox.opening import open_sandbox
from referee.sandbox.spec import Program, SandboxKind, SandboxSpec
from referee.tasks import task_group

_PROGRESS_INTERVAL = 0.5
_CLEAN_UP_SECONDS = 4


@frozen
class _Assignment:
    spec: MatchSpec
    programs: Sequence[Program]


class _Channel:
    """Pickles over a socket. Both ends are ours: nothing that a bot wrote is ever unpickled."""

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


class MatchProcess:
    def __init__(self, sandbox: SandboxSpec, core: int) -> None:
        ours, theirs = socket.socketpair()
        start = f"from {__name__} import main; main({theirs.fileno()}, {core}, {sandbox.kind!r})"
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", start],
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=2,  # whatever a game prints stays out of the results
                    start_new_session=True,
                )
            except OSError as error:
                ours.close()
                raise HostError(f"Cannot start a match process: {error.strerror}.") from None
        self._channel = _Channel(ours)
        self._unsent: SandboxSpec | None = sandbox

    async def play(
        self, spec: MatchSpec, programs: Sequence[Program], on_progress: Callable[[int], None]
    ) -> MatchResult:
        """`on_progress` gets the games played so far. After any failure, stop this process."""
        try:
            if self._unsent:
                sandbox, self._unsent = self._unsent, None
                await self._channel.send(sandbox)
            await self._channel.send(_Assignment(spec, programs))
            while isinstance(answer := await self._channel.receive(), int):
                on_progress(answer)
        except EOFError:
            raise HostError("A match process died. The machine may be out of memory.") from None
        if isinstance(answer, MatchResult):
            return answer
        raise answer

    async def stop(self) -> None:
        self._channel.close()
        if self._unsent:  # it was never given anything to clean up
            self._process.kill()
        with trio.move_on_after(_CLEAN_UP_SECONDS, shield=True):
            while self._process.poll() is None:
                await trio.sleep(0.005)
        self._process.kill()
        self._process.wait()


def main(fd: int, core: int, sandbox: SandboxKind) -> NoReturn:
    if sandbox == "docker":
        importlib.import_module("referee.sandbox.docker.sandbox")  # now, and not when the first match waits
    pin(0, core)
    gc.freeze()  # what was imported stays for good, so collections need not visit it
    trio.run(_serve, socket.socket(fileno=fd), core)
    sys.stdout.flush()
    os._exit(0)  # all is cleaned up, and the parent is waiting


async def _serve(connection: socket.socket, core: int) -> None:
    channel = _Channel(connection)
    to_do, jobs = trio.open_memory_channel[Any](2)

    async def listen() -> None:
        while True:
            await to_do.send(await channel.receive())

    async def await_signal() -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
            await anext(signals)
            raise EOFError

    try:
        async with task_group() as tasks:
            tasks.start_soon(listen)
            tasks.start_soon(await_signal)
            try:
                async with open_sandbox(await jobs.receive(), lambda _: None) as sandbox:
                    async for job in jobs:
                        await channel.send(await _play(job, sandbox, core, channel))
            except RefereeError as error:
                await channel.send(error)
                tasks.cancel_scope.cancel()
    except EOFError:
        return


async def _play(job: _Assignment, sandbox: Sandbox, core: int, channel: _Channel) -> MatchResult:
    games, report_at = 0, time.monotonic() + _PROGRESS_INTERVAL

    def count_game() -> None:
        nonlocal games, report_at
        games += 1
        if time.monotonic() > report_at:
            report_at = time.monotonic() + _PROGRESS_INTERVAL
            tasks.start_soon(channel.send, games)

    venue = Venue(load_game(job.spec.game), job.spec.limits, sandbox, core)
    async with task_group() as tasks:
        return await play_match(job.spec, job.programs, venue, count_game)
