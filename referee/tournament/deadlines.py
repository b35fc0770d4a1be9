"""The listed seasons over time: which are due, and what the public may see of them."""

from datetime import UTC, datetime

import attrs

from referee.errors import InputError, RefereeError
from referee.ladder.file import Ladder
from referee.ladder.listed_seasons import ListedSeason
from referee.season.season import Season
from referee.store.results import Store, open_store
from referee.text import printable
from referee.tournament.drawing import adopt_older
from referee.tournament.reading import has_ended


def frozen_deadlines(store: Store) -> dict[str, datetime]:
    frozen: dict[str, str | None] = {label: freeze.deadline for label, freeze in store.unbegun().items()}
    frozen |= {label: terms.deadline for label, terms in store.terms_by_label().items()}
    return {label: datetime.fromisoformat(deadline) for label, deadline in frozen.items() if deadline}


def listed_seasons(ladder: Ladder) -> list[ListedSeason]:
    """The file's seasons. One that is frozen has the deadline that it was frozen at, whatever the file says now."""
    with open_store(ladder.folder) as store:
        frozen = frozen_deadlines(store)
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
    return next(
        (season for season in listed_seasons(ladder) if season.deadline and moment < season.due), None
    )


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
    with open_store(ladder.folder) as store, store.snapshot():
        withheld = _hidden(ladder, store)
        sources = {season.label: season.from_ for season in ladder.file.seasons}
        # A season remembers its source, which may since have been dropped from the file.
        sources |= {label: one.origin.season for label, one in store.terms_by_label().items() if one.origin}
    while drawn := {label for label, source in sources.items() if source in withheld} - withheld:
        withheld |= drawn
    return withheld


def release(ladder: Ladder, label: str) -> None:
    with open_store(ladder.folder, write=True) as store, store.alone():
        adopt_older(ladder, store)
        if label not in (hidden := _hidden(ladder, store)):
            others = f"Hidden now: {', '.join(sorted(hidden))}." if hidden else "No season is."
            raise InputError(f"--season: {printable(label)} is not hidden. {others}")
        if not has_ended(store, store.labelled(label)):
            raise RefereeError(f"The season {label} is not played to its end. Release it once it is.")
        store.release(store.season(label))


def _hidden(ladder: Ladder, store: Store) -> set[str]:
    # What was begun as hidden stays so, even if it is renamed in the file or dropped from it.
    listed = {season.label for season in ladder.file.seasons if season.hidden}
    return (
        listed | {label for label, terms in store.terms_by_label().items() if terms.hidden}
    ) - store.released()
