"""One run's share of a worker: its sandbox, its built bots and its match processes. Knows nothing of Dask."""

import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from referee.admission.trial import try_starting
from referee.bots.entrant import Entrant, shelf_path
from referee.errors import GameError, HostError, RefereeError, Rejected
from referee.games.chance import derive
from referee.games.registry import load_game
from referee.notices import Notify
from referee.play.match import MatchResult, MatchSpec
from referee.play.seat import Venue
from referee.runners.cluster.cores import claim_core
from referee.runners.cluster.jobs import Admission, Admitted, Bot, Job, Missing, Outcome, Play, Trial, Unfit
from referee.runners.pool import MatchPool, open_pool
from referee.sandbox import home
from referee.sandbox.interface import Sandbox
from referee.sandbox.opening import open_sandbox
from referee.sandbox.programs import Programs
from referee.sandbox.spec import Program, SandboxSpec
from referee.text import printable


def shelf() -> Path:
    return home.cache_folder("sources")


class Station:
    def __init__(self, sandbox: Sandbox, cores: Sequence[int], pool: MatchPool) -> None:
        self._sandbox = sandbox
        self._cores = cores
        self._pool = pool
        self._programs = Programs(sandbox)

    async def do(self, job: Job, on_progress: Callable[[int], None]) -> Outcome:
        try:
            return await self._do(job, on_progress)
        except (HostError, GameError, Rejected) as error:
            return error
        except RefereeError as error:  # this machine's own trouble, which no retry will mend
            return Unfit(str(error))

    async def _do(self, job: Job, on_progress: Callable[[int], None]) -> Outcome:
        work = job.work
        if isinstance(work, Admission):
            await self._sandbox.sweep()
            await self._sandbox.prepare(work.recipes)
            if not work.trusted:
                await self._sandbox.require_limits()
            return Admitted(len(self._cores))
        if isinstance(work, Trial | Play) and (unfit := _game_trouble(work)):
            return unfit
        if missing := {bot.digest for bot in job.bots if not shelf_path(shelf(), bot.digest).exists()}:
            return Missing(tuple(missing))
        programs = [await self._build(bot, has_passed=isinstance(work, Play)) for bot in job.bots]
        if isinstance(work, Play):
            return await self._play(work.spec, programs, on_progress)
        if isinstance(work, Trial):
            async with claim_core(self._cores, secrets.token_hex(8), self._sandbox.sweep) as core:
                await try_starting(programs[0], Venue(load_game(work.game), work.limits, self._sandbox, core))
            return None
        return programs[0]

    async def _build(self, bot: Bot, has_passed: bool) -> Program:
        entrant = Entrant(bot.name, bot.digest, bot.recipe, shelf_path(shelf(), bot.digest), bot.house)
        try:
            return await self._programs.build(entrant)
        except Rejected as reason:
            if has_passed:
                raise HostError(
                    f"{printable(bot.name)} was built elsewhere, but not here. {reason}"
                ) from None
            raise

    async def _play(
        self, spec: MatchSpec, programs: Sequence[Program], on_progress: Callable[[int], None]
    ) -> MatchResult:
        async with claim_core(self._cores, derive(spec.key, "id")[:8].hex(), self._sandbox.sweep) as core:
            return await self._pool.play(core, spec, programs, on_progress)


@asynccontextmanager
async def open_station(spec: SandboxSpec, notify: Notify) -> AsyncIterator[Station]:
    async with open_sandbox(spec, notify) as sandbox, open_pool(sandbox) as pool:
        yield Station(sandbox, await sandbox.cores(), pool)


def _game_trouble(work: Trial | Play) -> Unfit | None:
    """The coordinator has loaded this game, so a failure here is the worker's."""
    spec = work.game if isinstance(work, Trial) else work.spec.game
    try:
        found = load_game(spec).version
    except RefereeError as error:
        return Unfit(str(error))
    if found == work.game_version:
        return None
    return Unfit(
        f"It has version {found} of {spec.name}, not {work.game_version}. Install the same one there."
    )
