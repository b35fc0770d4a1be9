"""Turns a bot's source into an image of its own, cached by content.

Only what the bot did raises Rejected. A registry's outage raises NoImage, and the engine's trouble HostError.
"""

import re

import attrs
import trio

from referee.bots.files.limits import MIB
from referee.bots.files.product import read_product, require_storable
from referee.bots.files.reader import read_capped
from referee.bots.files.source import Source
from referee.bots.recipes.cargo import without_crates
from referee.bots.recipes.recipe import Recipe
from referee.errors import HostBusy, NoImage, Rejected
from referee.sandbox import building, home
from referee.sandbox.docker.containers.creation import Confinement, Containers
from referee.sandbox.docker.engine.calls import Engine, Refused
from referee.sandbox.docker.images import dockerfile
from referee.sandbox.docker.images.base import IMAGE_LABEL, SOURCE_LABEL, Images
from referee.sandbox.docker.images.build import BuildFailed, build_image
from referee.sandbox.docker.images.layers import Image, Layer, Layers, image_key
from referee.sandbox.docker.images.layers import program_of as program_of
from referee.sandbox.docker.packages.fetch import Fetcher
from referee.sandbox.docker.packages.resolution import Packages
from referee.sandbox.docker.packages.tools import with_compiler
from referee.sandbox.log import Log
from referee.sandbox.spec import Program, SandboxSpec

# The source comes in on stdin and the result leaves on stdout, so the build needs no mount and no disk.
_BUILD_SCRIPT = 'tar -xmf - && cat >/dev/null && sh -c "$1" >&2 </dev/null && tar -chf - .'
# A registry has answered, and the answer is about the image. Anything else may pass.
_NO_SUCH_IMAGE = re.compile(
    r"not found|http 404|manifest unknown|name unknown|does not exist|access denied|unauthorized"
    r"|no matching manifest|invalid reference|cannot be used on this platform"
)
_CONTROL_TAG = "referee/control:latest"


class Builder:
    def __init__(self, engine: Engine, images: Images, containers: Containers, spec: SandboxSpec) -> None:
        self._engine = engine
        self._images = images
        self._containers = containers
        self._spec = spec
        self._layers = Layers(engine, containers)
        self._fetcher = Fetcher(self._layers, images)
        self._packages = Packages(self._fetcher, spec)

    async def from_language(self, source: Source, recipe: Recipe) -> Program:
        """Its needs are resolved first, unless it has pins. Those count for nothing where fetching is off."""
        language = await self._images.language(recipe.language, recipe)
        toolchain = await with_compiler(self._fetcher, language, recipe.conda)
        pins = (self._spec.dependencies and recipe.pins) or await self._packages.resolve(
            toolchain, recipe.needs
        )
        parent = await self._packages.added_to(toolchain, recipe.needs, pins) if pins else toolchain
        key = image_key(source.digest, recipe.build, parent["Id"])
        async with home.exclusively(key):
            if not (image := await self._engine.find_image(_tag(key))):
                files = source
                if pins and pins.left_out and recipe.needs.crates:
                    files = await trio.to_thread.run_sync(
                        read_capped, source.size // MIB, without_crates, source, pins.left_out
                    )
                try:
                    built = await self._compiled(files, recipe.build, parent) if recipe.build else files
                except Rejected as reason:
                    raise Rejected("\n".join([str(reason), *(pins.warnings if pins else ())])) from None
                require_storable(built)
                archive = await trio.to_thread.run_sync(built.pack)
                await self._layers.add(parent, archive, Layer(_labels(source), "/bot"), _tag(key))
                image = await self._images.named(_tag(key))
        return attrs.evolve(program_of(image, recipe.run, recipe.language), pins=pins)

    async def from_dockerfile(self, source: Source, text: str) -> Program:
        vetted = await dockerfile.rewrite(text, self._parent_id)
        key = image_key(source.digest, vetted, self._spec.docker.build_network)
        async with home.exclusively(key):
            if not (image := await self._engine.find_image(_tag(key))):
                require_storable(source)
                try:
                    context = Source({**source.files, "Dockerfile": vetted.encode()})
                    await self._docker_build(context, _tag(key), _labels(source))
                except BuildFailed as error:
                    if not error.by_its_commands:
                        await self._require_working_engine()
                    raise Rejected(f"The Dockerfile's build failed.\n{error}") from None
                image = await self._images.named(_tag(key))
        config = image["Config"]
        command = (*(config.get("Entrypoint") or ()), *(config.get("Cmd") or ()))
        if not command:
            raise Rejected('The Dockerfile does not say what to run. Add a line like CMD ["./bot"].')
        return attrs.evolve(program_of(image, command, "dockerfile"), workdir=config.get("WorkingDir") or "/")

    async def _compiled(self, source: Source, script: str, parent: Image) -> Source:
        most_mb = building.output_mb(self._spec.submissions)
        # The bot's folder is in memory, so a larger one is not taken from the compiler's share.
        memory_mb = building.BUILD_MEMORY_MB + most_mb - building.BUILD_OUTPUT_MB
        confinement = Confinement(memory_mb, 512, writable_mb=(("/tmp", 1024), ("/bot", 2 * most_mb)))
        compiler = program_of(parent, ("sh", "-c", _BUILD_SCRIPT, "sh", script))
        given = await trio.to_thread.run_sync(source.pack)
        async with self._containers.run(compiler, confinement) as running:
            build = await building.run_to_end(running, given, building.BUILD_SECONDS, most_mb * MIB)
        building.require_built(build, most_mb)
        return await trio.to_thread.run_sync(
            read_capped, most_mb, read_product, build.output, most_mb, abandon_on_cancel=True
        )

    async def _docker_build(self, context: Source, tag: str, labels: dict[str, str]) -> None:
        await build_image(
            self._engine,
            context,
            tag,
            building.BUILD_SECONDS,
            Log(),
            nocache=True,
            network_mode="default" if self._spec.docker.build_network else "none",
            container_limits=dict.fromkeys(("memory", "memswap"), building.BUILD_MEMORY_MB * MIB),
            labels=labels,
        )

    async def _require_working_engine(self) -> None:
        """The engine's own errors do not say whose fault they are, so it is given a build that must work."""
        text = f"FROM {(await self._images.base())['Id']}\nCOPY Dockerfile /\nRUN true\n"
        async with home.exclusively("control"):
            try:
                await self._docker_build(Source({"Dockerfile": text.encode()}), _CONTROL_TAG, {})
            except BuildFailed as error:
                raise HostBusy(f"Docker cannot build any image now. Check the engine.\n{error}") from None
            await self._engine.call("remove an image", lambda api: api.remove_image(_CONTROL_TAG))

    async def _parent_id(self, name: str) -> str:
        ours = name.removesuffix(":latest").removeprefix("referee/") if name.startswith("referee/") else None
        if ours == "base":
            image = await self._images.base()
        elif ours and (language := self._spec.languages.get(ours)):
            image = await with_compiler(
                self._fetcher, await self._images.language(ours, language), language.conda
            )
        else:
            image = await self._pulled(name)
        config = image["Config"]
        if config.get("OnBuild") or (config.get("Labels") or {}).get(IMAGE_LABEL) == "bot":
            raise Rejected(
                f"The Dockerfile's image has ONBUILD steps or is another bot.\nReplace {name} by a plain image."
            )
        return str(image["Id"])

    async def _pulled(self, name: str) -> Image:
        offered = ", ".join(f"referee/{known}" for known in ["base", *self._spec.languages])
        advice = f"These images are always there: {offered}."
        try:
            with trio.fail_after(self._spec.submissions.fetch_seconds):
                return await self._images.named(name)
        except trio.TooSlowError:
            raise NoImage(
                f"Pulling the Dockerfile's image took too long.\nPull {name} by hand, or raise"
                f" submissions.fetch_seconds. {advice}"
            ) from None
        except Refused as error:
            answer = str(error).replace(name, "").lower()
            registry, slash, _ = name.partition("/")
            misspelt_registry = (
                slash and f"lookup {registry.partition(':')[0]}" in answer and "no such host" in answer
            )
            if _NO_SUCH_IMAGE.search(answer) or misspelt_registry or name.startswith("referee/"):
                raise Rejected(f"The Dockerfile's image does not exist.\n{error}\n{advice}") from None
            raise NoImage(f"The Dockerfile's image cannot be pulled now.\n{error}\n{advice}") from None


def _labels(source: Source) -> dict[str, str]:
    return {IMAGE_LABEL: "bot", SOURCE_LABEL: source.digest}


def _tag(key: str) -> str:
    return f"{dockerfile.BOT_REPOSITORY}:{key}"
