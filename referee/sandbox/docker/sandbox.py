"""The sandbox interface, on Docker."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path

import attrs
import trio

from referee.bots.files.source import Source
from referee.bots.recipes.recipe import Recipe
from referee.errors import HostError, RefereeError, Rejected
from referee.sandbox.docker import probes
from referee.sandbox.docker.builds import Builder
from referee.sandbox.docker.containers.creation import Containers
from referee.sandbox.docker.containers.kept import KeptContainers
from referee.sandbox.docker.containers.transport import TransportChooser
from referee.sandbox.docker.engine.calls import Engine, Refused
from referee.sandbox.docker.engine.notebook import Notebook
from referee.sandbox.docker.images.base import Images
from referee.sandbox.docker.images.layers import program_of
from referee.sandbox.interface import Running, Sandbox, usable_cores
from referee.sandbox.spec import Program, SandboxSpec
from referee.text import Notify
from referee.wire.limits import Limits

_LIST_CORES = "grep Cpus_allowed_list /proc/self/status"


class DockerSandbox(Sandbox):
    def __init__(self, spec: SandboxSpec, engine: Engine, scratch: Path, notify: Notify) -> None:
        self.spec = spec
        self.engine = engine
        self.containers = Containers(engine, scratch, spec.docker.runtime)
        self.notebook = Notebook(engine.info, spec.docker.runtime)
        self._notify = notify
        self._kept = KeptContainers(self.containers)
        self._images = Images(engine, spec.docker.base_image, scratch, notify)
        self._builder = Builder(engine, self._images, self.containers, spec)
        self._transports = TransportChooser(engine, self.containers, self.notebook, notify)
        self._limits_proven = False
        self._proving = trio.Lock()

    async def cores(self) -> list[int]:
        theirs = await self._engines_cores()
        return [core for core in usable_cores() if core in theirs] or theirs

    async def _engines_cores(self) -> list[int]:
        """An engine gives only a count. One that is confined, or on another host, must be asked for the numbers."""
        count = self.engine.info["NCPU"]
        if count == os.cpu_count():
            return list(range(count))
        if (cores := self.notebook.recall("cores")) is None:
            listed = await probes.output_of(_LIST_CORES, self.containers, await self._base())
            spans = (span.split("-") for span in listed.partition(":")[2].strip().split(",") if span)
            cores = [core for span in spans for core in range(int(span[0]), int(span[-1]) + 1)]
            self.notebook.note(cores, "cores")
        return list(cores or range(count))

    async def sweep(self) -> None:
        await self.containers.sweep()

    async def prepare(self, recipes: Iterable[Recipe]) -> None:
        await self._images.base()
        for recipe in recipes:
            if recipe.dockerfile is None:
                await self._builder.toolchains.language(recipe.language, recipe)

    async def base_program(self, script: str) -> Program:
        base = await self._base()
        program = probes.shell(base, script, await self._fifos_work(base))
        return attrs.evolve(program, built_on=base.location)

    async def broken_promises(self) -> list[probes.Probe]:
        """An engine that is fit for untrusted bots is remembered. Any other is tried again every time."""
        base, core = await self._base(), (await self.cores())[0]
        trial = self.containers.config(
            probes.shell(base, probes.script_of(probes.ALL)), probes.confinement(core)
        )
        del trial["Labels"]  # they name this run
        if self.notebook.recall("limits", trial):
            return []
        held = await probes.kept_promises(self.containers, base, core)
        if not (broken := [probe for probe in probes.ALL if probe.name not in held]):
            self.notebook.note(True, "limits", trial)
        return broken

    async def require_limits(self) -> None:
        async with self._proving:
            if self._limits_proven:
                return
            broken = await self.broken_promises()
            for probe in broken:
                if probe is not probes.CPU:
                    raise RefereeError(
                        f"This Docker engine ignores the limit on {probe.name} ({probe.promise}), so untrusted"
                        f" bots cannot run on it. {probe.remedy} Then run `referee doctor`."
                    )
            if broken:
                self._notify(
                    "This Docker engine cannot keep a bot on one core, so a bot can use other tables' cores."
                    f" {probes.CPU.remedy}"
                )
            self._limits_proven = True

    async def build(self, source: Source, recipe: Recipe) -> Program:
        if recipe.dockerfile is None:
            program = await self._builder.from_language(source, recipe)
            parent = await self._builder.toolchains.language(recipe.language, recipe)
            fifos = await self._fifos_work(program_of(parent, ()))
            return attrs.evolve(program, fifos=fifos, built_on=parent["Id"])
        program = await self._builder.from_dockerfile(source, recipe.dockerfile)
        program = attrs.evolve(program, fifos=await self._fifos_work(program, ours=False))
        try:
            async with self.launch(program, Limits(), (await self.cores())[0]):
                return program
        except Refused as error:
            async with self.launch(await self.base_program("true"), Limits(), (await self.cores())[0]):
                pass  # the engine can start our own image, so the bot's is to blame
            raise Rejected(f"The Dockerfile's image cannot start.\n{error}") from None

    def launch(self, program: Program, limits: Limits, core: int) -> AbstractAsyncContextManager[Running]:
        return self._kept.launch(program, limits, core)

    def is_ready_for(self, program: Program) -> bool:
        return self._kept.is_ready_for(program)

    async def forget(self) -> None:
        await self._kept.clear()

    async def _base(self) -> Program:
        return program_of(await self._images.base(), ())

    async def _fifos_work(self, program: Program, ours: bool = True) -> bool:
        if self.spec.docker.transport == "attach":
            return False
        return await self._transports.fifos_work(program, (await self.cores())[0], ours)


@asynccontextmanager
async def open_docker(spec: SandboxSpec, scratch: Path, notify: Notify) -> AsyncIterator[DockerSandbox]:
    engine = Engine()
    await engine.connect()
    sandbox = DockerSandbox(spec, engine, scratch, notify)
    try:
        yield sandbox
    finally:
        with suppress(HostError):  # the next sweep will get them
            await sandbox.forget()
        sandbox.containers.close()
