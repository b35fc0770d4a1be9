"""The runner for this machine: one match at a time on each core."""

import random
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

import trio

from referee.bots.entrant import Entrant
from referee.games.loading.registry import GameSpec
from referee.play.match import MatchResult, MatchSpec
from referee.runners.interface import Runner
from referee.runners.pool import MatchPool, open_pool
from referee.sandbox.interface import Sandbox
from referee.sandbox.opening import choose_sandbox
from referee.sandbox.spec import Program, SandboxKind, SandboxSpec
from referee.text import Notify
from referee.wire.limits import Limits


class LocalRunner(Runner):
    def __init__(self, sandbox: Sandbox, cores: Sequence[int], pool: MatchPool) -> None:
        self.kind = sandbox.spec.kind
        self.slots = self.cores = len(cores)
        self._cores = cores
        self._pool = pool
        self._idle = list(reversed(cores))
        self._vacancies = trio.Semaphore(len(cores))

    async def build(self, entrant: Entrant) -> Program:
        return await self._pool.build(entrant)

    async def try_out(self, entrant: Entrant, game: GameSpec, limits: Limits) -> None:
        # The trial's process can load while the engine is busy with the build.
        self._pool.start_one_early(self._cores)
        await self.build(entrant)
        async with self._free_core() as core:
            await self._pool.try_out(core, game, limits, entrant)

    async def play(
        self, spec: MatchSpec, entrants: Sequence[Entrant], on_progress: Callable[[int], None]
    ) -> MatchResult:
        async with self._free_core() as core:
            return await self._pool.play(core, spec, entrants, on_progress)

    @asynccontextmanager
    async def _free_core(self) -> AsyncIterator[int]:
        async with self._vacancies:
            core = self._idle.pop()
            try:
                yield core
            finally:
                self._idle.append(core)


@asynccontextmanager
async def local_runner(
    spec: SandboxSpec,
    asked: SandboxKind | None,
    entrants: Sequence[Entrant],
    jobs: int | None,
    notify: Notify,
) -> AsyncIterator[LocalRunner]:
    trusted = all(entrant.house for entrant in entrants)
    async with choose_sandbox(
        spec, asked, [entrant.recipe for entrant in entrants], trusted, notify
    ) as sandbox:
        cores = await sandbox.cores()
        random.shuffle(cores)  # so that two commands which each need few are unlikely to share one
        if jobs and jobs > len(cores):
            notify(f"--jobs {jobs} is more than the {len(cores)} cores, so tables will share cores.")
        async with open_pool(sandbox) as pool:
            yield LocalRunner(sandbox, [cores[job % len(cores)] for job in range(jobs or len(cores))], pool)
