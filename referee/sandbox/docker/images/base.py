"""The base image, made on first use, and the images that the ladder file names."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import docker.auth
from docker.credentials.errors import StoreError
from docker.errors import DockerException

from referee.errors import HostError
from referee.sandbox import home
from referee.sandbox.docker.engine.calls import Api, Engine, Refused
from referee.sandbox.docker.images import debootstrap
from referee.sandbox.docker.images.layers import Image
from referee.sandbox.log import Log
from referee.tasks import showing_progress
from referee.text import Notify

BASE = "referee/base"
BOT_REPOSITORY = "referee-bot"
IMAGE_LABEL = "referee.image"  # base, language, packages or bot
SOURCE_LABEL = "referee.source"  # a bot's digest
_UPSTREAM = f"debian:{debootstrap.SUITE}-slim"


class Images:
    def __init__(self, engine: Engine, base_image: str | None, scratch: Path, notify: Notify) -> None:
        self._engine = engine
        self._base_image = base_image
        self.scratch = scratch
        self.notify = notify

    async def base(self) -> Image:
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

    async def named(self, name: str) -> Image:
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
        raise Refused(f"Docker could not pull {name}: {failure or 'no answer'}")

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


def failure_in(report: dict[str, Any]) -> str | None:
    """The failure in one report of a build or a pull. Newer engines give only `errorDetail`."""
    return (report.get("errorDetail") or {}).get("message") or report.get("error")


def _credentials(image: str) -> dict[str, Any]:
    """The user's login at the image's registry. None is needed for most, so a missing helper is no error."""
    with warnings.catch_warnings(action="ignore"), suppress(DockerException, StoreError):
        registry, _ = docker.auth.resolve_repository_name(image)
        return dict(docker.auth.load_config().resolve_authconfig(registry) or {})
    return {}
