"""Removes bots' images, and the images of packages that no other bot stands on."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from referee.sandbox.docker.engine.calls import Engine, Refused
from referee.sandbox.docker.images.base import IMAGE_LABEL, SOURCE_LABEL
from referee.sandbox.docker.images.layers import Image


async def remove_bot_images(digests: Collection[str], dry_run: bool) -> list[tuple[bool, str, int]]:
    """For each image removed: whether it is a bot's own, its name, and the bytes that only it took."""
    engine = Engine()
    await engine.connect()
    listing = await engine.call("list images", lambda api: api.images(filters={"label": IMAGE_LABEL}))
    images = [found for each in listing if (found := await engine.find_image(each["Id"]))]
    removed: list[Image] = []
    freed = []
    for image in sorted(images, key=lambda image: -len(_layers(image))):
        labels = image["Config"]["Labels"]
        is_bot = labels[IMAGE_LABEL] == "bot"
        if is_bot:
            wanted = labels.get(SOURCE_LABEL) in digests
        else:
            above = [other for other in images if _stands_on(other, image)]
            wanted = (
                labels[IMAGE_LABEL] == "packages" and bool(above) and all(each in removed for each in above)
            )
        if wanted and (dry_run or await _remove(engine, image)):
            removed.append(image)
            below = max((other["Size"] for other in images if _stands_on(image, other)), default=0)
            freed.append((is_bot, (image["RepoTags"] or [image["Id"]])[0], image["Size"] - below))
    return freed


async def _remove(engine: Engine, image: Image) -> bool:
    with suppress(Refused):  # a container or another image uses it
        await engine.call("remove an image", lambda api: api.remove_image(image["Id"]))
        return True
    return False


def _layers(image: Image) -> list[Any]:
    return list(image["RootFS"].get("Layers") or ())


def _stands_on(upper: Image, lower: Image) -> bool:
    below = _layers(lower)
    return len(_layers(upper)) > len(below) and _layers(upper)[: len(below)] == below
