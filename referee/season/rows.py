"""The rows of a table: each bot's rating, mean score and place."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import attrs
from attrs import field, frozen

from referee.rating.elo import Rating, games_and_wins, rate
from referee.rating.outcomes import Block, Outcomes
from referee.rating.scores import Estimate, mean_scores
from referee.season.game_arrays import GameArrays
from referee.season.plan import Anchor
from referee.season.season import Season


@frozen
class Row:
    rating: Rating  # its `beats_next` goes by `figure`
    rank: int | None = None  # None for a house bot among entrants
    house: bool = False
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


def ranked(rows: Sequence[Row], house: set[str]) -> list[Row]:
    """Places count within a group, and equal figures share one. House bots take none among entrants."""
    unplaced = house if any(row.rating.bot not in house for row in rows) else set()
    done, placed, rank, last = [], Counter[int](), 0, None
    for row in rows:
        bot, group = row.rating.bot, row.rating.group
        if bot not in unplaced:
            placed[group] += 1
            if (group, row.figure.value) != last:
                rank, last = placed[group], (group, row.figure.value)
        done.append(attrs.evolve(row, rank=None if bot in unplaced else rank, house=bot in house))
    return done


def rated_rows(
    names: tuple[str, ...], arrays: GameArrays, season: Season, anchor: Anchor | None
) -> list[Row]:
    """Best first, by the figure that the plan ranks by."""
    plan, outcomes = season.plan, Outcomes(names, (arrays.rated,))
    pinned = (anchor.bot, anchor.elo) if anchor else None
    ratings = rate(outcomes, pinned, method=plan.method, widening=arrays.widening(len(names))).rows
    if arrays.rated is not arrays.games:
        ratings = _with_game_counts(ratings, names, arrays.games)
    house = {entry.bot for entry in plan.entries if entry.house}
    if arrays.scores is None:
        return ranked([Row(rating) for rating in ratings], house)
    fit, numbers = (
        mean_scores(arrays.games, arrays.scores, len(names), plan.method),
        {bot: n for n, bot in enumerate(names)},
    )
    rows = [Row(rating, mean_score=fit.of(numbers[rating.bot]), rank_by=plan.rank_by) for rating in ratings]
    if plan.rank_by == "score":
        rows.sort(key=lambda row: (row.rating.group, -row.figure.value, row.rating.bot))
        order = [row.rating for row in rows]
        for place, (own, below) in enumerate(zip(order, [*order[1:], None], strict=True)):
            chance = (
                fit.chance(numbers[own.bot], numbers[below.bot])
                if below and below.group == own.group
                else None
            )
            rows[place] = attrs.evolve(rows[place], rating=attrs.evolve(own, beats_next=chance))
    return ranked(rows, house)


def _with_game_counts(ratings: Sequence[Rating], names: tuple[str, ...], games: Block) -> list[Rating]:
    played, wins = games_and_wins(Outcomes(names, (games,)))
    numbers = {name: number for number, name in enumerate(names)}
    return [
        attrs.evolve(rating, games=int(played[numbers[rating.bot]]), wins=int(wins[numbers[rating.bot]]))
        for rating in ratings
    ]
