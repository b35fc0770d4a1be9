"""Turns a bot's source into an image of its own, cached by content."""

import hashlib
import io
import tarfile
from pathlib import PurePosixPath
from typing import Any

import attrs
import trio

from referee.bots.recipe import Recipe
from referee.bots.source import Source
from referee.errors import Rejected
from referee.sandbox import home
from referee.sandbox.building import (
    BUILD_MEMORY_MB,
    BUILD_OUTPUT_MB,
    BUILD_SECONDS,
    require_built,
    run_to_end,
)
from referee.sandbox.docker import dockerfile
from referee.sandbox.docker.container import Confinement, Containers
from referee.sandbox.docker.engine import Api, Engine, Refused
from referee.sandbox.docker.images import IMAGE_LABEL, BuildFailed, Images
from referee.sandbox.log import Log
from referee.sandbox.spec import Program, SandboxSpec
from referee.text import printable

_MIB = 1 << 20
_MOST_BUILT_FILES = 20_000
_BUILDING = Confinement(BUILD_MEMORY_MB, 512, writable_mb=(("/tmp", 1024), ("/bot", 2 * BUILD_OUTPUT_MB)))
# The source comes in on stdin and the result leaves on stdout, so the build needs no mount and no disk.
_BUILD_SCRIPT = 'tar -xmf - && cat >/dev/null && sh -c "$1" >&2 </dev/null && tar -chf - .'


@attrs.frozen
class Builder:
    engine: Engine
    images: Images
    containers: Containers
    spec: SandboxSpec

    async def from_language(self, source: Source, recipe: Recipe) -> Program:
        parent = await self.images.language(recipe.language, recipe)
        key = _key(source.digest, recipe.build, parent["Id"])
        async with home.exclusively(key):
            if not (image := await self.engine.find_image(_tag(key))):
                if recipe.build:
                    compiler = program_of(parent, ("sh", "-c", _BUILD_SCRIPT, "sh", recipe.build))
                    async with self.containers.run(compiler, _BUILDING) as running:
                        build = await run_to_end(
                            running, source.pack(), BUILD_SECONDS, BUILD_OUTPUT_MB * _MIB
                        )
                    require_built(build)
                    source = await trio.to_thread.run_sync(_regular_files, build.output)
                await self._commit(parent["Id"], source, key)
                image = await self.images.named(_tag(key))
        return program_of(image, recipe.run, recipe.language)

    async def from_dockerfile(self, source: Source, text: str) -> Program:
        vetted = await dockerfile.rewrite(text, self._parent_id)
        key = _key(source.digest, vetted, self.spec.docker.build_network)
        async with home.exclusively(key):
            if not (image := await self.engine.find_image(_tag(key))):
                try:
                    await self.images.build(
                        Source({**source.files, "Dockerfile": vetted.encode()}),
                        _tag(key),
                        BUILD_SECONDS,
                        Log(),
                        nocache=True,
                        network_mode="default" if self.spec.docker.build_network else "none",
                        container_limits={
                            "memory": BUILD_MEMORY_MB * _MIB,
                            "memswap": BUILD_MEMORY_MB * _MIB,
                        },
                        labels={IMAGE_LABEL: "bot"},
                    )
                except (BuildFailed, Refused) as error:
                    raise Rejected(f"The Dockerfile's build failed.\n{error}") from None
                image = await self.images.named(_tag(key))
        config = image["Config"]
        command = (*(config.get("Entrypoint") or ()), *(config.get("Cmd") or ()))
        if not command:
            raise Rejected('The Dockerfile does not say what to run. Add a line like CMD ["./bot"].')
        return attrs.evolve(program_of(image, command, "dockerfile"), workdir=config.get("WorkingDir") or "/")

    async def _parent_id(self, name: str) -> str:
        ours = name.removesuffix(":latest").removeprefix("referee/") if name.startswith("referee/") else None
        if ours == "base":
            image = await self.images.base()
        elif ours and (language := self.spec.languages.get(ours)):
            image = await self.images.language(ours, language)
        else:
            try:
                with trio.fail_after(BUILD_SECONDS):
                    image = await self.images.named(name)
            except trio.TooSlowError:
                raise Rejected(
                    f"Pulling {name} took over {BUILD_SECONDS} s. Start from a smaller image."
                ) from None
            except Refused as error:
                offered = ", ".join(f"referee/{known}" for known in ["base", *self.spec.languages])
                raise Rejected(f"{error}\nThese images are always there: {offered}.") from None
        config = image["Config"]
        if config.get("OnBuild") or (config.get("Labels") or {}).get(IMAGE_LABEL) == "bot":
            raise Rejected(f"The image {name} has ONBUILD steps or is another bot. Start from a plain image.")
        return str(image["Id"])

    async def _commit(self, parent: str, files: Source, key: str) -> None:
        name = self.containers.new_name()
        config = {"Image": parent, "Cmd": ["true"], "WorkingDir": "/bot", "Labels": self.containers.labels}

        def commit(api: Api) -> None:
            api.create_container_from_config(config, name)
            api.put_archive(name, "/bot", files.pack())
            blanked = dict.fromkeys(self.containers.labels, "")
            api.commit(name, dockerfile.BOT_REPOSITORY, key, conf={"Labels": blanked | {IMAGE_LABEL: "bot"}})

        try:
            await self.engine.call("save a bot's image", commit)
        finally:
            await self.engine.remove(name)


def program_of(image: dict[str, Any], command: tuple[str, ...], language: str = "") -> Program:
    return Program(image["Id"], command, language, volumes=tuple(image["Config"].get("Volumes") or ()))


def _key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _tag(key: str) -> str:
    return f"{dockerfile.BOT_REPOSITORY}:{key}"


def _regular_files(archive: bytes) -> Source:
    """The build wrote this archive, so the engine is handed only a clean copy of it."""
    files: dict[str, bytes] = {}
    room = BUILD_OUTPUT_MB * _MIB
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as tar:
            for count, member in enumerate(tar):
                if count > _MOST_BUILT_FILES:
                    raise ValueError(f"over {_MOST_BUILT_FILES:,} of them")
                if (member.isfile() or member.islnk()) and (file := tar.extractfile(member)):
                    path = PurePosixPath(member.name)
                    too_long = len(bytes(path)) > 1000 or any(len(part.encode()) > 255 for part in path.parts)
                    if (
                        path.is_absolute()
                        or "\0" in member.name
                        or ".." in path.parts
                        or not path.parts
                        or too_long
                    ):
                        raise ValueError(f"bad file name {member.name[:100]}")
                    files[str(path)] = content = file.read(room + 1)
                    if (room := room - len(content)) < 0:
                        raise ValueError(f"over {BUILD_OUTPUT_MB} MiB")
        if any(str(parent) in files for path in files for parent in PurePosixPath(path).parents):
            raise ValueError("one name is both a file and a folder")
    except (tarfile.TarError, ValueError, KeyError, RecursionError) as error:
        raise Rejected(f"The build left files that cannot be used: {printable(str(error))}.") from None
    return Source(files)
