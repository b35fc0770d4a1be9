"""Builds a bot with the host's own tools, into a folder that is cached by content."""

import hashlib
import os
import tempfile
from pathlib import Path

from referee.bots.recipe import Recipe
from referee.bots.source import Source
from referee.errors import Rejected
from referee.files import drafting
from referee.sandbox import home
from referee.sandbox.building import BUILD_SECONDS, require_built, run_to_end
from referee.sandbox.process.running import spawn
from referee.sandbox.spec import Program


async def build(source: Source, recipe: Recipe, lease: Path, path: str) -> Program:
    if recipe.dockerfile is not None:
        raise Rejected("A bot with a Dockerfile cannot run as a plain process. Use Docker.")
    key = hashlib.sha256(repr((source.digest, recipe.build)).encode()).hexdigest()
    built = home.cache_folder("builds") / key
    async with home.exclusively(key):
        if not built.exists():
            with tempfile.TemporaryDirectory(dir=lease) as scratch, drafting(built) as folder:
                source.write_to(folder)
                if recipe.build:
                    environment = {**os.environ, "PATH": path, "TMPDIR": scratch}
                    command = ["sh", "-c", f"exec >&2\n{recipe.build}"]
                    async with spawn(command, folder, environment) as running:
                        require_built(await run_to_end(running, b"", BUILD_SECONDS, 0))
    return Program(str(built), recipe.run, recipe.language)
