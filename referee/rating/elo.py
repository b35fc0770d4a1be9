"""The Elo table: ratings, 95% intervals and the tallies beside them."""

import math

import numpy as np
from attrs import frozen

from referee.errors import InputError
from referee.rating import METHOD
from referee.rating.covariance import covariance_and_units
from referee.rating.fit import ELO_PER_STRENGTH, Prior, fit_strengths
from referee.rating.luck import in_points
from referee.rating.outcomes import (
    STEERED_VARIANCE,
    Floats,
    Ints,
    Outcomes,
    head_to_head,
    points_taken,
    sole_winners,
)
from referee.rating.student import leaders_stretch, t_95, t_cdf

MEDIAN_ELO = 1500.0
ENOUGH_UNITS = 5
MOST_BOTS = 4000  # the fit holds about ten square matrices
# Under a budget the middling bots play little, and least after bad luck. That shifts the median by up to
# this share of such a bot's standard error.
_STEERED_MEDIAN = 0.5
_STEERED_LEADER = 1.15  # on its interval, since play stops early just when the leader has been lucky
_DECIMALS = 6  # hides the last bits, which depend on the order of the sums


@frozen
class Rating:
    bot: str
    elo: float
    low: float
    high: float
    games: int
    wins: int  # sole first places
    score: float  # the share of opponents outranked, a tie counting half
    group: int  # ratings compare only within a group; 0 is the largest
    units: int  # the independent deals or matches that the interval rests on
    few_units: bool
    beats_next: float | None  # the chance of being stronger than the next row; None for a group's last


@frozen
class Ratings:
    rows: list[Rating]  # by group, then best first


def rate(
    outcomes: Outcomes,
    anchor: tuple[str, float] | None = None,
    *,
    method: int = METHOD,
    widening: Floats | float = 1.0,
) -> Ratings:
    """Each group's median is 1500, except that `anchor` pins one bot, and with it that bot's group.

    `widening` is each bot's factor from `learning`.
    """
    names = outcomes.bots
    outcomes = Outcomes(names, tuple(block for block in outcomes.blocks if len(block.bots)))
    if not outcomes.blocks:
        return Ratings([])
    if len(names) > MOST_BOTS:
        raise InputError(f"There are {len(names):,} bots. At most {MOST_BOTS:,} can be rated together.")
    points, pairings = head_to_head(outcomes)
    weighted = any(block.weights is not None for block in outcomes.blocks)
    prior: Prior = "middle" if method >= 3 else "opponents"
    fit = fit_strengths(points_taken(outcomes, weighted=True) if weighted else points, prior)
    outcomes = Outcomes(names, tuple(in_points(block, fit.expected) for block in outcomes.blocks))
    for block in outcomes.blocks:
        if block.luck is not None:
            gains = block.luck * block.weight_column()
            fit = fit.less(np.bincount(block.bots.ravel(), gains.ravel(), len(names)).astype(float))
    covariance, units = covariance_and_units(outcomes, fit, method)
    wider = np.sqrt(widening if method >= 3 else STEERED_VARIANCE if weighted else 1)
    covariance *= np.outer(wider, wider) * ELO_PER_STRENGTH**2
    games, wins = games_and_wins(outcomes)
    # For the degrees of freedom. Past the first few, each unit counts once for each rival at its table.
    rivals = min(block.bots.shape[1] for block in outcomes.blocks) - 1 if method >= 3 else 1
    evidence = units + np.maximum(units - ENOUGH_UNITS, 0) * (rivals - 1)

    rows = []
    for group, members in enumerate(_largest_first(fit.groups, games, names)):
        elos = fit.strengths[members] * ELO_PER_STRENGTH
        within = covariance[np.ix_(members, members)]
        labels = [names[bot] for bot in members]
        if anchor and anchor[0] in labels:
            elos, margins = _from_anchor(elos, within, evidence[members], labels.index(anchor[0]), anchor[1])
        else:
            elos, margins = _from_median(elos, within, evidence[members], weighted)
        elos = elos.round(_DECIMALS)
        if weighted and method >= 3:
            margins[elos == elos.max()] *= _STEERED_LEADER
        lows = elos - margins * (leaders_stretch(elos, within) if method >= 3 else 1)
        order = sorted(range(len(members)), key=lambda place: (-elos[place], labels[place]))
        for place, below in zip(order, [*order[1:], None], strict=True):
            bot = members[place]
            rows.append(
                Rating(
                    bot=names[bot],
                    elo=float(elos[place]),
                    low=round(float(lows[place]), _DECIMALS),
                    high=round(float(elos[place] + margins[place]), _DECIMALS),
                    games=int(games[bot]),
                    wins=int(wins[bot]),
                    score=float(points[bot].sum() / pairings[bot].sum()),
                    group=group,
                    units=int(units[bot]),
                    few_units=bool(units[bot] < ENOUGH_UNITS),
                    beats_next=None
                    if below is None
                    else _chance(elos, within, evidence[members], place, below),
                )
            )
    return Ratings(rows)


def games_and_wins(outcomes: Outcomes) -> tuple[Ints, Ints]:
    count = len(outcomes.bots)
    games, wins = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for block in outcomes.blocks:
        games += np.bincount(block.bots.ravel(), minlength=count)
        wins += np.bincount(block.bots[sole_winners(block.ranks)], minlength=count)
    return games, wins


def _largest_first(groups: Ints, games: Ints, names: tuple[str, ...]) -> list[list[int]]:
    members: dict[int, list[int]] = {}
    for bot in sorted(np.flatnonzero(games).tolist(), key=names.__getitem__):
        members.setdefault(int(groups[bot]), []).append(bot)
    return sorted(members.values(), key=lambda bots: -len(bots))


def _from_anchor(
    elos: Floats, covariance: Floats, units: Ints, pinned: int, elo: float
) -> tuple[Floats, Floats]:
    weights = np.zeros(len(elos))
    weights[pinned] = 1
    return elos - elos[pinned] + elo, _margins(_variances(covariance, weights), units, weights)


def _from_median(elos: Floats, covariance: Floats, units: Ints, steered: bool) -> tuple[Floats, Floats]:
    """The median is an estimate too, so its error belongs in every interval."""
    # A mean weighted by precision, so that a hopeless bot's vast error does not count.
    field = np.full(len(elos), 1 / len(elos))
    for _ in range(3):
        from_field = _variances(covariance, field)
        precision = 1 / (from_field + np.median(from_field))
        field = precision / precision.sum()
    # Roughly how likely each bot is to be the one that really stands in a middle place.
    middle = np.argsort(elos.round(_DECIMALS), kind="stable")[(len(elos) - 1) // 2 : len(elos) // 2 + 1]
    errors = np.sqrt(from_field + from_field[middle, None])
    closeness = np.exp(-(((elos - elos[middle, None]) / errors) ** 2) / 2) / errors
    median = (closeness / closeness.sum(axis=1, keepdims=True)).mean(axis=0)
    # A median jumps between its candidates, so it varies more than a mean of them does.
    jumps = (median**2 @ from_field) * max(0, 1 - len(middle) * (median @ median))
    # The middle bot is 1500 by definition, but an interval of no width would claim that it is known exactly.
    variances = np.maximum(_variances(covariance, median) + jumps, from_field)
    if steered:
        variances = variances + _STEERED_MEDIAN**2 * np.median(from_field)
    return elos - elos[middle].mean() + MEDIAN_ELO, _margins(variances, units, median)


def _variances(covariance: Floats, weights: Floats) -> Floats:
    """Of each rating less a weighted mean of the ratings."""
    shared = covariance @ weights
    variances: Floats = np.maximum(np.diag(covariance) - 2 * shared + weights @ shared, 0)
    return variances


def _margins(variances: Floats, units: Ints, weights: Floats) -> Floats:
    """The degrees of freedom come from the bot or from what it is measured against, whichever has fewer."""
    scarcest = np.minimum(units, round(float(weights @ units) + 1e-6))
    margins: Floats = np.sqrt(variances) * [t_95(int(count) + 1) for count in scarcest]
    return margins


def _chance(elos: Floats, covariance: Floats, units: Ints, upper: int, lower: int) -> float:
    error = math.sqrt(covariance[upper, upper] + covariance[lower, lower] - 2 * covariance[upper, lower])
    degrees = int(min(units[upper], units[lower])) + 1
    return round(t_cdf((elos[upper] - elos[lower]) / error, degrees), _DECIMALS)
