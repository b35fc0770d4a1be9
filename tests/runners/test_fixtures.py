"""The order of play, with a runner that plays in virtual time."""

from itertools import combinations

import pytest
import trio

from referee.runners.fixtures import Backlog, keep_busy
from referee.sandbox.interface import MOST_KEPT
from referee.season.schedule import plan_tables


def round_robin(bots, seats=2):
    return list(combinations(map(str, range(bots)), seats))


class Waiting(Backlog):
    def lane(self):
        return super().lane([])


class Pretender:
    """Each of its cores keeps the containers that it used last, and it counts those that it must start."""

    def __init__(self, slots):
        self.slots, self.free, self.containers = slots, [], 0

    async def play(self, number, bots):
        kept = self.free.pop() if self.free else []
        self.containers += len({*bots} - {*kept})
        await trio.sleep(1 + number % 7 / 1000)
        self.free.append([*(bot for bot in kept if bot not in bots), *bots][-MOST_KEPT:])


async def settled_by(runner, tables, on_settle=lambda: None):
    settled = []

    async def play(number):
        await runner.play(number, tables[number])
        settled.append(number)
        on_settle()

    await keep_busy(runner, Waiting(tables), play)
    assert sorted(settled) == list(range(len(tables)))
    return settled


@pytest.mark.parametrize(
    ("bots", "seats", "most_for_each_match"), [(16, 2, 0.27), (100, 2, 0.09), (60, 4, 1)]
)
async def test_a_large_field_needs_few_containers(autojump_clock, bots, seats, most_for_each_match):
    tables = plan_tables([f"bot{number}" for number in range(bots)], seats, 1, "balanced", {}, [])
    await settled_by(runner := Pretender(2), tables)
    assert runner.containers / len(tables) <= most_for_each_match


@pytest.mark.parametrize("slots", [1, 2, 7, 32, 200])
async def test_every_match_is_settled_once_and_the_slots_finish_together(autojump_clock, slots):
    await settled_by(Pretender(slots), round_robin(16))
    assert trio.current_time() <= 1.01 * (120 / slots + 1)


@pytest.mark.parametrize(("before", "after"), [(1, 4), (4, 1)])
async def test_the_lanes_follow_a_runner_that_grows_or_shrinks(autojump_clock, before, after):
    runner = Pretender(before)
    await settled_by(runner, round_robin(16), lambda: setattr(runner, "slots", after))
    assert trio.current_time() == pytest.approx(120 / after, abs=3)


def test_a_lane_that_turns_to_another_backlog_begins_among_the_bots_that_it_has_seated():
    kept = []
    next(Backlog([("a", "b")]).lane(kept))
    assert next(Backlog([("c", "d"), ("c", "e"), ("c", "b")]).lane(kept)) == 2


@pytest.mark.parametrize("tables", [[], [("a", "a")], [tuple(map(str, range(MOST_KEPT + 1)))] * 3])
async def test_no_matches_a_bot_in_two_seats_and_a_huge_table_are_no_trouble(autojump_clock, tables):
    assert len(await settled_by(Pretender(2), tables)) == len(tables)


async def test_an_interruption_keeps_the_matches_that_have_ended(autojump_clock):
    settled = []
    with trio.move_on_after(5.5):
        await settled_by(Pretender(1), round_robin(6), lambda: settled.append(trio.current_time()))
    assert len(settled) == 5
