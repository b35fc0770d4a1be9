"""The uploads from before a deadline that have no verdict yet."""

from datetime import datetime

from referee.admission.check import Step
from referee.store.teams import Teams, Upload

POSTPONED = Step(
    "wait", True, "The server cannot finish this check now. Your bot is not blamed, and it is tried again."
)


def deciding_uploads(teams: Teams, deadline: datetime) -> list[Upload]:
    """The unchecked uploads that could still become an entry at this deadline."""
    passed = teams.current(deadline)
    return [
        upload
        for upload in teams.undecided()
        if upload.received < deadline
        and (upload.team not in passed or passed[upload.team].version < upload.version)
    ]


def holding_up(teams: Teams, deadline: datetime) -> list[Upload]:
    """The unchecked uploads that the freeze waits for."""
    newest = {upload.team: upload for upload in deciding_uploads(teams, deadline)}
    return [
        upload
        for team, upload in newest.items()
        if POSTPONED not in teams.steps(upload)
        and not any(
            later.version > upload.version and later.received < deadline for later in teams.uploads_of(team)
        )
    ]
