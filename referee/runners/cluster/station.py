"""One run's share of a worker: its sandbox, its built bots and its match processes. Knows nothing of Dask."""

import os
import secrets
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from attrs import evolve

from referee.bots.entrant import Entrant, shelf_path
from referee.errors import GameError, HostError, RefereeError, Rejected
from referee.games.chance import derive
from referee.games.loading.registry import GameSpec
from referee.runners.cluster.cores import claim_core
from referee.runners.cluster.jobs import (
    Admission,
    Admitted,
    Build,
    Job,
    JobGame,
    Missing,
    Outcome,
    Play,
    Trial,
    Unfit,
)
from referee.runners.pool import MatchPool, open_pool
from referee.runners.watchdog import GameHung
from referee.sandbox import home
from referee.sandbox.building_cleanup import forget_builds
from referee.sandbox.interface import Sandbox
from referee.sandbox.opening import open_sandbox
from referee.sandbox.spec import Program, SandboxSpec
from referee.text import Notify, printable

_KEPT_SECONDS = 7 * 86_400


def shelf() -> Path:
    return home.cache_folder("sources")


async def _forget_unused_bots() -> None:
    """With their builds. A run that needs one again sends it again."""
    unused = []
    for archive in shelf().glob("*.tar.gz"):
        with suppress(FileNotFoundError):  # another worker of this machine was first
            if archive.stat().st_mtime < time.time() - _KEPT_SECONDS:
                archive.unlink()
                unused.append(archive.name.partition(".")[0])
    if unused:
        await forget_builds(unused, False, lambda _: None)


class Station:
    def __init__(self, sandbox: Sandbox, cores: Sequence[int], pool: MatchPool) -> None:
        self._sandbox = sandbox
        self._cores = cores
        self._pool = pool
        self._game: JobGame | None = None  # the latest that was sent, and found to have its version here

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
            await _forget_unused_bots()
            await self._sandbox.prepare(work.recipes)
            if not work.trusted:
                await self._sandbox.require_limits()
            return Admitted(len(self._cores))
        entrants = [evolve(bot, archive=shelf_path(shelf(), bot.digest)) for bot in job.bots]
        if missing := {bot.digest for bot in entrants if not bot.archive.exists()}:
            return Missing(tuple(missing))
        programs = [await self._build(entrant, has_passed=isinstance(work, Play)) for entrant in entrants]
        if isinstance(work, Build) or job.game is None:
            return programs[0]
        game = self._game if self._game and self._game.token == job.game.token else job.game
        if game.spec is None:
            return Missing(())
        name = secrets.token_hex(8) if isinstance(work, Trial) else derive(work.spec.key, "id")[:8].hex()
        async with claim_core(self._cores, name, self._sandbox.sweep) as core:
            if game is not self._game:
                await self._require_version(core, game.spec, game.version)
                self._game = game
            if isinstance(work, Trial):
                await self._pool.try_out(core, game.spec, work.limits, entrants[0])
                return None
            return await self._pool.play(core, evolve(work.spec, game=game.spec), entrants, on_progress)

    async def _build(self, entrant: Entrant, has_passed: bool) -> Program:
        with suppress(OSError):
            os.utime(entrant.archive)
        try:
            return await self._pool.build(entrant)
        except Rejected as reason:
            if has_passed:
                raise HostError(
                    f"{printable(entrant.name)} was built elsewhere, but not here. {reason}"
                ) from None
            raise

    async def _require_version(self, core: int, game: GameSpec, version: str) -> None:
        """Loads it in a match process, since a game that hung here would stop the whole worker."""
        try:
            found = await self._pool.version_of(core, game)
        except GameHung:
            raise
        except GameError as error:  # the coordinator has loaded this game, so the failure is the worker's
            raise RefereeError(str(error)) from None
        if found != version:
            raise RefereeError(
                f"It has version {found} of {game.name}, not {version}. Install the same one there."
            )


@asynccontextmanager
async def open_station(spec: SandboxSpec, notify: Notify) -> AsyncIterator[Station]:
    async with open_sandbox(spec, notify) as sandbox, open_pool(sandbox) as pool:
        yield Station(sandbox, await sandbox.cores(), pool)
