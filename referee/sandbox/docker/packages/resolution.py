"""Gives a bot the packages that it declares: resolves them to pins, and makes the image that has those.

The rules:
- Needs that the language's image meets already are not fetched.
- Resolved needs are remembered on this machine, and an image is shared by all bots with the same pins.
- A package that cannot be had is a warning. A registry that does not answer raises NoImage.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import attrs
import orjson

from referee.bots.recipes.needs import Needs, Pins
from referee.errors import InputError, NoImage
from referee.files import drafting
from referee.sandbox import home
from referee.sandbox.dependencies import Selection, Unavailable, select
from referee.sandbox.docker.images.dockerfile import BOT_REPOSITORY
from referee.sandbox.docker.images.layers import Image, image_key
from referee.sandbox.docker.packages.fetch import Errand, Fetcher
from referee.sandbox.docker.packages.kinds import Crates, DebianPackages, Kind, Wheels
from referee.sandbox.docker.packages.tools import with_uv
from referee.sandbox.spec import SandboxSpec
from referee.settings import restore, to_json

PACKAGES_REPOSITORY = f"{BOT_REPOSITORY}-packages"
_RETRY_SECONDS = 24 * 3600  # after which a package that could not be had is asked for again


@attrs.frozen
class Packages:
    fetcher: Fetcher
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

    async def added_to(self, toolchain: Image, needs: Needs, pins: Pins) -> Image:
        image = toolchain
        for kind, pinned in zip(_kinds(needs), (pins.wheels, pins.crates, pins.debian), strict=True):
            names = [name for name in kind.names() if name not in pins.left_out]
            try:
                image = await self._layered(toolchain, image, kind, names, pinned)
            except Unavailable as problem:
                raise NoImage(
                    f"The {kind.title} that a bot was first built with cannot be fetched again.\n{problem}\n"
                    "Check the host's registry settings, and the limits under [submissions]."
                ) from None
        return image

    async def _resolve(self, toolchain: Image, needs: Needs) -> Pins:
        image, chosen = toolchain, []
        for kind in _kinds(needs):
            if not kind.names() or await self._is_provided(toolchain, kind):
                found = Selection()
            elif self.spec.dependencies:
                found = await select(kind.names(), partial(self._attempt, toolchain, image, kind))
            else:
                found = Selection(left_out=dict.fromkeys(kind.names(), ""))
            names = [name for name in kind.names() if name not in found.left_out]
            image = await self._layered(toolchain, image, kind, names, found.pins)
            chosen.append(found)
        wheels, crates, debian = (found.pins for found in chosen)
        left_out = {name: reason for found in chosen for name, reason in found.left_out.items()}
        if left_out and not self.spec.dependencies:
            warning = (
                f"This contest fetches no packages. Of {', '.join(left_out)}, it has only what its image has."
            )
            return Pins(warnings=(warning,))
        warnings = (
            f"{name} cannot be had, so the bot is tried without it: {why}" for name, why in left_out.items()
        )
        return Pins(debian, wheels, crates, tuple(left_out), tuple(warnings))

    async def _is_provided(self, toolchain: Image, kind: Kind) -> bool:
        errand = self._errand(toolchain, kind, kind.inventory, kind.names())
        try:
            return kind.is_provided(await self.fetcher.ask(errand, network=False))
        except Unavailable:
            return False

    async def _attempt(
        self, toolchain: Image, parent: Image, kind: Kind, names: Sequence[str], keep: bool
    ) -> tuple[str, ...]:
        manager = await self._with_manager(toolchain, kind)
        pins = tuple(
            sorted(kind.pins_in(await self.fetcher.ask(self._errand(manager, kind, kind.resolve, names))))
        )
        if len(pins) > (most := self.spec.submissions.packages):
            raise Unavailable(f"that would be {len(pins):,} packages in all, and the limit is {most:,}")
        if keep:
            await self._layered(toolchain, parent, kind, names, pins)
        elif pins:
            await self.fetcher.download(self._errand(manager, kind, kind.fetch, names, pins), len)
        return pins

    async def _layered(
        self, toolchain: Image, parent: Image, kind: Kind, names: Sequence[str], pins: Sequence[str]
    ) -> Image:
        if not pins:
            return parent
        tag = f"{PACKAGES_REPOSITORY}:{image_key(parent['Id'], kind.title, tuple(pins))}"
        if found := await self.fetcher.find(tag):
            return found
        errand = self._errand(await self._with_manager(toolchain, kind), kind, kind.fetch, names, pins)
        return await self.fetcher.add_layer(parent, errand, kind.layer, tag)

    async def _with_manager(self, toolchain: Image, kind: Kind) -> Image:
        """The image that gets the network. It never holds a package that a bot chose."""
        return await with_uv(self.fetcher, toolchain) if isinstance(kind, Wheels) else toolchain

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
