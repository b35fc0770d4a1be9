"""Which of the scheduler's workers may be given jobs."""

import secrets

import trio

from referee.errors import HostError, RefereeError
from referee.runners.cluster import jobs
from referee.runners.cluster.dask_client import DaskClient, patience
from referee.runners.cluster.jobs import Admitted, Job, Unfit
from referee.text import Notify, counted

_POLL_SECONDS = 0.5
_SHUNNED_SECONDS = 60


class Workers:
    def __init__(self, client: DaskClient, admission: Job, notify: Notify) -> None:
        self.cores: dict[str, int] = {}  # of the admitted workers
        self._client = client
        self._admission = admission
        self._notify = notify
        self._present: dict[str, trio.CancelScope] = {}  # each cancels that worker's examination
        self._refused: dict[str, str] = {}
        self._shunned_until: dict[str, float] = {}
        self._changed = trio.Event()

    @property
    def present(self) -> list[str]:
        return list(self._present)

    async def changed(self) -> None:
        await self._changed.wait()

    async def watch(self, tasks: trio.Nursery) -> None:
        """Examines each worker that joins. Raises RefereeError once there has long been none to use."""
        deserted_since = None
        while True:
            threads = await self._client.threads()
            for worker in self._present.keys() - threads.keys():
                self._present.pop(worker).cancel()
                self._refused.pop(worker, None)
                if self.cores.pop(worker, None):
                    self._announce(f"The worker {worker} has left.")
            for worker in threads.keys() - self._present.keys():
                self._present[worker] = trio.CancelScope()
                tasks.start_soon(self._examine, worker, threads[worker], self._present[worker])
            if self._present.keys() - self._refused.keys():
                deserted_since = None
            elif deserted_since is None:
                deserted_since = trio.current_time()
                self._notify(f"Waiting up to {patience():.0f} s for a worker.")
            elif trio.current_time() > deserted_since + patience():
                raise RefereeError(self._desertion())
            await trio.sleep(_POLL_SECONDS)

    async def usable(self) -> list[str]:
        """Waits for at least one."""
        while not self.cores:
            await self.changed()
        now = trio.current_time()
        return [worker for worker in self.cores if self._shunned_until.get(worker, now) <= now] or [
            *self.cores
        ]

    async def settled(self) -> None:
        """Waits for a usable worker, and for a verdict on all that were there with it."""
        await self.usable()
        with trio.move_on_after(patience()):
            while self._present.keys() - self.cores.keys() - self._refused.keys():
                await self.changed()

    def shun(self, worker: str) -> None:
        """A broken worker fails fast, so it is always free and would otherwise get every retry."""
        self._shunned_until[worker] = trio.current_time() + _SHUNNED_SECONDS

    def refuse(self, worker: str, reason: str) -> None:
        if worker in self._present and worker not in self._refused:
            self._refused[worker] = reason
            self.cores.pop(worker, None)
            self._announce(f"Refused the worker {worker}: {reason}")

    async def _examine(self, worker: str, threads: int, scope: trio.CancelScope) -> None:
        with scope:
            verdict = await self._verdict(worker)
            if isinstance(verdict, Admitted):
                self.cores[worker] = min(threads, verdict.cores)
                self._announce(f"The worker {worker} has joined with {counted(self.cores[worker], 'core')}.")
            else:
                self.refuse(worker, verdict.reason)

    async def _verdict(self, worker: str) -> Admitted | Unfit:
        remedy = (
            f"Install version {jobs.version()} of the referee with its cluster extra there, and restart it."
        )
        try:
            version = await self._client.run_on(worker, jobs.version)
        except HostError as error:
            return Unfit(f"It cannot run the referee ({error}). {remedy}")
        if version != jobs.version():
            return Unfit(f"It has version {version} of the referee. {remedy}")
        key = f"admission-{secrets.token_hex(16)}"
        try:
            outcome = (await self._client.submit(self._admission, key, [worker])).outcome
        except HostError as error:
            outcome = error
        if isinstance(outcome, Admitted | Unfit):
            return outcome
        return Unfit(f"It has no sandbox. {outcome} Then restart the worker.")

    def _announce(self, news: str) -> None:
        self._notify(news)
        self._changed.set()
        self._changed = trio.Event()

    def _desertion(self) -> str:
        address = self._client.address
        if self._refused:
            problem = f"Every worker at {address} was refused. {next(iter(self._refused.values()))}"
        else:
            problem = f"The scheduler at {address} has no workers. Start some with `dask worker {address}`."
        return f"{problem}\nFinished matches are saved: run the same command again to resume."
