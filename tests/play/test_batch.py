"""Matches that share containers: what they keep apart, and what they save."""

import json
from collections import defaultdict
from functools import partial

import pytest
import trio

from referee.errors import GameError
from referee.games.loading.registry import GameSpec
from referee.play import batch
from referee.play.match import MatchInPlay, MatchSpec, play_match
from referee.sandbox.docker.containers.kept import KeptContainers
from tests.play.zoo.keeper import LIMITS, SHORT_RULES, containers_of, program, venue

in_docker = pytest.mark.parametrize("sandbox_spec", ["fifo", "attach"], indirect=True)


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    monkeypatch.setattr(batch, "BATCH_SECONDS", 10_000)


def spec_of(number, deals=2):
    return MatchSpec(GameSpec("savanna", 2, SHORT_RULES), LIMITS, b"key %d" % number, range(deals))


async def matches_of(sandbox, tables, on_start=lambda *_: None, deals=2):
    place = await venue(sandbox)
    programs = {name: await program(sandbox, name) for table in tables for name in table}
    return [
        MatchInPlay(spec_of(n, deals), [programs[name] for name in table], place, None, partial(on_start, n))
        for n, table in enumerate(tables)
    ]


async def played(sandbox, matches):
    return await batch.play_batch(matches, sandbox.reuse(), lambda _: trio.lowlevel.checkpoint())


@in_docker
@pytest.mark.slow
async def test_a_bot_that_hides_deals_everywhere_never_meets_one_that_it_has_seen(sandbox):
    met, alive_with = defaultdict(list), []

    def on_start(match, bot, running):
        met[running.id].append(match)
        alive_with.append(containers_of(sandbox))

    tables = [("hides_deals", "hides_deals")] * 3
    results = await played(sandbox, await matches_of(sandbox, tables, on_start))
    # One container for each seat and leg. Each met every match once, and never lived beside another leg's.
    assert list(met.values()) == [[0, 1, 2]] * 4
    first_leg = set(list(met)[:2])
    assert all(first_leg.issuperset(alive) or first_leg.isdisjoint(alive) for alive in alive_with)
    assert containers_of(sandbox) == []
    stories = [
        [json.loads(line) for bot in result.bots for line in bot.log.splitlines()] for result in results
    ]
    assert [story["found"] for match in stories for story in match] == [[]] * 12
    # The bot's own evidence: it can tell a used container, and found none in either leg of the first match.
    assert max(story["pid"] for story in stories[0]) < min(story["pid"] for story in stories[2])
    assert all(len(story["hands"]) == 2 for match in stories for story in match)


@pytest.mark.parametrize("sandbox_spec", ["fifo"], indirect=True)
@pytest.mark.slow
async def test_a_batch_gives_the_games_that_its_matches_give_alone(sandbox):
    tables = [("honest", "untidy"), ("untidy", "honest"), ("honest", "honest")]
    together = await played(sandbox, await matches_of(sandbox, tables))
    alone = await play_match(
        spec_of(1), [await program(sandbox, name) for name in tables[1]], await venue(sandbox)
    )
    assert together[1].games == alone.games != together[0].games


# Whether its container can be used again, on FIFOs.
MESSES = {
    "files": True,
    "daemon": True,
    "itself": True,
    "locked_folder": False,
    "shared_memory": False,
    "crippled_keeper": False,
    "dead_helpers": True,
    "forged_report": False,
}


@in_docker
@pytest.mark.parametrize(
    "mess", [pytest.param(mess, marks=[pytest.mark.slow] * (mess != "files")) for mess in MESSES]
)
@pytest.mark.slow
async def test_what_a_process_leaves_behind_changes_nothing_for_the_next(sandbox, mess):
    bot, reuse, seen = await program(sandbox, f"leaves {mess}"), sandbox.reuse(), []
    try:
        for _ in range(2):
            async with reuse.launch(bot, LIMITS, 0) as running:
                running.pipes.send(b'{"type":"hello"}\n')
                assert await running.pipes.receive(60) == b'{"id":0}\n'
                running.pipes.close_input()
                await running.pipes.wait_for_log(60 if bot.fifos else 1)
            seen.append((running.id, running.pipes.log.text().splitlines()[0]))
    finally:
        await reuse.clear()
    (first, before), (second, after) = seen
    assert before == after and "'files': []" in after
    if bot.fifos or mess == "files":
        assert (first == second) == MESSES[mess]


@pytest.mark.parametrize("sandbox_spec", ["fifo"], indirect=True)
async def test_an_idle_container_is_frozen_and_one_that_died_is_replaced(sandbox, engine):
    script, reuse = await sandbox.base_program("echo here"), sandbox.reuse()
    try:
        async with reuse.launch(script, LIMITS, 0) as first:
            assert await first.pipes.receive(60) == b"here\n"
        if first.container.freezes_by_cgroup:
            assert (first.container._cgroup / "cgroup.freeze").read_text() == "1\n"
        else:
            assert engine.api.inspect_container(first.id)["State"]["Paused"]
        engine.api.remove_container(first.id, force=True)
        async with reuse.launch(script, LIMITS, 0) as second:
            assert await second.pipes.receive(60) == b"here\n"
    finally:
        await reuse.clear()
    assert containers_of(sandbox) == []


@pytest.mark.slow
@in_docker
async def test_a_fault_costs_its_container_and_nothing_in_the_next_match(sandbox):
    containers = defaultdict(set)
    tables = [("exits_mid_game", "honest"), ("exits_mid_game", "honest")]
    matches = await matches_of(sandbox, tables, lambda _, bot, running: containers[bot].add(running.id), 1)
    for result in await played(sandbox, matches):
        assert [bot.forfeits for bot in result.bots] == [{"crash": 2}, {}]
        assert "Exit status: 3" in result.bots[0].faults[0].explanation
    assert (len(containers[0]), len(containers[1])) == (4, 2)


class Timed:
    """A match of two legs that takes this long, or fails in its second leg."""

    legs = 2

    def __init__(self, number, seconds, fails=False):
        self.spec, self.seconds, self.fails = spec_of(number), seconds, fails

    async def play_leg(self, leg, reuse):
        await trio.sleep(self.seconds / 2)
        if self.fails and leg:
            raise GameError("a bug")

    def result(self):
        return "played"


async def timed_batch(matches, hand_over=None):
    return await batch.play_batch(
        matches, KeptContainers(None), lambda _: trio.lowlevel.checkpoint(), hand_over
    )


@pytest.mark.parametrize(("seconds", "fitting"), [(0.1, 20), (1.9, 20), (2.1, 14), (4, 7), (16, 1), (600, 1)])
async def test_a_batch_plays_half_a_minutes_worth_or_one_match(autojump_clock, monkeypatch, seconds, fitting):
    monkeypatch.undo()
    outcomes = await timed_batch([Timed(number, seconds) for number in range(20)])
    assert outcomes == ["played"] * fitting + [None] * (20 - fitting)


async def test_a_batch_that_hands_over_its_results_is_longer_and_risks_no_more(autojump_clock, monkeypatch):
    monkeypatch.undo()
    handed = {}

    async def hand_over(number, result):
        handed[number] = trio.current_time(), result

    assert await timed_batch([Timed(number, 4) for number in range(30)], hand_over) == [None] * 30
    assert handed == {number: (32 + 2 * number, "played") for number in range(15)}


@pytest.mark.parametrize("sandbox_spec", ["fifo"], indirect=True)
async def test_only_a_bots_first_container_counts_as_setting_up(sandbox):
    script, reuse, seen = await sandbox.base_program("read _"), sandbox.reuse(), []
    reuse.keeping = False
    for _ in range(2):
        async with reuse.launch(script, LIMITS, 0):
            seen.append(reuse.setting_up)
    assert 0 < seen[0] == seen[1]


async def test_a_games_failure_costs_only_its_own_match(autojump_clock):
    first, failed, last = await timed_batch([Timed(0, 1), Timed(1, 1, fails=True), Timed(2, 1)])
    assert (first, type(failed), last) == ("played", GameError, "played")


async def test_matches_that_share_a_deal_are_refused():
    with pytest.raises(ValueError, match="share a deal"):
        await timed_batch([Timed(0, 1), Timed(1, 1), Timed(0, 1)])
