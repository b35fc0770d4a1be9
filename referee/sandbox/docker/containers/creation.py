"""Creates locked-down containers."""

import itertools
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal

import trio
from attrs import frozen

from referee.sandbox import home
from referee.sandbox.docker.containers.keeper import FIFO_FOLDER
from referee.sandbox.docker.containers.running import Container
from referee.sandbox.docker.engine.attached import AttachedPipes
from referee.sandbox.docker.engine.calls import HOME_LABEL, RUN_LABEL, Api, Engine, EventFeed
from referee.sandbox.spec import TMP_MB, Program

NOBODY = 65534
_MIB = 1 << 20
_GVISOR_THREADS, _GVISOR_THREADS_A_PROCESS = 128, 4  # with room to spare: it was seen to need 28, and 2
_STREAMS = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
# What it takes to own files and to change user, as a package's installer does.
_MAKERS_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETGID", "SETUID"]
_MAKERS_FILE_BYTES = 1024 * _MIB

Fill = Callable[[Api, str], None]  # puts files into a container that has not started yet


@frozen
class Confinement:
    memory_mb: int
    processes: int
    core: int | None = None
    writable_mb: tuple[tuple[str, int], ...] = (("/tmp", TMP_MB),)
    network: Literal["none", "bridge", "host"] = "none"  # the host's only ever for our own commands
    maker: str | None = None  # for a step that makes an image: its user. It has no stdin, and may write to /


class Containers:
    """Starts one run's containers, labelled so that a later run can sweep them up."""

    def __init__(self, engine: Engine, scratch: Path, runtime: str | None) -> None:
        self.labels = {HOME_LABEL: home.home_id(), RUN_LABEL: scratch.name}
        self._engine = engine
        self.scratch = scratch
        self._runtime = runtime
        self._numbers = itertools.count()
        self._watch: EventFeed | None = None
        self._watch_lock = trio.Lock()

    def new_name(self) -> str:
        return f"referee-{self.scratch.name}-{next(self._numbers)}"

    async def sweep(self) -> None:
        mine = {"label": f"{HOME_LABEL}={self.labels[HOME_LABEL]}"}
        for found in await self._engine.call(
            "list containers", lambda api: api.containers(all=True, filters=mine)
        ):
            if not home.is_live(found["Labels"].get(RUN_LABEL, "none")):
                await self._engine.remove(found["Id"], paused=found.get("State") == "paused")

    def close(self) -> None:
        if self._watch:
            self._watch.close()

    @asynccontextmanager
    async def run(
        self, program: Program, confinement: Confinement, fill: Fill | None = None
    ) -> AsyncIterator[Container]:
        """Runs the program once, on the engine's stream."""
        container = await self.start(program, confinement, fill=fill)
        try:
            async with container.pipes.draining():
                yield container
        finally:
            await container.remove()

    async def start(
        self, program: Program, confinement: Confinement, fifos: Path | None = None, fill: Fill | None = None
    ) -> Container:
        """The caller removes it. With a folder of `fifos` the program is PID 1, and else the engine's init is."""
        name, watch = self.new_name(), await self._current_watch()
        config = self.config(program, confinement, fifos)
        attached: list[AttachedPipes] = []

        def start(api: Api) -> Container:
            created = api.create_container_from_config(config, name)
            container_id = created["Id"]
            if fill:
                fill(api, container_id)
            # Output that comes before the attach would be lost.
            attached.append(AttachedPipes(api.attach_socket(container_id, params=_STREAMS)))
            api.start(container_id)
            pid = api.inspect_container(container_id)["State"]["Pid"]
            container = Container(self._engine, watch, attached[0], container_id, pid)
            container.pinned = not any("cpuset" in text.lower() for text in created.get("Warnings") or ())
            return container

        try:
            return await self._engine.call("start a container", start)
        except BaseException:
            for pipes in attached:
                pipes.close()
            await self._engine.remove(name)
            raise

    async def _current_watch(self) -> EventFeed:
        async with self._watch_lock:
            if self._watch is None or self._watch.broken:
                self._watch = await self._engine.call(
                    "follow events", lambda api: EventFeed(api, self.scratch.name)
                )
            return self._watch

    def config(self, program: Program, confinement: Confinement, fifos: Path | None = None) -> dict[str, Any]:
        """The engine's own format, so that docker-py adds nothing, such as the user's proxy passwords."""
        # An image's volumes would be writable disk with no limit.
        tmpfs = dict.fromkeys(program.volumes, "ro,size=4k")
        owner = f"uid={NOBODY},gid={NOBODY}"
        if self._engine.is_podman:  # it refuses an owner, and makes these writable unless they are given
            owner = "mode=1777,notmpcopyup"
            tmpfs |= dict.fromkeys(["/var/tmp", "/run"], "mode=755,size=64k,notmpcopyup")
        for path, size in confinement.writable_mb:
            tmpfs[path] = f"rw,exec,nosuid,nodev,size={size}m,{owner}"
        # gVisor keeps a container's files to itself, so that no image can be made of them, and has its own network.
        runtime = None if confinement.maker or confinement.network == "host" else self._runtime
        host_config: dict[str, Any] = {
            "Init": fifos is None,
            "NetworkMode": confinement.network,
            "ReadonlyRootfs": True,
            "Tmpfs": tmpfs,
            "IpcMode": "private",
            "ShmSize": TMP_MB * _MIB,
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "Memory": confinement.memory_mb * _MIB,
            "MemorySwap": confinement.memory_mb * _MIB,
            "PidsLimit": confinement.processes + 1,
            "CpusetCpus": "" if confinement.core is None else str(confinement.core),
            "Ulimits": [
                {"Name": "core", "Soft": 0, "Hard": 0},
                {"Name": "nofile", "Soft": 4096, "Hard": 4096},
            ],
            "LogConfig": {"Type": "none"},
            "Runtime": runtime or "",
        }
        if self._engine.is_gvisor(runtime):
            # The cgroup counts gVisor's own threads. Unlike Linux, it keeps this other count for each container.
            most = host_config["PidsLimit"]
            host_config["Ulimits"].append({"Name": "nproc", "Soft": most, "Hard": most})
            host_config["PidsLimit"] = _GVISOR_THREADS + _GVISOR_THREADS_A_PROCESS * most
        if fifos and self._engine.uses_selinux:  # only this older form can ask for a label
            host_config["Binds"] = [f"{fifos}:{FIFO_FOLDER}:ro,Z"]
        elif fifos:
            host_config["Mounts"] = [
                {"Type": "bind", "Source": str(fifos), "Target": FIFO_FOLDER, "ReadOnly": True}
            ]
        if confinement.network == "host":  # an engine that remaps users refuses it otherwise
            host_config["UsernsMode"] = "host"
        config = {
            "Image": program.location,
            "Entrypoint": list(program.command),
            "Cmd": [],
            "WorkingDir": program.workdir,
            "User": f"{NOBODY}:{NOBODY}",
            "Hostname": "bot",
            "Env": ["HOME=/tmp", "TMPDIR=/tmp", "LANG=C.UTF-8"],
            "Healthcheck": {"Test": ["NONE"]},
            # Skips the engine's network set-up, which is over half of what a start costs.
            "NetworkDisabled": confinement.network == "none",
            "OpenStdin": True,
            "StdinOnce": True,
            "StopSignal": "SIGKILL",  # or Podman waits 10 s to remove it
            "Labels": self.labels,
            "HostConfig": host_config,
        }
        if confinement.maker:
            host_config |= {"Init": False, "ReadonlyRootfs": False, "CapAdd": _MAKERS_CAPABILITIES}
            host_config["Ulimits"].append(
                {"Name": "fsize", "Soft": _MAKERS_FILE_BYTES, "Hard": _MAKERS_FILE_BYTES}
            )
            config |= {"User": confinement.maker, "Env": [], "OpenStdin": False, "StdinOnce": False}
        return config
