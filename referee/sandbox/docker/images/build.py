"""Builds a bot's Dockerfile, one step at a time.

The engine's builder can cap neither processes nor disk, and gives root all its usual powers. So it gets only the
steps that run nothing of the bot's. Each RUN has a container of ours, and the image is measured after every step.
"""

import io
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

import attrs
import trio

from referee.bots.files.limits import MIB
from referee.bots.files.source import Source
from referee.errors import HostError, Rejected
from referee.sandbox import building
from referee.sandbox.docker.containers.creation import NOBODY
from referee.sandbox.docker.engine.calls import Api, Refused
from referee.sandbox.docker.images.base import failure_in
from referee.sandbox.docker.images.dockerfile import BuildStage, Instruction, Origin
from referee.sandbox.docker.images.layers import (
    Image,
    Layer,
    Layers,
    output_logged,
    program_of,
    step_confinement,
    workdir_of,
)
from referee.tasks import alongside
from referee.text import shortened

KEPT_MB = 1024  # what all the steps together may add to their images
PASSING_MB = 2048  # what the engine's disk may gain while one step runs
# The engine's own work has no meter, so a busy host cannot be told from a heavy build there.
_ENGINE_SHARE = 0.2
_MOST_SETTINGS_BYTES = 128 << 10
# The bytes in use on the disk that holds containers' files. Each file counts for a block more.
_DISK_GAUGE = (
    "while used=$(stat -fc '(%b - %f) * %S + (%c - %d) * 4096' /); do echo $(($used)); sleep 0.05; done"
)
_SCRATCH: Image = {"Id": "scratch", "Config": {}}


@attrs.define
class DockerfileBuild:
    """Raises Rejected for what a step did, and Refused where the engine would not do one."""

    layers: Layers
    source: Source
    base: Image
    network: bool
    _seconds: float = 0.0
    _bytes: int = 0
    _made: list[str] = attrs.Factory(list)

    async def build(
        self, stages: list[BuildStage], named: Mapping[str, Image], labels: Mapping[str, str], tag: str | None
    ) -> Image:
        images: dict[Origin, Image] = {"scratch": _SCRATCH}
        images.update(named.items())
        try:
            for number, stage in enumerate(stages):
                image, command = images[stage.origin], []
                for step in stage.steps:
                    if step.word == "RUN":
                        image = await self._run(image, step)
                    elif step.word in ("CMD", "ENTRYPOINT"):  # together, as each depends on the other
                        command.append(f"{step.word} {step.rest}")
                    else:
                        origin = "" if step.origin is None else f"--from={images[step.origin]['Id']} "
                        image = await self._apply(image, f"{step.word} {origin}{step.rest}")
                images[number] = await self._apply(image, "\n".join(command)) if command else image
            settings = " ".join(f"{key}={value}" for key, value in labels.items())
            built = await self._apply(images[len(stages) - 1], f"LABEL {settings}", tag)
            if tag:
                self._made.pop()
            return built
        finally:
            with trio.CancelScope(shield=True):
                await self.layers.engine.call("remove an image", self._remove_leftovers)

    async def _apply(self, parent: Image, lines: str, tag: str | None = None) -> Image:
        files = self.source.files if lines.startswith("COPY") else {}
        context = Source({**files, "Dockerfile": f"FROM {parent['Id']}\n{lines}\n".encode()})
        patience = (building.BUILD_SECONDS - self._seconds) / _ENGINE_SHARE

        def build(api: Api) -> tuple[Image, int]:
            # Every parent is a local id, so the organiser's logins are not sent.
            api._set_auth_headers = lambda headers: None
            options = dict.fromkeys(("custom_context", "nocache", "rm", "forcerm", "decode"), True)
            made = ""
            for report in api.build(
                fileobj=io.BytesIO(context.pack()),
                tag=tag,
                timeout=patience + 1,
                use_config_proxy=False,
                **options,
            ):
                if failure := failure_in(report):
                    raise Refused(f"{shortened(lines, 200)}\n{failure}")
                made = report.get("aux", {}).get("ID", made)
            if not made:
                raise HostError("Docker's answer to a build broke off. Check the engine.")
            self._made.append(made)
            # Some engines give an image's own size as compressed.
            return dict(api.inspect_image(made)), api.history(made)[0]["Size"]

        began = trio.current_time()
        with trio.move_on_after(patience) as waiting:  # it never ends a copy of a named pipe, for one
            image, added = await self.layers.engine.call("build an image", build, abandon=True)
        if waiting.cancelled_caught:
            raise _too_slow()
        if len(repr(image["Config"])) > _MOST_SETTINGS_BYTES:
            raise Rejected(
                f"The Dockerfile's variables take over {_MOST_SETTINGS_BYTES >> 10} KiB. Use a file."
            )
        self._charge((trio.current_time() - began) * _ENGINE_SHARE, added)
        return image

    async def _run(self, parent: Image, step: Instruction) -> Image:
        config, engine, containers = parent["Config"], self.layers.engine, self.layers.containers
        command = step.command(config.get("Shell") or ["/bin/sh", "-c"])
        confinement = attrs.evolve(
            step_confinement(config.get("User") or "0"), network="bridge" if self.network else "none"
        )
        program = program_of(parent, command, workdir=workdir_of(parent))
        async with self._watching_the_disk() as filled, containers.run(program, confinement) as running:
            began, done = trio.current_time(), None
            with filled:
                done = await output_logged(running, building.BUILD_SECONDS - self._seconds)
            wall = trio.current_time() - began
            if done is None:
                await running.end(0)
            (measured,) = await engine.call(
                "measure a build", lambda api: api.containers(all=True, size=True, filters={"id": running.id})
            )
            self._charge(0, measured.get("SizeRw", 0))
            if done is None:  # by files that it had deleted and kept open, or by other work on the host
                raise HostError(f"Docker's disk gained over {PASSING_MB:,} MiB during a Dockerfile's step.")
            if done.ending.status:
                self.layers.require_room(done.log)
            log = f"RUN {shortened(step.rest, 200)}\n{done.log}"
            building.require_built(attrs.evolve(done, log=log), whose="The Dockerfile's")
            saving = trio.current_time()
            image = await self.layers.save(running.id, parent, Layer({}, ""))
        self._made.append(image["Id"])
        charged = max(min(done.cpu, wall), wall - done.waited)
        self._charge(charged + (trio.current_time() - saving) * _ENGINE_SHARE, 0)
        return image

    @asynccontextmanager
    async def _watching_the_disk(self) -> AsyncIterator[trio.CancelScope]:
        """Cancels the scope once the disk has gained too much. A container looks, as the engine may be remote."""
        program, filled = program_of(self.base, ("sh", "-c", _DISK_GAUGE), workdir="/"), trio.CancelScope()

        async def used() -> int:
            if not (data := await gauge.pipes.receive(60)):
                raise HostError("The use of Docker's disk cannot be read. Check the engine.")
            return max(map(int, data.split()), default=0)  # a line that is cut in two reads as less

        async def watch() -> None:
            while await used() <= most:
                pass
            filled.cancel()

        async with self.layers.containers.run(program, step_confinement(str(NOBODY))) as gauge:
            most = await used() + PASSING_MB * MIB
            async with alongside(watch):
                yield filled

    def _charge(self, seconds: float, added_bytes: int) -> None:
        self._seconds += seconds
        self._bytes += added_bytes
        if self._bytes > KEPT_MB * MIB:
            raise Rejected(f"The Dockerfile's build wrote over {KEPT_MB:,} MiB. Make it keep less.")
        if self._seconds > building.BUILD_SECONDS:
            raise _too_slow()

    def _remove_leftovers(self, api: Api) -> None:
        for image in reversed(self._made):
            with suppress(OSError):  # the engine's refusal: the bot's image stands on it
                api.remove_image(image, noprune=True)


def _too_slow() -> Rejected:
    return Rejected(f"The Dockerfile's build took over {building.BUILD_SECONDS} s. Make it do less.")
