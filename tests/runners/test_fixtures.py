"""Which matches go together, with a runner that plays in virtual time."""

from itertools import combinations
from types import SimpleNamespace

import pytest
import trio

from referee.errors import GameError, HostError
from referee.play.match import MatchResult
from referee.runners.fixtures import Backlog, play_fixtures
from referee.runners.interface import Fixture
from referee.sandbox.interface import MOST_KEPT


def round_robin(bots, seats=2):
    return list(combinations(map(str, range(bots)), seats))


def fixtures_of(tables):
    return [
        Fixture(SimpleNamespace(number=number, deals=range(5)), [SimpleNamespace(name=bot) for bot in table])
        for number, table in enumerate(tables)
    ]


class Pretender:
    def __init__(self, slots, seconds, failing=(), hands_over=False):
        self.hands_over = hands_over
        self.slots, self.seconds, self.failing, self.batches = slots, seconds, dict(failing), []

    async def play_batch(self, fixtures, on_progress, hand_over):
        numbers = [fixture.spec.number for fixture in fixtures][: max(1, int(30 / self.seconds))]
        self.batches.append(numbers)
        for count in range(len(numbers)):
            await trio.sleep(self.seconds)
            on_progress(10 * (count + 1))
            if numbers[count] in self.failing:
                break
            if self.hands_over:
                hand_over(count, MatchResult(b"", b"", b"", [], self.seconds, True))
        if failed := next((number for number in numbers if number in self.failing), None):
            return [self.failing[failed] if fixture.spec.number == failed else None for fixture in fixtures]
        played = [MatchResult(b"", b"", b"", [], self.seconds, True)] * len(numbers) * (not self.hands_over)
        return played + [None] * (len(fixtures) - len(played))


async def settled_by(runner, tables, **options):
    outcomes, progress = [], []

    async def settle(number, outcome):
        outcomes.append((number, outcome))

    await play_fixtures(runner, fixtures_of(tables), settle, progress.append, **options)
    assert progress[-1] == 0 <= min(progress)
    return sorted(outcomes, key=lambda pair: pair[0])


@pytest.mark.parametrize(("bots", "seats", "least_for_each_bot"), [(16, 2, 7), (200, 2, 3), (18, 4, 20)])
def test_a_large_field_falls_into_batches_of_many_matches_among_few_bots(bots, seats, least_for_each_bot):
    tables = round_robin(bots, seats)
    backlog, taken, containers = Backlog(tables), [], 0
    while backlog:
        taken += (offer := backlog.take(512, lambda _: True))
        containers += (among := len({bot for number in offer for bot in tables[number]}))
        assert among <= MOST_KEPT
    assert sorted(taken) == list(range(len(tables)))
    assert len(tables) / containers >= least_for_each_bot


@pytest.mark.parametrize(("slots", "seconds"), [(2, 0.1), (2, 4), (2, 100), (7, 4), (32, 100)])
@pytest.mark.parametrize("hands_over", [False, True])
async def test_every_match_is_settled_once_and_the_slots_finish_together(
    autojump_clock, slots, seconds, hands_over
):
    outcomes = await settled_by(runner := Pretender(slots, seconds, (), hands_over), round_robin(16))
    assert [number for number, _ in outcomes] == list(range(120))
    assert trio.current_time() <= 1.15 * 120 * seconds / slots + seconds
    assert seconds > 0.1 or len(runner.batches) == 2


@pytest.mark.parametrize("hands_over", [False, True])
async def test_a_failure_is_settled_as_its_own_matchs_and_all_others_are_played(autojump_clock, hands_over):
    failing = {5: GameError("hung"), 70: HostError("lost")}
    outcomes = await settled_by(Pretender(2, 0.1, failing, hands_over), round_robin(16))
    assert [number for number, _ in outcomes] == list(range(120))
    assert {number: each for number, each in outcomes if not isinstance(each, MatchResult)} == failing


async def test_a_match_that_is_no_longer_wanted_is_dropped(autojump_clock):
    outcomes = await settled_by(Pretender(2, 1), round_robin(6), wanted=lambda number: number % 3 == 1)
    assert [number for number, _ in outcomes] == [1, 4, 7, 10, 13]


async def test_an_interruption_keeps_the_matches_that_were_handed_over(autojump_clock):
    settled = []

    async def settle(number, _):
        settled.append(number)

    with trio.move_on_after(5.5):
        await play_fixtures(Pretender(1, 1, hands_over=True), fixtures_of(round_robin(6)), settle, print)
    assert len(set(settled)) == 5
