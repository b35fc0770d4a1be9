"""The listed seasons over time: which are due, and what the public may see of them."""

from datetime import UTC, datetime
from itertools import pairwise

import attrs

from referee.errors import InputError, RefereeError
from referee.ladder.file import Ladder
from referee.ladder.listed_seasons import ListedSeason
from referee.season.season import Season
from referee.store.results import Store, open_store
from referee.store.teams import Teams, open_teams
from referee.text import printable
from referee.tournament.reading import is_finished


def listed_seasons(ladder: Ladder) -> list[ListedSeason]:
    """The file's seasons. One that is frozen has the deadline that it was frozen at, whatever the file says now."""
    with open_teams(ladder.folder) as teams:
        frozen = teams.frozen_deadlines()
    return [
        season
        if frozen.get(season.label, season.due) == season.due
        else attrs.evolve(season, deadline=frozen[season.label], zone=None)
        for season in ladder.file.seasons
    ]


def due_seasons(ladder: Ladder) -> list[ListedSeason]:
    now = datetime.now(UTC)
    return [season for season in ladder.file.seasons if season.due <= now]


def season_after(ladder: Ladder, moment: datetime) -> ListedSeason | None:
    """The first that an upload of this moment is in time for."""
    return next((season for season in listed_seasons(ladder) if moment < season.due), None)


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
    """The hidden seasons, and any later one that takes its entrants from one, since it would show who qualified."""
    with open_teams(ladder.folder) as teams:
        withheld = _hidden(ladder, teams)
        sources = season_sources(ladder, teams)
    while drawn := {label for label, source in sources.items() if source in withheld} - withheld:
        withheld |= drawn
    return withheld


def season_sources(ladder: Ladder, teams: Teams) -> dict[str, str]:
    """For each season that takes the best of another, that other's label.

    A freeze remembers its source, which may since have been dropped from the file. One of format 1 does not.
    """
    listed = {later.label: earlier.label for earlier, later in pairwise(ladder.file.seasons) if later.best}
    return listed | teams.frozen_sources()


def release(ladder: Ladder, label: str) -> None:
    with open_store(ladder.folder) as store, open_teams(ladder.folder, write=True) as teams:
        if label not in (hidden := _hidden(ladder, teams)):
            others = f"Hidden now: {', '.join(sorted(hidden))}." if hidden else "No season is."
            raise InputError(f"--season: {printable(label)} is not hidden. {others}")
        if not is_finished(store, store.labelled(label)):
            raise RefereeError(f"The season {label} is not played to its end. Release it once it is.")
        teams.release(label)


def _hidden(ladder: Ladder, teams: Teams) -> set[str]:
    # What was frozen as hidden stays so, even if it is renamed in the file or dropped from it.
    listed = {season.label for season in ladder.file.seasons if season.hidden}
    return (listed | teams.frozen_hidden()) - teams.released()
