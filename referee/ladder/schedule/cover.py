"""A first set of tables that gives every pair its meetings, built greedily."""

from collections.abc import Sequence

import numpy as np

from referee.ladder.schedule.arrange import Table
from referee.rating.outcomes import Ints

# One number ranks the candidates for a seat: by pairs served, then by meetings owed to the bots already
# seated, then by meetings owed to anyone and games played.
_SERVED = 1 << 48
_OWED = 1 << 26
_BARRED = -(1 << 62)


def cover(need: Ints, games: Ints, sides: Sequence[int], players: int) -> list[Table]:
    owed = np.maximum(need, 0).astype(np.int64)
    worth = (owed > 0) * _SERVED + owed * _OWED
    debts = owed.sum(axis=1)
    priority = debts - games
    allies = [np.flatnonzero(np.equal(sides, side)) for side in sides]
    tables = []
    while debts[bot := int(debts.argmax())]:
        table = [bot]
        merit = priority.copy()
        while len(table) < players:
            merit += worth[bot]
            merit[allies[bot]] = _BARRED
            bot = int(merit.argmax())
            table.append(bot)
        for bot in table:
            row, served = worth[bot], 0
            for other in table:
                if value := row.item(other):
                    row[other] = 0 if value == _SERVED + _OWED else value - _OWED
                    served += 1
            debts[bot] -= served
            priority[bot] -= served + 1
        tables.append(table)
    return tables
