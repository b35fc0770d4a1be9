"""Containers that serve one process of a bot after another.

The rules that they obey:

- A container only ever serves one version of one entry, under one set of limits.
- A container is kept only if its process was dismissed with no fault, its keeper says that it is clean, and
  it is seen from outside to hold nothing else, wherever that can be seen. Any other is removed.
- A container that waits is frozen, so one that has tricked its keeper still cannot take anyone's core.
- A keeper that fails, lies or is silent causes no error. It costs its own bot a container or a game.
- Where they are too many, or hold too much memory, those that have waited longest are removed.
"""

import os
import re
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

import attrs
import trio

from referee.errors import HostBusy, HostError, os_errors_as
from referee.sandbox.docker.containers import keeper
from referee.sandbox.docker.containers.creation import Confinement, Containers
from referee.sandbox.docker.containers.running import Container
from referee.sandbox.docker.engine.attached import AttachedPipes
from referee.sandbox.interface import MOST_KEPT, Ending, Running
from referee.sandbox.pipes import FilePipes, Pipes
from referee.sandbox.spec import Program
from referee.tasks import gather
from referee.wire.limits import Limits

KEPT_MB = 512  # for all the idle containers of one core, wherever their memory can be read
_EXIT_SECONDS = 0.05
_TIDYING_SECONDS = 2
_EXEC_SECONDS = 120
# The engine's own threads count towards the limit while it starts a process.
_FEWEST_PROCESSES_FOR_EXEC = 8
_KILLED = 128 + 9


@attrs.define(eq=False)
class _Room:
    """A container whose main program is a keeper."""

    container: Container
    program: Program
    confinement: Confinement
    fifos: Path | None
    idle_mb: float = 0.0

    async def remove(self) -> None:
        try:
            await self.container.remove()
        finally:
            if self.fifos:
                shutil.rmtree(self.fifos, ignore_errors=True)


class Tenant(Running):
    """One process of a bot, in a container that may outlast it."""

    def __init__(self, container: Container, pipes: Pipes, job: str | None) -> None:
        self.container = container
        self.pipes = pipes
        self.meter = container.meter
        self.pinned = container.pinned
        self._job = job  # the engine's name for the process, if it was the engine that started it
        self._reports = b""
        self._ended = False

    @property
    def id(self) -> str:
        return self.container.id

    async def freeze(self) -> None:
        await self.container.freeze()

    async def thaw(self) -> None:
        await self.container.thaw()

    async def memory_mb(self) -> float | None:
        return await self.container.memory_mb()

    async def can_reply(self) -> bool:
        if not await self.container.is_running() or await self._status() is not None:
            return False
        return self._job is None or await self.container.stdout_is_open()

    async def end(self, patience: float) -> Ending:
        self._ended = True
        self.container.pipes.let_go()
        if isinstance(self.pipes, AttachedPipes):
            self.pipes.let_go()
        deadline = trio.current_time() + patience
        while (status := await self._status()) is None and trio.current_time() < deadline:
            if not await self.container.is_running():
                break
            await trio.sleep(0.02)
        if status == _KILLED:
            await trio.sleep(0.1)  # for the engine to say so, if it was killed from outside
        ending = await self.container.end(0)
        return ending if status is None else Ending(status, ending.out_of_memory)

    async def leave_clean(self) -> bool:
        """Ends the process, and says whether the container is fit for another."""
        if self._ended:
            return False
        if self._job or not await self._await_verdict(_EXIT_SECONDS):
            self.container.pipes.send(b"\n")
            await self._await_verdict(_TIDYING_SECONDS)
        keepers = 2 if self._job else 1
        return (
            self._reports.endswith(keeper.CLEAN)
            and self.container.processes() in (None, keepers)
            and not self.container.ran_out_of_memory()
        )

    async def _await_verdict(self, seconds: float) -> bool:
        with trio.move_on_after(seconds):
            while not self._reports.endswith(b"\n") or self._reports[-2:-1].isdigit():
                if not self._hear(await self.container.pipes.receive(seconds)):
                    return False
            return True
        return False

    async def _status(self) -> int | None:
        if self._job:
            with suppress(HostError):  # the container will show what became of it
                return await self.container.status_of(self._job)
            return None
        self._hear(self.container.pipes.receive_now(0))
        status = re.match(rb"[0-9]{1,3}\n", self._reports)
        return int(status[0]) if status else None

    def _hear(self, report: bytes | None) -> bool:
        self._reports = (self._reports + (report or b""))[:100]
        return bool(report)


class KeptContainers:
    def __init__(self, containers: Containers) -> None:
        self._containers = containers
        self._idle: list[_Room] = []  # the one that has waited longest is first

    @asynccontextmanager
    async def launch(self, program: Program, limits: Limits, core: int) -> AsyncIterator[Running]:
        confinement = Confinement(limits.memory_mb, limits.processes, core)
        # Only our own images are sure to have a shell, unless FIFOs have been seen to work.
        if not (program.fifos or (program.built_on and limits.processes >= _FEWEST_PROCESSES_FOR_EXEC)):
            async with self._containers.run(program, confinement) as container:
                yield container
            return
        room, tenant = await self._move_in(program, confinement)
        kept = False
        try:
            with closing(tenant.pipes):
                async with tenant.pipes.draining(), room.container.pipes.draining():
                    yield tenant
            if program.kept_for is not None and await tenant.leave_clean():
                if not tenant.back_soon:  # where the engine must do it, this costs more than a bot's start
                    await room.container.freeze()
                room.idle_mb, kept = room.container.held_mb(), True
                self._idle.append(room)
        finally:
            if not kept:
                await room.remove()
        while len(self._idle) > MOST_KEPT or sum(room.idle_mb for room in self._idle) > KEPT_MB:
            await self._idle.pop(0).remove()

    def is_ready_for(self, program: Program) -> bool:
        return program.fifos and any(room.program == program for room in self._idle)

    async def clear(self) -> None:
        rooms, self._idle = self._idle, []
        failures: list[HostError] = []

        async def remove(room: _Room) -> None:
            try:
                await room.remove()
            except HostError as error:  # the others must go all the same
                failures.append(error)

        with trio.CancelScope(shield=True):
            await gather(remove, rooms, min(len(rooms), 4))
        if failures:
            raise failures[0]

    async def _move_in(self, program: Program, confinement: Confinement) -> tuple[_Room, Tenant]:
        for room in self._idle:
            if (room.program, room.confinement) == (program, confinement):
                self._idle.remove(room)
                with suppress(HostError):  # a new container will show whether the host is to blame
                    return room, await _start_process(room, used=True)
                break
        room = await self._open_room(program, confinement)
        return room, await _start_process(room, used=False)

    async def _open_room(self, program: Program, confinement: Confinement) -> _Room:
        fifos = _make_fifos(self._containers.scratch / self._containers.new_name()) if program.fifos else None
        script, helpers = (keeper.WITH_FIFOS, 1) if fifos else (keeper.WITHOUT_FIFOS, 2)
        try:
            container = await self._containers.start(
                attrs.evolve(program, command=("sh", "-c", script, "sh", *program.command)),
                attrs.evolve(confinement, processes=confinement.processes + helpers),
                fifos,
            )
        except BaseException:
            if fifos:
                shutil.rmtree(fifos, ignore_errors=True)
            raise
        if not container.pinned and confinement.core is not None:
            container.pin_by_affinity(confinement.core)
        return _Room(container, program, confinement, fifos)


async def _start_process(room: _Room, used: bool) -> Tenant:
    """Removes the room if this fails."""
    container = room.container
    try:
        if used:
            await container.thaw()
            if container.pipes.receive_now(0) is not None:
                raise HostError("An idle container has stopped.")
        if room.fifos:
            pipes = _open_fifos(room.fifos)
            container.pipes.send(b"start\n")
            return Tenant(container, pipes, None)
        return await _execute(container, room.program)
    except BaseException:
        await room.remove()
        raise


async def _execute(container: Container, program: Program) -> Tenant:
    job, pipes = await container.execute(["sh", "-c", keeper.PARENT, "sh", *program.command])
    try:
        pipes.send(b"\n")
        if (answer := await pipes.receive(_EXEC_SECONDS)) != b"\n":
            raise HostError(f"Docker could not start a process in a container: it answered {answer!r:.300}.")
        pipes.send(b"\n")
    except BaseException:
        pipes.close()
        raise
    return Tenant(container, pipes, job)


def _make_fifos(folder: Path) -> Path:
    with os_errors_as(HostBusy, f"Cannot make a bot's pipes in {folder.parent}"):
        folder.mkdir()
        folder.chmod(0o711)
        for name, mode in (("i", 0o604), ("o", 0o602), ("e", 0o602)):
            os.mkfifo(folder / name)
            (folder / name).chmod(mode)
    return folder


def _open_fifos(folder: Path) -> FilePipes:
    """What an earlier process left unread went when its last end was closed."""
    ends = (("i", os.O_RDWR), ("o", os.O_RDONLY), ("e", os.O_RDONLY))
    with os_errors_as(HostBusy, f"Cannot open a bot's pipes in {folder}"):
        return FilePipes(*(os.open(folder / name, access | os.O_NONBLOCK) for name, access in ends))
