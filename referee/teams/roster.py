"""The organiser's changes to the teams, and taking in a team's upload."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import attrs

from referee.admission.check import Step
from referee.bots.entrant import shelve
from referee.bots.files.intake import read_submission
from referee.errors import InputError, RefereeError, Rejected
from referee.files import sync
from referee.ladder.file import Ladder
from referee.store.results import open_store
from referee.store.teams import Teams, UploadState, open_teams
from referee.teams.names import TakenNames
from referee.text import counted, duration, printable


class SignUpRefused(RefereeError):
    """Its message is for the person who is signing up."""

    def __init__(self, problem: str, wait: int = 0) -> None:
        super().__init__(problem)
        self.wait = wait  # seconds, if waiting helps


@attrs.frozen
class TeamRow:
    team: str
    revoked: bool
    version: int | None  # of its bot
    digest: str | None
    latest: int | None  # the version last uploaded, which the next two describe
    state: UploadState | None
    received: str | None
    unchecked: int


def team_rows(ladder: Ladder) -> Iterator[TeamRow]:
    with open_teams(ladder.folder) as teams:
        current = teams.current()
        for team in teams.all():
            uploads, bot = teams.uploads_of(team.name), current.get(team.name)
            latest = uploads[0] if uploads else None
            yield TeamRow(
                team.name,
                team.revoked,
                version=bot.version if bot else None,
                digest=bot.digest if bot else None,
                latest=latest.version if latest else None,
                state=latest.state if latest else None,
                received=latest.received.isoformat(timespec="seconds") if latest else None,
                unchecked=sum(upload.state is UploadState.WAITING for upload in uploads),
            )


def add_teams(ladder: Ladder, names: Sequence[str]) -> dict[str, str]:
    """Each team's token, in the order given. Adds all of them or none."""
    with open_teams(ladder.folder, write=True) as teams, teams.alone():
        taken = TakenNames(ladder, teams)
        try:
            return {name: teams.add(name) for name in map(taken.claim, names)}
        except InputError as error:
            raise InputError(f"No team was added: {error}") from None


def sign_up(ladder: Ladder, teams: Teams, given: str) -> tuple[str, str]:
    """For someone who has shown the join code. Returns the team's name and its token."""
    settings = ladder.file.server
    with teams.alone():
        if sum(not team.revoked for team in teams.all()) >= settings.max_teams:
            raise SignUpRefused(
                f"The contest is full, with {counted(settings.max_teams, 'team')}. Ask the organiser."
            )
        if wait := seconds_to_wait(teams.sign_up_times(), settings.sign_ups_per_hour):
            raise SignUpRefused(
                f"Too many teams have signed up this hour. Try again in {duration(wait)}.", wait
            )
        taken = TakenNames(ladder, teams, for_organiser=False)
        try:
            name = taken.claim(given)
        except InputError as error:
            raise SignUpRefused(str(error)) from None
        return name, teams.add(name, signed_up=True)


def seconds_to_wait(newest_first: Sequence[datetime], most_an_hour: int) -> int:
    """Until one more is allowed."""
    if len(newest_first) < most_an_hour:
        return 0
    free_at = newest_first[most_an_hour - 1] + timedelta(hours=1)
    return max(0, math.ceil((free_at - datetime.now(UTC)).total_seconds()))


def rename_team(ladder: Ladder, team: str, given: str) -> tuple[str, str]:
    """Returns the old name and the new, as they are stored."""
    with open_teams(ladder.folder, write=True) as teams, teams.alone():
        old = teams.named(team)
        new = TakenNames(ladder, teams, but=old).claim(given)
        teams.rename(old, new)
    return old, new


def remove_teams(ladder: Ladder, names: Sequence[str]) -> None:
    """Forgets them and frees their names. A team that is in a season's record stays, so nobody can inherit it."""
    with open_store(ladder.folder) as store, open_teams(ladder.folder, write=True) as teams, teams.alone():
        entered = {bot: label for label, freeze in store.unbegun().items() for bot in freeze.versions}
        entered |= {
            bot: label for label, terms in store.terms_by_label().items() for bot in terms.entered.names
        }
        for team in dict.fromkeys(map(teams.named, names)):
            if label := next((entered[name] for name in teams.names_of(team) if name in entered), None):
                raise InputError(
                    f"No team was removed: {team} has entered the season {label}, whose record stays."
                    " `referee teams revoke` withdraws it from later seasons."
                )
            teams.remove(team)


def reject_upload(ladder: Ladder, team: str, version: int, reason: str) -> None:
    """Fails an upload, whatever its check said or would say. A frozen season keeps it."""
    with open_teams(ladder.folder, write=True) as teams, teams.alone():
        uploads = {upload.version: upload for upload in teams.uploads_of(teams.named(team))}
        if version not in uploads:
            raise InputError(
                f"{printable(team)} has no version {version}. `referee teams list` shows its latest."
            )
        upload = uploads[version]
        steps = [*teams.steps(upload), Step("the organiser's decision", False, reason)]
        teams.advance(upload, UploadState.FAILED, upload.digest, steps)


def shelve_upload(ladder: Ladder, file: Path) -> tuple[str | None, list[Step]]:
    """Its digest, once its files are on the disk. If it is no bot, None and the step that says why."""
    try:
        source = read_submission(file, ladder.setup.sandbox.submissions)
    except Rejected as reason:
        return None, [Step("files", False, str(reason))]
    shelve(source, ladder.shelf)
    for folder in (ladder.shelf, ladder.folder):
        sync(folder)
    return source.digest, []
