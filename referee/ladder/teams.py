"""The organiser's changes to the teams, and taking in a team's upload."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from referee.admission.check import Step
from referee.bots.entrant import MOST_NAME_CHARACTERS, shelve
from referee.bots.intake import bot_name, read_submission
from referee.errors import InputError, RefereeError, Rejected
from referee.files import NotText, encoding_of, sync
from referee.ladder.entrants import find_bots
from referee.ladder.file import Ladder
from referee.ladder.store.teams import Upload, UploadState, name_key, open_teams
from referee.text import printable, shortened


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
                unchecked=sum(
                    upload.state in (UploadState.UNPACKING, UploadState.WAITING) for upload in uploads
                ),
            )


def add_teams(ladder: Ladder, names: Sequence[str]) -> dict[str, str]:
    """Each team's token. Adds all of them or none."""
    taken = {
        name_key(bot_name(path)): "a bot of the ladder file" for path in find_bots(ladder, lambda _: None)
    }
    tokens = {}
    with open_teams(ladder.folder, write=True) as teams, teams.alone():
        taken |= {name_key(team.name): "a team already" for team in teams.all()}
        for name in map(_usable, names):
            if holder := taken.get(name_key(name)):
                raise InputError(f"No team was added: {name} is the name of {holder}. Choose another.")
            taken[name_key(name)] = "another team in this list"
            tokens[name] = teams.add(name)
    return tokens


def read_names(data: bytes) -> list[str]:
    """One to a line, as any editor saves them."""
    try:
        text = data.decode(encoding_of(data))
    except NotText:
        raise InputError(
            "The list of teams is not UTF-8. Save it as UTF-8, with one name to a line."
        ) from None
    return [line for line in text.splitlines() if line.strip()]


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


def take_upload(ladder: Ladder, upload: Upload, file: Path) -> Upload:
    """Once this returns, the upload is on the disk, and a receipt may be given."""
    steps, digest = [], None
    try:
        source = read_submission(file)
        shelve(source, ladder.shelf)
        for folder in (ladder.shelf, ladder.folder):
            sync(folder)
        digest = source.digest
    except Rejected as reason:
        steps = [Step("files", False, str(reason))]
    except (RefereeError, OSError):
        steps = [
            Step("save", False, "The server could not save it. Tell the organiser, and upload it again.")
        ]
        raise
    finally:
        state = UploadState.WAITING if digest else UploadState.FAILED
        with open_teams(ladder.folder, write=True) as teams:
            teams.advance(upload, state, digest, steps)
    return attrs.evolve(upload, state=state, digest=digest)


def _usable(given: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", given).split())
    if not 0 < len(name) <= MOST_NAME_CHARACTERS or not name.isprintable():
        raise InputError(
            f'No team was added: "{printable(shortened(given, 40))}" cannot be a name.'
            f" Use 1 to {MOST_NAME_CHARACTERS} visible characters."
        )
    return name
