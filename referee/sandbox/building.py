"""What every sandbox's builds share: their limits, running one to its end, and its verdict."""

import trio
from attrs import frozen

from referee.errors import Rejected
from referee.sandbox.interface import Ending, Running

BUILD_SECONDS = 120
BUILD_MEMORY_MB = 2048
BUILD_OUTPUT_MB = 256


@frozen
class Finished:
    ending: Ending
    output: bytes
    log: str
    timed_out: bool
    overflowed: bool


async def run_to_end(running: Running, given: bytes, seconds: float, most_bytes: int) -> Finished:
    """For a build or a probe: sends all the input, and collects the output within limits."""
    pipes, output = running.pipes, bytearray()
    pipes.send(given)
    with trio.move_on_after(seconds) as clock:
        await pipes.flush()
        pipes.close_input()
        while len(output) <= most_bytes and (data := await pipes.receive(seconds)) != b"":
            output += data or b""
    overflowed = len(output) > most_bytes
    ending = await running.end(0 if clock.cancelled_caught or overflowed else 10)
    await pipes.wait_for_log(1)
    return Finished(ending, bytes(output), pipes.log.text(), clock.cancelled_caught, overflowed)


def require_built(build: Finished) -> None:
    if build.timed_out:
        problem = f"took over {BUILD_SECONDS} s. Make it do less"
    elif build.overflowed:
        problem = f"left over {BUILD_OUTPUT_MB} MiB in the bot's folder. Keep intermediate files in $TMPDIR"
    elif build.ending.status == 0:
        return
    elif build.ending.out_of_memory:
        problem = f"needed over {BUILD_MEMORY_MB} MiB of memory. Make it do less"
    else:
        problem = f"failed with exit status {build.ending.status}"
    raise Rejected(f"The build {problem}.\n{build.log}".strip())
