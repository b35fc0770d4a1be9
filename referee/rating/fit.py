"""The Bradley-Terry fit. Strengths are natural log-odds."""

import math

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from referee.rating.outcomes import Floats, Ints

ELO_PER_STRENGTH = 400 / math.log(10)
PRIOR_DRAWS = 0.5  # imagined drawn games for each bot, shared among the opponents that it met
_MOST_STEPS = 200


@frozen(eq=False)
class Fit:
    strengths: Floats
    groups: Ints  # for each bot, the lowest index among the bots that a chain of games links it to
    expected: Floats  # [bots, bots], the row's expected score against the column
    inverse: Floats  # of the information matrix; only differences within a group mean anything
    prior_shares: Floats  # [bots, bots], how the prior is shared out: about 1 in all for each bot


def fit_strengths(points: Floats, prior: bool) -> Fit:
    met = points + points.T
    groups = connected_groups(met > 0)
    shares = met / np.maximum(met.sum(axis=1, keepdims=True), 1e-9)
    shares = (shares + shares.T) / 2
    if prior:
        points = points + shares * (PRIOR_DRAWS / 2)
        met = points + points.T
    # Games fix only differences. This term fixes each group's level, so the matrix has an inverse.
    level = (groups[:, None] == groups) / np.bincount(groups)[groups]
    strengths: Floats = np.zeros(len(points))
    expected: Floats = np.full(points.shape, 0.5)
    for _ in range(_MOST_STEPS):
        information = laplacian(met * expected * expected.T) + level
        step = np.linalg.solve(information, (points * expected.T - points.T * expected).sum(axis=1))
        if np.abs(step).max() < 1e-9:
            return Fit(strengths, groups, expected, np.linalg.inv(information), shares)
        strengths, expected = _advance(points, strengths, expected, step)
    raise ArithmeticError("the ratings have no finite fit: a perfect or a zero score needs the prior")


def laplacian(weights: Floats) -> Floats:
    matrix: Floats = np.diag(weights.sum(axis=1)) - weights
    return matrix


def _advance(points: Floats, strengths: Floats, expected: Floats, step: Floats) -> tuple[Floats, Floats]:
    """Newton's step, halved while it overshoots, as it can on lopsided results."""
    scored = points > 0
    weights = points[scored]
    before = float((weights * np.log(expected[scored])).sum())
    while True:
        moved = strengths + step
        expected = 1 / (1 + np.exp(np.clip(moved - moved[:, None], -300, 300)))
        if (weights * np.log(expected[scored])).sum() >= before - 1e-10 * (1 - before):
            return moved, expected
        step = step / 2


def connected_groups(linked: NDArray[np.bool_]) -> Ints:
    groups = np.full(len(linked), -1)
    for first in range(len(linked)):
        reached = np.array([first] if groups[first] < 0 else [], dtype=np.intp)
        while reached.size:
            groups[reached] = first
            reached = np.flatnonzero(linked[reached].any(axis=0) & (groups < 0))
    return groups
