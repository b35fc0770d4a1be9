"""Each language's image, made on first use: Debian's packages, and our own tools that Debian lacks."""

from collections.abc import Sequence

import attrs

from referee.bots.recipes.languages import LANGUAGES, Language
from referee.bots.recipes.recipe import Recipe
from referee.errors import NoImage
from referee.sandbox.docker.engine.calls import Refused
from referee.sandbox.docker.images.base import IMAGE_LABEL, Images
from referee.sandbox.docker.images.layers import Image, Layer, image_key
from referee.sandbox.docker.packages.fetch import Errand, Fetcher, Unavailable
from referee.sandbox.docker.packages.kinds import DebianPackages

_LABELS = {IMAGE_LABEL: "language"}
_MOST_MB, _SECONDS = 8192, 3600
_PIP = 'python3 "$(echo /usr/share/python-wheels/pip-*.whl)/pip" install -q --only-binary :all: --no-deps'
# Unlike pip, uv tells an outage from a missing package, and never follows a URL in a package's metadata.
_UV = f"{_PIP} --target tool uv==0.13.15\nmkdir out/uv\nmv tool/bin/uv out/uv"
# The newest build of each named package, and nothing that it depends on: Debian has that.
_CONDA = f"""{_PIP} --target tool py-rattler==0.30.0
PYTHONPATH=tool python3 - "$@" <<'END'
import asyncio, os, sys, rattler

async def main():
    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    channel = rattler.Channel(alias.rstrip("/") + "/conda-forge" if alias else "conda-forge")
    chosen = []
    for spec in sys.argv[1:]:
        found = await rattler.Gateway().query([channel], [rattler.Subdir.current(), "noarch"], [spec], False)
        chosen.append(max(sum(found, []), key=lambda record: (record.version, record.build_number)))
    await rattler.install(chosen, os.path.abspath("conda"), execute_link_scripts=False, show_progress=False)

asyncio.run(main())
END
"""
# Only what compiles and runs a bot is kept.
_TOOLS = {
    "uv": _UV,
    "kotlin": f"""set -- 'kotlin 2.3.*'
{_CONDA}mkdir -p out/kotlin/lib
cd conda/libexec/kotlin/lib
rm -f *-sources.jar kotlin-main-kts.jar kotlin-test*
cp kotlin*.jar annotations-*.jar "$OLDPWD/out/kotlin/lib"
cd -""",
    "dotnet": f"""set -- 'dotnet-sdk 10.0.*' 'dotnet-runtime 10.0.*'
{_CONDA}mkdir out/dotnet
cd conda/lib/dotnet
cp -RL --parents dotnet host shared sdk/*/Roslyn/bincore packs/Microsoft.NETCore.App.Ref/*/ref \\
  packs/Microsoft.NETCore.App.Ref/*/analyzers "$OLDPWD/out/dotnet"
cd -""",
}


@attrs.frozen
class Toolchains:
    images: Images
    fetcher: Fetcher
    _known: dict[object, Image] = attrs.field(factory=dict, init=False)

    async def language(self, name: str, needs: Language | Recipe) -> Image:
        """The image named, or the base image, with the packages added."""
        key = needs.image, needs.packages, needs.warm_up, needs.tools
        if key not in self._known:
            try:
                parent = await (self.images.named(needs.image) if needs.image else self.images.base())
            except Refused as error:
                raise NoImage(f"{error}\nCheck languages.{name}.image and docker.base_image.") from None
            parent = await self._with_packages(name, parent, needs.packages, needs.warm_up)
            self._known[key] = await self._with_packages(name, parent, needs.tools)
        return self._known[key]

    async def with_tool(self, parent: Image, name: str) -> Image:
        """`parent` with uv or a compiler from conda-forge in /opt, or as it is if there is no name."""
        if not name:
            return parent
        tag = f"referee/language:{image_key(parent['Id'], _TOOLS[name])}"
        if found := await self.fetcher.find(tag):
            return found
        python = await self.language("python", LANGUAGES["python"])
        pip = await self._with_packages("pip", python, ("python3-pip-whl",))
        errand = Errand(name, pip, _TOOLS[name], {}, _MOST_MB, _SECONDS)
        return await self._made(parent, errand, Layer(_LABELS, "/opt"), tag, "the settings of pip and conda")

    async def _with_packages(
        self, name: str, parent: Image, packages: Sequence[str], warm_up: str = ""
    ) -> Image:
        """Debian packages that we or the organiser chose. Never for a bot's own list."""
        if not packages:
            return parent
        tag = f"referee/language:{image_key(parent['Id'], tuple(sorted(packages)), warm_up)}"
        files = {"pins": "\n".join(packages), "most_mb": str(_MOST_MB)}
        errand = Errand(
            f"the {name} image's packages", parent, DebianPackages.fetch, files, _MOST_MB, _SECONDS
        )
        # The warm-up only saves time, and may fail with an organiser's own list of packages.
        layer = Layer(_LABELS, "/opt", f"{DebianPackages.layer.install}\n({warm_up or ':'}) || true")
        return await self._made(parent, errand, layer, tag, f"languages.{name}.packages")

    async def _made(self, parent: Image, errand: Errand, layer: Layer, tag: str, setting: str) -> Image:
        try:
            return await self.fetcher.add_layer(parent, errand, layer, tag)
        except Unavailable as problem:
            raise NoImage(
                f"The image could not be made with {errand.what}.\n{problem}\nCheck {setting}."
            ) from None
