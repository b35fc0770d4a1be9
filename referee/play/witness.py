"""A process of our own that only computes, beside a bot that seems to be starved of its core.

The kernel counts a bot as waiting whether the host is busy or the bot gives its turns away. The witness is
confined as the bot is, and never gives way, so its CPU time shows what the bot could have had.
"""

import trio

from referee.errors import HostBusy
from referee.sandbox.interface import Running, Sandbox
from referee.wire.limits import Limits

# Computes for about 0.1 s, and says whether it waited for longer than that. It reads its own figures, which it
# can do on any engine's kernel.
_IS_CROWDED = """
read -r used waited _ </proc/self/schedstat
count=0; while [ $count -lt 100000 ]; do count=$((count + 1)); done
read -r used_now waited_now _ </proc/self/schedstat
echo $((waited_now - waited > used_now - used))
"""
_PATIENCE = 60


class Witness:
    """Started when first called, and frozen between calls."""

    def __init__(self, sandbox: Sandbox, core: int, tasks: trio.Nursery) -> None:
        self._sandbox = sandbox
        self._core = core
        self._tasks = tasks
        self._running: Running | None = None

    async def call(self) -> None:
        if self._running:
            await self._running.thaw()
        else:
            self._dismissed = trio.Event()
            self._running = await self._tasks.start(self._keep_running)

    def cpu(self) -> float:
        """Seconds so far."""
        return self._running.meter.read()[0] if self._running and self._running.meter else 0.0

    async def rest(self) -> None:
        if self._running:
            await self._running.freeze()

    async def require_free_core(self) -> None:
        """After a timeout by the wall clock alone. Raises HostBusy if the host may have caused it."""
        probe = await self._sandbox.base_program(_IS_CROWDED)
        async with self._sandbox.launch(probe, Limits(), self._core) as running:
            verdict = await running.pipes.receive(_PATIENCE)
        if verdict != b"0\n":
            raise HostBusy(
                "The host is too busy: a bot ran out of time while other work took over half of its core."
                " Stop other work on this machine, or lower --jobs."
            )

    def dismiss(self) -> None:
        if self._running:
            self._running = None
            self._dismissed.set()

    async def _keep_running(self, task_status: trio.TaskStatus[Running]) -> None:
        spinner = await self._sandbox.base_program("while :; do :; done")
        async with self._sandbox.launch(spinner, Limits(), self._core) as running:
            task_status.started(running)
            await self._dismissed.wait()
