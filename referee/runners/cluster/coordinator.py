"""A Runner that gives its work to Dask. It needs no Docker."""

import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import attrs
import trio

from referee.bots.entrant import Entrant
from referee.errors import HostBusy, HostError, RefereeError
from referee.games.loading.registry import GameSpec, load_game
from referee.play.match import MatchResult, MatchSpec
from referee.runners.cluster import remote
from referee.runners.cluster.dask_client import DaskClient, open_client
from referee.runners.cluster.jobs import (
    Admission,
    Answer,
    Build,
    Job,
    JobGame,
    Missing,
    Outcome,
    Play,
    Trial,
    Unfit,
    Work,
)
from referee.runners.cluster.workers import Workers
from referee.runners.interface import Runner
from referee.sandbox.opening import NO_ISOLATION
from referee.sandbox.spec import Program, SandboxKind, SandboxSpec
from referee.tasks import alongside, gather, race
from referee.text import Notify
from referee.wire.limits import Limits

_FAREWELL_SECONDS = 10


class ClusterRunner(Runner):
    """Only one task for each core is ever with Dask, so a match goes to the worker that came free last.

    Each call returns one result, however often Dask ran its task, and only the caller saves it.
    """

    def __init__(self, client: DaskClient, workers: Workers, admission: Job, jobs: int | None) -> None:
        self.kind = admission.sandbox.kind
        self.slots = self.cores = 1  # they follow the workers
        self._jobs = jobs
        self._client = client
        self._workers = workers
        self._admission = admission
        self._in_flight = trio.CapacityLimiter(self.cores)
        self._listeners: dict[str, Callable[[int], None]] = {}
        self._sending: defaultdict[str, trio.Lock] = defaultdict(trio.Lock)
        self._game: JobGame | None = None
        self._sent_at: dict[tuple[str, str], float] = {}

    async def build(self, entrant: Entrant) -> Program:
        program = await self._have_done(Build(), [entrant])
        assert isinstance(program, Program)
        return program

    async def try_out(self, entrant: Entrant, game: GameSpec, limits: Limits) -> None:
        await self._have_done(Trial(limits), [entrant], game)

    async def play(
        self, spec: MatchSpec, entrants: Sequence[Entrant], on_progress: Callable[[int], None]
    ) -> MatchResult:
        result = await self._have_done(Play(spec.travelling_light()), entrants, spec.game, on_progress)
        assert isinstance(result, MatchResult)
        return result

    def fit_workers(self) -> None:
        cores = max(1, sum(self._workers.cores.values()))
        self._in_flight.total_tokens = self.slots = self.cores = min(self._jobs or cores, cores)

    async def follow_workers(self) -> None:
        while True:
            self.fit_workers()
            await self._workers.changed()

    def hear_progress(self, report: tuple[str, int]) -> None:
        key, games = report
        if key in self._listeners:
            self._listeners[key](games)

    async def _have_done(
        self,
        work: Work,
        entrants: Sequence[Entrant],
        game: GameSpec | None = None,
        on_progress: Callable[[int], None] = lambda _: None,
    ) -> Outcome:
        if game and (self._game is None or self._game.spec != game):
            self._game = JobGame(secrets.token_hex(8), load_game(game).version, game)
        whole = self._game if game else None
        bots = tuple(attrs.evolve(each, archive=Path()) for each in entrants)
        job = attrs.evolve(
            self._admission, work=work, bots=bots, game=whole and attrs.evolve(whole, spec=None)
        )
        supplied = ""
        async with self._in_flight:
            while True:
                usable, asked_at = await self._workers.usable(), trio.current_time()
                answer = await self._attempt(job, [supplied] if supplied in usable else usable, on_progress)
                match answer:
                    case None:
                        continue
                    case Answer(worker, Unfit(reason)):
                        self._workers.refuse(worker, reason)
                    case Answer(worker, Missing(digests)):
                        await self._supply(worker, [e for e in entrants if e.digest in digests], asked_at)
                        job, supplied = job if digests else attrs.evolve(job, game=whole), worker
                    case Answer(worker, HostError() as error):
                        self._workers.shun(worker)
                        kind = HostBusy if isinstance(error, HostBusy) else HostError
                        raise kind(f"On the worker {worker}: {error}")
                    case Answer(_, RefereeError() as error):
                        raise error
                    case _:
                        return answer.outcome

    async def _attempt(
        self, job: Job, workers: list[str], on_progress: Callable[[int], None]
    ) -> Answer | None:
        """None if all of `workers` have gone, when Dask would keep the task waiting for ever."""
        # A key of its own, or Dask would answer a retry with the failure that it already has.
        key = f"{type(job.work).__name__.lower()}-{secrets.token_hex(16)}"

        async def give_up_once_deserted() -> None:
            while not self._workers.cores.keys().isdisjoint(workers):
                await self._workers.changed()

        self._listeners[key] = on_progress
        try:
            return await race(lambda: self._client.submit(job, key, workers), give_up_once_deserted)
        finally:
            del self._listeners[key]

    async def _supply(self, worker: str, entrants: Sequence[Entrant], asked_at: float) -> None:
        async with self._sending[worker]:
            for entrant in entrants:
                if self._sent_at.get((worker, entrant.digest), asked_at) > asked_at:
                    continue  # another of its jobs has brought it meanwhile
                source = await trio.to_thread.run_sync(entrant.source)
                try:
                    await self._client.run_on(worker, remote.receive_bot, source)
                except HostError as error:
                    self._workers.shun(worker)
                    raise HostError(f"Cannot send a bot to the worker {worker}: {error}") from None
                self._sent_at[worker, entrant.digest] = trio.current_time()


@asynccontextmanager
async def open_cluster(
    address: str,
    spec: SandboxSpec,
    asked: SandboxKind | None,
    entrants: Sequence[Entrant],
    jobs: int | None,
    notify: Notify,
) -> AsyncIterator[ClusterRunner]:
    if asked == "process":
        notify(f"Bots run on the workers {NO_ISOLATION}.")
    recipes = {
        (each.recipe.language, each.recipe.image, each.recipe.packages): each.recipe for each in entrants
    }
    admission = Job(
        f"referee-{secrets.token_hex(8)}",
        attrs.evolve(spec, kind=asked or "docker"),
        Admission(tuple(recipes.values()), trusted=all(each.house for each in entrants)),
        (),
    )
    async with open_client(address) as client:
        workers = Workers(client, admission, notify)
        runner = ClusterRunner(client, workers, admission, jobs)

        async def end_run(worker: str) -> None:
            with suppress(HostError):  # it has gone, or never ran the referee
                await client.run_on(worker, remote.end_run, admission.run)

        try:
            async with alongside(runner.follow_workers) as tasks:
                tasks.start_soon(workers.watch, tasks)
                await client.listen(admission.run, runner.hear_progress)
                await workers.settled()
                runner.fit_workers()
                yield runner
        finally:
            with trio.move_on_after(_FAREWELL_SECONDS, shield=True):
                await gather(end_run, workers.present, len(workers.present))
