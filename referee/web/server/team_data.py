"""What a team may see of itself. Everything here starts from the team's name, which its token gave."""

from typing import Any

import attrs
from attrs import frozen

from referee.bots.intake import bot_name
from referee.ladder.deadlines import public_seasons, season_after, withheld_labels
from referee.ladder.entrants import find_bots
from referee.ladder.file import Ladder
from referee.ladder.listed_seasons import ListedSeason
from referee.ladder.season import Season
from referee.ladder.store.results import Store, open_store
from referee.ladder.store.teams import Teams, Upload, UploadState, open_teams
from referee.report.logs import log_paragraphs
from referee.web.site.addresses import season_folder


@frozen
class SeasonRow:
    label: str | None  # None for practice
    listed: ListedSeason | None = None
    hidden: bool = False
    frozen: bool = False
    version: int | None = None
    logs: str | None = None  # the address below team/


@frozen
class Overview:
    uploads: list[Upload]
    current: Upload | None
    seasons: list[SeasonRow]


def overview(ladder: Ladder, team: str) -> Overview:
    with open_store(ladder.folder) as store, open_teams(ladder.folder) as teams:
        uploads, withheld = teams.uploads_of(team), withheld_labels(ladder)
        played = {
            season.label: (version, season_folder(season))
            for season, version in _own_seasons(ladder, store, teams, team)
        }
        rows = []
        for listed in ladder.file.seasons:
            freeze, hidden = teams.frozen(listed.label), listed.label in withheld
            # Who qualified for a hidden season may be the result of another.
            version = freeze.versions.get(team) if freeze and not hidden else None
            logs = played.pop(listed.label, (None, None))[1]
            rows.append(SeasonRow(listed.label, listed, hidden, freeze is not None, version, logs))
    rows += [SeasonRow(label, version=version, logs=logs) for label, (version, logs) in played.items()]
    return Overview(uploads, _current(uploads), rows)


def team_data(ladder: Ladder, team: str) -> dict[str, Any]:
    with open_teams(ladder.folder) as teams:
        uploads = teams.uploads_of(team)
    current = _current(uploads)
    return {
        "team": team,
        "ladder": ladder.name,
        "upload_mb": ladder.file.server.upload_mb,
        "uploads_per_hour": ladder.file.server.uploads_per_hour,
        "current": current and current.version,
        "uploads": [_receipt(upload) for upload in uploads],
    }


def upload_data(ladder: Ladder, team: str, version: int) -> dict[str, Any] | None:
    with open_teams(ladder.folder) as teams:
        uploads = teams.uploads_of(team)
        if (upload := next((one for one in uploads if one.version == version), None)) is None:
            return None
        # Read second, so that a verdict never comes with fewer than all its steps.
        steps = [attrs.asdict(step) for step in teams.steps(upload)]
    season, current = season_after(ladder, upload.received), _current(uploads)
    return _receipt(upload) | {
        "season": season and season.label,
        "late": season is None and bool(ladder.file.seasons),
        "current": current and current.version,
        "steps": steps,
    }


def logs(ladder: Ladder, team: str, folder: str) -> tuple[Season, list[str]] | None:
    """The season and the paragraphs of `referee logs`."""
    with open_store(ladder.folder) as store, store.snapshot(), open_teams(ladder.folder) as teams:
        for season, _ in _own_seasons(ladder, store, teams, team):
            if season_folder(season) == folder:
                return season, list(log_paragraphs(store, season, team))
    return None


def _own_seasons(ladder: Ladder, store: Store, teams: Teams, team: str) -> list[tuple[Season, int | None]]:
    """The public seasons in which the bot of this name was the team's upload, and with which version."""
    uploads = [upload for upload in teams.uploads_of(team) if upload.digest]
    found: list[tuple[Season, int | None]] = []
    for season in public_seasons(ladder, store):
        freeze = teams.frozen(season.label) if season.label else None
        if entry := next((entry for entry in season.plan.entries if entry.bot == team), None):
            versions = [upload.version for upload in uploads if upload.digest == entry.digest]
            if versions and not entry.house:
                found.append((season, freeze.versions.get(team) if freeze else versions[0]))
        elif freeze and team in freeze.versions:
            found.append((season, freeze.versions[team]))
        elif not freeze and uploads and _left_out(ladder, season, team):
            found.append((season, None))
    return found


def _left_out(ladder: Ladder, season: Season, team: str) -> bool:
    """The reason quotes a build or a log, so it must not be that of another bot with the team's name."""
    return any(left.bot == team for left in season.plan.excluded) and all(
        bot_name(path) != team for path in find_bots(ladder, lambda _: None)
    )


def _current(uploads: list[Upload]) -> Upload | None:
    return next((upload for upload in uploads if upload.state is UploadState.PASSED), None)


def _receipt(upload: Upload) -> dict[str, Any]:
    return {
        "team": upload.team,
        "version": upload.version,
        "received": upload.received.isoformat(timespec="milliseconds"),
        "digest": upload.digest,
        "state": "waiting" if upload.state is UploadState.UNPACKING else str(upload.state),
    }
