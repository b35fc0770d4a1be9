"""One bot's process group, from its start to its end."""

import os
import re
import signal
import subprocess
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

import trio

from referee.errors import HostError
from referee.sandbox.interface import Ending, Running
from referee.sandbox.meter import ThreadMeter
from referee.sandbox.pipes import FilePipes, Pipes

# Its stdin ends when the referee dies. It stands outside the bot's group, which may be frozen then.
_WATCHER = 'read x; kill -9 -"$0"'


class RunningProcess(Running):
    def __init__(self, process: "subprocess.Popen[bytes]", pipes: Pipes) -> None:
        self.pid = process.pid
        self.pipes = pipes
        self.meter = ThreadMeter.open(Path(f"/proc/{process.pid}/schedstat"))
        self._process = process

    async def freeze(self) -> None:
        self._signal(signal.SIGSTOP)

    async def thaw(self) -> None:
        self._signal(signal.SIGCONT)

    async def can_reply(self) -> bool:
        return self._process.poll() is None

    async def end(self, patience: float) -> Ending:
        with trio.move_on_after(patience):
            while self._process.poll() is None:
                await trio.sleep(0.002)
        status = self._process.poll()
        self._signal(signal.SIGKILL)
        return Ending(128 - status if status and status < 0 else status)

    async def memory_mb(self) -> float | None:
        with suppress(OSError):
            if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text()):
                return int(peak[1]) / 1024
        return None

    def close(self) -> None:
        self._signal(signal.SIGKILL)
        self._process.wait()
        if self.meter:
            self.meter.close()

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)


@asynccontextmanager
async def spawn(
    command: Sequence[str], folder: Path, environment: Mapping[str, str]
) -> AsyncIterator[RunningProcess]:
    with ExitStack() as stack:
        stdin, stdout, stderr = os.pipe(), os.pipe(), os.pipe()
        pipes = FilePipes(stdin[1], stdout[0], stderr[0])
        stack.callback(pipes.close)
        try:
            # Through a shell, so that a missing program is the bot's exit status 127, as in a container.
            process = subprocess.Popen(
                ["/bin/sh", "-c", 'exec "$@"', "sh", *command],
                stdin=stdin[0],
                stdout=stdout[1],
                stderr=stderr[1],
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
            running = RunningProcess(process, pipes)
            stack.callback(running.close)
            watcher = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHER, str(process.pid)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            stack.enter_context(watcher)
        except OSError as error:
            raise HostError(f"Cannot start a process: {error}.") from None
        finally:
            for fd in (stdin[0], stdout[1], stderr[1]):
                os.close(fd)
        async with pipes.draining():
            yield running
