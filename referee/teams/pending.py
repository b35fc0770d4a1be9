"""The uploads from before a deadline that have no verdict yet, or that a server has not yet recorded."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from attrs import frozen

from referee.admission.check import Step
from referee.store.database import is_locked
from referee.store.teams import Teams, Upload

POSTPONED = Step(
    "wait", True, "The server cannot finish this check now. Your bot is not blamed, and it is tried again."
)


@frozen
class Arriving:
    """Stands for any uploads that reached the server in time, and that it has not recorded yet."""


def mark_recorded(folder: Path, until: float) -> None:
    """A server's promise that every upload from before this time is in the database.

    It is the date of an empty file, which can be changed on a full disk too.
    """
    with suppress(FileExistsError):
        _mark(folder).touch(exist_ok=False)
    os.utime(_mark(folder), (until, until))


def deciding_uploads(teams: Teams, deadline: datetime) -> list[Upload]:
    """The unchecked uploads that could still become an entry at this deadline."""
    in_time = [upload for upload in teams.undecided() if upload.received < deadline]
    passed = teams.current(deadline) if in_time else {}  # this is polled
    return [one for one in in_time if one.team not in passed or passed[one.team].version < one.version]


def holding_up(teams: Teams, deadline: datetime) -> list[Upload | Arriving]:
    """What the freeze waits for."""
    if _still_arriving(teams.folder, deadline):  # asked first, so that no upload is recorded in between
        return [Arriving()]
    newest = {upload.team: upload for upload in deciding_uploads(teams, deadline)}
    return [
        upload
        for team, upload in newest.items()
        if POSTPONED not in teams.steps(upload)
        and not any(
            later.version > upload.version and later.received < deadline for later in teams.uploads_of(team)
        )
    ]


def _still_arriving(folder: Path, deadline: datetime) -> bool:
    """A server that has ended gave no receipt for what it had not recorded, so nothing waits for it."""
    with suppress(FileNotFoundError):
        if _mark(folder).stat().st_mtime >= deadline.timestamp():
            return False
    return is_locked(folder / "server")


def _mark(folder: Path) -> Path:
    return folder / "server" / "recorded"
