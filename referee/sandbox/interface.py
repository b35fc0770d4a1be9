"""What playing a game needs from a sandbox."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager

from attrs import frozen

from referee.bots.files.source import Source
from referee.bots.recipes.recipe import Recipe
from referee.sandbox.meter import Meter
from referee.sandbox.pipes import Pipes
from referee.sandbox.spec import Program, SandboxSpec
from referee.wire.limits import Limits

MOST_KEPT = 26  # idle containers on one core


@frozen
class Ending:
    status: int | None  # None if it had to be killed; 128 + N for signal N
    out_of_memory: bool = False


class Running(ABC):
    """A started bot."""

    pipes: Pipes
    meter: Meter | None  # None where the kernel's figures cannot be read
    pinned = True  # False where the engine cannot keep it on its core
    back_soon = False  # set it if the same program will be launched again before the next game

    @abstractmethod
    async def freeze(self) -> None: ...

    @abstractmethod
    async def thaw(self) -> None: ...

    @abstractmethod
    async def can_reply(self) -> bool:
        """False once it has exited or closed stdout. The pipes do not always show that."""

    @abstractmethod
    async def end(self, patience: float) -> Ending:
        """Waits this many seconds for an exit, then kills. Raises HostError if the host ended it."""

    @abstractmethod
    async def memory_mb(self) -> float | None:
        """The most it has used."""


class Sandbox(ABC):
    spec: SandboxSpec

    @abstractmethod
    async def cores(self) -> list[int]:
        """The cores that `launch` can pin a bot to."""

    @abstractmethod
    async def sweep(self) -> None:
        """Removes what this user's dead runs left behind."""

    @abstractmethod
    async def prepare(self, recipes: Iterable[Recipe]) -> None:
        """Gets whatever these recipes are built on."""

    @abstractmethod
    async def require_limits(self) -> None:
        """Raises RefereeError if a limit is promised but has no effect."""

    @abstractmethod
    async def build(self, source: Source, recipe: Recipe) -> Program:
        """Cached by content. Raises Rejected, with the compiler's message, if the bot is to blame."""

    @abstractmethod
    async def base_program(self, script: str) -> Program:
        """A shell script of our own, to be launched as a bot is."""

    @abstractmethod
    def launch(self, program: Program, limits: Limits, core: int) -> AbstractAsyncContextManager[Running]:
        """A fresh process with no files. No process of the bot outlives the context.

        With `program.kept_for`, what it ran in may be kept for its next launch. A determined bot can hide data
        there, so whoever launches must never show an untrusted bot a deal twice.
        """

    def is_ready_for(self, program: Program) -> bool:
        """Whether a launch would only start a process in what is kept, with no wait for an engine."""
        return False

    @abstractmethod
    async def forget(self) -> None:
        """Returns once nothing is left of what was kept, even if cancelled."""


def usable_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def pin(pid: int, core: int) -> None:
    """Keeps a process, or with 0 this thread, on one core, where the system can."""
    if hasattr(os, "sched_setaffinity"):
        try:
            os.sched_setaffinity(pid, {core})
        except OSError:  # it has exited already, or the core is a remote engine's
            return
