"""Makes an image out of another: with some files added, or as a command leaves it."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import attrs
from docker.errors import APIError

from referee.errors import HostBusy, HostError
from referee.sandbox import building
from referee.sandbox.docker.containers.creation import Confinement, Containers
from referee.sandbox.docker.containers.running import Container
from referee.sandbox.docker.engine.calls import Api, Engine
from referee.sandbox.spec import Program

Image = dict[str, Any]  # as the engine describes it

_INSTALL_SECONDS = 1800


class InstallFailed(Exception):
    """The message is the end of the script's output."""


def image_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def program_of(image: Image, command: Sequence[str], language: str = "", workdir: str = "/bot") -> Program:
    return Program(
        image["Id"], tuple(command), language, workdir, tuple(image["Config"].get("Volumes") or ())
    )


def step_confinement(user: str = "0") -> Confinement:
    return Confinement(building.BUILD_MEMORY_MB, building.BUILD_PROCESSES, writable_mb=(), maker=user)


async def output_logged(container: Container, seconds: float) -> building.Finished:
    """Runs a step to its end, with its stdout in its log."""
    done = await building.run_to_end(container, b"", seconds, 1 << 62, sink=container.pipes.log.add)
    if done.ending.status is None and not done.timed_out:
        raise HostError("The connection to Docker broke during a build. Check the engine and the way to it.")
    return done


@attrs.frozen
class Layer:
    """Where an archive goes, and what is then done with it."""

    labels: Mapping[str, str]
    folder: str
    install: str = ""  # a script of ours, run as root with no network
    environment: tuple[str, ...] = ()


@attrs.frozen
class Layers:
    engine: Engine
    containers: Containers

    async def add(self, parent: Image, archive: bytes | BinaryIO, layer: Layer, tag: str) -> Image:
        """Raises InstallFailed if the layer's script fails."""
        program = program_of(parent, ("sh", "-ec", layer.install), workdir=layer.folder)

        def fill(api: Api, container: str) -> None:
            with _writing(api):
                api.put_archive(container, layer.folder, archive)

        if layer.install:
            async with self.containers.run(program, step_confinement(), fill) as running:
                done = await output_logged(running, _INSTALL_SECONDS)
                if done.ending.status != 0:
                    self.require_room(done.log)
                    raise InstallFailed(done.log[-1500:])
                return await self.save(running.id, parent, layer, tag)
        name, config = self.containers.new_name(), self.containers.config(program, step_confinement())
        try:
            await self.engine.call(
                "make a container", lambda api: api.create_container_from_config(config, name)
            )
            await self.engine.call("add files to an image", lambda api: fill(api, name), abandon=True)
            return await self.save(name, parent, layer, tag)
        finally:
            await self.engine.remove(name)

    async def save(self, container: str, parent: Image, layer: Layer, tag: str = "") -> Image:
        """The container's files, with the command and the folder of `parent` in place of its own."""
        labels = dict.fromkeys(self.containers.labels, "") | dict(layer.labels)
        command = {key: parent["Config"].get(key) or [] for key in ("Entrypoint", "Cmd")}
        config = command | {"Labels": labels, "Env": layer.environment, "WorkingDir": workdir_of(parent)}
        config["Shell"] = parent["Config"].get("Shell")  # the one setting that the engine does not carry over
        # Podman may read only `changes`. Docker would take an empty list there for "the container's own".
        changes = [f"{key} {json.dumps(words)}" for key, words in command.items() if self.engine.is_podman]

        def commit(api: Api) -> Image:
            with _writing(api):
                made = api.commit(container, *tag.split(":"), changes=changes, conf=config)
            return dict(api.inspect_image(made["Id"]))

        return await self.engine.call("save an image", commit, abandon=True)

    def require_room(self, log: str) -> None:
        building.require_room(log, Path(self.engine.info.get("DockerRootDir") or "/"))


def workdir_of(image: Image) -> str:
    return image["Config"].get("WorkingDir") or "/"


@contextmanager
def _writing(api: Api) -> Iterator[None]:
    """For a call that fills the engine's disk, and so may take long or find it full."""
    usual, api.timeout = api.timeout, _INSTALL_SECONDS
    try:
        yield
    except APIError as error:
        if str(error.explanation).rstrip().endswith("no space left on device"):
            raise HostBusy(f"Docker's disk is full. Make room there.\n{error.explanation}") from None
        raise
    finally:
        api.timeout = usual
