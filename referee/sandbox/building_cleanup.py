"""Frees the disk that bots' builds take. A bot that is needed again is simply built again."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from typing import Literal

from attrs import frozen

from referee.errors import HostError
from referee.sandbox import home
from referee.text import Notify


@frozen
class Freed:
    kind: Literal["build", "image", "packages"]
    name: str
    bytes: int


async def forget_builds(digests: Collection[str], dry_run: bool, notify: Notify) -> list[Freed]:
    """Removes the builds and images of these versions, and the packages that only they used.

    An image in use is left alone.
    """
    # Imported here because docker-py takes a tenth of a second to load.
    from referee.sandbox.docker.images.removal import remove_bot_images

    freed = []
    for folder in sorted(home.cache_folder("builds").iterdir()):
        if folder.name.partition("-")[0] in digests:
            with suppress(OSError):  # another run is removing it
                size = sum(path.lstat().st_size for path in folder.rglob("*"))
                if not dry_run:
                    shutil.rmtree(folder)
                freed.append(Freed("build", str(folder), size))
    try:
        for is_bot, name, size in await remove_bot_images(digests, dry_run):
            freed.append(Freed("image" if is_bot else "packages", name, size))
    except HostError as error:
        notify(f"Images are left as they are. {error}")
    return freed
