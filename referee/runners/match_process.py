"""A process that owns one core and plays one match at a time, and the handle by which it is driven.

It runs in a session of its own, so only its parent hears Ctrl-C. When its socket ends, because the
parent closed it or died, it removes its containers and exits. One that hangs is killed: see `watchdog`.
"""

import gc
import importlib
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import trio
from attrs import frozen

from referee.admission.trial import try_starting
from referee.errors import GameError, HostBusy, HostError, RefereeError, Rejected
from referee.games import Game
from referee.games.loading.registry import GameSpec, load_game
from referee.play.match import MatchResult, MatchSpec, play_match
from referee.play.seat import Venue
from referee.runners import watchdog
from referee.runners.channel import PickleChannel
from referee.sandbox.interface import Sandbox, pin
from referee.sandbox.opening import open_sandbox
from referee.sandbox.spec import Program, SandboxKind, SandboxSpec
from referee.tasks import alongside, race, task_group
from referee.wire.limits import Limits

_DIED = object()
_NEWS_INTERVAL = 0.5
_CLEAN_UP_SECONDS = 4
_IDLE_SECONDS = 60  # how long the kept containers wait for another order
# A process that hangs after its parent was killed has nobody else to end it.
_ORPHAN_SECONDS = 20 * watchdog.GAME_SECONDS


@frozen
class MatchOrder:
    """Answered with its result, or with GameError."""

    spec: MatchSpec
    programs: Sequence[Program]


@frozen
class TrialOrder:
    """Answered with None, or with Rejected."""

    limits: Limits
    program: Program


@frozen
class VersionOrder:
    """Answered with the version of the game that this machine has."""


Order = MatchOrder | TrialOrder | VersionOrder


@frozen
class _Done:
    answer: Any


class MatchProcess:
    def __init__(self, sandbox: SandboxSpec, core: int) -> None:
        (ours, theirs), (pulse, their_pulse) = socket.socketpair(), os.pipe()
        start = (
            f"from {__name__} import main; main({theirs.fileno()}, {their_pulse}, {core}, {sandbox.kind!r})"
        )
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", start],
                pass_fds=[theirs.fileno(), their_pulse],
                stdin=subprocess.DEVNULL,
                stdout=2,  # whatever a game prints stays out of the results
                start_new_session=True,
            )
        except OSError as error:
            ours.close()
            os.close(pulse)
            raise HostBusy(f"Cannot start a match process: {error.strerror}.") from None
        finally:
            theirs.close()
            os.close(their_pulse)
        self._channel = PickleChannel(ours)
        self._watchdog = watchdog.Watchdog(self._process.pid, pulse)
        self._unsent: SandboxSpec | None = sandbox
        self._game: GameSpec | None = None  # sent only when it changes, since it may be many megabytes

    async def do(self, game: GameSpec, order: Order, on_progress: Callable[[int], None]) -> Any:
        """The answer. After any exception, stop this process."""

        async def converse() -> Any:
            with suppress(EOFError):
                if self._unsent:
                    sandbox, self._unsent = self._unsent, None
                    await self._channel.send(sandbox)
                await self._channel.send((None if game == self._game else game, order))
                self._game = game
                while isinstance(message := await self._channel.receive(), int):
                    on_progress(message)
                return message
            return _DIED

        ending = await race(converse, self._watchdog.await_hang)
        if isinstance(ending, _Done):
            return ending.answer
        raise ending if isinstance(ending, RefereeError) else await self._post_mortem(game, ending is _DIED)

    async def stop(self) -> None:
        self._channel.close()
        if self._unsent:  # it was never given anything to clean up
            self._kill()
        with trio.move_on_after(_CLEAN_UP_SECONDS, shield=True):
            while self._process.poll() is None:
                await trio.sleep(0.005)
        self._kill()
        self._process.wait()
        self._watchdog.close()

    async def _post_mortem(self, game: GameSpec, died: bool) -> RefereeError:
        place, seconds = await self._watchdog.place_in_game(), watchdog.GAME_SECONDS
        self._kill()
        if place is None and died:
            return HostError("A match process died. The machine may be out of memory.")
        if place is None:
            return HostBusy(
                f"A match process stood still for {seconds} s. The machine or its disk may be overloaded."
            )
        failure = "crashed its process" if died else f"took over {seconds} s for one step, and was stopped"
        return (GameError if died else watchdog.GameHung)(
            f"The game {game.name} {failure} in {place}. No bot is blamed. Fix the game; `referee test-game` helps."
        )

    def _kill(self) -> None:
        """With whatever its game has started."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)


def main(fd: int, pulse: int, core: int, sandbox: SandboxKind) -> NoReturn:
    if sandbox == "docker":
        importlib.import_module("referee.sandbox.docker.sandbox")  # now, and not when the first match waits
    pin(0, core)
    gc.freeze()  # what was imported stays for good, so collections need not visit it
    trio.run(_serve, socket.socket(fileno=fd), core, instruments=[watchdog.Pulse(pulse)])
    sys.stdout.flush()
    os._exit(0)  # all is cleaned up, and the parent is waiting


async def _serve(connection: socket.socket, core: int) -> None:
    channel = PickleChannel(connection)
    to_do, orders = trio.open_memory_channel[Any](2)

    async def listen() -> None:
        while True:
            await to_do.send(await channel.receive())

    async def await_signal() -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
            await anext(signals)
            raise EOFError

    with suppress(EOFError):
        async with alongside(listen, await_signal):
            try:
                async with open_sandbox(await orders.receive(), lambda _: None) as sandbox:
                    await _TableHost(sandbox, core, channel).serve(orders)
            except RefereeError as error:
                await channel.send(error)


class _TableHost:
    """The process's own side: carries out one order after another on its core."""

    _game: Game

    def __init__(self, sandbox: Sandbox, core: int, channel: PickleChannel) -> None:
        self._sandbox = sandbox
        self._core = core
        self._channel = channel
        self._games = 0
        self._dealt: dict[bytes, int] = {}  # by a match's key, the first deal that no kept container has met

    async def serve(self, orders: trio.MemoryReceiveChannel[tuple[GameSpec | None, Order]]) -> None:
        while True:
            with trio.move_on_after(_IDLE_SECONDS) as patience:
                new_game, order = await orders.receive()
            if patience.cancelled_caught:
                with suppress(HostError):  # the run's sweep will get them
                    await self._sandbox.forget()
                continue
            self._games = 0
            signal.alarm(_ORPHAN_SECONDS)
            finished = trio.Event()
            async with task_group() as tasks:
                tasks.start_soon(self._keep_reporting, finished)
                ending: _Done | RefereeError
                try:
                    ending = _Done(await self._do(new_game, order))
                except RefereeError as error:  # not raised here, which could cut a report in two
                    ending = error
                finished.set()
            signal.alarm(0)
            if isinstance(ending, RefereeError):
                raise ending
            await self._channel.send(ending)

    async def _do(self, new_game: GameSpec | None, order: Order) -> object:
        if new_game:
            await self._sandbox.forget()  # the last one may have had private files
            self._game = load_game(new_game)
        if isinstance(order, VersionOrder):
            return self._game.version
        try:
            if isinstance(order, TrialOrder):
                await try_starting(order.program, self._venue(order.limits))
                return None
            return await self._play(order.spec, order.programs)
        except (Rejected, GameError) as error:  # these cost the containers of one table, and no others
            return error

    async def _play(self, spec: MatchSpec, programs: Sequence[Program]) -> MatchResult:
        if not spec.trusted and spec.deals.start < self._dealt.get(spec.key, 0):
            await self._sandbox.forget()  # its result was lost or set aside, and it is played again
            self._dealt.clear()
        self._dealt[spec.key] = spec.deals.stop
        return await play_match(spec, programs, self._venue(spec.limits), self._count_game)

    def _venue(self, limits: Limits) -> Venue:
        return Venue(self._game, limits, self._sandbox, self._core)

    def _count_game(self) -> None:
        self._games += 1

    async def _keep_reporting(self, finished: trio.Event) -> None:
        while True:
            with trio.move_on_after(_NEWS_INTERVAL):
                return await finished.wait()
            signal.alarm(_ORPHAN_SECONDS)
            await self._channel.send(self._games)
