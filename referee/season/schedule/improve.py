"""Local search on a finished plan: fewer tables, then more equal numbers of games."""

from collections.abc import Sequence
from itertools import permutations

from referee.games.chance import Chance
from referee.rating.outcomes import Ints
from referee.season.schedule.arrange import NumberedTable

# Work is counted in seats looked at, never in time, so that every machine stops at the same plan.
_WORK_PER_TABLE = 600
_MOST_WORK = 300_000
_MOST_TABLES_TO_SHRINK = 2000


class _Draft:
    """Tables, with the tallies that a change of one seat keeps up to date."""

    def __init__(
        self, tables: Sequence[NumberedTable], need: Ints, games: Ints, sides: Sequence[int]
    ) -> None:
        self.sides = sides
        self.need: list[list[int]] = need.tolist()
        self.games: list[int] = games.tolist()
        self.tables = [list(table) for table in tables]
        self.tables_of: list[dict[int, NumberedTable]] = [{} for _ in sides]
        self.unmet: dict[tuple[int, int], None] = {}  # a set that keeps its order
        for number, table in enumerate(self.tables):
            for bot in table:
                self.games[bot] += 1
                self.tables_of[bot][number] = table
            for bot, other in permutations(table, 2):
                self.need[bot][other] -= 1

    def leave(self, number: int, bot: int) -> None:
        self.tables[number].remove(bot)
        del self.tables_of[bot][number]
        self._tally(number, bot, -1)

    def join(self, number: int, bot: int) -> None:
        self._tally(number, bot, 1)
        self.tables[number].append(bot)
        self.tables_of[bot][number] = self.tables[number]

    def admits(self, table: NumberedTable, leaver: int, joiner: int) -> bool:
        side = self.sides[joiner]
        return all(self.sides[bot] != side for bot in table if bot != leaver)

    def needed(self, table: NumberedTable, bot: int) -> int:
        """How many pairs would lack a meeting without this bot at this table."""
        need = self.need[bot]
        return sum([need[other] >= 0 for other in table if other != bot])

    def filled(self) -> list[NumberedTable]:
        return [list(table) for table in self.tables if table]

    def _tally(self, number: int, bot: int, change: int) -> None:
        self.games[bot] += change
        for other in self.tables[number]:
            owed = self.need[bot][other] = self.need[other][bot] = self.need[bot][other] - change
            pair = (min(bot, other), max(bot, other))
            if owed > 0:
                self.unmet[pair] = None
            else:
                self.unmet.pop(pair, None)


def improved(
    tables: list[NumberedTable], need: Ints, games: Ints, sides: Sequence[int]
) -> list[NumberedTable]:
    if len(tables) <= _MOST_TABLES_TO_SHRINK:
        tables = _shrunk(_Draft(tables, need, games, sides), _fewest_tables(need, len(tables[0])))
    return _levelled(_Draft(tables, need, games, sides))


def _fewest_tables(need: Ints, players: int) -> int:
    """A lower bound: at one table a bot meets `players` - 1 others, and each of them once."""
    seats = [max(-(-sum(row) // (players - 1)), *row) for row in need.clip(0).tolist()]
    return int(max(-(-sum(seats) // players), *seats))


def _shrunk(plan: _Draft, fewest: int) -> list[NumberedTable]:
    """Drops the least useful table and repairs the damage, for as long as the repairs succeed."""
    best = plan.filled()
    chance = Chance(b"schedule")
    work = min(_WORK_PER_TABLE * len(best), _MOST_WORK)
    while len(best) > fewest and work > 0:
        uses = {
            n: sum(plan.needed(table, bot) for bot in table) for n, table in enumerate(plan.tables) if table
        }
        dropped = min(uses, key=uses.__getitem__)
        for bot in list(plan.tables[dropped]):
            plan.leave(dropped, bot)
        work = _repair(plan, chance, work - len(best) * len(best[0]))
        if not plan.unmet:
            best = plan.filled()
    return best


def _repair(plan: _Draft, chance: Chance, work: int) -> int:
    """Tabu search: seats one bot of an unmet pair with the other at least cost. Gives the work left."""
    frozen_until: dict[tuple[int, int], int] = {}
    step = 0
    while plan.unmet and work > 0:
        step += 1
        work -= 1
        pair = chance.choice(list(plan.unmet))
        moves: dict[int, list[tuple[int, int, int]]] = {}
        for host, joiner in (pair, pair[::-1]):
            wanted = plan.need[joiner]
            for number, table in plan.tables_of[host].items():
                work -= len(table)
                if joiner in table or frozen_until.get((number, joiner), 0) > step:
                    continue
                gain = sum([wanted[bot] > 0 for bot in table])
                for leaver in table:
                    if leaver == host or frozen_until.get((number, leaver), 0) > step:
                        continue
                    if plan.admits(table, leaver, joiner):
                        harm = plan.needed(table, leaver) - gain + (wanted[leaver] > 0)
                        moves.setdefault(harm, []).append((number, leaver, joiner))
        if moves:
            least = min(moves)
            if least > 0 and chance.below(8 ** min(least, 8)):  # a step back is taken only now and then
                continue
            number, leaver, joiner = chance.choice(moves[least])
            plan.leave(number, leaver)
            plan.join(number, joiner)
            frozen_until[number, leaver] = frozen_until[number, joiner] = step + 3
    return work


def _levelled(plan: _Draft) -> list[NumberedTable]:
    """Hands seats that no pair needs to the bots with the fewest games."""
    changed = True
    while changed:
        changed = False
        for number, table in enumerate(plan.tables):
            for leaver in list(table):
                if plan.needed(table, leaver):
                    continue
                for joiner in sorted(range(len(plan.games)), key=plan.games.__getitem__):
                    if plan.games[joiner] + 1 >= plan.games[leaver]:
                        break
                    if plan.admits(table, leaver, joiner):
                        plan.leave(number, leaver)
                        plan.join(number, joiner)
                        changed = True
                        break
    return plan.filled()
