"""Dask's asyncio client in a thread of its own, with calls that trio can await and cancel."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import dask.config
import trio
from dask.utils import parse_timedelta
from distributed import Client, KilledWorker

from referee.errors import HostError, InputError, RefereeError
from referee.runners.cluster import jobs, remote
from referee.runners.cluster.jobs import Answer, Job

T = TypeVar("T")

_CLOSE_SECONDS = 3


def patience() -> float:
    """How long to wait for a scheduler or a worker: Dask's own setting."""
    return float(parse_timedelta(dask.config.get("distributed.comm.timeouts.connect")))


class DaskClient:
    def __init__(self, loop: asyncio.AbstractEventLoop, address: str) -> None:
        self.address = address
        self._loop = loop
        self._client: Any = None

    async def connect(self) -> None:
        async def start() -> None:
            self._client = Client(self.address, asynchronous=True, set_as_default=False, timeout=patience())  # type: ignore[no-untyped-call]
            await self._client

        try:
            await self._call(start)
        except (ValueError, TypeError, AssertionError) as error:
            raise InputError(
                f"--cluster {self.address}: {str(error).rstrip('.')}. Give an address such as tls://HOST:8786;"
                " for tls://, Dask's configuration must name the certificates."
            ) from None
        except (OSError, RuntimeError) as error:
            raise RefereeError(
                f"Cannot reach a Dask scheduler at {self.address}: {error.__cause__ or error}\n"
                "Start one with `dask scheduler`, and check the address, the firewall and the certificates."
            ) from None

    async def require_same_version(self) -> None:
        """The scheduler unpickles every task, so it needs the referee too."""
        try:
            found = await self._call(lambda: self._client.run_on_scheduler(jobs.version))
        except Exception as error:
            found = f"none that runs ({type(error).__name__}: {error})"
        if found != jobs.version():
            raise RefereeError(
                f"The scheduler at {self.address} needs version {jobs.version()} of the referee with its cluster extra,"
                f" and has {found}. Install the same one there, and restart it."
            )

    async def threads(self) -> dict[str, int]:
        """By worker."""
        try:
            with trio.fail_after(2 * patience()):
                found: dict[str, int] = await self._call(lambda: self._client.scheduler.ncores())
                return found
        except (OSError, RuntimeError, AttributeError, HostError, trio.TooSlowError):
            raise RefereeError(
                f"Lost the Dask scheduler at {self.address}. Finished matches are saved:"
                " start it and its workers, and run the same command again."
            ) from None

    async def run_on(self, worker: str, function: Callable[..., Any], *arguments: object) -> Any:
        """Outside the task queue. Raises HostError."""
        try:
            return (await self._call(lambda: self._client.run(function, *arguments, workers=[worker])))[
                worker
            ]
        except Exception as error:
            raise HostError(f"{type(error).__name__}: {error}") from error

    async def submit(self, job: Job, key: str, workers: Sequence[str]) -> Answer:
        """Dask chooses among `workers`. Cancelling this cancels the task. Raises HostError."""

        async def see_through() -> Answer:
            future = self._client.submit(remote.perform, job, key=key, workers=list(workers), pure=False)
            try:
                answer: Answer = await future
                return answer
            finally:
                future.release()

        try:
            return await self._call(see_through)
        except KilledWorker:
            raise HostError("Several workers died at this task. They may be out of memory.") from None
        except Exception as error:
            raise HostError(f"Dask lost a task: {type(error).__name__}: {error}") from None

    async def listen(self, topic: str, hear: Callable[[Any], None]) -> None:
        """`hear` runs in trio."""
        token = trio.lowlevel.current_trio_token()

        async def subscribe() -> None:
            self._client.subscribe_topic(topic, lambda event: token.run_sync_soon(hear, event[1]))

        await self._call(subscribe)

    async def close(self) -> None:
        with trio.move_on_after(_CLOSE_SECONDS, shield=True), suppress(OSError, HostError):
            if self._client is not None:
                await self._call(self._client.close)

    async def _call(self, start: Callable[[], Awaitable[T]]) -> T:
        async def run() -> T:
            return await start()

        token, done = trio.lowlevel.current_trio_token(), trio.Event()
        future = asyncio.run_coroutine_threadsafe(run(), self._loop)
        future.add_done_callback(lambda _: token.run_sync_soon(done.set))
        try:
            await done.wait()
            return future.result()
        except CancelledError:
            raise HostError("The connection to the scheduler broke.") from None
        finally:
            future.cancel()


@asynccontextmanager
async def open_client(address: str) -> AsyncIterator[DaskClient]:
    # Every failure reaches the person in our own words, without Dask's tracebacks.
    for name in ("distributed", "distributed.client", "tornado", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    loop, stop = asyncio.new_event_loop(), asyncio.Event()

    def serve() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(stop.wait())

    thread = threading.Thread(target=serve, name="dask", daemon=True)
    thread.start()
    client = DaskClient(loop, address)
    try:
        await client.connect()
        await client.require_same_version()
        yield client
    finally:
        await client.close()
        loop.call_soon_threadsafe(stop.set)
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(thread.join, _CLOSE_SECONDS)
