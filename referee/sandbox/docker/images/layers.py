"""Makes an image out of another and some files, with no network."""

import hashlib
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, BinaryIO

import attrs
import trio

from referee.bots.files.limits import MIB
from referee.errors import HostBusy
from referee.sandbox.building import BUILD_MEMORY_MB
from referee.sandbox.docker.containers.creation import Containers
from referee.sandbox.docker.engine.calls import Api, Engine, Refused
from referee.sandbox.docker.images.build import BuildFailed, require_engine_room
from referee.sandbox.spec import Program
from referee.text import decoded

Image = dict[str, Any]  # as the engine describes it

_INSTALL_SECONDS = 1800


def image_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def program_of(image: Image, command: tuple[str, ...], language: str = "") -> Program:
    return Program(image["Id"], command, language, volumes=tuple(image["Config"].get("Volumes") or ()))


@attrs.frozen
class Layer:
    """Where an archive goes, and what is then done with it."""

    labels: Mapping[str, str]
    folder: str
    install: str = ""  # a script of ours, run as root
    environment: tuple[str, ...] = ()


@attrs.frozen
class Layers:
    engine: Engine
    containers: Containers

    async def add(self, parent: Image, archive: bytes | BinaryIO, layer: Layer, tag: str) -> None:
        """Raises BuildFailed if the layer's script fails."""
        labels = dict.fromkeys(self.containers.labels, "") | dict(layer.labels)
        async with self._container(parent, layer) as name:
            await self._writing(
                "add files to an image", lambda api: api.put_archive(name, layer.folder, archive)
            )
            if layer.install:
                await self._install(name)
            await self._writing(
                "save an image", lambda api: api.commit(name, *tag.split(":"), conf={"Labels": labels})
            )

    async def _writing(self, purpose: str, work: Callable[[Api], object]) -> None:
        """A call that fills the engine's disk, and so may take long or find it full."""

        def patiently(api: Api) -> None:
            usual, api.timeout = api.timeout, _INSTALL_SECONDS
            try:
                work(api)
            finally:
                api.timeout = usual

        try:
            await self.engine.call(purpose, patiently, abandon=True)
        except Refused as error:
            if str(error).rstrip().endswith("no space left on device"):
                raise HostBusy(f"Docker's disk is full. Make room there.\n{error}") from None
            raise

    @asynccontextmanager
    async def _container(self, parent: Image, layer: Layer) -> AsyncIterator[str]:
        name = self.containers.new_name()
        command: Sequence[str] = ["sh", "-ec", layer.install] if layer.install else ["true"]
        config = {
            "Image": parent["Id"],
            "Entrypoint": [""],
            "Cmd": command,
            "User": "0",
            "WorkingDir": layer.folder,
            "Env": layer.environment,
            "Labels": self.containers.labels,
            "HostConfig": {
                "NetworkMode": "none",
                "Memory": BUILD_MEMORY_MB * MIB,
                "PidsLimit": 512,
                "LogConfig": {"Type": "json-file", "Config": {"max-size": "1m"}},
            },
        }
        try:
            await self.engine.call(
                "make a container", lambda api: api.create_container_from_config(config, name)
            )
            yield name
        finally:
            await self.engine.remove(name)

    async def _install(self, name: str) -> None:
        def state(api: Api) -> dict[str, Any]:
            return dict(api.inspect_container(name)["State"])

        await self.engine.call("install packages", lambda api: api.start(name))
        deadline = trio.current_time() + _INSTALL_SECONDS
        while (now := await self.engine.call("install packages", state))["Running"]:
            if trio.current_time() > deadline:
                raise HostBusy(f"Installing packages took over {_INSTALL_SECONDS} s. Stop other work here.")
            await trio.sleep(0.2)
        if now["ExitCode"] == 137 and not now["OOMKilled"]:
            raise HostBusy("A container that was installing packages was stopped from outside.")
        if now["ExitCode"]:
            log = decoded(await self.engine.call("read a log", lambda api: api.logs(name, tail=30)))
            await require_engine_room(self.engine, log)
            raise BuildFailed(log, by_its_commands=True)
