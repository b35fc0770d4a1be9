"""A stored season's state and table."""

from referee.ladder.file import Ladder
from referee.season.progress import Owed, has_more_stages, playable, still_owed
from referee.season.season import Season
from referee.season.standings import Standings, season_standings, with_changes
from referee.store.results import Store


def owed_by(store: Store, season: Season) -> list[Owed]:
    return still_owed(list(season.matches()), store.parts(season), season.plan.deals)


def is_finished(store: Store, season: Season | None) -> bool:
    if season is None or season.closed:
        return season is not None
    return not (season.needs_planning or has_more_stages(season) or owed_by(store, season))


def can_go_on(store: Store, season: Season) -> bool:
    """Whether there is anything to plan or play without a ruling."""
    return season.needs_planning or has_more_stages(season) or bool(playable(season, owed_by(store, season)))


def read_standings(ladder: Ladder, store: Store, season: Season) -> Standings:
    """With each bot's change in rank since the labelled season before."""
    standings = season_standings(ladder.name, season, store.parts(season), ladder.file.anchor)
    labels = store.labels()
    if season.label not in labels[1:]:
        return standings
    earlier = store.season(labels[labels.index(season.label) - 1])
    return with_changes(standings, season_standings("", earlier, store.parts(earlier), None))
