"""Gives a bot the packages that it declares: resolves them to pins, and makes the image that has those.

The rules:
- Needs that the language's image meets already are not fetched.
- Resolved needs are remembered on this machine, and an image is shared by all bots with the same pins.
- A package that cannot be had is a warning. A registry that does not answer raises NoImage.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import attrs
import orjson

from referee.bots.recipes.code import listed
from referee.bots.recipes.needs import Needs, Pins
from referee.errors import InputError, NoImage, Rejected
from referee.files import drafting
from referee.sandbox import home
from referee.sandbox.docker.images.base import BOT_REPOSITORY
from referee.sandbox.docker.images.layers import Image, image_key
from referee.sandbox.docker.packages.fetch import Errand, Fetcher, Unavailable, outage
from referee.sandbox.docker.packages.kinds import Crates, DebianPackages, Kind, Wheels
from referee.sandbox.docker.packages.tools import Toolchains
from referee.sandbox.spec import SandboxSpec
from referee.settings import restore, to_json

_RETRY_SECONDS = 24 * 3600  # after which a package that could not be had is asked for again
_MOST_ATTEMPTS = 30


@attrs.frozen
class _Chosen:
    """Of one kind of package."""

    pins: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@attrs.frozen
class Packages:
    fetcher: Fetcher
    toolchains: Toolchains
    spec: SandboxSpec

    async def resolve(self, toolchain: Image, needs: Needs) -> Pins | None:
        """None if the bot needs nothing."""
        if not any(kind.names() for kind in _kinds(needs)):
            return None
        key = image_key(toolchain["Id"], needs, self.spec.dependencies, self.spec.submissions)
        file = home.cache_folder("pins") / key
        async with home.exclusively(key):
            if not (pins := _remembered(file)):
                pins = await self._resolve(toolchain, needs)
                with suppress(OSError), drafting(file) as draft:  # it only saves time
                    draft.write_bytes(to_json(pins))
        return pins

    async def added_to(self, toolchain: Image, needs: Needs, pins: Pins) -> tuple[Image, Pins]:
        """Also gives the pins that it has, which differ if a Debian package's is gone."""
        image = toolchain
        for kind, pinned in zip(_kinds(needs), (pins.wheels, pins.crates, pins.debian), strict=True):
            names = [name for name in kind.names() if name not in pins.left_out]
            try:
                try:
                    image = await self._layered(toolchain, image, kind, names, pinned)
                except Unavailable:
                    if not isinstance(kind, DebianPackages):
                        raise
                    # Debian keeps only the newest version of a package, so a pin can outlive it.
                    pins = attrs.evolve(pins, debian=await self._pins(toolchain, kind, names))
                    image = await self._layered(toolchain, image, kind, names, pins.debian)
            except Unavailable as problem:
                raise NoImage(
                    f"The {kind.title} that a bot was first built with cannot be fetched again.\n{problem}\n"
                    "Check the host's registry settings, and the limits under [submissions]."
                ) from None
        return image, pins

    async def _resolve(self, toolchain: Image, needs: Needs) -> Pins:
        lacking = [kind for kind in _kinds(needs) if kind.names() and not await self._has(toolchain, kind)]
        if lacking and not self.spec.dependencies:
            names = listed([name for kind in lacking for name in kind.names()])
            warning = f"This contest fetches no packages. Of {names}, it has only what its image has."
            return Pins(warnings=(warning,))
        for kind in lacking:
            if (count := len(kind.names())) > (most := self.spec.submissions.packages):
                raise Rejected(
                    f"It names {count:,} {kind.title}, and the limit is {most:,}. Keep only those that it uses."
                )
        image, chosen = toolchain, dict.fromkeys(_kinds(needs), _Chosen())
        for kind in lacking:
            image, chosen[kind] = await self._choose(toolchain, image, kind)
        wheels, crates, debian = chosen.values()
        left_out = wheels.left_out + crates.left_out + debian.left_out
        return Pins(
            debian.pins,
            wheels.pins,
            crates.pins,
            left_out,
            wheels.warnings + crates.warnings + debian.warnings,
        )

    async def _choose(self, toolchain: Image, parent: Image, kind: Kind) -> tuple[Image, _Chosen]:
        """Leaves out the package that the package manager blames, or else all, until the rest can be had."""
        left_out: tuple[str, ...] = ()
        warnings: tuple[str, ...] = ()
        while names := [name for name in kind.names() if name not in left_out]:
            try:
                pins = await self._pins(toolchain, kind, names)
                image = await self._layered(toolchain, parent, kind, names, pins)
                return image, _Chosen(pins, left_out, (*warnings, *kind.remarks(pins)))
            except Unavailable as problem:
                blamed = [name for name in problem.blamed if name in names]
                culprits = blamed[-1:] if blamed and len(warnings) + 1 < _MOST_ATTEMPTS else names
                left_out += tuple(culprits)
                them = "it" if len(culprits) == 1 else "them"
                warnings += (
                    f"{listed(culprits)} cannot be had, so the bot is tried without {them}: {problem}",
                )
        # A registry that has given nothing may be one that knows no package at all.
        staple = attrs.evolve(kind, needs=kind.staple)
        try:
            await self._pins(toolchain, staple, staple.names())
        except Unavailable as problem:
            raise outage(f"a bot's {kind.title}", str(problem)) from None
        return parent, _Chosen((), left_out, warnings)

    async def _has(self, toolchain: Image, kind: Kind) -> bool:
        errand = self._errand(toolchain, kind, kind.inventory, kind.names())
        try:
            return kind.is_provided(await self.fetcher.ask(errand, network=False))
        except Unavailable:
            return False

    async def _pins(self, toolchain: Image, kind: Kind, names: Sequence[str]) -> tuple[str, ...]:
        errand = self._errand(await self._with_manager(toolchain, kind), kind, kind.resolve, names)
        pins = tuple(sorted(kind.pins_in(await self.fetcher.ask(errand))))
        if len(pins) > (most := self.spec.submissions.packages):
            raise Unavailable(f"that would be {len(pins):,} packages in all, and the limit is {most:,}")
        return pins

    async def _layered(
        self, toolchain: Image, parent: Image, kind: Kind, names: Sequence[str], pins: Sequence[str]
    ) -> Image:
        if not pins:
            return parent
        tag = f"{BOT_REPOSITORY}-packages:{image_key(parent['Id'], kind.fetch, tuple(pins))}"
        if found := await self.fetcher.find(tag):
            return found
        errand = self._errand(await self._with_manager(toolchain, kind), kind, kind.fetch, names, pins)
        return await self.fetcher.add_layer(parent, errand, kind.layer, tag)

    async def _with_manager(self, toolchain: Image, kind: Kind) -> Image:
        """The image that gets the network. It never holds a package that a bot chose."""
        return await self.toolchains.with_tool(toolchain, "uv") if isinstance(kind, Wheels) else toolchain

    def _errand(
        self, image: Image, kind: Kind, script: str, names: Sequence[str], pins: Sequence[str] = ()
    ) -> Errand:
        limits = self.spec.submissions
        files = kind.files(names, pins) | {"most_mb": str(limits.packages_mb)}
        what = f"a bot's {kind.title}"
        return Errand(what, image, script, files, limits.packages_mb, limits.fetch_seconds, kind.culprit)


def _kinds(needs: Needs) -> tuple[Kind, Kind, Kind]:
    return Wheels(needs), Crates(needs), DebianPackages(needs)


def _remembered(file: Path) -> Pins | None:
    try:
        pins = restore(orjson.loads(file.read_bytes()), Pins)
        return None if pins.left_out and time.time() - file.stat().st_mtime > _RETRY_SECONDS else pins
    except (OSError, ValueError, InputError):
        return None
