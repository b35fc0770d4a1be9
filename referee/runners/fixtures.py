"""Plays many matches, in an order that needs few new containers, and keeps every slot of a runner busy.

A runner gives a match to the core that came free last. So a *lane*, which asks for one match after another,
stays on one core, and can tell which bots have a container there.
"""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import chain
from typing import Protocol, TypeVar

import trio

from referee.runners.interface import Runner
from referee.sandbox.interface import MOST_KEPT
from referee.tasks import task_group

T_co = TypeVar("T_co", covariant=True)

_GROWTH_SECONDS = 0.5  # how soon a slot that a cluster gains is put to work


class Lanes(Protocol[T_co]):
    """Work that waits. It is true while there is any."""

    def lane(self) -> Iterator[T_co]: ...


class Backlog:
    """The matches that nobody has taken, by their numbers. `tables` holds each one's bots."""

    def __init__(self, tables: Sequence[Sequence[str]]) -> None:
        self._tables = [dict.fromkeys(table) for table in tables]
        self._waiting = set(range(len(tables)))
        self._in_order = (number for number in range(len(tables)) if number in self._waiting)
        self._of_bot: defaultdict[str, set[int]] = defaultdict(set)
        for number, table in enumerate(tables):
            for bot in table:
                self._of_bot[bot].add(number)

    def __len__(self) -> int:
        return len(self._waiting)

    def lane(self, kept: list[str]) -> Iterator[int]:
        """Takes one match at a time, among the bots that the lane has seated lately wherever it can.

        It notes those in `kept`, the latest first, so that the lane can go on with another backlog.
        """
        while self._waiting:
            for number in self._nearest(kept):
                if number in self._waiting:
                    table = self._tables[number]
                    self._waiting.remove(number)
                    for bot in table:
                        self._of_bot[bot].remove(number)
                    # It counts on one table less, since it cannot tell which bot of a table left first.
                    room = max(MOST_KEPT - len(table), 0)
                    kept[:] = [*table, *(bot for bot in kept if bot not in table)][:room]
                    yield number

    def _nearest(self, kept: Sequence[str]) -> list[int]:
        """The matches among these bots, or else those that the best choice of newcomers allows."""
        seated = Counter(chain.from_iterable(self._of_bot[bot] for bot in kept))
        if not seated:
            return [next(self._in_order)]
        fewest = min(len(self._tables[number]) - count for number, count in seated.items())
        by_newcomers = defaultdict(list)
        for number in sorted(n for n, count in seated.items() if len(self._tables[n]) - count == fewest):
            by_newcomers[frozenset(self._tables[number].keys() - kept)].append(number)
        return max(by_newcomers.values(), key=len)


async def keep_busy(runner: Runner, waiting: Lanes[T_co], play: Callable[[T_co], Awaitable[None]]) -> None:
    """Returns once nothing waits or is being played. More may be added until then."""
    lanes = 0

    async def run_lane() -> None:
        nonlocal lanes
        for match in waiting.lane():
            await play(match)
            if lanes > runner.slots:
                break
        lanes -= 1
        if not (waiting or lanes):
            growing.cancel()

    async with task_group() as tasks:
        with trio.CancelScope() as growing:
            while waiting or lanes:
                while waiting and lanes < runner.slots:
                    lanes += 1
                    tasks.start_soon(run_lane)
                await trio.sleep(_GROWTH_SECONDS)
