"""A stored season's games, as records that stand alone."""

from collections.abc import Iterator

from referee.season.game_record import GameRecord, match_records
from referee.season.season import Season
from referee.store.results import Store


def season_records(store: Store, season: Season) -> Iterator[GameRecord]:
    """The games behind the standings, in the order of the plan."""
    parts = store.parts(season)
    for match in season.matches():
        for part in parts.get(match.id, ()):
            yield from match_records(season.conditions, match, part.deals, store.games(part))
