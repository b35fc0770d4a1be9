"""Puts chosen tables in an order of play, and their bots in seats."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

NumberedTable = list[int]

_WINDOW = 256


def spread(tables: Sequence[NumberedTable]) -> list[NumberedTable]:
    """Of the tables next in line, always the one whose bots have played least, so any start is even."""
    if not tables:
        return []
    seats = np.array(tables)
    window = seats[:_WINDOW].T.copy()
    games = np.zeros(seats.max() + 1, np.int64)
    ordered = []
    for incoming in range(window.shape[1], window.shape[1] + len(tables)):
        place = games[window].sum(axis=0).argmin()
        games[window[:, place]] += 1
        ordered.append(window[:, place].tolist())
        if incoming < len(tables):
            window[:, place] = seats[incoming]
        else:
            window = np.delete(window, place, axis=1)
    return ordered


def seated(tables: Sequence[NumberedTable], old: Sequence[NumberedTable], count: int) -> list[NumberedTable]:
    """Seats each table so that bots follow those whom they have followed least. A match turns the circle."""
    follows = [[0] * count for _ in range(count)]

    def record(circle: NumberedTable) -> NumberedTable:
        for left, right in pairwise(circle + circle[:1]):
            follows[left][right] += 1
        return circle

    for table in old:
        record(table)
    return [record(_circle(table, follows)) for table in tables]


def _circle(table: NumberedTable, follows: list[list[int]]) -> NumberedTable:
    """Each bot takes the best gap among those before it, and then each may move once."""
    circle = table[:2]
    for bot in table[2:] + table:
        if bot in circle:
            circle.remove(bot)
        left = circle[-1]
        costs = []
        for right in circle:
            costs.append(follows[left][bot] + follows[bot][right] - follows[left][right])
            left = right
        circle.insert(costs.index(min(costs)), bot)
    return circle
