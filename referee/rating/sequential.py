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

Decision = Literal["better", "worse", "similar", "undecided"]

MOST_ELO = 3000.0  # stands for an interval's open end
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


def judge(
    advantages: Sequence[float] | Floats, margin_elo: float, error_rate: float, *, against_field: bool = False
) -> Verdict:
    """Judges all deals so far. Each advantage is the new bot's score less the old one's, from -1 to 1.

    If deals are independent draws from one distribution, the chance that the interval misses the true
    difference at any look at all is at most `error_rate`, half on each side. A decision only reads the
    interval, so that also bounds the chance of ever reaching a false one.

    Scores made `against_field`, not against each other, differ half as much for the same gap in Elo.
    """
    values, counts = np.unique(np.asarray(advantages, dtype=float), return_counts=True)
    if not (np.abs(values) <= 1 + 1e-9).all():
        raise ValueError("every advantage must be from -1 to 1")
    if not (0 < error_rate < 1 and margin_elo >= 0):
        raise ValueError("the error rate must be between 0 and 1, and the margin 0 or more")
    values = np.clip(values, -1, 1)
    scale = ELO_PER_STRENGTH * (2 if against_field else 1)
    low = _as_elo(_lowest_mean(values, counts, error_rate / 2), scale)
    high = _as_elo(-_lowest_mean(-values, counts, error_rate / 2), scale)
    deals = int(counts.sum())
    estimate = _as_elo(float(values @ counts) / (deals + PRIOR_DRAWS / 2), scale)
    decision: Decision = "undecided"
    if low > 0:
        decision = "better"
    elif high < 0:
        decision = "worse"
    elif -margin_elo < low and high < margin_elo:
        decision = "similar"
    return Verdict(decision, min(max(estimate, low), high), low, high, deals)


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


def _as_elo(advantage: float, scale: float) -> float:
    if abs(advantage) >= 1:
        return math.copysign(MOST_ELO, advantage)
    return min(max(2 * scale * math.atanh(advantage), -MOST_ELO), MOST_ELO)
