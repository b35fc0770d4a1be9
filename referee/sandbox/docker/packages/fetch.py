"""Runs a package manager in a container that has a network, and turns what it fetched into an image.

The rules:
- The commands are ours, and so are their input files. No file of a bot enters this container.
- It is as locked down as a build, but for the network. Its disk is memory of a fixed size.
- A step that judges the packages fails with the status REFUSED, which raises Unavailable. The failure of any other
  step, such as an update or a download, is the host's, and raises NoImage.
"""

import re
import tempfile
from collections.abc import Callable, Mapping, Sequence

import attrs

from referee.bots.files.limits import MIB
from referee.bots.files.source import Source
from referee.errors import HostBusy, NoImage
from referee.sandbox import home
from referee.sandbox.building import BUILD_PROCESSES
from referee.sandbox.docker.containers.creation import Confinement
from referee.sandbox.docker.containers.scripts import run_script
from referee.sandbox.docker.images.layers import Image, InstallFailed, Layer, Layers, program_of
from referee.sandbox.docker.packages.host_settings import WORK, host_files
from referee.tasks import showing_progress
from referee.text import Notify, decoded, shortened

REFUSED, TOO_LARGE = 33, 34
_SPARE_MB = 1024  # for a registry's lists, and for the package manager itself
# An engine refuses these names, which would pass for its own failure.
_PACKING = f"""
if find out | grep -E '/\\.wh\\.|[^/]{{252}}' >&2; then echo "Docker cannot store this name" >&2; exit {REFUSED}; fi
chmod -R u+rwX,go=rX out
tar -C out --owner=0 --group=0 --numeric-owner -cf - ."""


class Unavailable(Exception):
    """These packages cannot be had, from a registry that works. The message says why."""

    def __init__(self, reason: str, blamed: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.blamed = blamed  # names that the package manager gave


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
    notify: Notify

    async def ask(self, errand: Errand, network: bool = True) -> str:
        """The script's stdout."""
        output = bytearray()
        await self._run(errand, errand.script, MIB, output.extend, network)
        return decoded(bytes(output))

    async def find(self, tag: str) -> Image | None:
        return await self.layers.engine.find_image(tag)

    async def add_layer(self, parent: Image, errand: Errand, layer: Layer, tag: str) -> Image:
        """`parent` with what the script leaves in the folder `out`, made once."""
        scratch, script = self.layers.containers.scratch, f"{{\n{errand.script}\n}} >&2{_PACKING}"
        async with home.exclusively(tag.rpartition(":")[2]):
            if found := await self.find(tag):
                return found
            self.notify(f"Fetching {errand.what}, once.")
            try:
                with tempfile.TemporaryFile(dir=scratch) as archive:
                    await self._run(errand, script, errand.most_mb * MIB, archive.write)
                    archive.seek(0)
                    async with showing_progress(self.notify, f"Installing {errand.what}"):
                        return await self.layers.add(parent, archive, layer, tag)
            except OSError as error:
                raise HostBusy(
                    f"Cannot keep a download in {scratch}: {error.strerror}. Make room there."
                ) from None
            except InstallFailed as error:
                raise Unavailable(f"the installation fails: {_gist(str(error))}") from None

    async def _run(
        self,
        errand: Errand,
        script: str,
        most_bytes: int,
        sink: Callable[[bytes], object],
        network: bool = True,
    ) -> None:
        files = await host_files() if network else {"environment": b""}
        given = Source(files | {name: text.encode() for name, text in errand.files.items()})
        # Memory runs out before the folder does, and the kernel tells us of that.
        memory_mb = errand.most_mb * 3 // 2 + _SPARE_MB
        confinement = Confinement(
            memory_mb, BUILD_PROCESSES, None, ((WORK, 2 * memory_mb),), "host" if network else "none"
        )
        program = program_of(
            errand.image, ("sh", "-ec", f". ./environment; mkdir out\n{script}"), workdir=WORK
        )
        async with showing_progress(self.notify, f"Fetching {errand.what}"):
            done = await run_script(
                self.layers.containers, program, given, confinement, errand.seconds, most_bytes, sink
            )
        if done.overflowed or done.ending.out_of_memory or done.ending.status == TOO_LARGE:
            raise Unavailable(f"the packages would take over {errand.most_mb:,} MiB")
        if done.timed_out and done.cpu > errand.seconds / 2:
            raise Unavailable(f"working out the packages took over {errand.seconds} s")
        if done.ending.status == REFUSED or (done.ending.status and not network):
            raise Unavailable(_gist(done.log), re.findall(errand.culprit, done.log))
        if done.ending.status != 0:
            late = f"\nStopped after {errand.seconds} s." if done.timed_out else ""
            raise outage(errand.what, re.sub(r"://[^/\s]*@", "://", done.log[-1500:]) + late)


def outage(what: str, log: str) -> NoImage:
    return NoImage(
        f"A package registry does not answer properly, so {what} cannot be fetched now.\n{log}\n"
        "Try again later, or check the host's network and registry settings."
    )


def _gist(log: str) -> str:
    """A contestant reads this, and the address of the host's mirror is not for them."""
    start = re.search(r"(?m)^\W*(error|E:|No solution)", log)
    text = log[start.start() :] if start else log[-400:]
    return shortened(" ".join(re.sub(r"[\w+]+://\S+", "the registry", text).split()), 400)
