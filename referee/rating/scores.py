"""Mean scores that allow for the opponents met, with 95% intervals.

A bot's figure is the mean score that it would make at tables filled at random from the rest of its group.
Least squares gives each bot an effect on the scores of those who sit with it. A bot's plain mean is then
corrected by the effects of the opponents that it met too often or too seldom. Where it met all equally
often, the figure is its plain mean. At two seats, every opponent that it met counts alike, so only those that it
never met need the correction. The game need not be zero-sum.
"""

import math

import numpy as np
from attrs import evolve, frozen

from referee.rating import METHOD
from referee.rating.balance import uncancelled_shares
from referee.rating.elo import ENOUGH_UNITS
from referee.rating.fit import connected_groups
from referee.rating.learning import widening
from referee.rating.luck import less_luck
from referee.rating.outcomes import STEERED_VARIANCE, Block, Floats, Ints, of_the_others
from referee.rating.student import leaders_stretch, t_95, t_cdf

_SHRINKAGE = 0.5  # imagined units in which a bot had no effect on its opponents
_DIGITS = 10  # hides the last bits, which depend on the order of the sums


@frozen
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


@frozen(eq=False)
class MeanScores:
    """Bots go by their numbers. The arrays are in multiples of `scale`, so that squares cannot overflow."""

    scale: float
    means: Floats
    covariance: Floats
    units: Ints
    stretch: Floats  # of each interval's lower side

    def of(self, bot: int) -> Estimate:
        mean = self.means[bot]
        margin = math.sqrt(max(self.covariance[bot, bot], 0)) * t_95(max(int(self.units[bot]) - 1, 1))
        figures = mean, mean - margin * self.stretch[bot], mean + margin
        return Estimate(*(round(float(figure), _DIGITS) * self.scale + 0.0 for figure in figures))

    def chance(self, upper: int, lower: int) -> float:
        """That the first bot's true mean score is the higher."""
        gap, covariance = round(float(self.means[upper] - self.means[lower]), _DIGITS), self.covariance
        variance = covariance[upper, upper] + covariance[lower, lower] - 2 * covariance[upper, lower]
        degrees = max(int(min(self.units[upper], self.units[lower])) - 1, 1)
        return round(t_cdf(gap / math.sqrt(max(variance, 1e-30)), degrees), 6)


def mean_scores(games: Block, scores: Floats, count: int, method: int = METHOD) -> MeanScores:
    """`scores` is by game and seat. Every cluster of `games` is at one table, and there is at least one."""
    units = games.units()
    assert units is not None
    seats, scores = units.tables.shape[1], less_luck(games, scores)
    if seats == 2:
        pairs = np.unique(units.tables @ [count, 1], return_inverse=True)[1]
        units = evolve(units, weights=units.weights / np.bincount(pairs, units.weights)[pairs])
    scale = math.ldexp(0.5, math.frexp(float(np.abs(scores).max()))[1])
    values, weights = units.means(scores / scale), units.weights[:, None]
    together = units.products(weights, np.ones_like(weights), count)
    played = np.maximum(np.diag(together), 1e-30)
    met = together - np.diag(np.diag(together))
    shares = met / played[:, None]
    plain = units.by_bot(weights * values, count) / played
    deviations = values - plain[units.tables]

    information = (seats - 2) * together + np.diag(played) - met @ shares
    inverse = np.linalg.inv(information + np.eye(count) * _SHRINKAGE * np.median(units.weights))
    effects = inverse @ units.by_bot(weights * of_the_others(deviations), count)
    even = _even_shares(met, seats)
    excess = shares - even
    residuals = deviations - of_the_others(effects[units.tables]) + (shares @ effects)[units.tables]

    counts = units.effective_counts(count)
    own, met_all = weights * residuals, ((even > 0) == (met > 0)).all(axis=1) & (seats == 2)
    if not met_all.all():
        # The bot's mean and its effect on the others have each used up one unit's worth of scatter.
        spare = np.maximum(counts - 1 - (counts < count), 1)
        own *= np.sqrt(uncancelled_shares(units, own, count) * counts / spare)[units.tables]
    if seats == 2:
        own = np.where(met_all[units.tables], weights * _within_pairs(pairs, residuals), own)
    # A sandwich: each unit moves a bot's plain mean, and through the effects everybody's correction.
    through_effects = excess @ inverse
    routes = (
        (np.diag(1 / played) + through_effects @ shares.T, own),
        (-through_effects, of_the_others(own)),
    )
    covariance = sum(
        left @ units.products(first, second, count) @ right.T
        for left, first in routes
        for right, second in routes
    )
    # A few units can agree by chance, so the spread of all games stands in for their own.
    doubt = (counts < ENOUGH_UNITS) * np.var(scores / scale) / np.maximum(counts, 1) ** 2
    means, covariance = plain - excess @ effects, covariance + np.diag(doubt)
    covariance *= 1 if games.weights is None else STEERED_VARIANCE
    if method < 3:
        return MeanScores(scale, means, covariance, counts, np.ones(count))
    wider = np.sqrt(widening(games, scores, count))
    covariance *= np.outer(wider, wider)
    stretch = leaders_stretch(np.where(counts > 0, means.round(_DIGITS), -np.inf), covariance)
    return MeanScores(scale, means, covariance, counts, stretch)


def means_against(games: Block, values: Floats, count: int) -> dict[tuple[int, int], Estimate]:
    """By bot and opponent: the bot's mean of `values`, which are by game and seat, in the games of the two."""
    units, values = games.units(), less_luck(games, values)
    assert units is not None
    results, wider = units.means(values), widening(games, values, count)
    ones = np.ones((len(units.tables), 1))
    met, sums, squares = (units.products(results**power, ones, count) for power in (0, 1, 2))
    found = {}
    for bot, opponent in np.argwhere(met * (1 - np.eye(count))).tolist():
        number, mean = int(met[bot, opponent]), float(sums[bot, opponent] / met[bot, opponent])
        scatter = (squares[bot, opponent] - number * mean**2) / (number - 1) if number > 1 else np.var(values)
        variance = max(scatter, 0) * max(wider[bot], wider[opponent]) / number
        margin = math.sqrt(variance) * t_95(max(number - 1, 1))
        found[bot, opponent] = Estimate(mean, mean - margin, mean + margin)
    return found


def _even_shares(met: Floats, seats: int) -> Floats:
    """How often each bot would meet each other in a game, at tables drawn at random from its group."""
    groups = connected_groups(met > 0)
    rivals = (groups[:, None] == groups) & ~np.eye(len(met), dtype=bool)
    shares: Floats = rivals * (seats - 1) / np.maximum(rivals.sum(axis=1, keepdims=True), 1)
    return shares


def _within_pairs(pair: Ints, residuals: Floats) -> Floats:
    """For a bot that met everyone, a pair's own mean is part of the truth, and only the scatter around it is error."""
    sizes = np.bincount(pair)
    means = np.stack([np.bincount(pair, column) / sizes for column in residuals.T], axis=1)
    size = sizes[pair, None]
    return np.where(size > 1, (residuals - means[pair]) * np.sqrt(size / np.maximum(size - 1, 1)), residuals)
