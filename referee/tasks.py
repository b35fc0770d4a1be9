"""A trio nursery whose failures can be caught by type."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import TypeVar

import trio

T = TypeVar("T")
R = TypeVar("R")


@asynccontextmanager
async def task_group() -> AsyncIterator[trio.Nursery]:
    """Raises the first failure itself, where a nursery would wrap it in a group."""
    try:
        async with trio.open_nursery() as nursery:
            yield nursery
    except BaseExceptionGroup as group:
        failure: BaseException = group.split(trio.Cancelled)[1] or group
        while isinstance(failure, BaseExceptionGroup):
            failure = failure.exceptions[0]
        raise failure from failure.__cause__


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
