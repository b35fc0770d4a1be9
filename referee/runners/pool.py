"""A machine's match processes and built bots, for the local runner and for a cluster's worker alike.

A process is kept for the next order on its core, and is never used again after a failure. The bots of a
failed match have seen deals that will be played again, so nothing starts until they are swept away.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import trio
from attrs import evolve

from referee.admission.trial import require_no_rival
from referee.bots.entrant import Entrant
from referee.errors import HostError, RefereeError
from referee.games.loading.registry import GameSpec
from referee.play.match import MatchResult, MatchSpec
from referee.runners.match_process import MatchOrder, MatchProcess, Order, TrialOrder, VersionOrder
from referee.sandbox.interface import Sandbox
from referee.sandbox.programs import Programs
from referee.sandbox.spec import Program
from referee.tasks import gather
from referee.wire.limits import Limits


class MatchPool:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._programs = Programs(sandbox)
        self._idle: defaultdict[int, list[MatchProcess]] = defaultdict(list)  # by core
        self._used_cores: set[int] = set()
        self._failures = 0
        self._failures_swept = 0

    async def build(self, entrant: Entrant) -> Program:
        """Raises Rejected if the bot is to blame."""
        return evolve(await self._programs.build(entrant), kept_for=entrant.name)

    def start_one_early(self, cores: Sequence[int]) -> None:
        """Starts a process for the first of these cores that has never had one."""
        if (core := next((core for core in cores if core not in self._used_cores), None)) is not None:
            self._idle[core].append(self._start(core))

    async def play(
        self, core: int, spec: MatchSpec, entrants: Sequence[Entrant], on_progress: Callable[[int], None]
    ) -> MatchResult:
        programs = []
        for entrant in entrants:
            program = await self.build(entrant)
            # A determined bot can hide data from the tidying, and so could carry a deal to its next leg.
            tempted = spec.duplicate and not (spec.trusted or entrant.house)
            programs.append(evolve(program, kept_for=None) if tempted else program)
        order = MatchOrder(spec.travelling_light(), programs)
        result: MatchResult = await self._have_done(core, spec.game, order, on_progress)
        return result

    async def try_out(self, core: int, game: GameSpec, limits: Limits, entrant: Entrant) -> None:
        """Raises Rejected unless it answers hello, and no other program of the bot does."""

        async def start(bot: Entrant) -> None:
            await self._have_done(core, game, TrialOrder(limits, await self.build(bot)))

        await require_no_rival(entrant, self._sandbox.spec, start)
        await start(entrant)

    async def version_of(self, core: int, game: GameSpec) -> str:
        return str(await self._have_done(core, game, VersionOrder()))

    async def _have_done(
        self, core: int, game: GameSpec, order: Order, on_progress: Callable[[int], None] = lambda _: None
    ) -> Any:
        await self._sweep_after_failures()
        process = self._idle[core].pop() if self._idle[core] else self._start(core)
        try:
            answer = await process.do(game, order, on_progress)
        except BaseException:
            await process.stop()
            self._failures += 1
            self._programs = Programs(self._sandbox)  # a bot's image may have been removed meanwhile
            # At once if it can be, since another worker of this machine may be given the same match.
            with trio.CancelScope(shield=True), suppress(HostError):
                await self._sweep_after_failures()
            raise
        self._idle[core].append(process)
        if isinstance(answer, RefereeError):
            raise answer
        return answer

    async def close(self) -> None:
        idle = [process for processes in self._idle.values() for process in processes]
        with trio.CancelScope(shield=True), suppress(HostError):  # the engine is down; the next run sweeps
            await gather(MatchProcess.stop, idle, len(idle))
            await self._sandbox.sweep()  # also after a process that was too slow to remove all its containers

    def _start(self, core: int) -> MatchProcess:
        self._used_cores.add(core)
        return MatchProcess(self._sandbox.spec, core)

    async def _sweep_after_failures(self) -> None:
        if (failures := self._failures) > self._failures_swept:
            await self._sandbox.sweep()
            self._failures_swept = max(failures, self._failures_swept)


@asynccontextmanager
async def open_pool(sandbox: Sandbox) -> AsyncIterator[MatchPool]:
    pool = MatchPool(sandbox)
    try:
        yield pool
    finally:
        await pool.close()
