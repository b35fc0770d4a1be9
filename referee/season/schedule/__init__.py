"""Which tables to play. Pure, and in whole numbers only, so every machine makes the same plan."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, product
from typing import Literal

import numpy as np

from referee.errors import InputError
from referee.games.chance import derive
from referee.rating.outcomes import Ints
from referee.season.schedule.arrange import NumberedTable, seated, spread
from referee.season.schedule.cover import cover
from referee.text import counted

MOST_COMBINATIONS = 100_000
MOST_TABLES = 2_000_000


def plan_tables(
    bots: Sequence[str],
    players: int,
    meetings: int,
    mode: Literal["balanced", "all"],
    owners: Mapping[str, str],
    kept: Sequence[tuple[str, ...]],
) -> list[tuple[str, ...]]:
    """The tables to add to `kept`, each in seating order, in the order in which to play them."""
    # By hash, because bots with like names are often alike and should not be seated together for that.
    names = sorted(set(bots), key=lambda name: derive(name.encode(errors="surrogatepass"), "schedule"))
    sides = sides_of(names, players, owners)
    require_plannable(names, players, meetings, mode, owners)
    old = _numbered(names, kept)
    if mode == "all" and players > 2:
        tables = _every_combination(sides, players, meetings, old)
    else:
        need = _need(sides, meetings, old)
        if not (need > 0).any():
            return []
        if players == 2:
            return [(names[first], names[second]) for first, second in _rounds_of_pairs(need)]
        games = np.bincount([bot for table in old for bot in table], minlength=len(names))
        tables = cover(need, games, sides, players)
    return [tuple(names[bot] for bot in table) for table in seated(spread(tables), old, len(names))]


def require_plannable(
    bots: Sequence[str],
    players: int,
    meetings: int,
    mode: Literal["balanced", "all"],
    owners: Mapping[str, str],
) -> None:
    teams = Counter(sides_of(bots, players, owners)).values()
    require_a_table(len(bots), len(teams), players)
    ways = [1] + [0] * players  # to fill each number of seats from the teams so far
    for size in teams:
        for seats in range(players, 0, -1):
            ways[seats] += ways[seats - 1] * size
    balanced = math.ceil(ways[2] * meetings / math.comb(players, 2))
    if mode == "all" and players > 2 and ways[players] * meetings > MOST_COMBINATIONS:
        raise InputError(
            f'tables = "all" needs {ways[players] * meetings:,} matches, and the most is'
            f' {MOST_COMBINATIONS:,}. Use tables = "balanced", which needs about {balanced:,}.'
        )
    check_size(balanced)


def unmet_pairs(
    bots: Sequence[str],
    players: int,
    meetings: int,
    owners: Mapping[str, str],
    tables: Sequence[tuple[str, ...]],
) -> list[tuple[str, str]]:
    """The pairs that must share `meetings` tables and do not, by name."""
    names = sorted(set(bots))
    need = _need(sides_of(names, players, owners), meetings, _numbered(names, tables))
    return [(names[first], names[second]) for first, second in np.argwhere(np.triu(need > 0)).tolist()]


def sides_of(names: Sequence[str], players: int, owners: Mapping[str, str]) -> list[int]:
    """A number for each bot, the same for those that may not share a table."""
    first: dict[str, int] = {}
    return [
        first.setdefault(owners[name], bot) if players > 2 and name in owners else bot
        for bot, name in enumerate(names)
    ]


def _numbered(names: Sequence[str], tables: Iterable[tuple[str, ...]]) -> list[NumberedTable]:
    numbers = {name: bot for bot, name in enumerate(names)}
    return [[numbers[name] for name in table if name in numbers] for table in tables]


def _need(sides: Sequence[int], meetings: int, tables: Sequence[NumberedTable]) -> Ints:
    """[bots, bots]: the meetings still owed, negative where a pair has met more often than it must."""
    count = len(sides)
    cells = [first * count + second for table in tables for first, second in combinations(table, 2)]
    met = np.bincount(np.array(cells, np.int64), minlength=count * count).reshape(count, count)
    need: Ints = np.not_equal.outer(sides, sides) * meetings - met - met.T
    return need


def require_a_table(bots: int, sides: int, players: int) -> None:
    if bots < players:
        raise InputError(
            f"A table has {players} seats, but only {counted(bots, 'bot')} can play. Add more bots."
        )
    if sides < players:
        raise InputError(
            f"A table has {players} seats and an owner may take only one, but the bots have only"
            f" {counted(sides, 'owner')}. Add bots of other owners, such as house bots, or lower `players`."
        )


def check_size(tables: int) -> None:
    if tables > MOST_TABLES:
        raise InputError(
            f"The plan needs at least {tables:,} matches, and the most is {MOST_TABLES:,}. Lower `meetings`."
        )


def _rounds_of_pairs(need: Ints) -> list[NumberedTable]:
    """Pairs whose numbers have the same sum modulo the count share no bot, so they make a round."""
    pairs = np.argwhere(np.triu(need > 0))
    pairs = pairs[np.argsort(pairs.sum(axis=1) % len(need), kind="stable")]
    owed = need[pairs[:, 0], pairs[:, 1]]
    return [pair for least in range(int(owed.max()), 0, -1) for pair in pairs[owed >= least].tolist()]


def _every_combination(
    sides: Sequence[int], players: int, meetings: int, old: Sequence[NumberedTable]
) -> list[NumberedTable]:
    teams: dict[int, list[int]] = {}
    for bot, side in enumerate(sides):
        teams.setdefault(side, []).append(bot)
    played = Counter(tuple(sorted(table)) for table in old)
    tables = [sorted(table) for chosen in combinations(teams.values(), players) for table in product(*chosen)]
    tables.sort(key=lambda table: derive(b"", *table))
    return [table for meeting in range(meetings) for table in tables if played[tuple(table)] <= meeting]
