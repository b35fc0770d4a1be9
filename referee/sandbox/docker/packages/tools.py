"""Our own tools that Debian lacks: uv, and the Kotlin and C# compilers from conda-forge."""

from referee.bots.recipes.languages import LANGUAGES
from referee.errors import NoImage
from referee.sandbox.dependencies import Unavailable
from referee.sandbox.docker.images.base import IMAGE_LABEL
from referee.sandbox.docker.images.layers import Image, Layer, image_key
from referee.sandbox.docker.packages.fetch import Errand, Fetcher

UV = "/opt/uv/uv"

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
_COMPILERS = {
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


async def with_compiler(fetcher: Fetcher, parent: Image, name: str) -> Image:
    """`parent` with that compiler in /opt, or as it is if there is no name."""
    return await _with_tool(fetcher, parent, name, _COMPILERS[name]) if name else parent


async def with_uv(fetcher: Fetcher, parent: Image) -> Image:
    return await _with_tool(fetcher, parent, "uv", _UV)


async def _with_tool(fetcher: Fetcher, parent: Image, name: str, script: str) -> Image:
    tag = f"referee/language:{image_key(parent['Id'], script)}"
    if found := await fetcher.find(tag):
        return found
    python = await fetcher.images.language("python", LANGUAGES["python"])
    pip = await fetcher.images.extended("pip", python, ("python3-pip-whl",))
    try:
        errand = Errand(name, pip, script, {}, most_mb=1024, seconds=3600)
        return await fetcher.add_layer(parent, errand, Layer({IMAGE_LABEL: "language"}, "/opt"), tag)
    except Unavailable as problem:
        raise NoImage(
            f"The image with {name} could not be made.\n{problem}\n"
            "Check the host's network, and its settings for pip and conda."
        ) from None
