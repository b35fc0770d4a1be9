"""The results that ratings rest on, as arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import astuple, frozen
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]

# Games with weights were steered by results: a bot's luck decided how long it played, so its variance is larger.
STEERED_VARIANCE = 1.2


@frozen(eq=False)
class Units:
    """Independent groups of games, each played at one table. Sums run in the order of the games."""

    tables: Ints  # [units, seats], the bots in ascending order
    weights: Floats  # [units], the summed weights of the games
    of_game: Ints  # [games], each game's unit
    seats: Ints  # [games, seats], where the table's bots sat in each game

    def means(self, by_seat: Floats) -> Floats:
        """[units, seats]: each bot's mean of a value that is given by game and seat."""
        columns = np.take_along_axis(by_seat, self.seats, axis=1).T
        sums = np.stack([np.bincount(self.of_game, column) for column in columns], axis=1)
        means: Floats = sums / np.bincount(self.of_game)[:, None]
        return means

    def by_bot(self, values: Floats, count: int) -> Floats:
        """Each bot's sum of `values`, which is [units, seats], or [units, 1] for a value that a table shares."""
        cells = np.broadcast_to(values, self.tables.shape).ravel()
        return np.bincount(self.tables.ravel(), cells, count).astype(float)

    def products(self, first: Floats, second: Floats, count: int) -> Floats:
        """[bots, bots]: over the units, the sum of the row's value in `first` times the column's in `second`."""
        tables, sums = self.tables, np.zeros(count * count)
        first, second = np.broadcast_to(first, tables.shape), np.broadcast_to(second, tables.shape)
        for seat in range(tables.shape[1]):
            cells = tables[:, seat, None] * count + tables
            sums += np.bincount(cells.ravel(), (first[:, seat, None] * second).ravel(), count * count)
        return sums.reshape(count, count)

    def effective_counts(self, count: int) -> Ints:
        """For each bot, the number of units of equal weight that would say as much as its own do."""
        total, squares = (self.by_bot(self.weights[:, None] ** power, count) for power in (1, 2))
        counts: Ints = np.rint(total**2 / np.where(squares > 0, squares, 1)).astype(np.int64)
        return counts


@frozen(eq=False)
class Block:
    """The games of one table size. A bot has at most one seat in a game."""

    bots: Ints  # [games, seats], indices into Outcomes.bots
    ranks: Ints | Floats  # [games, seats], lower is better
    clusters: Ints  # [games], the independent unit; a number means the same unit in every block
    # [games], about 1: how much each game counts, where some tables were likelier to be drawn than others
    weights: Floats | None = None
    luck: Floats | None = None  # [games, seats], 0 on average in each seat
    matches: Ints | None = None  # [games], at two seats where a unit is a round: the match that it is part of

    def only(self, games: NDArray[np.bool_] | Ints) -> "Block":
        columns: list[Any] = [None if one is None else one[games] for one in astuple(self, recurse=False)]
        return Block(*columns)

    def weight_column(self) -> Floats | float:
        return 1.0 if self.weights is None else self.weights[:, None]

    def units(self) -> Units | None:
        """None if some unit has games at several tables."""
        _, firsts, of_game = np.unique(self.clusters, return_index=True, return_inverse=True)
        seats = np.argsort(self.bots, axis=1).astype(np.int16)
        ordered = np.take_along_axis(self.bots, seats, axis=1)
        if (ordered != ordered[firsts][of_game]).any():
            return None
        weights = np.bincount(of_game, self.weights).astype(float)
        return Units(ordered[firsts].astype(np.intp), weights, of_game, seats)

    def shares(self) -> Floats:
        """[games, seats]: the share of its opponents that each bot outranked, a tie counting half."""
        points = np.zeros(self.bots.shape)
        for seat, _, _, taken in self.pairings():
            points[:, seat] += taken.sum(axis=1)
            points[:, seat + 1 :] += 1 - taken
        shares: Floats = points / (self.bots.shape[1] - 1)
        return shares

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
    points = points_taken(outcomes, weighted=False)
    return points, (points + points.T).astype(np.int64)


def points_taken(outcomes: Outcomes, weighted: bool) -> Floats:
    """[bots, bots]: what each row's bot took from each column's."""
    count = len(outcomes.bots)
    points = np.zeros(count * count)
    for block in outcomes.blocks:
        weights = block.weight_column() if weighted else 1.0
        for _, own, others, taken in block.pairings():
            np.add.at(points, (own * count + others).ravel(), (taken * weights).ravel())
            np.add.at(points, (others * count + own).ravel(), ((1 - taken) * weights).ravel())
    return points.reshape(count, count)


def total(values: NDArray[Any]) -> float:
    """Adds in order, and so gives the same bits on every machine."""
    return float(np.bincount(np.zeros(len(values), np.intp), values, 1)[0])


def of_the_others(by_seat: Floats) -> Floats:
    """For each seat, the sum over the other seats of its row. It too adds in order."""
    sums: Floats = sum(by_seat.T, np.zeros(len(by_seat)))[:, None] - by_seat
    return sums


def sole_winners(ranks: Ints | Floats) -> NDArray[np.bool_]:
    """Which bots came first and alone. The last axis of `ranks` is a game's bots."""
    first = ranks == ranks.min(axis=-1, keepdims=True)
    alone: NDArray[np.bool_] = first & (first.sum(axis=-1, keepdims=True) == 1)
    return alone


def wins_and_scores(ranks: Ints) -> tuple[Ints, Floats]:
    """For each bot of one table: its sole first places, and the share of opponents that it outranked."""
    games = ranks.reshape(-1, ranks.shape[-1])
    table = Block(np.broadcast_to(np.arange(games.shape[1]), games.shape), games, np.arange(len(games)))
    return sole_winners(games).sum(axis=0), table.shares().mean(axis=0)
