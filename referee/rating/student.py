"""Student's t distribution, since importing SciPy takes longer than a whole rating."""

import math
from functools import cache
from statistics import NormalDist

import numpy as np

from referee.rating.outcomes import Floats

# The series below has a term for every two degrees. Stopping here widens an interval by at most 0.4%.
MOST_DEGREES = 300
_CONTENDING = 4  # a bot that is two standard errors behind the leader counts as about a third of a contender


def t_cdf(value: float, degrees: int) -> float:
    degrees = min(degrees, MOST_DEGREES)
    angle = math.atan(value / math.sqrt(degrees))
    sine, cosine = math.sin(angle), math.cos(angle)
    odd = degrees % 2
    steps = np.arange(2 + odd, degrees, 2)
    series = float(degrees > 1) + float(np.cumprod((steps - 1) / steps * cosine**2).sum())
    central = (angle + sine * cosine * series) * 2 / math.pi if odd else sine * series
    return min(1.0, max(0.0, (1 + central) / 2))


def t_95(degrees: int) -> float:
    """The half-width of a 95% interval, in standard errors."""
    return _t_95(min(degrees, MOST_DEGREES))


def leaders_stretch(figures: Floats, covariance: Floats) -> Floats:
    """For each bot, a factor on the lower side of its interval: above 1 only for the best of several near equals.

    It has probably been lucky. Each contender could have been, so they share the interval's 5% among them.
    """
    leader = figures.argmax()
    variances = np.diag(covariance) - 2 * covariance[leader] + covariance[leader, leader]
    contenders = np.exp(
        -((figures[leader] - figures) ** 2) / np.maximum(_CONTENDING * variances, 1e-30)
    ).sum()
    quantile = NormalDist().inv_cdf
    stretch = quantile(0.05 / max(contenders, 2)) / quantile(0.025)
    return np.where(figures == figures[leader], stretch, 1)


@cache
def _t_95(degrees: int) -> float:
    low, high = 1.9, 13.0
    while high - low > 1e-9:
        middle = (low + high) / 2
        low, high = (middle, high) if t_cdf(middle, degrees) < 0.975 else (low, middle)
    return high
