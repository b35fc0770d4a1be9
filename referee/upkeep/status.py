"""The state of a competition at a glance, read from its results folder."""

import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from attrs import frozen

from referee.ladder.file import Ladder
from referee.ladder.in_force import ladder_in_force
from referee.ladder.listed_seasons import ListedSeason
from referee.ladder.originals import same_files
from referee.season.progress import Blocked, Closed, Over, Owes, Waiting, progress, still_owed
from referee.season.season import Season
from referee.store.database import is_locked
from referee.store.results import Store, open_store
from referee.store.teams import open_teams
from referee.tournament.deadlines import listed_seasons, withheld_labels
from referee.upkeep.activity import Activity, read_activity, stuck
from referee.upkeep.damage import lost_sources, source_owners
from referee.upkeep.obstacles import Obstacle, command, season_obstacles, set_aside_obstacles

_LITTLE_ROOM = 1 << 30
_STATES = {Owes: "unfinished", Blocked: "blocked", Waiting: "waiting", Over: "played", Closed: "closed"}


@frozen
class SeasonStatus:
    label: str | None  # None for the open ladder
    state: str  # "taking entries" or "due" until it has begun
    deadline: datetime | None
    hidden: bool
    games: int
    games_owed: int


@frozen
class PlayStatus:
    what: str
    games: int
    total: int
    until: datetime | None  # at the pace so far


@frozen
class DiskStatus:
    used_bytes: int  # by the results folder
    free_bytes: int


@frozen
class Status:
    ladder: str
    serving: bool
    checking: list[str]
    uploads_waiting: int
    playing: PlayStatus | None
    cores: int  # on which the server last played
    cluster: str | None
    next_season: str | None
    next_deadline: datetime | None
    seasons: list[SeasonStatus]
    obstacles: list[Obstacle]
    teams: int
    teams_without_entry: list[str]
    identical_uploads: list[list[str]]  # groups of teams whose entries, or newer uploads, are the same files
    disk: DiskStatus


def read_status(ladder: Ladder) -> Status:
    checker = player = None
    if serving := is_locked(ladder.folder / "server"):
        ladder = ladder_in_force(ladder.path, ladder.folder)
        checker, player = (read_activity(ladder.folder, role) or Activity() for role in ("checker", "player"))
    listed, disk = {one.label: one for one in listed_seasons(ladder)}, _disk(ladder.folder)
    obstacles = _general_obstacles(ladder, checker, player, disk)
    with open_store(ladder.folder) as store, store.snapshot(), open_teams(ladder.folder) as teams:
        withheld, seasons = withheld_labels(ladder), []
        for label in dict.fromkeys([*store.labels(), *listed]):
            seasons.append(_season_status(store, label, store.labelled(label), listed.get(label), withheld))
            if seasons[-1].state not in ("taking entries", "played", "closed"):
                obstacles += season_obstacles(ladder, store, teams, label, player)
        if open_ladder := store.last_open_ladder():
            seasons.append(_season_status(store, None, open_ladder, None, withheld))
            obstacles += set_aside_obstacles(ladder, open_ladder)
        if lost := lost_sources(ladder.shelf, source_owners(store, teams)):
            obstacles.append(Obstacle(None, lost, {}))
        active, entered = [team.name for team in teams.all() if not team.revoked], teams.current()
        waiting = teams.undecided()
    newest = {one.team: one.digest for one in (*entered.values(), *waiting)}
    ahead = next((one for one in listed.values() if one.deadline and datetime.now(UTC) < one.due), None)
    return Status(
        ladder=ladder.name,
        serving=serving,
        checking=checker.doing if checker else [],
        uploads_waiting=len(waiting),
        playing=_playing(player) if player and player.doing else None,
        cores=player.cores if player else 0,
        cluster=player.cluster if player else None,
        next_season=ahead.label if ahead else None,
        next_deadline=ahead.deadline if ahead else None,
        seasons=seasons,
        obstacles=obstacles,
        teams=len(active),
        teams_without_entry=[team for team in active if team not in entered],
        identical_uploads=same_files(newest, ladder.setup),
        disk=disk,
    )


def _season_status(
    store: Store, label: str | None, season: Season | None, listed: ListedSeason | None, withheld: set[str]
) -> SeasonStatus:
    deadline, hidden = listed.deadline if listed else None, label in withheld
    if season is None:
        ahead = listed is not None and datetime.now(UTC) < listed.due
        return SeasonStatus(label, "taking entries" if ahead else "due", deadline, hidden, 0, 0)
    players, parts = season.conditions.game.players, store.parts(season)
    games = sum(len(part.deals) for _, part in season.played(parts)) * players
    owed = sum(len(debt.deals) for debt in still_owed(season, parts)) * players
    return SeasonStatus(label, _STATES[type(progress(season, parts))], deadline, hidden, games, owed)


def _playing(player: Activity) -> PlayStatus:
    until = None
    if player.games:
        end = player.began + (player.beat - player.began) * player.total / player.games
        until = datetime.fromtimestamp(round(end), UTC)
    return PlayStatus(player.doing[0], player.games, player.total, until)


def _general_obstacles(
    ladder: Ladder, checker: Activity | None, player: Activity | None, disk: DiskStatus
) -> list[Obstacle]:
    found = []
    if checker and player:
        found += [
            Obstacle(None, trouble, {"Test the host, then restart the server": "referee doctor"})
            for trouble in stuck(ladder.folder)
        ]
        told = (*checker.obstacles.values(), player.obstacles.get(""))
        found += [Obstacle(None, problem, {}) for problem in told if problem]
    if disk.free_bytes < _LITTLE_ROOM:
        found.append(
            Obstacle(None, "The disk is nearly full.", {"Free some of it": command(ladder, "clean")})
        )
    return found


def _disk(folder: Path) -> DiskStatus:
    used = 0
    for path in folder.rglob("*"):
        with suppress(OSError):  # a draft may be gone by now
            used += path.lstat().st_size
    existing = next(place for place in (folder.absolute(), *folder.absolute().parents) if place.exists())
    return DiskStatus(used, shutil.disk_usage(existing).free)
