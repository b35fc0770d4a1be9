"""Containers that serve one process after another: what they keep apart, and how many there are."""

import json
from collections import defaultdict

import pytest
from attrs import evolve

from referee.games.loading.registry import GameSpec
from referee.play import seat
from referee.play.match import MatchSpec, play_match
from referee.sandbox.docker.containers import kept
from referee.sandbox.docker.containers import running as docker_running
from tests.play.zoo.keeper import LIMITS, SHORT_RULES, containers_of, program, venue

in_docker = pytest.mark.parametrize("sandbox_spec", ["fifo", "attach"], indirect=True)
on_fifos = pytest.mark.parametrize("sandbox_spec", ["fifo"], indirect=True)


async def entry(sandbox, command):
    return evolve(await program(sandbox, command), kept_for=command)


async def played(sandbox, programs, key, on_start=lambda *_: None, deals=2):
    spec = MatchSpec(GameSpec("savanna", 2, SHORT_RULES), LIMITS, key, range(deals), duplicate=False)
    return await play_match(spec, programs, await venue(sandbox), on_start=on_start)


@in_docker
@pytest.mark.slow
async def test_a_bot_that_hides_deals_everywhere_finds_none_in_its_next_leg(sandbox):
    hider, containers = await entry(sandbox, "hides_deals"), set()
    results = [
        await played(sandbox, [hider] * 2, key, lambda _, running: containers.add(running.id))
        for key in (b"a", b"b")
    ]
    stories = [json.loads(line) for result in results for bot in result.bots for line in bot.log.splitlines()]
    assert [story["found"] for story in stories] == [[]] * 8
    assert len(containers) == 2 and containers == set(containers_of(sandbox))
    await sandbox.forget()
    assert containers_of(sandbox) == []


@on_fifos
@pytest.mark.slow
async def test_kept_containers_give_the_games_that_new_ones_give(sandbox):
    table = [await entry(sandbox, name) for name in ("honest", "untidy")]
    earlier, in_kept = await played(sandbox, table, b"a"), await played(sandbox, table, b"b")
    in_new = await played(sandbox, [evolve(bot, kept_for=None) for bot in table], b"b")
    assert in_kept.games == in_new.games != earlier.games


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
    bot, seen = await entry(sandbox, f"leaves {mess}"), []
    for _ in range(2):
        async with sandbox.launch(bot, LIMITS, 0) as running:
            running.pipes.send(b'{"type":"hello"}\n')
            assert await running.pipes.receive(60) == b'{"id":0}\n'
            running.pipes.close_input()
            await running.pipes.wait_for_log(60 if bot.fifos else 1)
        seen.append((running.id, running.pipes.log.text().splitlines()[0]))
    (first, before), (second, after) = seen
    assert before == after and "'files': []" in after
    if bot.fifos or mess == "files":
        assert (first == second) == MESSES[mess]


async def visit(sandbox, name):
    script = evolve(await sandbox.base_program("echo here"), kept_for=name)
    async with sandbox.launch(script, LIMITS, 0) as running:
        assert await running.pipes.receive(60) == b"here\n"
    return running


@on_fifos
async def test_an_idle_container_is_frozen_and_one_that_died_is_replaced(sandbox, engine):
    first = await visit(sandbox, "a")
    if first.container.freezes_by_cgroup:
        assert (first.container._cgroup / "cgroup.freeze").read_text() == "1\n"
    else:
        assert engine.api.inspect_container(first.id)["State"]["Paused"]
    engine.api.remove_container(first.id, force=True)
    assert containers_of(sandbox) == [] and (await visit(sandbox, "a")).id != first.id


@on_fifos
@pytest.mark.slow
async def test_the_longest_idle_go_when_there_are_too_many_or_they_hold_too_much(sandbox, monkeypatch):
    monkeypatch.setattr(kept, "MOST_KEPT", 2)
    *_, a, c = [await visit(sandbox, name) for name in "abac"]
    assert set(containers_of(sandbox)) == {a.id, c.id}
    monkeypatch.setattr(kept, "KEPT_MB", 0.01)
    await visit(sandbox, "a")
    assert containers_of(sandbox) == []


@pytest.mark.slow
@in_docker
async def test_a_fault_costs_its_container_and_nothing_in_the_next_match(sandbox):
    table, containers = (
        [await entry(sandbox, name) for name in ("exits_mid_game", "honest")],
        defaultdict(set),
    )
    for key in (b"a", b"b"):
        result = await played(sandbox, table, key, lambda bot, running: containers[bot].add(running.id), 1)
        assert [bot.forfeits for bot in result.bots] == [{"crash": 2}, {}]
        assert "Exit status: 3" in result.bots[0].faults[0].explanation
    assert (len(containers[0]), len(containers[1])) == (4, 1)


@on_fifos
@pytest.mark.slow
async def test_an_engine_pauses_containers_after_a_match_and_not_between_its_legs(
    sandbox, engine, monkeypatch
):
    monkeypatch.setattr(docker_running, "_FREEZER", "absent")
    table, call, calls = (
        [await entry(sandbox, name) for name in ("honest", "untidy")],
        sandbox.engine.call,
        [],
    )
    monkeypatch.setattr(
        sandbox.engine, "call", lambda purpose, *rest: calls.append(purpose) or call(purpose, *rest)
    )
    monkeypatch.setattr(seat, "_OFF_TURN_TOLERANCE", 60)
    await played(sandbox, table, b"a")
    assert calls.count("pause a container") == 2
    assert [engine.api.inspect_container(one)["State"]["Paused"] for one in containers_of(sandbox)] == [
        True
    ] * 2
