"""Turns a bot's source into an image of its own, cached by content.

Only what the bot did raises Rejected. A registry's outage raises NoImage, and the engine's trouble HostError.
"""

from collections.abc import Mapping

import attrs
import trio

from referee.bots.files.limits import MIB
from referee.bots.files.product import read_product, require_storable
from referee.bots.files.reader import read_capped
from referee.bots.files.source import Source
from referee.bots.recipes.cargo import without_crates
from referee.bots.recipes.needs import Pins
from referee.bots.recipes.recipe import Recipe
from referee.errors import HostBusy, NoImage, Rejected
from referee.sandbox import building, home
from referee.sandbox.docker.containers.creation import Confinement, Containers
from referee.sandbox.docker.containers.scripts import run_script
from referee.sandbox.docker.engine.calls import Engine, Refused
from referee.sandbox.docker.images.base import BASE, BOT_REPOSITORY, IMAGE_LABEL, SOURCE_LABEL, Images
from referee.sandbox.docker.images.build import DockerfileBuild
from referee.sandbox.docker.images.dockerfile import BuildStage, images_named, read_stages
from referee.sandbox.docker.images.layers import Image, Layer, Layers, image_key, program_of, workdir_of
from referee.sandbox.docker.packages.fetch import Fetcher
from referee.sandbox.docker.packages.resolution import Packages
from referee.sandbox.docker.packages.tools import Toolchains
from referee.sandbox.spec import Program, SandboxSpec
from referee.text import printable, shortened

_BUILD_SCRIPT = 'sh -c "$1" >&2 && tar -chf - .'
_CONTROL = f"FROM {BASE}\nCOPY Dockerfile /\nRUN true"


class Builder:
    def __init__(self, engine: Engine, images: Images, containers: Containers, spec: SandboxSpec) -> None:
        self._engine = engine
        self._images = images
        self._spec = spec
        self._layers = Layers(engine, containers)
        fetcher = Fetcher(self._layers, images.notify)
        self.toolchains = Toolchains(images, fetcher)
        self._packages = Packages(fetcher, self.toolchains, spec)

    async def from_language(self, source: Source, recipe: Recipe) -> Program:
        """Its needs are resolved first, unless it has pins. Those count for nothing where fetching is off."""
        language = await self.toolchains.language(recipe.language, recipe)
        toolchain = await self.toolchains.with_tool(language, recipe.conda)
        pins = (self._spec.dependencies and recipe.pins) or await self._packages.resolve(
            toolchain, recipe.needs
        )
        parent, had = await self._packages.added_to(toolchain, recipe.needs, pins or Pins())
        substitutes = tuple(pin for pin in had.debian if pins and pin not in pins.debian)
        key = image_key(source.digest, recipe.build, parent["Id"])
        async with home.exclusively(key):
            if not (image := await self._engine.find_image(_tag(key))):
                files = source
                if had.left_out and recipe.needs.crates:
                    files = await trio.to_thread.run_sync(
                        read_capped, source.size // MIB, without_crates, source, had.left_out
                    )
                try:
                    built = await self._compiled(files, recipe.build, parent) if recipe.build else files
                except Rejected as reason:
                    raise Rejected("\n".join([str(reason), *had.warnings])) from None
                require_storable(built)
                archive = await trio.to_thread.run_sync(built.pack)
                image = await self._layers.add(parent, archive, Layer(_labels(source), "/bot"), _tag(key))
        return attrs.evolve(
            program_of(image, recipe.run, recipe.language), pins=pins and had, substitutes=substitutes
        )

    async def from_dockerfile(self, source: Source, text: str) -> Program:
        stages = read_stages(text, source.files)
        named = {name: await self._offered(name) for name in images_named(stages)}
        ids = [image["Id"] for image in named.values()]
        key = image_key(source.digest, text, ids, self._spec.docker.build_network)
        async with home.exclusively(key):
            if not (image := await self._engine.find_image(_tag(key))):
                require_storable(source)
                try:
                    image = await self._built(source, stages, named, _tag(key))
                except Refused as error:
                    # The engine does not say whose fault it is. So it is given a build that must work, and
                    # then this one again.
                    self._layers.require_room(str(error))
                    await self._require_working_engine()
                    try:
                        image = await self._built(source, stages, named, _tag(key))
                    except Refused as again:
                        raise Rejected(f"The Dockerfile's build failed.\n{again}") from None
        config = image["Config"]
        command = (*(config.get("Entrypoint") or ()), *(config.get("Cmd") or ()))
        if not command:
            raise Rejected('The Dockerfile does not say what to run. Add a line like CMD ["./bot"].')
        return program_of(image, command, "dockerfile", workdir_of(image))

    async def _compiled(self, source: Source, script: str, parent: Image) -> Source:
        most_mb = building.output_mb(self._spec.submissions)
        # The bot's folder is in memory, so a larger one is not taken from the compiler's share.
        memory_mb = building.BUILD_MEMORY_MB + most_mb - building.BUILD_OUTPUT_MB
        folders = (("/tmp", 1024), ("/bot", 2 * most_mb))
        confinement = Confinement(memory_mb, building.BUILD_PROCESSES, writable_mb=folders)
        compiler, product = program_of(parent, ("sh", "-c", _BUILD_SCRIPT, "sh", script)), bytearray()
        limits = confinement, building.BUILD_SECONDS, most_mb * MIB
        build = await run_script(self._layers.containers, compiler, source, *limits, product.extend)
        building.require_built(build, most_mb)
        return await trio.to_thread.run_sync(
            read_capped, most_mb, read_product, bytes(product), most_mb, abandon_on_cancel=True
        )

    async def _built(
        self, source: Source, stages: list[BuildStage], named: Mapping[str, Image], tag: str | None
    ) -> Image:
        build = DockerfileBuild(
            self._layers, source, await self._images.base(), self._spec.docker.build_network
        )
        return await build.build(stages, named, _labels(source), tag)

    async def _require_working_engine(self) -> None:
        try:
            await self._built(Source({}), read_stages(_CONTROL, ()), {BASE: await self._images.base()}, None)
        except (Refused, Rejected) as error:
            raise HostBusy(f"Docker cannot build any image now. Check the engine.\n{error}") from None

    async def _offered(self, name: str) -> Image:
        """One of ours, or one that the ladder file names. No other name is ever sent to the engine."""
        spec, short = self._spec, _shortest(name)
        ours = {f"referee/{each}": language for each, language in spec.languages.items()}
        named = [*spec.docker.images, spec.docker.base_image, *(each.image for each in ours.values())]
        listed = {_shortest(each): each for each in named if each}
        if short == BASE:
            image = await self._images.base()
        elif language := ours.get(short):
            image = await self.toolchains.language(short.removeprefix("referee/"), language)
            image = await self.toolchains.with_tool(image, language.conda)
        elif short in listed:
            image = await self._pulled(listed[short])
        else:
            raise Rejected(
                f"The Dockerfile uses an image that this contest does not offer.\n"
                f"Replace {printable(shortened(name, 200))} by one of these, or ask the organiser to list it"
                f" under docker.images: {', '.join([BASE, *ours, *listed])}."
            )
        if image["Config"].get("OnBuild"):
            raise Rejected(f"The Dockerfile's image has ONBUILD steps.\nReplace {name} by a plain image.")
        return image

    async def _pulled(self, name: str) -> Image:
        try:
            with trio.fail_after(self._spec.submissions.fetch_seconds):
                return await self._images.named(name)
        except (Refused, trio.TooSlowError) as error:
            raise NoImage(
                f"An image that the ladder file names cannot be pulled now.\n{str(error) or 'It took too long.'}\n"
                f"Check the name and `docker login`, or pull {name} by hand."
            ) from None


def _shortest(image: str) -> str:
    return image.removeprefix("docker.io/").removeprefix("library/").removesuffix(":latest")


def _labels(source: Source) -> dict[str, str]:
    return {IMAGE_LABEL: "bot", SOURCE_LABEL: source.digest}


def _tag(key: str) -> str:
    return f"{BOT_REPOSITORY}:{key}"
