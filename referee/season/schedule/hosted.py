"""The tables of one stage under a budget.

Every table is drawn for one bot, its host, which is listed first. The other seats go to the rest of the
field in turn, whoever the host is. So a bot that hosts often still meets the whole field evenly. As in
`rating.contention`, every machine must get the same tables, now and in every later version.
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from referee.games.chance import Chance, derive
from referee.rating.outcomes import Floats, Ints
from referee.season.schedule.arrange import NumberedTable

_OPENING_SEATS = 8  # that a bot takes, as host or guest, before results steer anything
_SEATS_FOR_A_BOT = 120  # on average, once the budget is spent: matches are short enough to allow that
_MOST_DEALS = 10
_GAMES_TO_KNOW_A_PAIR = 30
_EVERY_EVEN = 25  # one table in so many goes to whoever has hosted least, so that no bot is written off


def match_length(games: int | None, bots: int, players: int) -> int:
    """The deals of a match, for a budget of so many games, or of a time if that is None."""
    if games is None:
        return _MOST_DEALS // 2
    return min(max(games // (max(bots, 1) * _SEATS_FOR_A_BOT), 1), _MOST_DEALS)


def opening_tables(players: int) -> int:
    """How many tables every bot hosts at first."""
    return max(2, _OPENING_SEATS // players)


def opening_hosts(hosted: Sequence[int], players: int) -> list[int]:
    """The hosts that the opening still needs. A season starts with one round, which shows its pace."""
    rounds = opening_tables(players) if any(hosted) else 1
    return [bot for turn in range(rounds) for bot, tables in enumerate(hosted) if tables <= turn]


def steered_hosts(hosted: Sequence[int], doubt: Floats, matches: int) -> list[int]:
    """The hosts of the next stage, which adds a fifth to the `matches` so far. The most urgent come first."""
    tables = list(hosted)
    # A variance falls as 1 / tables, so what one more table is worth falls as 1 / tables squared.
    claims = [math.sqrt(value * (count + 1)) for value, count in zip(doubt.tolist(), hosted, strict=True)]
    urgent = [(-claim / (tables[bot] + 1), bot) for bot, claim in enumerate(claims)]
    neglected = [(count, bot) for bot, count in enumerate(hosted)]
    heapq.heapify(urgent)
    heapq.heapify(neglected)
    hosts = []
    for number in range(1, max(len(hosted), matches // 5) + 1):
        if number % _EVERY_EVEN:
            bot = urgent[0][1]
            tables[bot] += 1
            heapq.heapreplace(urgent, (-claims[bot] / (tables[bot] + 1), bot))
        else:
            while neglected[0][0] != tables[bot := neglected[0][1]]:
                heapq.heapreplace(neglected, (tables[bot], bot))
            tables[bot] += 1
        hosts.append(bot)
    return hosts


def with_guests(
    key: bytes, hosts: Sequence[int], sides: Sequence[int], players: int, old: Sequence[NumberedTable]
) -> list[NumberedTable]:
    """A table for each of `hosts`. Bots of one side never share one, and there are sides enough."""
    invited: dict[int, Counter[int]] = {host: Counter() for host in hosts}
    for host, *guests in old:
        if host in invited:
            invited[host].update(guests)
    tables = {
        host: _tables_of(host, Chance(derive(key, host)), sides, players, guests)
        for host, guests in invited.items()
    }
    return [next(tables[host]) for host in hosts]


def table_weights(tables: Ints, count: int, games: int, steering: bool) -> Floats:
    """What each table of so many `games` counts for, about 1, so that no opponent weighs too much in a rating.

    How often a table's pairs meet follows from how often its bots were hosts. In the published table every pair
    counts alike, as in a round robin: some opponents suit a bot, and no interval would show that bias.
    Steering is harmed more by luck, so there every game counts alike until its pair has met often.
    """
    players = tables.shape[1]
    hosted = np.bincount(tables[:, 0], minlength=count)[tables].sum(axis=1)
    imagined = _GAMES_TO_KNOW_A_PAIR if steering else 1
    shared = hosted * (2 * games * (players - 1)) // (players * (count - 1)) + imagined
    weights: Floats = int(shared.sum()) / len(tables) / shared
    return weights


def _tables_of(
    host: int, chance: Chance, sides: Sequence[int], players: int, invited: Counter[int]
) -> Iterator[NumberedTable]:
    """Without end. The guests are those whom it has invited least, and among those it is luck."""
    rivals = [bot for bot, side in enumerate(sides) if side != sides[host]]
    waiting: list[int] = []
    while True:
        table, taken = [host], set[int]()
        while len(table) < players:
            guest = next((bot for bot in waiting if sides[bot] not in taken), None)
            if guest is None:
                # Those who have had more than their turn wait, if the table can do without them.
                least = min(invited[bot] for bot in rivals if sides[bot] not in taken)
                waiting = chance.shuffled([bot for bot in rivals if invited[bot] <= least])
                continue
            waiting.remove(guest)
            taken.add(sides[guest])
            invited[guest] += 1
            table.append(guest)
        yield table
