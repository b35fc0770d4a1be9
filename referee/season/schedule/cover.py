"""Tables that give every pair its meetings, built greedily."""

from collections.abc import Sequence

import numpy as np

from referee.games.chance import Chance, derive
from referee.rating.outcomes import Ints
from referee.season.schedule.arrange import NumberedTable

# One number ranks the candidates for a seat: by pairs served, then by meetings owed to the bots already
# seated, then by meetings owed to anyone less games played, and last by lot.
_SERVED = 1 << 52
_OWED = 1 << 30
_BARRED = -(1 << 62)


def cover(need: Ints, games: Ints, sides: Sequence[int], players: int) -> list[NumberedTable]:
    count = len(sides)
    owed = np.maximum(need, 0).astype(np.int64)
    worth = (owed > 0) * _SERVED + owed * _OWED
    debts = owed.sum(axis=1) * count  # in steps of `count`, which leaves room for the lot
    priority = debts - games * count
    allies = [np.flatnonzero(np.equal(sides, side)) for side in sides]
    tables: list[NumberedTable] = []
    while (greatest := int(debts.max())) > 0:
        # New lots for each round of meetings. Otherwise every round would have the same tables, whose
        # results are not independent, and the intervals would be too narrow.
        lots = np.array(Chance(derive(b"lots", int(games.sum()), len(tables))).shuffled(range(count)))
        next_round = max(greatest - (count - 1) * count, 0)
        while debts[bot := int((debts + lots).argmax())] > next_round:
            table = _table_around(bot, priority + lots, worth, allies, players)
            for bot in table:
                served = _settle(worth[bot], table)
                debts[bot] -= served * count
                priority[bot] -= (served + 1) * count
            tables.append(table)
    return tables


def _table_around(bot: int, merit: Ints, worth: Ints, allies: Sequence[Ints], players: int) -> NumberedTable:
    table = [bot]
    while len(table) < players:
        merit += worth[bot]
        merit[allies[bot]] = _BARRED
        bot = int(merit.argmax())
        table.append(bot)
    return table


def _settle(worth: Ints, table: NumberedTable) -> int:
    """Takes a table's meetings off one bot's row, and says how many of them were owed."""
    served = 0
    for other in table:
        if value := worth.item(other):
            worth[other] = 0 if value == _SERVED + _OWED else value - _OWED
            served += 1
    return served
