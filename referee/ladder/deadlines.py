"""The listed seasons over time: what a deadline freezes, and what the public may see."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise

from referee.errors import InputError, RefereeError
from referee.ladder.entrants import Field, find_bots, from_shelf, read_field
from referee.ladder.file import Ladder
from referee.ladder.listed_seasons import ListedSeason
from referee.ladder.plan import Entry
from referee.ladder.season import Season
from referee.ladder.season_player import still_owed
from referee.ladder.standings import season_standings
from referee.ladder.store.results import Store, open_store
from referee.ladder.store.teams import Freeze, Teams, open_teams
from referee.notices import Notify
from referee.text import counted, printable


class ChecksPending(RefereeError):
    """A deadline has passed, but an upload from before it has no verdict yet."""


def public_seasons(ladder: Ladder, store: Store) -> list[Season]:
    """The last played first. Of the open ladders, only the latest."""
    seasons = list(store.seasons())
    withheld = withheld_labels(ladder)
    latest_open = next((season for season in seasons if season.label is None), None)
    return [
        season
        for season in seasons
        if season is latest_open or (season.label is not None and season.label not in withheld)
    ]


def withheld_labels(ladder: Ladder) -> set[str]:
    """Hidden seasons, and any that takes the best of one, since its field would give the result away."""
    with open_teams(ladder.folder) as teams:
        withheld = _hidden(ladder, teams)
    for before, season in pairwise(ladder.file.seasons):
        if season.best and before.label in withheld:
            withheld.add(season.label)
    return withheld


def release(ladder: Ladder, label: str) -> None:
    with open_store(ladder.folder) as store, open_teams(ladder.folder, write=True) as teams:
        if label not in (hidden := _hidden(ladder, teams)):
            others = f"Hidden now: {', '.join(sorted(hidden))}." if hidden else "No season is."
            raise InputError(f"--season: {printable(label)} is not hidden. {others}")
        if not is_finished(store, store.labelled(label)):
            raise RefereeError(f"The season {label} is not played to its end. Release it once it is.")
        teams.release(label)


def due_seasons(ladder: Ladder) -> list[ListedSeason]:
    now = datetime.now(UTC)
    return [season for season in ladder.file.seasons if season.due <= now]


def season_after(ladder: Ladder, moment: datetime) -> ListedSeason | None:
    """The first that an upload of this moment is in time for."""
    with open_teams(ladder.folder) as teams:
        ahead = (season for season in ladder.file.seasons if moment < season.due)
        return next((season for season in ahead if not _frozen_before(teams, season.label, moment)), None)


def is_finished(store: Store, season: Season | None) -> bool:
    if season is None or season.closed:
        return season is not None
    return not (
        needs_planning(season) or still_owed(list(season.matches()), store.parts(season), season.plan.deals)
    )


def needs_planning(season: Season) -> bool:
    """No plan was saved yet, or a disqualified bot took others' meetings with it."""
    lost_a_bot = any(entry.bot in season.disqualified for entry in season.plan.entries)
    return not season.plan.deals or (lost_a_bot and season.conditions.game.players > 2)


def frozen_field(
    ladder: Ladder, store: Store, label: str | None, notify: Notify, save: bool = True
) -> Field | None:
    """None for a season with no deadline. The first call after one freezes the entries for all later calls."""
    listed = ladder.listed(label)
    with open_teams(ladder.folder, write=listed is not None) as teams:
        freeze = None if label is None else teams.frozen(label)
        if freeze is None and listed:
            freeze = _draw_up(ladder, store, teams, listed, notify)
            if save:
                teams.freeze(listed.label, freeze, listed.hidden)
                notify(f"Season {label}: froze {counted(len(freeze.entries), 'entry', 'entries')}.")
    return from_shelf(ladder, freeze.entries, freeze.excluded) if freeze else None


def _draw_up(ladder: Ladder, store: Store, teams: Teams, listed: ListedSeason, notify: Notify) -> Freeze:
    if listed not in due_seasons(ladder):
        raise InputError(
            f"The season {listed.label} takes entries until {listed.deadline.isoformat()}."
            " Wait for that, or move its deadline."
        )
    with teams.alone():  # waits for any upload whose time is being taken
        pending = [upload for upload in teams.undecided() if upload.received < listed.due]
        uploads = teams.current(listed.due)
    if pending:
        raise ChecksPending(
            f"The season {listed.label} waits for the check of {counted(len(pending), 'upload')} from before its"
            " deadline. `referee serve` runs the checks, and `referee teams list` shows whose they are."
        )
    field = read_field(ladder, find_bots(ladder, notify), ladder.shelf, uploads)
    entries = [Entry(entrant.name, entrant.digest, entrant.house) for entrant in field.entrants]
    excluded = field.excluded
    if listed.best:
        best = _best(
            ladder, store, listed, [entry.bot for entry in entries] + [left.bot for left in excluded]
        )
        entries = [entry for entry in entries if entry.bot in best]
        excluded = [entry for entry in excluded if entry.bot in best]
    versions = {
        entry.bot: uploads[entry.bot].version for entry in entries if entry.bot in uploads and not entry.house
    }
    return Freeze(listed.deadline.isoformat(), tuple(entries), tuple(excluded), versions)


def _best(ladder: Ladder, store: Store, listed: ListedSeason, entered: Sequence[str]) -> set[str]:
    """Those still entered who ranked best in the season before, with all who tie for the last place."""
    label = ladder.file.seasons[ladder.file.seasons.index(listed) - 1].label
    before = store.labelled(label)
    if before is None or not is_finished(store, before):
        raise RefereeError(
            f"The season {listed.label} takes the best of {label}, which is not played to its end. Play that first."
        )
    rows = season_standings(ladder.name, before, store.parts(before), None).rows
    ranks = {row.rating.bot: row.rank for row in rows if row.rank and row.rating.bot in entered}
    cut = max(sorted(ranks.values())[: listed.best], default=0)
    return {bot for bot, rank in ranks.items() if rank <= cut}


def _hidden(ladder: Ladder, teams: Teams) -> set[str]:
    # What was frozen as hidden stays so, even if it is renamed in the file or dropped from it.
    listed = {season.label for season in ladder.file.seasons if season.hidden}
    return (listed | teams.frozen_hidden()) - teams.released()


def _frozen_before(teams: Teams, label: str, moment: datetime) -> bool:
    freeze = teams.frozen(label)
    return freeze is not None and datetime.fromisoformat(freeze.deadline) <= moment
