"""The tables that a season's format has asked for so far. They are saved before play."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal

from attrs import frozen

from referee.season.terms import Entry, Excluded, Format, RoundRobin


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
    left_out: tuple[Excluded, ...] = ()  # the entries that failed their trials
    tables: tuple[Table, ...] = ()
    stages: tuple[Stage, ...] = ()
    format: Format = RoundRobin()  # for which it was drawn
    basis: str | None = None  # a digest of all that it was drawn from, apart from results

    @cached_property
    def tables_by_bot(self) -> dict[str, list[Table]]:
        found: dict[str, list[Table]] = {}
        for table in self.tables:
            for bot in table.bots:
                found.setdefault(bot, []).append(table)
        return found


def further_tables(seatings: Iterable[tuple[str, ...]], earlier: Iterable[Table]) -> Iterator[Table]:
    """Each as the next meeting of its bots."""
    meetings: Counter[frozenset[str]] = Counter()
    for table in earlier:
        meetings[frozenset(table.bots)] = max(meetings[frozenset(table.bots)], table.meeting + 1)
    for bots in seatings:
        yield Table(bots, meetings[frozenset(bots)])
        meetings[frozenset(bots)] += 1


def could_collude(bots: Sequence[str], owners: Mapping[str, str]) -> bool:
    present = [owners[bot] for bot in bots if bot in owners]
    return len(bots) > 2 and len(set(present)) < len(present)
