"""The sandbox interface, on plain processes."""

import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from referee.bots.files.source import Source
from referee.bots.recipes.recipe import Recipe
from referee.errors import HostError
from referee.sandbox.interface import Running, Sandbox, pin, usable_cores
from referee.sandbox.process.builds import build
from referee.sandbox.process.running import spawn
from referee.sandbox.spec import Program, SandboxSpec
from referee.wire.limits import Limits


class ProcessSandbox(Sandbox):
    def __init__(self, spec: SandboxSpec, scratch: Path) -> None:
        self.spec = spec
        self._scratch = scratch
        # The user's own tools come first. The referee's interpreter is a `python3` that is sure to exist.
        self._path = os.pathsep.join([os.environ.get("PATH", os.defpath), os.path.dirname(sys.executable)])

    async def cores(self) -> list[int]:
        return usable_cores()

    async def sweep(self) -> None:
        """Each process dies with its lifeline."""

    async def forget(self) -> None:
        """Nothing is kept: a plain process is cheap."""

    async def prepare(self, recipes: Iterable[Recipe]) -> None:
        """The host's own tools are used as they are."""

    async def require_limits(self) -> None:
        """This sandbox promises none."""

    async def build(self, source: Source, recipe: Recipe) -> Program:
        return await build(source, recipe, self._scratch, self._path)

    async def base_program(self, script: str) -> Program:
        (empty := self._scratch / "empty").mkdir(exist_ok=True)
        return Program(str(empty), ("sh", "-c", script), "")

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
            async with spawn(program.command, folder, environment) as running:
                pin(running.pid, core)
                yield running
