"""A process of our own that only computes, beside a bot that seems to be starved of its core.

The kernel counts a bot as waiting whether the host is busy or the bot gives its turns away. The witness is
confined as the bot is, and never gives way, so its CPU time shows what the bot could have had.
"""

import trio

from referee.sandbox.interface import Running, Sandbox
from referee.wire.limits import Limits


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

    def dismiss(self) -> None:
        if self._running:
            self._running = None
            self._dismissed.set()

    async def _keep_running(self, task_status: trio.TaskStatus[Running]) -> None:
        spinner = await self._sandbox.base_program("while :; do :; done")
        async with self._sandbox.launch(spinner, Limits(), self._core) as running:
            task_status.started(running)
            await self._dismissed.wait()
