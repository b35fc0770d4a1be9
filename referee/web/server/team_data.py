"""What a team may see of itself. Everything here starts from the team's name, which its token gave."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import attrs
from attrs import frozen

from referee.ladder.entrants import listed_names
from referee.ladder.file import Ladder
from referee.ladder.listed_seasons import ListedSeason
from referee.season.game_record import GameRecord, parse_record
from referee.season.season import Season
from referee.store.teams import Teams, Upload, UploadState, open_teams
from referee.tournament.deadlines import season_after
from referee.web.server.advice import CheckFault
from referee.web.server.site_cache import Calendar
from referee.web.site.addresses import season_folder


@frozen
class OwnSeason:
    """A public season that the team entered."""

    season: Season
    bot: str  # the team's name at the time
    version: int | None  # None if it was left out, and nothing says which upload that was

    @property
    def folder(self) -> str:
        return season_folder(self.season)


@frozen
class SeasonRow:
    label: str | None  # None for practice
    listed: ListedSeason | None = None
    hidden: bool = False
    frozen: bool = False
    version: int | None = None
    played: OwnSeason | None = None


@frozen
class Overview:
    uploads: list[Upload]
    current: Upload | None
    seasons: list[SeasonRow]
    next_season: ListedSeason | None


def overview(calendar: Calendar, teams: Teams, team: str) -> Overview:
    uploads, frozen = teams.uploads_of(team), {season.label for season in calendar.public}
    played = {own.season.label: own for own in own_seasons(calendar, teams, team)}
    rows = []
    for listed in calendar.listed:
        own, hidden = played.pop(listed.label, None), listed.label in calendar.withheld
        rows.append(
            SeasonRow(listed.label, listed, hidden, listed.label in frozen, own.version if own else None, own)
        )
    rows += [SeasonRow(label, version=own.version, played=own) for label, own in played.items()]
    ahead = (listed for listed in calendar.listed if listed.deadline and datetime.now(UTC) < listed.due)
    return Overview(uploads, _current(uploads), rows, next(ahead, None))


def team_data(ladder: Ladder, team: str) -> dict[str, Any]:
    with open_teams(ladder.folder) as teams:
        uploads = teams.uploads_of(team)
    current = _current(uploads)
    return {
        "team": team,
        "ladder": ladder.name,
        "upload_mb": ladder.file.server.upload_mb,
        "uploads_per_hour": ladder.file.server.uploads_per_hour,
        "size_mb": ladder.setup.sandbox.submissions.size_mb,
        "files": ladder.setup.sandbox.submissions.files,
        "current": current and current.version,
        "uploads": [_receipt(upload) for upload in uploads],
    }


def upload_data(ladder: Ladder, team: str, version: int) -> dict[str, Any] | None:
    with open_teams(ladder.folder) as teams:
        uploads = teams.uploads_of(team)
        if (upload := _numbered(uploads, version)) is None:
            return None
        # Read second, so that a verdict never comes with fewer than all its steps.
        steps = [attrs.asdict(step) for step in teams.steps(upload)]
        export = check_games(teams, team, version)
    season, current = season_after(ladder, upload.received), _current(uploads)
    return _receipt(upload) | {
        "season": season and season.label,
        "late": season is None and bool(ladder.file.seasons),
        "current": current and current.version,
        "steps": steps,
        "fault": export and attrs.asdict(_fault_in(export)),
    }


def check_games(teams: Teams, team: str, version: int) -> bytes | None:
    upload = _numbered(teams.uploads_of(team), version)
    return teams.check_games(upload) if upload and upload.state is UploadState.FAILED else None


def last_game(export: bytes) -> GameRecord:
    return parse_record(export.splitlines()[-1])


def _fault_in(export: bytes) -> CheckFault:
    last = last_game(export)
    return CheckFault(last.id, last.forfeited[0].seat, last.game_digest is not None)


def own_seasons(calendar: Calendar, teams: Teams, team: str) -> Iterator[OwnSeason]:
    """Where a bot with one of the team's names was its upload, and not a namesake. The last played first."""
    names, versions = teams.names_of(team), teams.versions_of(team)
    for season in calendar.public:
        own = season.terms.lineup.only(names)
        for entry in own.entries:
            if entry.digest in versions and not entry.house:
                yield OwnSeason(
                    season, entry.bot, (entry.upload if season.label else None) or versions[entry.digest]
                )
        for left in own.refused:
            # The reason quotes a build or a log, so it must not be that of another bot with the team's name.
            if versions and left.bot not in listed_names(calendar.ladder):
                yield OwnSeason(season, left.bot, None)


def _numbered(uploads: list[Upload], version: int) -> Upload | None:
    return next((upload for upload in uploads if upload.version == version), None)


def _current(uploads: list[Upload]) -> Upload | None:
    return next((upload for upload in uploads if upload.state is UploadState.PASSED), None)


def _receipt(upload: Upload) -> dict[str, Any]:
    return {
        "team": upload.team,
        "version": upload.version,
        "received": upload.received.isoformat(timespec="milliseconds"),
        "digest": upload.digest,
        "state": str(upload.state),
    }
