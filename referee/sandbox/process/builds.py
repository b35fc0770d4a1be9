"""Builds a bot with the host's own tools, into a folder that is cached by content."""

import hashlib
import os
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

from referee.bots.files.source import Source
from referee.bots.recipes.recipe import Recipe
from referee.errors import HostBusy, Rejected, os_errors_as
from referee.files import drafting
from referee.sandbox import building, home
from referee.sandbox.process.running import spawn
from referee.sandbox.spec import Program

# The outer shell holds stdout open, so that the end of the output is the end of the build.
_BUILD_SCRIPT = 'sh -c "$1" >&2 </dev/null; exit $?'


async def build(source: Source, recipe: Recipe, lease: Path, path: str) -> Program:
    if recipe.dockerfile is not None:
        raise Rejected("A bot with a Dockerfile cannot run as a plain process. Use Docker.")
    key = hashlib.sha256(repr((source.digest, recipe.build)).encode()).hexdigest()
    built = home.cache_folder("builds") / f"{source.digest}-{key[:16]}"
    with os_errors_as(HostBusy, f"Cannot build in {built.parent}", "Make room there."):
        async with home.exclusively(key):
            if not built.exists():
                with tempfile.TemporaryDirectory(dir=lease) as scratch, drafting(built) as folder:
                    source.write_to(folder)
                    if recipe.build:
                        await _run(recipe.build, folder, {**os.environ, "PATH": path, "TMPDIR": scratch})
    return Program(str(built), recipe.run, recipe.language)


async def _run(script: str, folder: Path, environment: dict[str, str]) -> None:
    async with spawn(["sh", "-c", _BUILD_SCRIPT, "sh", script], folder, environment) as running:
        figures = partial(_family_figures, running.pid, {})
        finished = await building.run_to_end(running, b"", building.BUILD_SECONDS, 0, figures)
    if finished.ending.status:
        building.require_room(finished.log, folder)
    building.require_built(finished)


async def _family_figures(pid: int, seen: dict[str, tuple[int, int]]) -> tuple[float, float]:
    """The CPU and waiting times of a process and all below it. `seen` remembers threads that have ended."""
    family = [str(pid)]
    for member in family:
        with suppress(OSError, ValueError):  # it has just ended, or this is not Linux
            for thread in Path("/proc", member, "task").iterdir():
                used, waited, _ = map(int, (thread / "schedstat").read_text().split())
                seen[thread.name] = used, waited
                family += (thread / "children").read_text().split()
    return sum(used for used, _ in seen.values()) / 1e9, sum(waited for _, waited in seen.values()) / 1e9
