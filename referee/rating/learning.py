"""How much wider an interval must be for a bot that learns, where the unit is the round of two games.

A bot keeps its process for a leg. If it learns, its games in that leg depend on each other, and its two legs of
a match differ by more than their games explain. The leg is then the real unit. It is not so for every bot,
because a dozen legs give a much rougher interval than hundreds of rounds.
"""

import numpy as np

from referee.rating.outcomes import Block, Floats, Ints
from referee.rating.student import MOST_DEGREES, t_95

_STRETCHES = 8


def widening(games: Block, values: Floats, count: int) -> Floats:
    """For each bot, a factor on the variance of its mean of `values`, which are by game and seat."""
    if games.matches is None or not games.matches.size or (rounds := games.units()) is None:
        return np.ones(count)
    # The first seat's edge in each round, by bot. A bot's strength and its steady progress both cancel in it.
    edges = rounds.means(values / (np.abs(values).max() or 1) * [1, -1])
    match = np.zeros(len(edges), np.intp)
    match[rounds.of_game] = np.unique(games.matches, return_inverse=True)[1]
    if not match.any():  # a lone match has nothing to be compared with, but its stretches have
        match = np.arange(len(match)) * min(_STRETCHES, len(match)) // len(match)
    tables, lengths = rounds.tables[np.unique(match, return_index=True)[1]], np.bincount(match)[:, None]

    def sums(groups: Ints, cells: Floats) -> Floats:
        return np.stack([np.bincount(groups, column) for column in cells.T], axis=1)

    means = sums(match, edges) / lengths
    within = sums(match, (edges - means[match]) ** 2) / np.maximum(lengths - 1, 1)
    # The seat's own edge is no error. A pair that met several times has its own, and the others share one.
    _, pair, meetings = np.unique(tables @ [count, 1], return_inverse=True, return_counts=True)
    group, reach = np.where(meetings[pair] > 1, pair + 1, 0), np.sqrt(within) + 1e-9
    fitted = reach / sums(group, lengths * reach**2)[group]
    between = lengths * (means - fitted * sums(group, lengths * reach * means)[group]) ** 2
    freedom = (1 - lengths * reach * fitted) * (lengths > 1)
    seen, explained, degrees = (
        np.bincount(tables.ravel(), cells.ravel(), count)
        for cells in (between * (lengths > 1), within * freedom, freedom)
    )
    ratios = np.minimum(seen / (explained + 1e-12), lengths.max())
    return np.array([_factor(ratio, spare) for ratio, spare in zip(ratios, degrees, strict=True)])


def _factor(ratio: float, degrees: float) -> float:
    """Only the excess rests on the few legs, which gives its degrees of freedom (Satterthwaite)."""
    if ratio <= 1 or degrees < 0.5:
        return 1
    return ratio * (t_95(max(round(degrees * (ratio / (ratio - 1)) ** 2), 1)) / t_95(MOST_DEGREES)) ** 2
