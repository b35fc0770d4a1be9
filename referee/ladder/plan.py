"""Who plays, at which tables. It is saved before play, and changed no more than it must be."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from attrs import frozen

from referee.ladder.schedule import plan_tables


@frozen
class Entry:
    bot: str
    digest: str
    house: bool = False
    owner: str | None = None


@frozen
class Excluded:
    bot: str
    reason: str


@frozen
class Table:
    bots: tuple[str, ...]  # in seating order
    meeting: int  # tells apart tables of the same bots


@frozen
class Plan:
    entries: tuple[Entry, ...] = ()
    excluded: tuple[Excluded, ...] = ()
    deals: int = 0
    meetings: int = 0
    mode: Literal["balanced", "all"] = "balanced"
    tables: tuple[Table, ...] = ()
    rank_by: Literal["elo", "score"] = "elo"
    method: int = 1  # how intervals are computed; a closed season keeps the one that it was closed with

    @property
    def owner_of(self) -> dict[str, str]:
        return {entry.bot: entry.owner for entry in self.entries if entry.owner is not None}


def replan(old: Plan, wanted: Plan, players: int, played: Sequence[Table]) -> tuple[Table, ...]:
    """The old tables that still serve `wanted`, and then the new ones that it needs.

    Tables go by name, so a changed bot takes over its old version's. `played` is the tables that have
    results for the wanted versions. They always stay, so that nobody can pick among results.
    """
    names, owners = {entry.bot for entry in wanted.entries}, wanted.owner_of
    if len(names) < players:
        return ()
    shrunk = wanted.meetings < old.meetings or wanted.mode != old.mode
    tables = [
        table
        for table in dict.fromkeys([*(() if shrunk else old.tables), *played])
        if names.issuperset(table.bots) and not could_collude(table.bots, owners)
    ]
    meetings: Counter[frozenset[str]] = Counter()
    for table in tables:
        meetings[frozenset(table.bots)] = max(meetings[frozenset(table.bots)], table.meeting + 1)
    for bots in plan_tables(
        sorted(names), players, wanted.meetings, wanted.mode, owners, [t.bots for t in tables]
    ):
        tables.append(Table(bots, meetings[frozenset(bots)]))
        meetings[frozenset(bots)] += 1
    return tuple(tables)


def could_collude(bots: Sequence[str], owners: dict[str, str]) -> bool:
    present = [owners[bot] for bot in bots if bot in owners]
    return len(bots) > 2 and len(set(present)) < len(present)
