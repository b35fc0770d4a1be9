"""Runs a package manager in a container that has a network, and turns what it fetched into an image.

The rules:
- The commands are ours, and so are their input files. No file of a bot enters this container.
- It is as locked down as a build, but for the network. Its disk is memory of a fixed size.
- A registry that does not answer raises NoImage. Only its answer about a package raises Unavailable.
"""

import re
import tempfile
from collections.abc import Callable, Mapping

import attrs

from referee.bots.files.limits import MIB
from referee.bots.files.source import Source
from referee.errors import HostBusy, NoImage
from referee.sandbox import home
from referee.sandbox.building import Finished, run_to_end
from referee.sandbox.dependencies import Unavailable
from referee.sandbox.docker.containers.creation import Confinement
from referee.sandbox.docker.images.base import Images
from referee.sandbox.docker.images.build import BuildFailed
from referee.sandbox.docker.images.layers import Image, Layer, Layers, program_of
from referee.sandbox.docker.packages.host_settings import WORK, host_files
from referee.tasks import showing_progress
from referee.text import shortened

_SPARE_MB = 512  # for a registry's lists, and for the package manager itself
_SCRIPT = (
    f'cd {WORK} && tar -xmf - && cat >/dev/null && . ./environment && mkdir out && sh -ec "$1" </dev/null'
)
# An engine refuses these names, which would pass for its own failure.
_PACKING = """
if find out | grep -E '/\\.wh\\.|[^/]{252}' >&2; then echo "Docker cannot store this name" >&2; exit 1; fi
chmod -R u+rwX,go=rX out
tar -C out --owner=0 --group=0 --numeric-owner -cf - ."""
# Each has a blank in it, which no package's name has.
_OUTAGE = re.compile(
    r"HTTP status|status code|got [45]\d\d\b|\b(401 Unauthorized|403 Forbidden|Too Many Requests)|timed out"
    r"|error sending request|Request failed|network error|error decoding response|Failed to fetch"
    r"|failed to (download|query replaced|update registry)|download of \S+ failed|index files failed"
)


@attrs.frozen
class Errand:
    """A script of ours, and what it works on."""

    what: str  # for a person
    image: Image
    script: str
    files: Mapping[str, str]
    most_mb: int
    seconds: int
    culprit: str = "$^"  # finds the names that the package manager blames


@attrs.frozen
class Fetcher:
    layers: Layers
    images: Images

    async def ask(self, errand: Errand, network: bool = True) -> str:
        """The script's stdout."""
        return (await self._run(errand, errand.script, MIB, network)).output.decode(errors="replace")

    async def download(self, errand: Errand, sink: Callable[[bytes], object]) -> None:
        """Gives `sink` a tar of what the script left in the folder `out`."""
        script = f"{{\n{errand.script}\n}} >&2{_PACKING}"
        await self._run(errand, script, errand.most_mb * MIB, True, sink)

    async def find(self, tag: str) -> Image | None:
        return await self.layers.engine.find_image(tag)

    async def add_layer(self, parent: Image, errand: Errand, layer: Layer, tag: str) -> Image:
        """`parent` with the errand's download, made once."""
        async with home.exclusively(tag.rpartition(":")[2]):
            if found := await self.find(tag):
                return found
            self.images.notify(f"Fetching {errand.what}, once.")
            try:
                with tempfile.TemporaryFile(dir=self.images.scratch) as archive:
                    await self.download(errand, archive.write)
                    archive.seek(0)
                    async with showing_progress(self.images.notify, f"Installing {errand.what}"):
                        await self.layers.add(parent, archive, layer, tag)
            except OSError as error:
                raise HostBusy(
                    f"Cannot keep a download in {self.images.scratch}: {error.strerror}. Make room there."
                ) from None
            except BuildFailed as error:
                raise Unavailable(f"it does not install: {_gist(str(error))}") from None
        return await self.images.named(tag)

    async def _run(
        self,
        errand: Errand,
        script: str,
        most_bytes: int,
        network: bool,
        sink: Callable[[bytes], object] | None = None,
    ) -> Finished:
        files = await host_files() if network else {"environment": b""}
        given = Source(files | {name: text.encode() for name, text in errand.files.items()})
        room_mb = errand.most_mb * 3 // 2 + _SPARE_MB
        confinement = Confinement(room_mb + _SPARE_MB, 512, writable_mb=((WORK, room_mb),), network=network)
        program = attrs.evolve(program_of(errand.image, ("sh", "-c", _SCRIPT, "sh", script)), workdir="/")
        async with (
            self.layers.containers.run(program, confinement) as running,
            showing_progress(self.images.notify, f"Fetching {errand.what}"),
        ):
            done = await run_to_end(running, given.pack(), errand.seconds, most_bytes, sink=sink)
            cpu, _ = running.meter.read() if running.meter else (0.0, 0.0)
        if done.ending.status != 0 or done.overflowed:
            raise _failure(errand, done, cpu, network)
        return done


def _failure(errand: Errand, done: Finished, cpu: float, network: bool) -> Exception:
    if done.overflowed or done.ending.out_of_memory or "No space left" in done.log:
        return Unavailable(f"the packages would take over {errand.most_mb:,} MiB", oversize=True)
    if done.timed_out and cpu > errand.seconds / 2:
        return Unavailable(f"working out the packages took over {errand.seconds} s", oversize=True)
    if done.ending.status is None or (network and _OUTAGE.search(done.log)):
        log = re.sub(r"://[^/\s]*@", "://", done.log[-1500:])
        late = f"Stopped after {errand.seconds} s. " if done.timed_out else ""
        return NoImage(
            f"A package registry does not answer properly, so {errand.what} cannot be fetched now.\n{log}\n"
            f"{late}Try again later, or check the host's network and registry settings."
            " With dependencies = false in the ladder file, bots are built without their packages."
        )
    return Unavailable(_gist(done.log), re.findall(errand.culprit, done.log))


def _gist(log: str) -> str:
    """A contestant reads this, and the address of the host's mirror is not for them."""
    start = re.search(r"(?m)^\W*(error|E:|No solution)", log)
    text = log[start.start() :] if start else log[-400:]
    return shortened(" ".join(re.sub(r"[\w+]+://\S+", "the registry", text).split()), 400)
