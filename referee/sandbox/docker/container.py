"""One locked-down container, from creation to removal."""

import itertools
import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import trio
from attrs import frozen

from referee.errors import HostError
from referee.sandbox import home
from referee.sandbox.docker.engine import HOME_LABEL, RUN_LABEL, Api, Engine, EventFeed, Refused
from referee.sandbox.docker.transports import AttachTransport, FifoTransport, Transport
from referee.sandbox.interface import Ending, Running
from referee.sandbox.meter import CgroupMeter, find_cgroup
from referee.sandbox.spec import TMP_MB, Program

NOBODY = 65534
_MIB = 1 << 20
_FREEZER = "cgroup.freeze"
# The attach stream has no end-of-file for stdout alone, so this looks for a process that still holds it.
_STDOUT_CLOSED = (
    "for fd in /proc/[0-9]*/fd/*; do case $fd in /proc/1/*) ;;"
    ' *) [ "$fd" -ef /proc/1/fd/1 ] && exit 0;; esac; done; [ -e /proc/1/fd/1 ] && exit 42'
)


@frozen
class Confinement:
    memory_mb: int
    processes: int
    core: int | None = None
    writable_mb: tuple[tuple[str, int], ...] = (("/tmp", TMP_MB),)
    network: bool = False  # the host's, and only ever for our own commands


class Containers:
    """Starts one run's containers, labelled so that a later run can sweep them up."""

    def __init__(self, engine: Engine, scratch: Path, runtime: str | None) -> None:
        self.labels = {HOME_LABEL: home.home_id(), RUN_LABEL: scratch.name}
        self._engine = engine
        self._scratch = scratch
        self._runtime = runtime
        self._numbers = itertools.count()
        self._watch: EventFeed | None = None
        self._watch_lock = trio.Lock()

    def new_name(self) -> str:
        return f"referee-{self._scratch.name}-{next(self._numbers)}"

    async def sweep(self) -> None:
        mine = {"label": f"{HOME_LABEL}={self.labels[HOME_LABEL]}"}
        for found in await self._engine.call(
            "list containers", lambda api: api.containers(all=True, filters=mine)
        ):
            if not home.is_live(found["Labels"].get(RUN_LABEL, "none")):
                await self._engine.remove(found["Id"])

    def close(self) -> None:
        if self._watch:
            self._watch.close()

    @asynccontextmanager
    async def run(self, program: Program, confinement: Confinement) -> AsyncIterator["Container"]:
        name, watch = self.new_name(), await self._current_watch()
        with ExitStack() as stack:
            try:
                transport: Transport = (
                    FifoTransport(self._scratch / name) if program.fifos else AttachTransport()
                )
            except OSError as error:
                raise HostError(f"Cannot make a bot's pipes in {self._scratch}: {error.strerror}.") from None
            stack.callback(transport.close)
            config = self._config(program, confinement, transport)

            def start(api: Api) -> tuple[str, int]:
                # Output that comes before the attach would be lost.
                container_id = api.create_container_from_config(config, name)["Id"]
                transport.connect(api.attach_socket(container_id, params=transport.streams))
                api.start(container_id)
                return container_id, api.inspect_container(container_id)["State"]["Pid"]

            try:
                container_id, pid = await self._engine.call("start a container", start)
                container = Container(
                    self._engine, watch, transport, container_id, find_cgroup(pid, container_id)
                )
                stack.callback(container.close)
                async with transport.pipes.draining():
                    yield container
            finally:
                transport.let_go()
                await self._engine.remove(name)

    async def _current_watch(self) -> EventFeed:
        async with self._watch_lock:
            if self._watch is None or self._watch.broken:
                self._watch = await self._engine.call(
                    "follow events", lambda api: EventFeed(api, self._scratch.name)
                )
            return self._watch

    def _config(self, program: Program, confinement: Confinement, transport: Transport) -> dict[str, Any]:
        """The engine's own format, so that docker-py adds nothing, such as the user's proxy passwords."""
        # An image's volumes would be writable disk with no limit.
        tmpfs = dict.fromkeys(program.volumes, "ro,size=4k")
        for path, size in confinement.writable_mb:
            tmpfs[path] = f"rw,exec,nosuid,nodev,size={size}m,uid={NOBODY},gid={NOBODY}"
        host_config = {
            "NetworkMode": "none",
            "ReadonlyRootfs": True,
            "Tmpfs": tmpfs,
            "IpcMode": "private",
            "ShmSize": TMP_MB * _MIB,
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "Memory": confinement.memory_mb * _MIB,
            "MemorySwap": confinement.memory_mb * _MIB,
            "PidsLimit": confinement.processes + transport.helper_processes,
            "CpusetCpus": "" if confinement.core is None else str(confinement.core),
            "Ulimits": [
                {"Name": "core", "Soft": 0, "Hard": 0},
                {"Name": "nofile", "Soft": 4096, "Hard": 4096},
            ],
            "LogConfig": {"Type": "none"},
            "Runtime": self._runtime or "",
        }
        if confinement.network:  # an engine that remaps users refuses its host's network otherwise
            host_config |= {"NetworkMode": "host", "UsernsMode": "host"}
        return {
            "Image": program.location,
            "Entrypoint": [*transport.entrypoint, *program.command],
            "Cmd": [],
            "WorkingDir": program.workdir,
            "User": f"{NOBODY}:{NOBODY}",
            "Hostname": "bot",
            "Env": ["HOME=/tmp", "TMPDIR=/tmp", "LANG=C.UTF-8"],
            "Healthcheck": {"Test": ["NONE"]},
            # Skips the engine's network set-up, which is over half of what a start costs.
            "NetworkDisabled": not confinement.network,
            "OpenStdin": True,
            "StdinOnce": True,
            "Labels": self.labels,
            "HostConfig": host_config | transport.host_config,
        }


class Container(Running):
    def __init__(
        self, engine: Engine, watch: EventFeed, transport: Transport, container_id: str, cgroup: Path | None
    ) -> None:
        self.id = container_id
        self.pipes = transport.pipes
        self.meter = CgroupMeter.open(cgroup / "cpu.stat", cgroup / "cpu.pressure") if cgroup else None
        self._engine = engine
        self._watch = watch
        self._transport = transport
        # Writing to the cgroup takes microseconds and `docker pause` milliseconds, but only root may.
        self._freezer: int | None = None
        if cgroup:
            with suppress(OSError):
                self._freezer = os.open(cgroup / _FREEZER, os.O_WRONLY)

    @property
    def freezes_by_cgroup(self) -> bool:
        return self._freezer is not None

    def close(self) -> None:
        if self.meter:
            self.meter.close()
        if self._freezer is not None:
            os.close(self._freezer)

    async def freeze(self) -> None:
        await self._set_frozen(True)

    async def thaw(self) -> None:
        await self._set_frozen(False)

    async def can_reply(self) -> bool:
        if not (await self._state())["Running"]:
            return False
        attached = isinstance(self._transport, AttachTransport)
        return not (attached and await self._exit_status_of(_STDOUT_CLOSED) == 42)

    async def end(self, patience: float) -> Ending:
        self._transport.let_go()
        deadline = trio.current_time() + patience
        while (state := await self._state())["Running"] and trio.current_time() < deadline:
            await trio.sleep(0.02)
        if self._watch.broken or self._watch.saw("kill", self.id) or state.get("Error"):
            raise HostError("A bot's container was stopped from outside, or the Docker engine restarted.")
        status = None if state["Running"] else state["ExitCode"]
        if status is None:
            with suppress(Refused):  # it exited just now
                await self._engine.call("kill a container", lambda api: api.kill(self.id))
            await self._engine.call("wait for a container", lambda api: api.wait(self.id, timeout=60))
            state = await self._state()  # OOMKilled is reliable only after the exit
        return Ending(status, state["OOMKilled"] or self._watch.saw("oom", self.id))

    async def memory_mb(self) -> float | None:
        stats = await self._engine.call(
            "read memory use", lambda api: api.stats(self.id, stream=False, one_shot=True)
        )
        memory = stats.get("memory_stats", {})
        used = memory.get("max_usage") or memory.get("usage")
        return used / _MIB if used else None

    async def _state(self) -> dict[str, Any]:
        return await self._engine.call(
            "inspect a container", lambda api: dict(api.inspect_container(self.id)["State"])
        )

    async def _set_frozen(self, frozen: bool) -> None:
        # Either way fails only if the bot has exited, which its next turn will show.
        if self._freezer is not None:
            with suppress(OSError):
                os.write(self._freezer, b"1" if frozen else b"0")
        else:
            with suppress(Refused):
                await self._engine.call(
                    "pause a container", lambda api: (api.pause if frozen else api.unpause)(self.id)
                )

    async def _exit_status_of(self, script: str) -> int | None:
        def start(api: Api) -> str:
            job = api.exec_create(self.id, ["sh", "-c", script], stdout=False, stderr=False)["Id"]
            api.exec_start(job, detach=True)
            return str(job)

        with suppress(Refused), trio.move_on_after(2):
            job = await self._engine.call("look inside a container", start)
            while True:
                found = await self._engine.call("look inside a container", lambda api: api.exec_inspect(job))
                if not found["Running"] and found["ExitCode"] is not None:
                    return int(found["ExitCode"])
                await trio.sleep(0.02)
        return None
