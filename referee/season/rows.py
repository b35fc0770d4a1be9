"""The rows of a table: each bot's rating, mean score and place."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

import attrs
from attrs import field, frozen

from referee.rating.elo import Rating, games_and_wins, rate
from referee.rating.outcomes import Block, Outcomes
from referee.rating.scores import Estimate, mean_scores
from referee.season.game_arrays import GameArrays
from referee.season.terms import Terms


@frozen
class Row:
    rating: Rating  # its `beats_next` goes by `figure`
    rank: int | None = None  # None for a bot that takes no place, or is still in a knock-out
    house: bool = False
    guest: bool = False
    divisions: tuple[str, ...] = ()
    faults: dict[str, int] = field(factory=dict)
    abandoned_legs: int = 0
    change: int | None = None  # places gained since the season before
    mean_score: Estimate | None = None  # None if the scores are not known
    rank_by: Literal["elo", "score"] = "elo"

    @property
    def figure(self) -> Estimate:
        """What the table is ordered by."""
        if self.rank_by == "score" and self.mean_score:
            return self.mean_score
        return Estimate(self.rating.elo, self.rating.low, self.rating.high)


def ranked(rows: Sequence[Row], placed: Collection[str]) -> list[Row]:
    """Gives places to the bots in `placed`. They count within a group, and equal figures share one."""
    places = _places((row.rating, row.figure.value) for row in rows if row.rating.bot in placed)
    return [attrs.evolve(row, rank=places.get(row.rating.bot)) for row in rows]


def places_among(rows: Sequence[Row], bots: Collection[str]) -> dict[str, int]:
    """The places that these bots would have if the others took none, the best first."""
    return _places((row.rating, row.rank) for row in rows if row.rank and row.rating.bot in bots)


def _places(in_order: Iterable[tuple[Rating, float]]) -> dict[str, int]:
    places, counts, first_with = {}, Counter[int](), dict[tuple[int, float], int]()
    for rating, figure in in_order:
        counts[rating.group] += 1
        places[rating.bot] = first_with.setdefault((rating.group, figure), counts[rating.group])
    return places


def rated_rows(names: tuple[str, ...], arrays: GameArrays, terms: Terms) -> list[Row]:
    """Best first, by the figure that the terms rank by. They have no places yet."""
    anchor, outcomes = terms.anchor, Outcomes(names, (arrays.rated,))
    pinned = (anchor.bot, anchor.elo) if anchor else None
    ratings = rate(outcomes, pinned, method=terms.method, widening=arrays.widening(len(names))).rows
    if arrays.rated is not arrays.games:
        ratings = _with_game_counts(ratings, names, arrays.games)
    if arrays.scores is None:
        return [Row(rating) for rating in ratings]
    fit = mean_scores(arrays.games, arrays.scores, len(names), terms.method)
    numbers = {bot: number for number, bot in enumerate(names)}
    rows = [Row(rating, mean_score=fit.of(numbers[rating.bot]), rank_by=terms.rank_by) for rating in ratings]
    if terms.rank_by == "score":
        rows.sort(key=lambda row: (row.rating.group, -row.figure.value, row.rating.bot))
        order = [row.rating for row in rows]
        for place, (own, below) in enumerate(zip(order, [*order[1:], None], strict=True)):
            chance = None
            if below and below.group == own.group:
                chance = fit.chance(numbers[own.bot], numbers[below.bot])
            rows[place] = attrs.evolve(rows[place], rating=attrs.evolve(own, beats_next=chance))
    return rows


def _with_game_counts(ratings: Sequence[Rating], names: tuple[str, ...], games: Block) -> list[Rating]:
    played, wins = games_and_wins(Outcomes(names, (games,)))
    numbers = {name: number for number, name in enumerate(names)}
    return [
        attrs.evolve(rating, games=int(played[numbers[rating.bot]]), wins=int(wins[numbers[rating.bot]]))
        for rating in ratings
    ]
