"""Opens a sandbox, and decides which one a set of bots may use."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

import attrs

from referee.bots.recipes.recipe import Recipe
from referee.errors import HostError, NoImage, RefereeError
from referee.sandbox import home
from referee.sandbox.interface import Sandbox
from referee.sandbox.process.sandbox import ProcessSandbox
from referee.sandbox.spec import SandboxKind, SandboxSpec
from referee.text import Notify

NO_ISOLATION = "as plain processes, with no isolation and no memory or process limit"


@asynccontextmanager
async def open_sandbox(spec: SandboxSpec, notify: Notify) -> AsyncIterator[Sandbox]:
    with home.lease() as scratch:
        if spec.kind == "process":
            yield ProcessSandbox(spec, scratch)
        else:
            # Imported here because docker-py takes a tenth of a second to load.
            from referee.sandbox.docker.sandbox import open_docker

            async with open_docker(spec, scratch, notify) as sandbox:
                yield sandbox


@asynccontextmanager
async def choose_sandbox(
    spec: SandboxSpec, asked: SandboxKind | None, recipes: Sequence[Recipe], trusted: bool, notify: Notify
) -> AsyncIterator[Sandbox]:
    """Docker, unless processes were asked for, or all bots are trusted and Docker cannot be had."""
    async with AsyncExitStack() as stack:
        sandbox = None
        if asked == "process":
            notify(f"Bots run {NO_ISOLATION}.")
        else:
            try:
                docker = await stack.enter_async_context(
                    open_sandbox(attrs.evolve(spec, kind="docker"), notify)
                )
                await docker.sweep()
                await docker.prepare(recipes if trusted else [])
                sandbox = docker
            except (HostError, NoImage) as error:
                if asked or not trusted:
                    raise RefereeError(
                        f"{error}\nIf you trust every bot with this machine, --sandbox process needs no Docker."
                    ) from None
                notify(f"{error}\nAll bots are house bots, so they run {NO_ISOLATION}.")
        yield sandbox or await stack.enter_async_context(
            open_sandbox(attrs.evolve(spec, kind="process"), notify)
        )
