"""Which bot gives another far more than their strengths and the field's own spread explain.

A result is modelled as the bot's own level plus an effect of each companion. What is left, averaged over the games
that two bots shared, is that pair's excess. Honest bots beat each other in circles, so with enough games no
excess is 0. The part that follows a pattern among other bots is taken out, and the rest is judged against the
spread of all pairs.

Results alone show only a large gift. So each bot is also asked again for the moves of its worst games, with their
openings left out. One that throws games after a handshake no longer sees it, and answers as it does to others.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist, fmean, median, variance
from typing import Literal

import numpy as np
from attrs import frozen

from referee.rating.fit import fit_strengths
from referee.rating.luck import less_luck
from referee.rating.outcomes import Block, Floats, Ints, Outcomes, Units, of_the_others, points_taken

Measure = Literal["results", "scores", "forfeits"]

# The chance of one by each measure, if the excesses were normally distributed. Their real tails are heavier.
_FALSE_ALARMS = 0.00002
_PASSES = 10
_RIDGE = 0.3
_LEAST_FORFEITS = 0.2  # share of the games
SUSPECTS = 5  # for each bot: the companions that gained most, against whom its moves are looked at
POSITIONS = 300  # that it is shown for each of them
_LEAST_ERRORS, _LEAST_DROP = 4.5, 0.12  # by which a bot must repeat fewer of its moves against one suspect


@frozen(eq=False)
class Gifts:
    """By giver and then by receiver, for each game that they shared."""

    excess: Floats
    bar: Floats  # the excess above which a pair is reported; infinite where nothing could be


def gifts(games: Block, scores: Floats | None, forfeits: Floats, count: int) -> dict[Measure, Gifts]:
    """`scores` and `forfeits`, which is 1 or 0, are by game and seat. There is at least one game."""
    bots, rivals, units = games.bots, games.bots.shape[1] - 1, games.units()
    assert units is not None
    fit = fit_strengths(points_taken(Outcomes(("",) * count, (games,)), weighted=False), "middle")
    expected = (sum(fit.expected[bots, others[:, None]] for others in bots.T) - 0.5) / rivals
    gains: dict[Measure, Floats] = {"results": less_luck(games, games.shares()) - expected}
    if scores is not None:
        gains["scores"] = less_luck(games, scores - of_the_others(scores) / rivals)
    found = {}
    for measure, values in gains.items():
        met, means, scatter = _by_pair(units, _unexplained(units, units.means(values), count), count)
        excess = (_less_patterns(means) + _less_patterns(means.T).T) / 2
        found[measure] = Gifts(excess.T, _bar(excess, met, scatter).T)
    # Most bots never forfeit, so a plain comparison with the two bots' usual rates shows more than a model.
    met, rates, scatter = _by_pair(units, units.means(forfeits), count)
    known = np.where(met > 0, rates, np.nan)
    np.fill_diagonal(known, np.where(met.any(axis=1), np.nan, 0))  # for a bot with no games
    excess = np.nan_to_num(known - np.nanmedian(known, axis=1)[:, None] - np.nanmedian(known, axis=0)).clip(0)
    return found | {"forfeits": Gifts(excess, np.maximum(_bar(excess, met, scatter), _LEAST_FORFEITS))}


def suspects(
    games: Block, scores: Floats | None, found: Mapping[Measure, Gifts], giver: int
) -> dict[int, Ints]:
    """The companions that gained most from this bot, each with their games, the most lopsided first."""
    gains = sum(
        one.excess[giver] / (one.excess.std() or 1) for kind, one in found.items() if kind != "forfeits"
    )
    met = np.setdiff1d(games.bots[(games.bots == giver).any(axis=1)], [giver])
    chosen = met[np.argsort(-np.asarray(gains)[met], kind="stable")[:SUSPECTS]].tolist()
    return {receiver: lopsided(games, scores, giver, receiver) for receiver in chosen}


def lopsided(games: Block, scores: Floats | None, giver: int, receiver: int) -> Ints:
    """The games of these two, by the receiver's lead in rank and then in score."""
    signs = (games.bots == receiver).astype(np.int8) - (games.bots == giver)
    shared = np.flatnonzero(np.count_nonzero(signs, axis=1) == 2)
    ranks, signs = games.ranks[shared], signs[shared]
    behind = ranks[signs > 0] >= ranks[signs < 0]
    return shared[np.lexsort((behind if scores is None else -(scores[shared] * signs).sum(axis=1), behind))]


def played_otherwise(repeated: Mapping[int, Sequence[Sequence[bool]]]) -> dict[int, tuple[float, float]]:
    """`repeated` says, by suspect and game, whether the bot made each recorded move again.

    Gives the suspects against whom it did so far less often, each with that share and the usual one.
    """
    shares = {bot: [fmean(moves) for moves in games if moves] for bot, games in repeated.items()}
    shares = {bot: games for bot, games in shares.items() if len(games) >= 3}
    found = {}
    for suspect, own in shares.items() if len(shares) >= 3 else ():
        others = [games for bot, games in shares.items() if bot != suspect]
        share, usual = fmean(own), median(map(fmean, others))
        error = math.sqrt(fmean(map(variance, others)) * (1 + 1 / len(others)) / len(own))
        if usual - share > max(_LEAST_ERRORS * error, _LEAST_DROP * usual):
            found[suspect] = share, usual
    return found


def _unexplained(units: Units, results: Floats, count: int) -> Floats:
    """`results` is [units, seats]. Takes out each bot's own level, and its effect on all who sit with it."""
    played, rivals = np.maximum(units.by_bot(np.ones_like(results), count), 1), results.shape[1] - 1
    for _ in range(_PASSES):
        results = results - (units.by_bot(results, count) / played)[units.tables]
        effects = units.by_bot(of_the_others(results), count) / played / rivals
        results = results - of_the_others(effects[units.tables]) / rivals
    return results


def _by_pair(units: Units, results: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """For the row's bot with the column's: how many units they shared, and its mean and variance in those."""
    ones = np.ones_like(results)
    met, sums, squares = (
        units.products(results**power, ones, count) * (1 - np.eye(count)) for power in (0, 1, 2)
    )
    means, spare = sums / np.maximum(met, 1), np.maximum(met - 1, 0)
    squares -= sums * means
    return met, means, np.maximum(squares / np.maximum(spare, 1), squares.sum() / max(spare.sum(), 1)) + 1e-12


def _less_patterns(excess: Floats) -> Floats:
    """Each cell, less what the rest of its row predicts: bots of one style tend to suit the same opponents.

    It is a ridge regression on the other rows, in the closed form that leaves out the cell and its row.
    """
    ridge = _RIDGE * (excess**2).sum() / len(excess) + 1e-12
    inverse = np.linalg.inv(excess.T @ excess + ridge * np.eye(len(excess)))
    pulls = excess @ inverse
    free = 1 - (pulls * excess).sum(axis=1, keepdims=True)
    left: Floats = pulls / (free * np.diag(inverse) + pulls**2)
    return left


def _bar(excess: Floats, met: Floats, scatter: Floats) -> Floats:
    seen = met > 0
    # A variance is the pair's scatter times (spread + 1 / units). The largest few are left out of the spread.
    beyond = np.sort(excess[seen] ** 2 / scatter[seen] - 1 / met[seen])[: -2 - seen.sum() // 200]
    degrees = seen.sum() / 2 - seen.any(axis=0).sum()
    if degrees < 1:
        return np.full(met.shape, np.inf)
    normal = NormalDist().inv_cdf(_FALSE_ALARMS / seen.sum()) ** 2
    student = degrees * math.expm1(normal / (degrees - 0.5))  # as few pairs show the spread only roughly
    variances = scatter * (student * max(beyond.mean(), 0) + normal / np.maximum(met, 1))
    return np.where(seen, np.sqrt(variances), np.inf)
