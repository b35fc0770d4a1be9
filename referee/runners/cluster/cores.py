"""Shares a machine's cores among its Dask workers, by a locked file for each core.

While a core is in use its file names the work. So a file that names work but is not locked shows
that a worker died there.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager
from typing import BinaryIO

import trio
from filelock import lock_descriptor

from referee.sandbox import home

# A match's process outlives a killed worker while it removes its containers.
CLEAN_UP_SECONDS = 5.0
_POLL_SECONDS = 0.02


@asynccontextmanager
async def claim_core(
    cores: Sequence[int], work: str, sweep: Callable[[], Awaitable[None]]
) -> AsyncIterator[int]:
    """Waits for a free core, and until no other attempt at `work` is alive on this machine.

    Bots in two attempts at one match hold the same deals, and could signal through the kernel.
    """
    while True:
        with ExitStack() as held:
            async with home.exclusively(_this_machines()):
                found = _take(cores, work.encode(), held)
            if found is None:
                await trio.sleep(_POLL_SECONDS)
                continue
            core, file = found
            if core is None:
                await trio.sleep(CLEAN_UP_SECONDS)
                await sweep()
                file.truncate(0)
                continue
            try:
                yield core
            finally:
                file.truncate(0)
            return


def _this_machines() -> str:
    return f"cores-{home.machine_id()}"


def _take(cores: Sequence[int], work: bytes, held: ExitStack) -> tuple[int | None, BinaryIO] | None:
    """A free core and its locked file. A dead worker's file comes first, with no core."""
    folder, free = home.cache_folder(_this_machines()), None
    for core in sorted({*cores, *(int(path.name) for path in folder.glob("[0-9]*"))}):
        with ExitStack() as looking:
            file = looking.enter_context((folder / str(core)).open("a+b", buffering=0))
            file.seek(0)
            if not lock_descriptor(file.fileno(), blocking=False):
                if file.read() == work:
                    return None
                continue
            if file.read():
                held.push(looking.pop_all())
                return None, file
            if free is None and core in cores:
                free = core
    if free is None:
        return None
    file = held.enter_context((folder / str(free)).open("ab", buffering=0))
    lock_descriptor(file.fileno())
    file.write(work)
    return free, file
