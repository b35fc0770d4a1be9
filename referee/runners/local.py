"""Where bots are built and matches are played."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Protocol, TypeVar

import trio

from referee.admission.trial import try_starting
from referee.bots.entrant import Entrant
from referee.errors import HostError, RefereeError
from referee.games.registry import GameSpec, load_game
from referee.notices import Notify
from referee.play.match import MatchResult, MatchSpec
from referee.play.seat import Venue
from referee.runners.match_process import MatchProcess
from referee.sandbox.interface import Sandbox
from referee.sandbox.opening import choose_sandbox
from referee.sandbox.spec import Program, SandboxKind, SandboxSpec
from referee.tasks import gather
from referee.wire.limits import Limits

T = TypeVar("T")

RETRY_DELAYS = (1.0, 3.0, 10.0)  # long enough in all for an engine to restart


class Runner(Protocol):
    """Raises HostError where trying again may help."""

    kind: SandboxKind
    slots: int  # how many calls to keep in flight
    cores: int  # how many matches are played at once

    async def build(self, entrant: Entrant) -> Program:
        """Raises Rejected if the bot is to blame."""

    async def try_out(self, entrant: Entrant, game: GameSpec, limits: Limits) -> None:
        """Builds it and starts it once. Raises Rejected if the bot is to blame."""

    async def play(
        self, spec: MatchSpec, entrants: Sequence[Entrant], on_progress: Callable[[int], None]
    ) -> MatchResult: ...


class LocalRunner:
    """One worker process for each core."""

    def __init__(self, sandbox: Sandbox, cores: Sequence[int]) -> None:
        self.kind = sandbox.spec.kind
        self.slots = self.cores = len(cores)
        self._sandbox = sandbox
        self._cores = cores
        self._programs: dict[tuple[str, object], Program] = {}
        self._workers: dict[int, MatchProcess] = {}
        self._idle = list(reversed(range(len(cores))))
        self._vacancies = trio.Semaphore(len(cores))
        self._unswept = False

    async def build(self, entrant: Entrant) -> Program:
        if not entrant.house:
            await self._sandbox.require_limits()
        key = entrant.digest, entrant.recipe
        if key not in self._programs:
            source = await trio.to_thread.run_sync(entrant.source)
            self._programs[key] = await self._sandbox.build(source, entrant.recipe)
        return self._programs[key]

    async def try_out(self, entrant: Entrant, game: GameSpec, limits: Limits) -> None:
        # A new bot means matches to come, and a worker can load while the engine is busy with the trial.
        if len(self._workers) < self.slots:
            self._worker(next(slot for slot in range(self.slots) if slot not in self._workers))
        program = await self.build(entrant)
        async with self._slot() as slot:
            await try_starting(program, Venue(load_game(game), limits, self._sandbox, self._cores[slot]))

    async def play(
        self, spec: MatchSpec, entrants: Sequence[Entrant], on_progress: Callable[[int], None]
    ) -> MatchResult:
        programs = [await self.build(entrant) for entrant in entrants]
        async with self._slot() as slot:
            if self._unswept:
                # A dead worker's bots may have seen the very deals that are about to be played again.
                await self._sandbox.sweep()
            worker = self._worker(slot)
            try:
                return await worker.play(spec, programs, on_progress)
            except BaseException:
                self._unswept = True
                await self._workers.pop(slot).stop()
                raise

    async def close(self) -> None:
        with trio.CancelScope(shield=True):
            await gather(MatchProcess.stop, self._workers.values(), len(self._workers))
            if self._unswept:
                try:
                    await self._sandbox.sweep()
                except HostError:  # the engine is down; the next run sweeps
                    return

    def _worker(self, slot: int) -> MatchProcess:
        if slot not in self._workers:
            self._workers[slot] = MatchProcess(self._sandbox.spec, self._cores[slot])
        return self._workers[slot]

    @asynccontextmanager
    async def _slot(self) -> AsyncIterator[int]:
        async with self._vacancies:
            slot = self._idle.pop()
            try:
                yield slot
            finally:
                self._idle.append(slot)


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
        if jobs and jobs > len(cores):
            notify(f"--jobs {jobs} is more than the {len(cores)} cores, so tables will share cores.")
        runner = LocalRunner(sandbox, [cores[job % len(cores)] for job in range(jobs or len(cores))])
        try:
            yield runner
        finally:
            await runner.close()


async def retrying(attempt: Callable[[], Awaitable[T]], what: str, notify: Notify) -> T:
    """Errors of the host are never scored: the work is done again, and then the run stops."""
    for delay in RETRY_DELAYS:
        try:
            return await attempt()
        except HostError as error:
            notify(f"{error} Trying {what} again.")
            await trio.sleep(delay)
    try:
        return await attempt()
    except HostError as error:
        raise RefereeError(
            f"Gave up on {what} after {len(RETRY_DELAYS) + 1} tries: {error}\n"
            "No bot is blamed and finished matches are saved. Fix the cause and run the same command again."
        ) from None
