"""A season's games, by their numbers in the arrays that its table rests on."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from random import Random

import numpy as np

from referee.rating.outcomes import Floats
from referee.season.game_record import GameRecord, game_id
from referee.season.season import Season
from referee.store.results import Store


class SeasonGames:
    def __init__(self, store: Store, season: Season) -> None:
        self._store, self._season, self.parts = store, season, store.parts(season)
        self._played = season.played(self.parts)
        self._players = season.conditions.game.players
        self._firsts = [0, *accumulate(len(part.deals) * self._players for _, part in self._played)]

    def id(self, game: int) -> str:
        match, part = self._played[number := bisect_right(self._firsts, game) - 1]
        leg, deal = divmod(game - self._firsts[number], len(part.deals))
        return game_id(match.id, part.deals[deal], leg)

    def record(self, game: int) -> GameRecord:
        number = bisect_right(self._firsts, game) - 1
        records = self._store.records(self._season, *self._played[number])
        return next(islice(records, game - self._firsts[number], None))

    def sample(self) -> Iterator[tuple[GameRecord, int]]:
        """Games from all over the season, each with a seat."""
        games = Random(0).sample(range(self._firsts[-1]), min(self._firsts[-1], 2000))
        return ((self.record(game), turn % self._players) for turn, game in enumerate(games))

    def forfeits(self) -> Floats:
        """1 or 0, by game and seat."""
        found = np.zeros((self._firsts[-1], self._players))
        for (match, part), first in zip(self._played, self._firsts, strict=False):
            records = self._store.records(self._season, match, part) if part.conduct else ()
            for game, record in enumerate(records, first):
                found[game, [forfeit.seat for forfeit in record.forfeited]] = 1
        return found
