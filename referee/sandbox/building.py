"""What every sandbox's builds share: their limits, their clock, running one to its end, and its verdict.

The rules:
- A build is charged as a move is: its wall time less what it waited for a core, and at least its CPU time.
- A host too busy or too full to finish a build raises HostBusy. Only the build's own doing is Rejected.
"""

import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import trio
from attrs import frozen

from referee.bots.files.limits import DEFAULT_LIMITS, MIB, SubmissionLimits
from referee.errors import HostBusy, Rejected
from referee.sandbox.interface import Ending, Running
from referee.tasks import alongside

BUILD_SECONDS = 120
BUILD_MEMORY_MB = 2048
BUILD_OUTPUT_MB = 256
BUILD_PROCESSES = 512
_LOOK_SECONDS = 0.25
_STALL_SECONDS = 0.25  # waking this late means that the referee itself was held up
_EXIT_SECONDS = 60
_LEAST_FREE_MB = 1024

# Seconds of CPU used, and seconds waited for a core, so far.
Figures = Callable[[], Awaitable[tuple[float, float]]]


@frozen
class Finished:
    ending: Ending
    output: bytes
    log: str
    timed_out: bool
    overflowed: bool
    cpu: float  # seconds
    waited: float  # for a core


def output_mb(limits: SubmissionLimits) -> int:
    """How much a build may leave. It grows with the size that a submission may have."""
    return BUILD_OUTPUT_MB + max(limits.size_mb - DEFAULT_LIMITS.size_mb, 0)


@asynccontextmanager
async def charged_limit(seconds: float, figures: Figures) -> AsyncIterator[trio.CancelScope]:
    """Like `trio.move_on_after`, in charged time. Raises HostBusy if the work hardly gets to run."""
    scope = trio.CancelScope()

    async def watch() -> None:
        began, excused, waited_before = trio.current_time(), 0.0, 0.0
        while True:
            await trio.sleep_until(look_at := trio.current_time() + _LOOK_SECONDS)
            cpu, waited = await figures()
            wall, stall = trio.current_time() - began, trio.current_time() - look_at
            excused += max(waited - waited_before, stall if stall > _STALL_SECONDS else 0.0)
            waited_before = waited
            if (charged := max(min(cpu, wall), wall - excused)) > seconds:
                scope.cancel()
                return
            if wall > 10 * seconds + 10:
                raise HostBusy(
                    f"The host is too busy: in {wall:.0f} s a build got only {charged:.0f} s."
                    " Stop other work on this machine, or lower --jobs."
                )

    async with alongside(watch):
        with scope:
            yield scope


async def run_to_end(
    running: Running,
    given: bytes,
    seconds: float,
    most_bytes: int,
    figures: Figures | None = None,
    sink: Callable[[bytes], object] | None = None,
) -> Finished:
    """Sends all the input, and collects the output within limits, or passes it to `sink`.

    The input is not closed, since a TLS connection to the engine cannot be closed in one direction.
    The program must keep its stdout open until it exits. `figures` replaces its own meter.
    """

    async def metered() -> tuple[float, float]:
        return running.meter.read() if running.meter else (0.0, 0.0)

    pipes, output, size = running.pipes, bytearray(), 0
    pipes.send(given)
    async with charged_limit(seconds, figures or metered) as clock:
        await pipes.flush()
        while size <= most_bytes and (data := await pipes.receive(seconds)) != b"":
            size += len(data or b"")
            (sink or output.extend)(data or b"")
    overflowed = size > most_bytes
    ending = await running.end(0 if clock.cancelled_caught or overflowed else _EXIT_SECONDS)
    await pipes.wait_for_log(1)
    return Finished(
        ending, bytes(output), pipes.log.text(), clock.cancelled_caught, overflowed, *await metered()
    )


def require_built(build: Finished, most_mb: int = BUILD_OUTPUT_MB, whose: str = "The") -> None:
    if build.timed_out:
        problem = f"took over {BUILD_SECONDS} s. Make it do less"
    elif build.overflowed:
        problem = f"left over {most_mb} MiB in the bot's folder. Keep intermediate files in $TMPDIR"
    elif build.ending.status == 0:
        return
    elif build.ending.out_of_memory:
        problem = f"needed over {BUILD_MEMORY_MB} MiB of memory. Make it do less"
    elif build.ending.status is None:
        raise HostBusy("The host is too busy: a build had ended, but did not exit. Stop other work on it.")
    else:
        problem = f"failed with exit status {build.ending.status}"
    raise Rejected(f"{whose} build {problem}.\n{build.log}".strip())


def require_room(log: str, folder: Path) -> None:
    """Raises HostBusy if a failed build speaks of a full disk, and the disk of `folder` is nearly full."""
    with suppress(OSError):
        if "no space left" in log.lower() and shutil.disk_usage(folder).free < _LEAST_FREE_MB * MIB:
            raise HostBusy(f"The disk of {folder} is full, so no bot can be built. Make room there.")
