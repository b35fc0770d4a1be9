"""The Bradley-Terry fit. Strengths are natural log-odds."""

import math
from typing import Literal

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from referee.rating.outcomes import Floats, Ints

ELO_PER_STRENGTH = 400 / math.log(10)
PRIOR_DRAWS = 0.5  # imagined drawn games for each bot
_FEW_GAMES = 10
_MOST_STEPS = 200


@frozen(eq=False)
class Fit:
    strengths: Floats
    groups: Ints  # for each bot, the lowest index among the bots that a chain of games links it to
    expected: Floats  # [bots, bots], the row's expected score against the column
    inverse: Floats  # of the information matrix; only differences within a group mean anything
    shares: Floats  # [bots, bots], each pair's share of its bots' games: about 1 in all for each bot

    def less(self, points: Floats) -> "Fit":
        """Had each bot taken so many points fewer, to first order. A new fit might not be finite."""
        strengths = self.strengths - self.inverse @ points
        return evolve(self, strengths=strengths, expected=_expected(strengths))


Prior = Literal["middle", "opponents"]  # against whom the imagined draws are; methods 1 and 2 have the latter


def fit_strengths(points: Floats, prior: Prior | None) -> Fit:
    count, met = len(points), points + points.T
    shares = met / np.maximum(met.sum(axis=1, keepdims=True), 1e-9)
    shares, groups = (shares + shares.T) / 2, connected_groups(met > 0)
    linked = groups
    if prior == "opponents":
        points = points + shares * (PRIOR_DRAWS / 2)
    elif prior == "middle":
        points, linked = _with_the_middle(points), np.zeros(count + 1, np.intp)
    met = points + points.T
    # Games fix only differences. This term fixes each group's level, so the matrix has an inverse.
    level = (linked[:, None] == linked) / np.bincount(linked)[linked]
    strengths: Floats = np.zeros(len(points))
    expected = _expected(strengths)
    for _ in range(_MOST_STEPS):
        information = laplacian(met * expected * expected.T) + level
        step = np.linalg.solve(information, (points * expected.T - points.T * expected).sum(axis=1))
        if np.abs(step).max() < 1e-9:
            bots = np.s_[:count, :count]
            return Fit(strengths[:count], groups, expected[bots], np.linalg.inv(information)[bots], shares)
        strengths, expected = _advance(points, strengths, expected, step)
    raise ArithmeticError("the ratings have no finite fit: a perfect or a zero score needs the prior")


def _with_the_middle(points: Floats) -> Floats:
    """Adds a last bot that has drawn with every other.

    Many small pulls would add up and squeeze a long chain, such as versions that each met only the one before.
    So bots with many games, whose results tie their ratings to each other, share one bot's draws among them.
    """
    tied = connected_groups(points > 0)
    few = _FEW_GAMES / np.maximum((points + points.T).sum(axis=1), _FEW_GAMES)
    extended = np.pad(points, (0, 1))
    extended[-1, :-1] = extended[:-1, -1] = np.maximum(few**2, 1 / np.bincount(tied)[tied]) * PRIOR_DRAWS / 2
    return extended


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
        expected = _expected(moved)
        if (weights * np.log(expected[scored])).sum() >= before - 1e-10 * (1 - before):
            return moved, expected
        step = step / 2


def _expected(strengths: Floats) -> Floats:
    expected: Floats = 1 / (1 + np.exp(np.clip(strengths - strengths[:, None], -300, 300)))
    return expected


def connected_groups(linked: NDArray[np.bool_]) -> Ints:
    """For each bot, the lowest index among those that chains of links lead both to and from."""
    reach = linked | np.eye(len(linked), dtype=bool)
    while not reach.all() and ((further := reach @ reach.astype(np.float32) > 0) != reach).any():
        reach = further
    groups: Ints = (reach & reach.T).argmax(axis=1)
    return groups
