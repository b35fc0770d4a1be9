"""What holds a season up, each with the commands that would free it."""

from collections.abc import Iterator
from datetime import datetime

from attrs import frozen

from referee.ladder.file import Ladder
from referee.season.season import Season
from referee.store.database import is_locked
from referee.store.results import Store
from referee.store.teams import Teams, Upload
from referee.teams.pending import Arriving, deciding_uploads, holding_up
from referee.text import command_line, counted
from referee.tournament.drawing import unfinished_source
from referee.tournament.reading import has_ended
from referee.upkeep.activity import Activity


@frozen
class Obstacle:
    season: str | None
    problem: str
    remedies: dict[str, str]  # by what it does, a command that works as it stands

    def __str__(self) -> str:
        return "\n".join(
            [self.problem, *(f"  {effect}: {command}" for effect, command in self.remedies.items())]
        )


def command(ladder: Ladder, name: str, *arguments: object, **options: object) -> str:
    """For the shell of whoever named the ladder file."""
    data = None if ladder.folder == ladder.default_folder else ladder.folder
    return command_line(name, ladder.path, *arguments, data=data, **options)


def set_aside_obstacles(ladder: Ladder, season: Season) -> Iterator[Obstacle]:
    """One for each different reason."""
    label = season.label or ""
    play, recheck = _play(ladder, season, label), _play(ladder, season, label, recheck=True)
    for reason in dict.fromkeys(one.reason for one in season.set_aside):
        first, *others = (one for one in season.set_aside if one.reason == reason)
        remedies = {"Once the cause is mended, try again": recheck if first.cause == "game" else play}
        if first.cause == "game" and season.label:
            patch = command(ladder, "rule", "patch", season=label, reason="A bug in the game was fixed.")
            remedies = {
                "Once the game is fixed, patch the season": patch,
                "Or try the same code again": recheck,
            }
        remedies["Or do without the match"] = command(
            ladder, "rule", "void", first.match, season=label, reason="It could not be played."
        )
        more = f", with {counted(len(others), 'other')}" if others else ""
        yield Obstacle(
            season.label,
            f"Match {first.match} of {', '.join(first.bots)} is set aside{more}. {reason}",
            remedies,
        )


def needed_rulings(ladder: Ladder, store: Store, season: Season) -> list[Obstacle]:
    """What no further run would mend by itself, and what the host has set aside."""
    if not (season.doubt and season.terms.origin):
        return list(set_aside_obstacles(ladder, season))
    source = season.terms.origin.season
    if season.doubt == unfinished_source(source):
        return [_after_source(ladder, store, season.label, source)]
    remedies = {
        "Take its entrants again": command(
            ladder, "rule", "redraw", season=season.label, reason=f"{source} has changed."
        ),
        "Or keep them": command(ladder, "rule", "keep", season=season.label, reason="The draw stands."),
    }
    return [Obstacle(season.label, season.doubt, remedies)]


def season_obstacles(
    ladder: Ladder, store: Store, teams: Teams, label: str, player: Activity | None
) -> list[Obstacle]:
    """For a season that is due or begun, and not finished. `player` is None if no server is running."""
    season, listed = store.labelled(label), ladder.listed(label)
    found = needed_rulings(ladder, store, season) if season else []
    if season and season.awaited and season.terms.deadline:
        names = {teams.renamed().get(team, team) for team in season.awaited}
        awaited = deciding_uploads(teams, datetime.fromisoformat(season.terms.deadline))
        found += [_unchecked(ladder, label, upload, player) for upload in awaited if upload.team in names]
    elif listed and not season:
        if listed.deadline:
            found += [_unchecked(ladder, label, upload, player) for upload in holding_up(teams, listed.due)]
        if (source := listed.from_) and not has_ended(store, store.labelled(source)):
            found.append(_after_source(ladder, store, label, source))
    if found:
        return found
    if player and (told := player.obstacles.get(label)):
        remedies = {"Or play it by hand, once the server is stopped": _play(ladder, season, label)}
        return [Obstacle(label, told, {"If the host is at fault, test it": "referee doctor"} | remedies)]
    if not (player or is_locked(ladder.folder)):
        return [Obstacle(label, "Nothing is playing it.", {"Play it": _play(ladder, season, label)})]
    return []


def _after_source(ladder: Ladder, store: Store, label: str | None, source: str) -> Obstacle:
    play = _play(ladder, store.labelled(source), source)
    return Obstacle(label, unfinished_source(source), {"Play that": play})


def _unchecked(ladder: Ladder, label: str, upload: Upload | Arriving, player: Activity | None) -> Obstacle:
    if isinstance(upload, Arriving):
        return Obstacle(label, "The server is still taking in uploads from before its deadline.", {})
    reject = command(ladder, "teams reject", upload.team, upload.version, reason="Its check did not end.")
    remedies = {} if player else {"Run the checks": command(ladder, "serve")}
    problem = f"It waits for the check of version {upload.version} of {upload.team}."
    return Obstacle(label, problem, remedies | {"If that never ends, fail the upload": reject})


def _play(ladder: Ladder, season: Season | None, label: str, recheck: bool = False) -> str:
    sandbox = season.conditions.sandbox if season else None
    return command(ladder, "ladder", season=label, sandbox=sandbox, recheck=recheck)
