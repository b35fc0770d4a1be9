"""A started container: its stream, its figures, its freezer and its end."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import trio

from referee.errors import HostError
from referee.sandbox.docker.engine.attached import AttachedPipes
from referee.sandbox.docker.engine.calls import Api, Engine, EventFeed, Refused
from referee.sandbox.interface import Ending, Running, pin
from referee.sandbox.meter import container_meter, find_cgroup

_MIB = 1 << 20
_FREEZER = "cgroup.freeze"
# The attach stream has no end-of-file for stdout alone, so this looks for a process that still holds it.
# The bot's parent has it too, and is the last process but this one that was started from outside.
_STDOUT_CLOSED = """
for p in /proc/[0-9]*; do
    read -r _ _ _ ppid _ <$p/stat && [ $ppid = 0 ] && [ $p != /proc/$$ ] && parent=$p
done
for fd in /proc/[0-9]*/fd/*; do
    case $fd in $parent/*) ;; *) [ "$fd" -ef $parent/fd/1 ] && exit 0;; esac
done
[ -e $parent/fd/1 ] && exit 42
"""
# Before Linux 5.19 a version 2 cgroup keeps no peak, but each process does.
_PEAK_BYTES = """
cat /sys/fs/cgroup/memory.peak && exit
for p in /proc/[0-9]*; do
    while read -r name kib _; do [ $name = VmHWM: ] && sum=$((sum + kib)); done <$p/status
done
echo $((sum * 1024))
"""


class Container(Running):
    """As a Running, it is the container's main program."""

    pipes: AttachedPipes

    def __init__(
        self, engine: Engine, watch: EventFeed, pipes: AttachedPipes, container_id: str, pid: int
    ) -> None:
        self.id = container_id
        self.pipes = pipes
        self.meter = container_meter(pid, container_id)
        self.engine = engine
        self._watch = watch
        self._pid = pid
        self._cgroup = find_cgroup(pid, container_id)
        self._memory_cgroup = find_cgroup(pid, container_id, "memory") or self._cgroup
        self._paused = False  # by the engine
        # Writing to the cgroup takes microseconds and `docker pause` milliseconds, but only its owner may.
        self._freezer: int | None = None
        if self._cgroup:
            with suppress(OSError):
                self._freezer = os.open(self._cgroup / _FREEZER, os.O_WRONLY)

    @property
    def freezes_by_cgroup(self) -> bool:
        return self._freezer is not None

    def pin_by_affinity(self, core: int) -> None:
        """For an engine that cannot. What the container starts from now on inherits it, but can undo it."""
        if self._cgroup:  # or else the pid is another machine's
            pin(self._pid, core)

    def processes(self) -> int | None:
        """How many it holds, as seen from outside, or None if they cannot be seen."""
        listed = _read(self._cgroup, "cgroup.procs")
        return len(listed.split()) if listed else None

    def held_mb(self) -> float:
        """The memory that is charged to it now, with the files that it has read. 0 if that cannot be seen."""
        cgroup = self._memory_cgroup
        return int(_read(cgroup, "memory.current") or _read(cgroup, "memory.usage_in_bytes") or 0) / _MIB

    def ran_out_of_memory(self) -> bool:
        """The kernel's count comes first, since the engine's event can be late or lost."""
        counts = _read(self._memory_cgroup, "memory.events") or _read(
            self._memory_cgroup, "memory.oom_control"
        )
        return bool(re.search(r"^oom_kill [1-9]", counts, re.MULTILINE)) or self._watch.saw("oom", self.id)

    async def remove(self) -> None:
        """Returns once none of its processes is left."""
        self.pipes.let_go()
        try:
            with trio.CancelScope(shield=True):
                async with self.pipes.draining():
                    await self.engine.remove(self.id, self._paused)
        finally:
            self.pipes.close()
            if self.meter:
                self.meter.close()
            if self._freezer is not None:
                os.close(self._freezer)

    async def freeze(self) -> None:
        await self._set_frozen(True)

    async def thaw(self) -> None:
        await self._set_frozen(False)

    async def is_running(self) -> bool:
        return bool((await self._state())["Running"])

    async def can_reply(self) -> bool:
        return await self.is_running() and await self.stdout_is_open()

    async def stdout_is_open(self) -> bool:
        """For a bot on an attached stream."""
        return (await self._run_inside(_STDOUT_CLOSED))[0] != 42

    async def end(self, patience: float) -> Ending:
        self.pipes.let_go()
        deadline = trio.current_time() + patience
        while (state := await self._state())["Running"] and trio.current_time() < deadline:
            await trio.sleep(0.02)
        if self._watch.broken or self._watch.saw("kill", self.id) or state.get("Error"):
            raise HostError("A bot's container was stopped from outside, or the Docker engine restarted.")
        status = None if state["Running"] else state["ExitCode"]
        out_of_memory = self.ran_out_of_memory()  # while its cgroup is still there
        if status is None:
            with suppress(Refused):  # it exited just now
                await self.engine.call("kill a container", lambda api: api.kill(self.id))
            await self.engine.call("wait for a container", lambda api: api.wait(self.id, timeout=60))
            state = await self._state()  # OOMKilled is reliable only after the exit
        return Ending(status, out_of_memory or state["OOMKilled"] or self._watch.saw("oom", self.id))

    async def memory_mb(self) -> float | None:
        peak = _read(self._memory_cgroup, "memory.peak") or _read(
            self._memory_cgroup, "memory.max_usage_in_bytes"
        )
        if not peak:
            stats = await self.engine.call(
                "read memory use", lambda api: api.stats(self.id, stream=False, one_shot=True)
            )
            # The engine gives a peak only with version 1 cgroups.
            peak = str(
                stats.get("memory_stats", {}).get("max_usage") or (await self._run_inside(_PEAK_BYTES))[1]
            )
        return int(peak) / _MIB or None if re.fullmatch(r"[0-9]{1,18}\s*", peak) else None

    async def _state(self) -> dict[str, Any]:
        return await self.engine.call(
            "inspect a container", lambda api: dict(api.inspect_container(self.id)["State"])
        )

    async def _set_frozen(self, frozen: bool) -> None:
        # Either way fails only if the bot has exited, which its next turn will show.
        if self._freezer is not None:
            with suppress(OSError):
                os.write(self._freezer, b"1" if frozen else b"0")
        elif frozen != self._paused:
            self._paused = frozen
            with suppress(Refused):
                await self.engine.call(
                    "pause a container", lambda api: (api.pause if frozen else api.unpause)(self.id)
                )

    async def _run_inside(self, script: str) -> tuple[int | None, str]:
        """The exit status and the start of the output. The status is None if the script did not run in time."""
        with suppress(Refused), trio.move_on_after(5):
            job, pipes = await self.execute(["sh", "-c", f"read -r _; exec 2>/dev/null\n{script}"])
            try:
                pipes.send(b"\n")
                output = await pipes.receive(5) or b""
                while (status := await self.status_of(job)) is None:
                    await trio.sleep(0.02)
                return status, output[:100].decode(errors="replace")
            finally:
                pipes.close()
        return None, ""

    async def execute(self, command: list[str]) -> tuple[str, AttachedPipes]:
        """Starts another program inside. It must wait for input before it writes, or docker-py may lose that."""

        def start(api: Api) -> tuple[str, AttachedPipes]:
            job = api.exec_create(self.id, command, stdin=True)["Id"]
            return job, AttachedPipes(api.exec_start(job, socket=True))

        return await self.engine.call("start a process in a container", start)

    async def status_of(self, job: str) -> int | None:
        """None while what `execute` started is running."""
        found = await self.engine.call("look inside a container", lambda api: api.exec_inspect(job))
        return None if found["Running"] or found["ExitCode"] is None else int(found["ExitCode"])


def _read(cgroup: Path | None, name: str) -> str:
    with suppress(OSError):
        return (cgroup / name).read_text() if cgroup else ""
    return ""
