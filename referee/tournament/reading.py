"""Finds a stored season, and reads its state and table."""

from referee.ladder.file import Ladder
from referee.season.conditions import Conditions, conditions_of
from referee.season.plan import Table
from referee.season.progress import Over, State, progress
from referee.season.results import Parts
from referee.season.season import Season, new_key
from referee.season.standings import Standings, season_standings, with_changes
from referee.season.terms import Format
from referee.store.results import Store


def meant_season(ladder: Ladder, store: Store, label: str | None) -> Season:
    """What `--season` selects. Of several open ladders, the one that the file describes comes first."""
    if (season := store.season(label)).label is not None:
        return season
    described = [conditions_of(ladder.setup, kind) for kind in ("docker", "process")]
    return open_ladder_for(ladder, store, described) or season


def open_ladder_for(ladder: Ladder, store: Store, allowed: list[Conditions]) -> Season | None:
    """The last played of those that the file describes."""
    seed, format = ladder.file.seed, ladder.format_of(None)
    for season in store.open_ladders(None if seed is None else new_key(seed, None)):
        if any(not differences(season, conditions, format) for conditions in allowed):
            return season
    return None


def differences(season: Season, conditions: Conditions, format: Format) -> list[str]:
    kinds = {season.terms.format.kind, format.kind}
    return season.conditions.differences(conditions) + ["budget" if "budget" in kinds else "format"] * (
        len(kinds) > 1
    )


def state_of(store: Store, season: Season) -> State:
    return progress(season, store.parts(season))


def has_ended(store: Store, season: Season | None) -> bool:
    """Whether its table is the last word, short of a ruling."""
    return season is not None and (bool(season.closed) or isinstance(state_of(store, season), Over))


def played_tables(store: Store, season: Season, parts: Parts) -> list[Table]:
    """Those that have results for the present versions of their bots, in the plan or not."""
    planned = {match.id: match for match in season.matches()}
    versions = {(one.bot, one.digest) for one in season.entries}
    played = (
        planned.get(match_id) or store.match_of(season, stored[0]) for match_id, stored in parts.items()
    )
    return [one.table for one in played if versions.issuperset(zip(one.table.bots, one.digests, strict=True))]


def read_standings(ladder: Ladder, store: Store, season: Season) -> Standings:
    """With each bot's change in rank since the labelled season before."""
    standings = season_standings(ladder.name, season, store.parts(season), ladder.file.anchor)
    labels = store.labels()
    if season.label not in labels[1:]:
        return standings
    earlier = store.season(labels[labels.index(season.label) - 1])
    return with_changes(standings, season_standings("", earlier, store.parts(earlier)))
