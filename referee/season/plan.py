"""Who plays, at which tables. It is saved before play, and changed no more than it must be."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import ClassVar, Literal

from attrs import frozen

from referee.bots.entrant import Entrant
from referee.season.schedule import plan_tables
from referee.settings import Invalid
from referee.text import shortened

# What the public is told. The real reason can quote the bot's source, a compiler or the bot's stderr.
LEFT_OUT = "Left out. The organiser has the reason."


@frozen
class Entry:
    ALWAYS_WRITTEN: ClassVar = ("bot", "digest", "house", "owner")

    bot: str
    digest: str  # of its source, together with any arguments
    house: bool = False
    owner: str | None = None
    source: str | None = None  # the digest of the source alone, where there are arguments
    arguments: tuple[str, ...] = ()


def entry_of(entrant: Entrant, owner: str | None = None) -> Entry:
    if not (arguments := entrant.recipe.arguments):
        return Entry(entrant.name, entrant.digest, entrant.house, owner)
    digest = hashlib.sha256("\0".join([entrant.digest, *arguments]).encode()).hexdigest()
    return Entry(entrant.name, digest, entrant.house, owner, entrant.digest, arguments)


@frozen
class Anchor:
    bot: str
    elo: float


@frozen
class Excluded:
    bot: str
    reason: str


@frozen
class Table:
    bots: tuple[str, ...]  # in seating order
    meeting: int  # tells apart tables of the same bots


@frozen
class Stage:
    """One draw of tables under a budget, with all that it was drawn from. One with no tables is the stop."""

    tables: tuple[Table, ...]  # each with its host first
    allowed: int  # the matches that the budget allowed in all
    places: int | None
    rank_by: Literal["elo", "score"]
    entries: tuple[Entry, ...] = ()  # the field; empty where it is that of the stage before
    rulings: int = 0  # how many of the season's rulings had been made
    missing: tuple[str, ...] = ()  # earlier matches that had no result
    extra: int = 0  # matches beyond the budget, for bots that joined late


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
    budget: int | None = None  # in games
    budget_seconds: int | None = None
    places: int | None = None
    stages: tuple[Stage, ...] = ()

    @property
    def owner_of(self) -> dict[str, str]:
        return {entry.bot: entry.owner for entry in self.entries if entry.owner is not None}


def parse_budget(budget: object) -> tuple[int | None, int | None]:
    """The `budget` key as games and as seconds, of which at most one is set."""
    if budget is None or (type(budget) is int and 0 < budget < 10**12):
        return budget, None
    if (
        isinstance(budget, str)
        and (time := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?(s|m|min|h|d)", budget))
        and float(time[1])
    ):
        return None, math.ceil(float(time[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86_400}[time[2][0]])
    raise Invalid(
        "budget",
        f'is {shortened(repr(budget), 60)}. Use a number of games, such as 50000, or a time, such as "8h" or "30m".',
    )


def valid_budget(_: object, __: object, budget: object) -> None:
    parse_budget(budget)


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
