"""Is a new bot stronger than an old one? A test that may be consulted after every deal.

For each candidate value of the mean advantage, an imagined gambler bets on every deal that the mean is
higher. If the candidate is right the bets are fair, and by Ville's inequality the chance that the stake
ever multiplies by 1 / p is at most p. Candidates at which it has are ruled out; a second gambler bets lower.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from attrs import frozen

from referee.rating.fit import ELO_PER_STRENGTH, PRIOR_DRAWS
from referee.rating.outcomes import Floats, Ints
from referee.rating.scores import Estimate

Decision = Literal["better", "worse", "similar", "undecided"]

MOST_ELO = 3000.0  # stands for an interval's open end
LEAST_SCORED_DEALS = 200  # enough to have seen a swing that comes once in 50 deals, 98 times in 100
# The stake is split evenly among these shares to risk on each deal. Bold ones find large differences
# early, and timid ones find small differences in the end.
_RISKS = np.array([0.9, 0.5, 0.25, 0.12, 0.06, 0.03, 0.01])


@frozen
class Verdict:
    decision: Decision  # "similar": no difference as large as the margin
    elo: float  # new less old
    low: float
    high: float
    deals: int


@frozen
class ScoreVerdict:
    decision: Decision
    lead: Estimate  # the new bot's mean score less the old one's
    margin: float  # in the game's own points


def judge(
    advantages: Sequence[float] | Floats, margin_elo: float, error_rate: float, *, against_field: bool = False
) -> Verdict:
    """Judges all deals so far. Each advantage is the new bot's score less the old one's, from -1 to 1.

    If deals are independent draws from one distribution, the chance that the interval misses the true
    difference at any look at all is at most `error_rate`, half on each side. A decision only reads the
    interval, so that also bounds the chance of ever reaching a false one.

    Scores made `against_field`, not against each other, differ half as much for the same gap in Elo.
    """
    if not margin_elo >= 0:
        raise ValueError("the margin must be 0 or more")
    scale, deals = ELO_PER_STRENGTH * (2 if against_field else 1), len(advantages)
    low, high = (
        as_elo(end, scale) for end in _possible_means(np.asarray(advantages, dtype=float), error_rate)
    )
    estimate = as_elo(math.fsum(advantages) / (deals + PRIOR_DRAWS / 2), scale)
    return Verdict(_decision(low, high, margin_elo), min(max(estimate, low), high), low, high, deals)


def judge_scores(leads: Floats, spread: float, margin_elo: float, error_rate: float) -> ScoreVerdict:
    """Like `judge`, for the new bot's mean score in each deal less the old one's.

    A bet needs a bound, and a game states none. So `spread`, the widest gap between any two scores so far,
    stands in for it, and nothing is decided on fewer than `LEAST_SCORED_DEALS`. The margin is the same share
    of a typical lead as `margin_elo` is of a win.
    """
    spread = spread or 1.0
    shares = leads / spread
    low, high = (end * spread for end in _possible_means(shares, error_rate))
    typical = math.sqrt(np.mean(shares**2)) or 1.0
    margin = math.tanh(margin_elo / ELO_PER_STRENGTH / 2) * typical * spread
    decision = _decision(low, high, margin) if len(leads) >= LEAST_SCORED_DEALS else "undecided"
    return ScoreVerdict(decision, Estimate(float(shares.mean()) * spread, low, high), margin)


def _decision(low: float, high: float, margin: float) -> Decision:
    if low > 0:
        return "better"
    if high < 0:
        return "worse"
    return "similar" if -margin < low and high < margin else "undecided"


def _possible_means(advantages: Floats, error_rate: float) -> tuple[float, float]:
    values, counts = np.unique(advantages, return_counts=True)
    if not (np.abs(values) <= 1 + 1e-9).all():
        raise ValueError("every advantage must be from -1 to 1")
    if not 0 < error_rate < 1:
        raise ValueError("the error rate must be between 0 and 1")
    values = np.clip(values, -1, 1)
    return _lowest_mean(values, counts, error_rate / 2), -_lowest_mean(-values, counts, error_rate / 2)


def _lowest_mean(values: Floats, counts: Ints, error_rate: float) -> float:
    """The gambler's wealth falls as the candidate rises, so bisection finds the last one ruled out."""
    enough = math.log(len(_RISKS) / error_rate)
    ruled_out, possible = -1.0, 1.0
    for _ in range(30):
        candidate = (ruled_out + possible) / 2
        log_wealth = np.log1p(_RISKS[:, None] * (values - candidate) / (1 + candidate)) @ counts
        if np.logaddexp.reduce(log_wealth) >= enough:
            ruled_out = candidate
        else:
            possible = candidate
    return ruled_out


def as_elo(advantage: float, scale: float = ELO_PER_STRENGTH) -> float:
    if abs(advantage) >= 1:
        return math.copysign(MOST_ELO, advantage)
    return min(max(2 * scale * math.atanh(advantage), -MOST_ELO), MOST_ELO)
