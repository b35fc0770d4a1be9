"""The functions that Dask calls on a worker. They hand the work to a trio thread, and only wait."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

import trio
from attrs import define, field
from distributed import get_worker
from distributed.core import Status

from referee.bots.entrant import shelve
from referee.bots.files.source import Source
from referee.errors import HostError, RefereeError
from referee.runners.cluster.jobs import Answer, Job, Outcome
from referee.runners.cluster.station import Station, open_station, shelf

_LOOK_SECONDS = 0.25
_IDLE_SECONDS = 120  # after which a run's coordinator may well be dead; its next job reopens the station

_log = logging.getLogger("distributed.worker")


def perform(job: Job) -> Answer:
    """The task. Failures are returned, since Dask would log a raised one and lose its worker's name."""
    worker = get_worker()
    key, outcome, scope = worker.get_current_task(), Future[Outcome](), trio.CancelScope()
    games = reported = 0

    def count(played: int) -> None:
        nonlocal games
        games = played

    token = _host.token()
    token.run_sync_soon(_host.begin, job, count, scope, outcome)
    while True:
        with suppress(TimeoutError):
            return Answer(worker.address, outcome.result(_LOOK_SECONDS))
        # Dask cannot stop a thread. It only marks the task, when the coordinator cancels it or dies.
        task = worker.state.tasks.get(key)
        if task is None or task.state == "cancelled" or worker.status in (Status.closing, Status.closed):
            token.run_sync_soon(scope.cancel)
        elif games != reported:
            reported = games
            worker.log_event(job.run, (key, reported))


async def receive_bot(source: Source) -> None:
    await asyncio.to_thread(shelve, source, shelf())


async def end_run(run: str) -> None:
    """Returns once the run's matches have stopped here and their containers are gone."""
    await asyncio.to_thread(lambda: trio.from_thread.run(_host.end, run, trio_token=_host.token()))


@define
class _Visit:
    """A station, from its first job until it is closed."""

    station: Station | None = None
    failure: RefereeError = field(factory=lambda: HostError("The run has ended."))
    opened: trio.Event = field(factory=trio.Event)
    closed: trio.Event = field(factory=trio.Event)
    stay: trio.CancelScope = field(factory=trio.CancelScope)
    jobs: set[trio.CancelScope] = field(factory=set)


class _Host:
    """The one trio thread of this process. Only `token` may be called from outside it."""

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._started = Future[trio.lowlevel.TrioToken]()
        self._visits: dict[str, _Visit] = {}
        self._tasks: trio.Nursery

    def token(self) -> trio.lowlevel.TrioToken:
        with self._starting:
            if not self._started.done():
                threading.Thread(target=trio.run, args=[self._serve], name="referee", daemon=True).start()
            return self._started.result()

    def begin(
        self, job: Job, count: Callable[[int], None], scope: trio.CancelScope, outcome: Future[Outcome]
    ) -> None:
        if job.run not in self._visits:
            self._visits[job.run] = _Visit()
            self._tasks.start_soon(self._keep_open, job, self._visits[job.run])
        visit = self._visits[job.run]
        visit.jobs.add(scope)

        async def do() -> None:
            result: Outcome = HostError("The worker is stopping.")
            try:
                with scope:
                    await visit.opened.wait()
                    result = await visit.station.do(job, count) if visit.station else visit.failure
            except Exception as error:
                result = _reported(error)
            visit.jobs.remove(scope)
            outcome.set_result(result)

        self._tasks.start_soon(do)

    async def end(self, run: str) -> None:
        if visit := self._visits.get(run):
            visit.stay.cancel()
            await visit.closed.wait()

    async def _serve(self) -> None:
        async with trio.open_nursery() as self._tasks:
            self._started.set_result(trio.lowlevel.current_trio_token())
            await trio.sleep_forever()

    async def _keep_open(self, job: Job, visit: _Visit) -> None:
        try:
            with visit.stay:
                async with open_station(job.sandbox, _log.info) as visit.station:
                    visit.opened.set()
                    try:
                        await _until_idle(visit)
                    finally:
                        await self._empty(job.run, visit)
        except Exception as error:
            visit.failure = _reported(error)
        if self._visits.get(job.run) is visit:
            del self._visits[job.run]
        visit.opened.set()
        visit.closed.set()

    async def _empty(self, run: str, visit: _Visit) -> None:
        del self._visits[run]
        for scope in visit.jobs:
            scope.cancel()
        with trio.CancelScope(shield=True):
            while visit.jobs:
                await trio.sleep(0.01)


async def _until_idle(visit: _Visit) -> None:
    idle = 0
    while idle < _IDLE_SECONDS:
        await trio.sleep(1)
        idle = 0 if visit.jobs else idle + 1


def _reported(error: Exception) -> RefereeError:
    if isinstance(error, RefereeError):
        return error
    _log.error("The referee failed.", exc_info=error)
    return HostError(f"{type(error).__name__}: {error}. The worker's log has more.")


_host = _Host()
