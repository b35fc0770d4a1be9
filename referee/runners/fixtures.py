"""Plays many matches in batches: decides which go together, and keeps every slot of a runner busy.

A batch is cheap when its matches are among few bots, since it starts one container for each bot and leg.
It is offered more matches than it may have time for, and hands back those that it did not play.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence

import trio

from referee.errors import GameError, HostError
from referee.play.batch import BATCH_SECONDS
from referee.play.match import MatchResult
from referee.runners.interface import BatchOutcome, Fixture, Runner
from referee.sandbox.interface import MOST_KEPT
from referee.tasks import task_group

Settle = Callable[[int, MatchResult | GameError | HostError], Awaitable[None]]

_MOST_MATCHES = 512


class Backlog:
    """The matches that wait for a batch, by their numbers. `tables` holds each one's bots."""

    def __init__(self, tables: Sequence[Sequence[str]]) -> None:
        self._tables = tables
        self._waiting = set(range(len(tables)))
        self._in_order = list(range(len(tables)))  # a heap, which may also hold numbers that were taken
        self._of_bot: defaultdict[str, list[int]] = defaultdict(list)
        for number, table in enumerate(tables):
            for bot in table:
                self._of_bot[bot].append(number)

    def __len__(self) -> int:
        return len(self._waiting)

    def take(self, most: int, wanted: Callable[[int], bool]) -> list[int]:
        """The earliest match, and then again and again the bots that let the batch play the most."""
        taken: list[int] = []
        bots: set[str] = set()
        strangers: dict[int, set[str]] = {}  # for each waiting match that has some of these bots, its others
        while self._waiting and len(taken) < most:
            newcomers = _best_newcomers(strangers) if strangers else set(self._tables[self._earliest()])
            if taken and len(bots | newcomers) > MOST_KEPT:
                break
            bots |= newcomers
            for number in sorted(
                {number for bot in newcomers for number in self._of_bot[bot]} & self._waiting
            ):
                strangers[number] = set(self._tables[number]) - bots
                if not strangers[number] and len(taken) < most:
                    del strangers[number]
                    self._waiting.remove(number)
                    taken += [number] * wanted(number)
            if not taken:  # none of their matches is wanted, so these bots need no room
                bots, strangers = set(), {}
        return taken

    def put_back(self, number: int) -> None:
        self._waiting.add(number)
        heapq.heappush(self._in_order, number)

    def _earliest(self) -> int:
        while self._in_order[0] not in self._waiting:
            heapq.heappop(self._in_order)
        return self._in_order[0]


async def play_fixtures(
    runner: Runner,
    fixtures: Sequence[Fixture],
    settle: Settle,
    on_progress: Callable[[int], None],
    wanted: Callable[[int], bool] = lambda _: True,
) -> None:
    """Calls `settle` once for each fixture, with its number and its result or the error that it met.

    The fixtures have the same game and limits, and no two share a deal. One that is no longer `wanted` when
    its turn comes is dropped. `on_progress` gets the games played in matches that are not yet settled.
    """
    backlog = Backlog([[entrant.name for entrant in fixture.entrants] for fixture in fixtures])
    slots, most = runner.slots, _MOST_MATCHES
    held: dict[int, set[int]] = {}  # by slot, the matches of its batch that are not settled
    games = [0] * slots  # played in those
    changed = trio.Event()

    def fair_share() -> int:
        """Of all that is left, so that the slots finish together."""
        unplayed = sum(
            len(numbers) - games[slot] / fixtures[min(numbers)].games
            for slot, numbers in held.items()
            if numbers
        )
        return max(1, math.ceil((len(backlog) + unplayed) / slots))

    async def play(slot: int, offer: list[int]) -> dict[int, BatchOutcome]:
        handed: dict[int, MatchResult] = {}

        def count(played: int) -> None:
            games[slot] = played - sum(fixtures[number].games for number in handed)
            on_progress(sum(games))

        def hand_over(place: int, result: MatchResult) -> None:
            handed[offer[place]] = result
            held[slot].remove(offer[place])
            games[slot] = max(games[slot] - fixtures[offer[place]].games, 0)
            tasks.start_soon(settle, offer[place], result)

        try:
            outcomes = await runner.play_batch([fixtures[number] for number in offer], count, hand_over)
        except (GameError, HostError) as error:
            outcomes = [error, *[None] * (len(offer) - 1)]
        return dict(zip(offer, outcomes, strict=True)) | handed

    async def keep_busy(slot: int) -> None:
        nonlocal most, changed
        while backlog or held:
            if not (offer := backlog.take(min(most, fair_share()), wanted)):
                if held:  # they may hand some back
                    await changed.wait()
                continue
            held[slot] = set(offer)
            outcomes = await play(slot, offer)
            most = _next_offer(list(outcomes.values()))
            ended = {}
            for number in sorted(held.pop(slot), key=offer.index):
                if (outcome := outcomes[number]) is None:
                    backlog.put_back(number)
                else:
                    ended[number] = outcome
            changed.set()
            changed = trio.Event()
            for number, outcome in ended.items():
                games[slot] = max(games[slot] - fixtures[number].games, 0)
                await settle(number, outcome)
            games[slot] = 0
            on_progress(sum(games))

    async with task_group() as tasks:
        for slot in range(slots):
            tasks.start_soon(keep_busy, slot)


def _best_newcomers(strangers: dict[int, set[str]]) -> set[str]:
    fewest = min(map(len, strangers.values()))
    gains = Counter(frozenset(bots) for bots in strangers.values() if len(bots) == fewest)
    return set(gains.most_common(1)[0][0])


def _next_offer(outcomes: Sequence[BatchOutcome]) -> int:
    """Not many more than can fit, so that few matches wait on a batch that will hand them back."""
    seconds = [outcome.seconds for outcome in outcomes if isinstance(outcome, MatchResult)]
    if not seconds:  # a failure threw the batch's play away, so risk less
        return math.ceil(len(outcomes) / 2)
    fitting = BATCH_SECONDS * len(seconds) / max(sum(seconds), 1e-6)
    return max(1, min(int(3 * fitting), _MOST_MATCHES))
