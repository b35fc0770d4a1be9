"""The base image and each language's image, made on first use."""

import hashlib
import json
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import docker.auth
from docker.credentials.errors import StoreError
from docker.errors import DockerException

from referee.bots.files.source import Source
from referee.bots.recipes.languages import Language
from referee.bots.recipes.recipe import Recipe
from referee.errors import HostError, NoImage
from referee.notices import Notify
from referee.sandbox import home
from referee.sandbox.docker.engine.calls import Api, Engine, Refused
from referee.sandbox.docker.images import debootstrap
from referee.sandbox.docker.images.build import BuildFailed, build_image, failure_in
from referee.sandbox.log import Log
from referee.tasks import showing_progress

BASE = "referee/base"
IMAGE_LABEL = "referee.image"  # base, language, packages or bot
SOURCE_LABEL = "referee.source"  # a bot's digest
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
_REMAPPED = (
    "\nWith userns-remap this step cannot use the host's network, so Debian's mirror and any proxy"
    " must be reachable from Docker's default bridge."
)


class Images:
    def __init__(self, engine: Engine, base_image: str | None, scratch: Path, notify: Notify) -> None:
        self._engine = engine
        self._base_image = base_image
        self.scratch = scratch
        self.notify = notify
        self._known: dict[object, dict[str, Any]] = {}

    async def language(self, name: str, needs: Language | Recipe) -> dict[str, Any]:
        """The engine's description of the image named, or of the base image, with the packages added."""
        key = needs.image, needs.packages, needs.warm_up, needs.tools
        if key not in self._known:
            try:
                parent = await (self.named(needs.image) if needs.image else self.base())
            except Refused as error:
                raise NoImage(f"{error}\nCheck languages.{name}.image and docker.base_image.") from None
            parent = await self.extended(name, parent, needs.packages, needs.warm_up)
            self._known[key] = await self.extended(name, parent, needs.tools)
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
        self.notify(f"Pulling {name}.")
        reports: list[dict[str, Any]] = []

        def pull(api: Api) -> None:
            for report in api.pull(name, stream=True, decode=True, auth_config=_credentials(name)):
                reports[:] = [report]

        async with showing_progress(
            self.notify, f"Pulling {name}", lambda: "".join(r.get("status", "") for r in reports)
        ):
            await self._engine.call(f"pull {name}", pull, abandon=True)
        if found := await self._engine.find_image(name):
            return found
        failure = failure_in(reports[-1]) if reports else None
        raise Refused(f"Docker could not pull {name}: {failure['message'] if failure else 'no answer'}")

    async def _bootstrap(self, unpulled: Refused) -> None:
        self.notify(
            "No registry has it, so the base image is made with debootstrap. That takes about a minute."
        )
        try:
            log = Log()
            async with showing_progress(self.notify, "Making the base image", log.text):
                archive = await debootstrap.write_root_archive(self.scratch, log)
        except HostError as error:
            raise HostError(
                f"There is no base image. {unpulled}\n{error}\nOr name an image under docker.base_image."
            ) from None
        changes = [f"LABEL {IMAGE_LABEL}=base"]
        async with showing_progress(self.notify, "Importing the base image"):
            await self._engine.call(
                "import the base image",
                lambda api: api.import_image(str(archive), BASE, changes=changes),
                abandon=True,
            )
        archive.unlink()

    async def extended(
        self, name: str, parent: dict[str, Any], packages: Sequence[str], warm_up: str = ""
    ) -> dict[str, Any]:
        """`parent` with Debian packages that we or the organiser chose. Never for a bot's own list."""
        if not packages:
            return parent
        dockerfile = _LANGUAGE_DOCKERFILE.format(parent=parent["Id"])
        if warm_up:  # It only saves time, and may fail with an organiser's own list of packages.
            script = f"({warm_up}) || true"
            dockerfile += f"RUN {json.dumps(['sh', '-c', script])}\n"
        key = hashlib.sha256(repr((parent["Id"], tuple(sorted(packages)), warm_up)).encode()).hexdigest()[:32]
        tag = f"referee/language:{key}"
        log = Log()
        async with (
            showing_progress(self.notify, f"Making the {name} image", log.text),
            home.exclusively(key),
        ):
            if not await self._engine.find_image(tag):
                self.notify(f"Making the {name} image, once: {' '.join(packages)}.")
                arguments = {"MIRROR": await debootstrap.host_mirror() or "", "PACKAGES": " ".join(packages)}
                about = await self._engine.call("describe itself", lambda api: api.info())
                remapped = "name=userns" in (about.get("SecurityOptions") or ())
                try:
                    await build_image(
                        self._engine,
                        Source({"Dockerfile": dockerfile.encode()}),
                        tag,
                        seconds=3600,
                        log=log,
                        network_mode="default" if remapped else "host",  # for our own package step only
                        buildargs=arguments | await debootstrap.host_proxy(),
                        labels={IMAGE_LABEL: "language"},
                    )
                except BuildFailed as error:
                    raise NoImage(
                        f"The {name} image could not be made:\n{str(error)[-1500:]}\n"
                        f"Check the host's apt settings and languages.{name}.packages."
                        + (_REMAPPED if remapped else "")
                    ) from None
        return await self.named(tag)


def _credentials(image: str) -> dict[str, Any]:
    """The user's login at the image's registry. None is needed for most, so a missing helper is no error."""
    with warnings.catch_warnings(action="ignore"), suppress(DockerException, StoreError):
        registry, _ = docker.auth.resolve_repository_name(image)
        return dict(docker.auth.load_config().resolve_authconfig(registry) or {})
    return {}
