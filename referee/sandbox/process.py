"""Runs trusted bots as plain processes. It keeps the clock, but isolates and limits nothing."""

import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

import trio

from referee.bots.recipe import Recipe
from referee.bots.source import Source
from referee.errors import HostError, Rejected
from referee.sandbox import home
from referee.sandbox.interface import (
    BUILD_SECONDS,
    Ending,
    Running,
    Sandbox,
    pin,
    require_built,
    run_to_end,
    usable_cores,
)
from referee.sandbox.meter import ThreadMeter
from referee.sandbox.pipes import Pipes
from referee.sandbox.spec import Program, SandboxSpec
from referee.wire.limits import Limits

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


class ProcessSandbox(Sandbox):
    def __init__(self, spec: SandboxSpec, scratch: Path) -> None:
        self.spec = spec
        self._scratch = scratch
        # `python3` is the interpreter that runs the referee, which is sure to exist and to have NumPy.
        self._path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])

    async def cores(self) -> list[int]:
        return usable_cores()

    async def sweep(self) -> None:
        """Each process dies with its lifeline."""

    async def prepare(self, recipes: Iterable[Recipe]) -> None:
        """The host's own tools are used as they are."""

    async def require_limits(self) -> None:
        """This sandbox promises none."""

    async def build(self, source: Source, recipe: Recipe) -> Program:
        if recipe.dockerfile is not None:
            raise Rejected("A bot with a Dockerfile cannot run as a plain process. Use Docker.")
        key = hashlib.sha256(repr((source.digest, recipe.build)).encode()).hexdigest()
        built = home.cache_folder("builds") / key
        async with home.exclusively(key):
            if not built.exists():
                with tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
                    folder = Path(scratch, "bot")
                    source.write_to(folder)
                    if recipe.build:
                        environment = {**os.environ, "PATH": self._path, "TMPDIR": scratch}
                        command = ["sh", "-c", f"exec >&2\n{recipe.build}"]
                        async with _spawn(command, folder, environment) as running:
                            require_built(await run_to_end(running, b"", BUILD_SECONDS, 0))
                    folder.rename(built)
        return Program(str(built), recipe.run, recipe.language)

    @asynccontextmanager
    async def launch(self, program: Program, limits: Limits, core: int) -> AsyncIterator[Running]:
        with ExitStack() as stack:
            try:
                scratch = stack.enter_context(
                    tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True)
                )
                folder = shutil.copytree(program.location, Path(scratch, "bot"), symlinks=True)
            except OSError as error:
                raise HostError(f"Cannot copy a bot to its scratch folder: {error}.") from None
            environment = {"PATH": self._path, "HOME": scratch, "TMPDIR": scratch, "LANG": "C.UTF-8"}
            async with _spawn(program.command, folder, environment) as running:
                pin(running.pid, core)
                yield running


@asynccontextmanager
async def _spawn(
    command: Sequence[str], folder: Path, environment: Mapping[str, str]
) -> AsyncIterator[RunningProcess]:
    with ExitStack() as stack:
        stdin, stdout, stderr = os.pipe(), os.pipe(), os.pipe()
        pipes = Pipes(stdin[1], stdout[0], stderr[0])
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
