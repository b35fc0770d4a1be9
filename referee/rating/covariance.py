"""How far the strengths would move if the games were played again: a cluster-robust sandwich."""

from collections.abc import Iterator

import numpy as np
from attrs import evolve

from referee.rating.balance import uncancelled_shares
from referee.rating.fit import Fit, laplacian
from referee.rating.outcomes import Block, Floats, Ints, Outcomes, Units

# The variance of one even game. A bot that lost everything shows no scatter, but is not known exactly.
_LEAST_SCATTER = 0.25
_MOST_LEVERAGE = 0.9
_SEATS_IN_A_BATCH = 400_000


def covariance_and_units(outcomes: Outcomes, fit: Fit, method: int) -> tuple[Floats, Ints]:
    """The covariance of the strengths, and in how many independent units each bot played. Luck is in points."""
    count = len(outcomes.bots)
    matches = _as_matches(outcomes) if method >= 2 else None
    scatter, units = laplacian(_LEAST_SCATTER * fit.shares), np.zeros(count, np.int64)
    by_match = []
    for blocks in _batches(outcomes.blocks):
        unit, bot, surprise, pull = _sum_by_unit_and_bot(blocks, fit)
        sizes = np.bincount(unit)
        # A unit's leverage is its share in the fit of its own bots. The fit hides that share of its scatter,
        # and the model's own variance stands in for it.
        leverage = np.minimum(np.bincount(unit, pull) / np.maximum(sizes - 1, 1), 1)
        scatter += laplacian(_model_variance(blocks, fit, leverage))
        if matches:
            by_match.append(surprise)
        else:
            surprise /= np.sqrt(1 - np.minimum(leverage, _MOST_LEVERAGE))[unit]
            scatter += _outer_products(bot, surprise, sizes, count)
            units += np.bincount(bot, minlength=count)
    if matches:
        surprises = np.concatenate(by_match).reshape(matches.tables.shape)
        surprises *= np.sqrt(uncancelled_shares(matches, surprises, count))[matches.tables]
        sizes = np.full(len(surprises), matches.tables.shape[1])
        scatter += _outer_products(matches.tables.ravel(), surprises.ravel(), sizes, count)
        units += matches.effective_counts(count)
    return fit.inverse @ scatter @ fit.inverse, units


def _as_matches(outcomes: Outcomes) -> Units | None:
    """The units, if each is a match: one table, which was chosen among many."""
    block, *others = outcomes.blocks
    if others or (block.bots.shape[1] == 2 and block.weights is None):
        return None
    return block.units()


def _batches(blocks: tuple[Block, ...]) -> Iterator[list[Block]]:
    """The same games, some whole units at a time to save memory, with each batch's units numbered from 0."""
    labels = np.unique(np.concatenate([block.clusters for block in blocks]))
    batches = min(len(labels), 1 + sum(block.bots.size for block in blocks) // _SEATS_IN_A_BATCH)
    for batch in np.array_split(labels, batches):
        chosen = (
            block.only((batch[0] <= block.clusters) & (block.clusters <= batch[-1])) for block in blocks
        )
        yield [evolve(one, clusters=np.searchsorted(batch, one.clusters)) for one in chosen if len(one.bots)]


def _sum_by_unit_and_bot(blocks: list[Block], fit: Fit) -> tuple[Ints, Ints, Floats, Floats]:
    """A row for each bot in each unit, by unit: its points above expectation and its part in the leverage."""
    count = len(fit.strengths)
    diagonal = np.diag(fit.inverse)
    pair_pull = fit.expected * fit.expected.T * (diagonal[:, None] + diagonal - 2 * fit.inverse)
    keys = np.concatenate([(block.clusters[:, None] * count + block.bots).ravel() for block in blocks])
    surprises, pulls = np.zeros(len(keys)), np.zeros(len(keys))
    start = 0
    for block in blocks:
        span = slice(start, start + block.bots.size)
        start = span.stop
        surprise, pull = surprises[span].reshape(block.bots.shape), pulls[span].reshape(block.bots.shape)
        for seat, own, others, taken in block.pairings():
            excess = taken - fit.expected[own, others]
            surprise[:, seat] += excess.sum(axis=1)
            surprise[:, seat + 1 :] -= excess
            pull[:, seat] = pair_pull[own, others].sum(axis=1)
        surprise -= 0 if block.luck is None else block.luck
        surprise *= block.weight_column()
        pull *= block.weight_column()
    order = np.argsort(keys)
    keys = keys[order]
    firsts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    surprises = np.add.reduceat(surprises[order], firsts)
    pulls = np.add.reduceat(pulls[order], firsts)
    unit, bot = np.divmod(keys[firsts], count)
    return unit, bot, surprises, pulls


def _outer_products(bot: Ints, surprise: Floats, sizes: Ints, count: int) -> Floats:
    """The sum over units of each unit's surprises times themselves, touching only the bots in it."""
    total = np.zeros(count * count)
    starts = np.cumsum(sizes) - sizes
    for size in np.flatnonzero(np.bincount(sizes)):
        rows = starts[sizes == size, None] + np.arange(size)
        bots, values = bot[rows], surprise[rows]
        for column in range(size):
            cells = bots[:, column, None] * count + bots
            np.add.at(total, cells.ravel(), (values[:, column, None] * values).ravel())
    return total.reshape(count, count)


def _model_variance(blocks: list[Block], fit: Fit, leverage: Floats) -> Floats:
    """By pair, the variance of the points if games were independent, weighted by each unit's leverage."""
    count = len(fit.strengths)
    total = np.zeros(count * count)
    for block in blocks:
        # The pairs of one game move together: a random order of n seats has (n + 1) / 3 times the variance.
        weights = leverage[block.clusters] * (block.bots.shape[1] + 1) / 3
        if block.weights is not None:
            weights *= block.weights**2
        for _, own, others, _ in block.pairings():
            np.add.at(total, (own * count + others).ravel(), np.repeat(weights, others.shape[1]))
    table = total.reshape(count, count)
    return (table + table.T) * fit.expected * fit.expected.T
