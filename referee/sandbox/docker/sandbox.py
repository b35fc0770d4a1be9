"""The sandbox interface, on Docker."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

import attrs
import trio

from referee.bots.recipe import Recipe
from referee.bots.source import Source
from referee.errors import HostError, RefereeError, Rejected
from referee.notices import Notify
from referee.sandbox.docker import probes
from referee.sandbox.docker.builds import Builder, program_of
from referee.sandbox.docker.container import Confinement, Containers
from referee.sandbox.docker.engine import Engine, Refused
from referee.sandbox.docker.images import Images
from referee.sandbox.interface import Running, Sandbox, usable_cores
from referee.sandbox.spec import Program, SandboxSpec
from referee.tasks import gather
from referee.wire.limits import Limits

_FIFO_TRIAL_SECONDS = 5  # Docker Desktop mounts the folder, but nothing ever comes through


class DockerSandbox(Sandbox):
    def __init__(self, spec: SandboxSpec, engine: Engine, scratch: Path, notify: Notify) -> None:
        self.spec = spec
        self.engine = engine
        self.containers = Containers(engine, scratch, spec.docker.runtime)
        self._images = Images(engine, spec.docker.base_image, scratch, notify)
        self._builder = Builder(engine, self._images, self.containers, spec)
        self._fifos_work_on: dict[str, bool] = {}
        self._trying_fifos = trio.Lock()
        self._limits_proven = False
        self._proving = trio.Lock()

    async def cores(self) -> list[int]:
        info = await self.engine.call("describe itself", lambda api: api.info())
        ours = usable_cores()
        # An engine in a virtual machine or on another host numbers its own cores.
        return [core for core in ours if core < info["NCPU"]] or list(range(info["NCPU"]))

    async def sweep(self) -> None:
        await self.containers.sweep()

    async def prepare(self, recipes: Iterable[Recipe]) -> None:
        await self._images.base()
        for recipe in recipes:
            if recipe.dockerfile is None:
                await self._images.language(recipe.language, recipe)

    async def base_program(self, script: str) -> Program:
        """A shell script on the base image, on the transport that bots get."""
        base = program_of(await self._images.base(), ())
        return probes.shell(base, script, await self._fifos_work(base))

    async def holds(self, probe: probes.Probe, core: int | None = None) -> bool:
        return await probes.holds(probe, self.containers, program_of(await self._images.base(), ()), core)

    async def require_limits(self) -> None:
        async with self._proving:
            if not self._limits_proven:
                await self._prove_limits()
                self._limits_proven = True

    async def _prove_limits(self) -> None:
        needed = (probes.MEMORY, probes.PROCESSES)
        for probe, held in zip(needed, await gather(self.holds, needed, len(needed)), strict=True):
            if not held:
                raise RefereeError(
                    f"This Docker engine ignores the limit on {probe.name}, so untrusted bots cannot run on it."
                    " Enable the memory and pids cgroup controllers (for a rootless engine, delegate them),"
                    " then run `referee doctor`."
                )

    async def build(self, source: Source, recipe: Recipe) -> Program:
        if recipe.dockerfile is None:
            program = await self._builder.from_language(source, recipe)
            parent = await self._images.language(recipe.language, recipe)
            fifos = await self._fifos_work(program_of(parent, ()))
            return attrs.evolve(program, fifos=fifos, built_on=parent["Id"])
        program = await self._builder.from_dockerfile(source, recipe.dockerfile)
        program = attrs.evolve(program, fifos=await self._fifos_work(program))
        try:
            async with self.launch(program, Limits(), (await self.cores())[0]):
                return program
        except Refused as error:
            async with self.launch(await self.base_program("true"), Limits(), (await self.cores())[0]):
                pass  # the engine can start our own image, so the bot's is to blame
            raise Rejected(f"The Dockerfile's image cannot start. {error}") from None

    def launch(self, program: Program, limits: Limits, core: int) -> AbstractAsyncContextManager[Running]:
        return self.containers.run(program, Confinement(limits.memory_mb, limits.processes, core))

    async def _fifos_work(self, program: Program) -> bool:
        if self.spec.docker.transport == "attach":
            return False
        async with self._trying_fifos:
            if program.location not in self._fifos_work_on:
                self._fifos_work_on[program.location] = await self._try_fifos(program)
        return self._fifos_work_on[program.location]

    async def _try_fifos(self, program: Program) -> bool:
        echo = probes.shell(program, 'read x; echo "$x"', fifos=True)
        try:
            async with self.containers.run(echo, Confinement(64, 8)) as running:
                running.pipes.send(b"ping\n")
                with trio.move_on_after(_FIFO_TRIAL_SECONDS):
                    while (answer := await running.pipes.receive(0.2)) is None and await running.can_reply():
                        pass
                    return (answer or await running.pipes.receive(0.01)) == b"ping\n"
        except HostError:  # the folder is not the engine's, or the image has no shell
            return False
        return False


@asynccontextmanager
async def open_docker(spec: SandboxSpec, scratch: Path, notify: Notify) -> AsyncIterator[DockerSandbox]:
    engine = Engine()
    await engine.connect()
    sandbox = DockerSandbox(spec, engine, scratch, notify)
    try:
        yield sandbox
    finally:
        sandbox.containers.close()
