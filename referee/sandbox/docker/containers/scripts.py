"""Runs a script of ours on some files, which it gets on stdin. So it needs no mount and no disk."""

from collections.abc import Callable

import attrs
import trio

from referee.bots.files.source import Source
from referee.errors import HostError
from referee.sandbox.building import Finished, run_to_end
from referee.sandbox.docker.containers.creation import Confinement, Containers
from referee.sandbox.spec import Program

_END = b"[end of stream]"
_WRAPPER = f"""head -c "$1" | {{ tar -xmf - && cat >/dev/null; }} && (shift; exec "$@") </dev/null
status=$?; printf '{_END.decode()}'; exit $status"""


async def run_script(
    containers: Containers,
    program: Program,
    files: Source,
    confinement: Confinement,
    seconds: float,
    most_bytes: int,
    sink: Callable[[bytes], object],
) -> Finished:
    """Its output goes to `sink`. Raises HostError if the stream broke, which a missing mark at its end shows."""
    given, last = await trio.to_thread.run_sync(files.pack), bytearray()

    def take(data: bytes) -> None:
        last.extend(data)
        sink(bytes(last[: -len(_END)]))
        del last[: -len(_END)]

    wrapped = attrs.evolve(program, command=("sh", "-c", _WRAPPER, "sh", str(len(given)), *program.command))
    async with containers.run(wrapped, confinement) as running:
        done = await run_to_end(running, given, seconds, most_bytes, sink=take)
    ended_itself = done.ending.status in range(128) and not done.ending.out_of_memory
    if last != _END and ended_itself and not (done.timed_out or done.overflowed):
        raise HostError("The connection to Docker broke during a build. Check the engine and the way to it.")
    return done
