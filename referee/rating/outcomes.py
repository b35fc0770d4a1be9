"""The results that ratings rest on, as arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]


@frozen(eq=False)
class Block:
    """The games of one table size. A bot has at most one seat in a game."""

    bots: Ints  # [games, seats], indices into Outcomes.bots
    ranks: Ints | Floats  # [games, seats], lower is better
    clusters: Ints  # [games], the independent unit; a number means the same unit in every block

    def pairings(self) -> Iterator[tuple[int, Ints, Ints, Floats]]:
        """Each seat against all later ones: the seat, its bots, theirs, and the points that it took."""
        bots = self.bots.astype(np.intp, copy=False)
        for seat in range(bots.shape[1] - 1):
            own, others = self.ranks[:, seat, None], self.ranks[:, seat + 1 :]
            yield seat, bots[:, seat, None], bots[:, seat + 1 :], (own < others) + 0.5 * (own == others)


@frozen(eq=False)
class Outcomes:
    bots: tuple[str, ...]
    blocks: tuple[Block, ...]


def head_to_head(outcomes: Outcomes) -> tuple[Floats, Ints]:
    """The points that each row's bot took from each column's, a tie counting half, and out of how many."""
    count = len(outcomes.bots)
    points = np.zeros(count * count)
    for block in outcomes.blocks:
        for _, own, others, taken in block.pairings():
            np.add.at(points, (own * count + others).ravel(), taken.ravel())
            np.add.at(points, (others * count + own).ravel(), 1 - taken.ravel())
    table = points.reshape(count, count)
    return table, (table + table.T).astype(np.int64)


def sole_winners(ranks: Ints | Floats) -> NDArray[np.bool_]:
    """Which bots came first and alone. The last axis of `ranks` is a game's bots."""
    first = ranks == ranks.min(axis=-1, keepdims=True)
    alone: NDArray[np.bool_] = first & (first.sum(axis=-1, keepdims=True) == 1)
    return alone


def wins_and_scores(ranks: Ints) -> tuple[Ints, Floats]:
    """For each bot of one table: its sole first places, and the share of opponents that it outranked."""
    games = ranks.reshape(-1, ranks.shape[-1])
    count = games.shape[1]
    table = Block(np.broadcast_to(np.arange(count), games.shape), games, np.arange(len(games)))
    points, pairings = head_to_head(Outcomes(("",) * count, (table,)))
    return sole_winners(games).sum(axis=0), points.sum(axis=1) / pairings.sum(axis=1)
