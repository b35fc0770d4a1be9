"""Keeps each season in line with the earlier one that it was drawn from.

Whatever changes a season's table ends with `review`. The next best move up for a bot that is disqualified. Any
other change in who qualified leaves the later season with a *doubt*, which blocks it until a ruling.
"""

from referee.ladder.file import Ladder
from referee.season.qualifying import difference, drawn, only_fills_places
from referee.season.standings import season_standings
from referee.season.terms import Terms
from referee.store.results import Store
from referee.store.teams import open_teams
from referee.text import Notify, printable
from referee.tournament.reading import has_ended


def drawn_now(ladder: Ladder, store: Store, terms: Terms) -> Terms | None:
    """These terms, with those who qualify now. None while the season that they draw on is not played to its end."""
    assert terms.origin
    source = store.labelled(terms.origin.season)
    if source is None or not has_ended(store, source):
        return None
    with open_teams(ladder.folder) as teams:
        return drawn(terms, source, season_standings("", source, store.parts(source)).rows, teams.renamed())


def unfinished_source(source: str) -> str:
    return f"It is drawn from {source}, which is not played to its end."


def review(ladder: Ladder, store: Store, notify: Notify) -> None:
    """Oldest first, so that a change reaches all the way down a chain."""
    with store.alone():
        for label, terms in store.terms_by_label().items():
            if terms.origin is None or (season := store.season(label)).closed:
                continue
            source, doubt = terms.origin.season, None
            if (now := drawn_now(ladder, store, terms)) is None:
                doubt = unfinished_source(source)
            elif only_fills_places(season, now):
                joining = ", ".join(sorted(now.lineup.names - terms.lineup.names))
                season = store.amend(season, now, f"The next best of {source} moves up.")
                if joining:
                    notify(f"In the season {label}, {printable(joining)} moves up.")
            elif change := difference(season, now):
                doubt = f"The table of {source} has changed: {change}."
            store.update(season, doubt=doubt)


def adopt_older(ladder: Ladder, store: Store) -> None:
    """To be called before anything is written."""
    store.adopt(ladder.file.anchor, {one.label: one.from_ for one in ladder.file.seasons if one.from_})
