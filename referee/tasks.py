"""Runs tasks side by side, with failures that can be caught by type and none that is lost."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from itertools import count
from traceback import format_exception
from typing import TypeVar

import trio

from referee.errors import GameError, HostError, Interrupted, RefereeError, Rejected
from referee.text import Notify, shortened

T = TypeVar("T")
R = TypeVar("R")
PROGRESS_SECONDS = 10


@asynccontextmanager
async def task_group() -> AsyncIterator[trio.Nursery]:
    """Raises one plain exception where a nursery would raise a group.

    That is the gravest failure, so that a caller which retries a host's error or records a bot's never
    swallows a worse one. Every other failure is told in its notes.
    """
    try:
        async with trio.open_nursery() as nursery:
            yield nursery
    except BaseExceptionGroup as group:
        failure, *others = sorted(_leaves(group.split(trio.Cancelled)[1] or group), key=_mildness)
        told = {str(failure) if isinstance(failure, RefereeError) else ""}
        for other in others:
            text = str(other) if isinstance(other, RefereeError) else "".join(format_exception(other))
            if text not in told and not isinstance(other, trio.Cancelled):
                told.add(text)
                failure.add_note(f"At the same time: {text}")
        raise failure from failure.__cause__


@asynccontextmanager
async def alongside(*chores: Callable[[], Awaitable[object]]) -> AsyncIterator[trio.Nursery]:
    """A task group whose tasks, these and any later ones, are cancelled when the block ends."""
    async with task_group() as tasks:
        for chore in chores:
            tasks.start_soon(chore)
        yield tasks
        tasks.cancel_scope.cancel()


async def race(*rivals: Callable[[], Awaitable[T]]) -> T:
    """The result of the first to end. The others are cancelled."""
    results: list[T] = []

    async def run(rival: Callable[[], Awaitable[T]]) -> None:
        results.append(await rival())
        tasks.cancel_scope.cancel()

    async with task_group() as tasks:
        for rival in rivals:
            tasks.start_soon(run, rival)
    return results[0]


def showing_progress(
    notify: Notify, work: str, latest: Callable[[], str] = str
) -> AbstractAsyncContextManager[object]:
    """While the block runs, says now and then how long `work` has taken, and its `latest` news."""

    async def report() -> None:
        for beat in count(1):
            await trio.sleep(PROGRESS_SECONDS)
            news = shortened(latest().strip().rpartition("\n")[2], 100)
            notify(f"  {work}, {beat * PROGRESS_SECONDS} s" + (f": {news}" if news else ""))

    return alongside(report)


def _leaves(error: BaseException) -> list[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        return [leaf for inner in error.exceptions for leaf in _leaves(inner)]
    return [error]


def _mildness(error: BaseException) -> int:
    """A bug comes first, then what ends a run, and last what a caller may retry or hold against a bot."""
    kinds = (RefereeError, GameError, HostError, Rejected)
    grade = max((number for number, kind in enumerate(kinds, 2) if isinstance(error, kind)), default=0)
    return 1 if isinstance(error, Interrupted) else grade


async def gather(work: Callable[[T], Awaitable[R]], items: Iterable[T], at_once: int) -> list[R]:
    results: dict[int, R] = {}
    waiting = enumerate(items)

    async def take_turns() -> None:
        for index, item in waiting:
            results[index] = await work(item)

    async with task_group() as tasks:
        for _ in range(at_once):
            tasks.start_soon(take_turns)
    return [results[index] for index in sorted(results)]
