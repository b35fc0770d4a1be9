"""The base image and each language's image, made on first use."""

import hashlib
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import trio

from referee.bots.languages import Language
from referee.bots.recipe import Recipe
from referee.bots.source import Source
from referee.errors import HostError, NoImage
from referee.notices import Notify
from referee.sandbox import home
from referee.sandbox.docker import debootstrap
from referee.sandbox.docker.engine import Api, Engine, Refused
from referee.sandbox.log import Log
from referee.tasks import showing_progress

BASE = "referee/base"
IMAGE_LABEL = "referee.image"
_UPSTREAM = f"debian:{debootstrap.SUITE}-slim"
_LANGUAGE_DOCKERFILE = f"""\
FROM {{parent}}
USER root
ARG MIRROR
ARG PACKAGES
RUN set -e; export DEBIAN_FRONTEND=noninteractive; \\
    echo "deb $MIRROR {debootstrap.SUITE} main" >/tmp/mirror.list; \\
    from='-o Dir::Etc::SourceList=/tmp/mirror.list -o Dir::Etc::SourceParts=-'; \\
    [ -n "$MIRROR" ] && grep -q {debootstrap.SUITE} /etc/os-release && apt-get $from update --error-on=any \\
        || {{{{ from=; apt-get update; }}}}; \\
    mkdir -p /usr/share/man/man1; \\
    apt-get $from install -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io -- $PACKAGES; \\
    apt-get clean; rm -rf /var/lib/apt/lists/* /tmp/mirror.list /var/log/apt/*
"""


class BuildFailed(HostError):
    """`docker build` ran and failed. The message is its output."""


class Images:
    def __init__(self, engine: Engine, base_image: str | None, scratch: Path, notify: Notify) -> None:
        self._engine = engine
        self._base_image = base_image
        self._scratch = scratch
        self._notify = notify
        self._known: dict[object, dict[str, Any]] = {}

    async def language(self, name: str, needs: Language | Recipe) -> dict[str, Any]:
        """The engine's description of the image named, or of the base image, with the packages added."""
        key = needs.image, needs.packages, needs.warm_up
        if key not in self._known:
            try:
                parent = await (self.named(needs.image) if needs.image else self.base())
            except Refused as error:
                raise NoImage(f"{error}\nCheck languages.{name}.image and docker.base_image.") from None
            self._known[key] = (
                await self._extend(name, parent["Id"], needs.packages, needs.warm_up)
                if needs.packages
                else parent
            )
        return self._known[key]

    async def base(self) -> dict[str, Any]:
        if self._base_image:
            return await self.named(self._base_image)
        async with home.exclusively("base"):
            if not await self._engine.find_image(BASE):
                try:
                    pulled = await self.named(_UPSTREAM)
                    await self._engine.call("tag an image", lambda api: api.tag(pulled["Id"], BASE))
                except Refused as unpulled:
                    await self._bootstrap(unpulled)
        return await self.named(BASE)

    async def named(self, name: str) -> dict[str, Any]:
        """A local image, pulled if need be."""
        if found := await self._engine.find_image(name):
            return found
        self._notify(f"Pulling {name}.")
        reports: list[dict[str, Any]] = []

        def pull(api: Api) -> None:
            for report in api.pull(name, stream=True, decode=True):
                reports[:] = [report]

        async with showing_progress(
            self._notify, f"Pulling {name}", lambda: "".join(r.get("status", "") for r in reports)
        ):
            await self._engine.call(f"pull {name}", pull, abandon=True)
        if found := await self._engine.find_image(name):
            return found
        raise Refused(f"Docker could not pull {name}: {reports[-1].get('error') if reports else 'no answer'}")

    async def build(self, context: Source, tag: str, seconds: float, log: Log, **options: Any) -> None:
        """Raises BuildFailed with the end of the output."""
        responses = []

        def build(api: Api) -> bool:
            # docker-py hides the response, and only hanging up makes the engine stop a build.
            api.hooks["response"].append(keep := lambda response, **_: responses.append(response))
            try:
                reports = api.build(
                    fileobj=io.BytesIO(context.pack()),
                    custom_context=True,
                    tag=tag,
                    rm=True,
                    forcerm=True,
                    decode=True,
                    use_config_proxy=False,
                    **options,
                )
            finally:
                api.hooks["response"].remove(keep)
            for report in reports:
                text = report.get("stream") or report.get("error") or ""
                log.add(re.sub(r"\x1b\[(91|0)m", "", text).encode(errors="replace"))
                if "error" in report:
                    return False
            return True

        try:
            with trio.move_on_after(seconds) as clock:
                if await self._engine.call("build an image", build, abandon=True):
                    return
        finally:
            for response in responses:
                _hang_up(response)
        raise BuildFailed(
            log.text() + (f"\nStopped after {seconds:.0f} s." if clock.cancelled_caught else "")
        )

    async def _bootstrap(self, unpulled: Refused) -> None:
        self._notify(
            "No registry has it, so the base image is made with debootstrap. That takes about a minute."
        )
        try:
            log = Log()
            async with showing_progress(self._notify, "Making the base image", log.text):
                archive = await debootstrap.write_root_archive(self._scratch, log)
        except HostError as error:
            raise HostError(
                f"There is no base image. {unpulled}\nAnd {error}, or name an image under docker.base_image."
            ) from None
        changes = [f"LABEL {IMAGE_LABEL}=base"]
        async with showing_progress(self._notify, "Importing the base image"):
            await self._engine.call(
                "import the base image",
                lambda api: api.import_image(str(archive), BASE, changes=changes),
                abandon=True,
            )
        archive.unlink()

    async def _extend(self, name: str, parent: str, packages: Sequence[str], warm_up: str) -> dict[str, Any]:
        dockerfile = _LANGUAGE_DOCKERFILE.format(parent=parent)
        if warm_up:  # It only saves time, and may fail with an organiser's own list of packages.
            script = f"({warm_up}) || true"
            dockerfile += f"RUN {json.dumps(['sh', '-c', script])}\n"
        key = hashlib.sha256(repr((dockerfile, sorted(packages))).encode()).hexdigest()[:16]
        tag = f"referee/language:{key}"
        log = Log()
        async with (
            showing_progress(self._notify, f"Making the {name} image", log.text),
            home.exclusively(key),
        ):
            if not await self._engine.find_image(tag):
                self._notify(f"Making the {name} image, once: {' '.join(packages)}.")
                arguments = {"MIRROR": await debootstrap.host_mirror() or "", "PACKAGES": " ".join(packages)}
                try:
                    await self.build(
                        Source({"Dockerfile": dockerfile.encode()}),
                        tag,
                        seconds=3600,
                        log=log,
                        network_mode="host",  # for our own package step only
                        buildargs=arguments | await debootstrap.host_proxy(),
                        labels={IMAGE_LABEL: "language"},
                    )
                except BuildFailed as error:
                    raise NoImage(
                        f"The {name} image could not be made:\n{str(error)[-1500:]}\n"
                        f"Check the host's apt settings and languages.{name}.packages."
                    ) from None
        return await self.named(tag)


def _hang_up(response: Any) -> None:
    try:
        response.raw.shutdown()
    except (OSError, ValueError, RuntimeError):  # it has ended by itself
        return
