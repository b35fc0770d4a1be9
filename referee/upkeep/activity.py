"""What a server's checker and player are doing, kept in a small file each for `status` and /healthz."""

import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import orjson
import trio
from attrs import define, field

from referee.errors import InputError
from referee.files import drafting
from referee.settings import restore, to_json

Role = Literal["checker", "player"]
ROLES: tuple[Role, ...] = ("checker", "player")

_BEAT_SECONDS = 1
_SILENT_SECONDS = 120
# Longer than the making of any image, so that it catches only work that will never end.
_STALLED_SECONDS = 2 * 3600


@define
class Activity:
    """Times are seconds since 1970."""

    doing: list[str] = field(factory=list)
    games: int = 0  # played so far, of `total`
    total: int = 0
    began: float = 0.0  # playing those
    cores: int = 0
    cluster: str | None = None
    obstacles: dict[str, str] = field(factory=dict)  # by season's label, or by "" for anything else
    failure: str | None = None  # why the process last ended
    beat: float = 0.0
    advanced: float = 0.0  # when `doing` or `games` last changed

    def show_progress(self, games: int, total: int) -> None:
        if not games:
            self.began = time.time()
        self.games, self.total = games, total

    def trouble(self) -> str | None:
        """Why its process counts as stuck, if it does."""
        if self.failure:
            return f"keeps failing: {self.failure}"
        if (silence := time.time() - self.beat) > _SILENT_SECONDS:
            return f"has not been heard from for {silence:.0f} s"
        if self.doing and self.beat - self.advanced > _STALLED_SECONDS:
            return f"has made no progress for {_STALLED_SECONDS // 3600} hours"
        return None


def read_activity(folder: Path, role: Role) -> Activity | None:
    with suppress(OSError, orjson.JSONDecodeError, InputError):
        return restore(orjson.loads(_file(folder, role).read_bytes()), Activity)
    return None


def write_activity(folder: Path, role: Role, activity: Activity) -> None:
    """On a full disk the old file stays, and its age shows the trouble."""
    activity.beat = time.time()
    with suppress(OSError), drafting(_file(folder, role)) as draft:
        draft.write_bytes(to_json(activity))


async def keep_beating(folder: Path, role: Role, activity: Activity) -> None:
    """The first beat comes after a pause, so a process that fails as it starts never looks well."""
    last = None
    while True:
        await trio.sleep(_BEAT_SECONDS)
        if (state := (list(activity.doing), activity.games)) != last:
            last, activity.advanced = state, time.time()
        write_activity(folder, role, activity)


def is_silent(folder: Path, role: Role, started: float) -> bool:
    """Whether a process has stopped beating though the disk would let it, so that only a restart can help."""
    activity = read_activity(folder, role) or Activity()
    return (
        time.time() - max(activity.beat, started) > 5 * _SILENT_SECONDS
        and shutil.disk_usage(folder).free > 1 << 20
    )


def stuck(folder: Path) -> list[str]:
    """For a running server: a sentence for each of its two processes that is stuck."""
    troubles = {role: (read_activity(folder, role) or Activity()).trouble() for role in ROLES}
    return [f"The {role} {trouble}" for role, trouble in troubles.items() if trouble]


def _file(folder: Path, role: Role) -> Path:
    return folder / "server" / f"{role}.json"
