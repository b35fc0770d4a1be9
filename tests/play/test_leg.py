"""The fault rules and the secrecy of deals, with real bots."""

import json
import os
from contextlib import AsyncExitStack, asynccontextmanager

import attrs
import pytest
import trio

from referee.errors import HostBusy
from referee.games.loading.registry import GameSpec
from referee.play import diagnosis, keys, witness
from referee.play.match import MatchSpec, play_match
from referee.play.packing import unpack_games
from referee.play.resimulation import resimulate
from referee.sandbox import meter
from referee.sandbox.docker.containers import running as docker_running
from referee.wire.limits import Limits
from tests.play.zoo.keeper import LIMITS, SHORT_RULES, containers_of, leg_of, program, venue
from tests.wire.schemas import check_message

as_processes = pytest.mark.parametrize("sandbox_spec", ["process"], indirect=True)
on_fifos = pytest.mark.parametrize("sandbox_spec", ["fifo"], indirect=True)


class Wiretap:
    def __init__(self):
        self.lines = {}

    def __call__(self, seat, running):
        def listen(stream, data):
            if stream == "stdin":
                self.lines.setdefault(seat, []).append(data)

        running.pipes.listener = listen

    def messages(self, seat, kind):
        return [message for message in map(json.loads, self.lines[seat]) if message["type"] == kind]


class CpuAtRivalsMoves:
    """Reads the meter of the bot in seat 0 at each request to seat 1, and at each of its replies."""

    def __init__(self, hidden_meters=None):
        self.hidden_meters, self.readings = hidden_meters, []

    def __call__(self, seat, running):
        if seat == 0:
            self.meter = running.meter or self.hidden_meters[running.id]
        else:
            running.pipes.listener = lambda _, data: (
                b'"act' in data and self.readings.append(self.meter.read()[0])
            )

    def used(self):
        return [after - before for before, after in zip(self.readings[::2], self.readings[1::2], strict=True)]


@on_fifos
@pytest.mark.slow
async def test_what_a_container_is_sent_keeps_to_the_schemas(sandbox):
    await leg_of(sandbox, "honest", "honest", "card_not_held", deals=2, rules={}, on_start=(tap := Wiretap()))
    for line in tap.lines[0]:
        check_message(line)
    ids = [message["id"] for message in map(json.loads, tap.lines[0]) if "id" in message]
    assert ids == list(range(len(ids))) and len(ids) > 48


@as_processes
async def test_random_moves_fill_an_empty_seat_and_the_game_replays(sandbox):
    leg = await leg_of(sandbox, "honest", "exits_mid_game", "honest", on_start=(tap := Wiretap()))
    (game,) = leg.games
    assert len(game.actions) == 9 and game.ranks[1] == 3
    assert [(forfeit.seat, forfeit.move) for forfeit in game.forfeits] == [(1, 3)]
    assert tap.messages(0, "game_over")[0]["forfeited"] == [1]
    assert tap.messages(1, "game_over") == []
    *_, end = resimulate((await venue(sandbox, 3)).game, keys.deal_key(b"zoo", 0, 0, duplicate=True), game)
    assert end.result() == game


@as_processes
async def test_all_who_are_due_are_asked_before_faults_are_settled(sandbox):
    leg = await leg_of(sandbox, "card_not_held", "debug_text")
    assert (leg.causes(0), leg.causes(1), leg.games[0].ranks) == (["illegal"], ["protocol"], [1, 1])


@as_processes
async def test_three_forfeits_in_a_row_give_up_the_leg(sandbox):
    leg = await leg_of(sandbox, "exits_at_start", "honest", deals=6, on_start=(tap := Wiretap()))
    assert leg.causes(0) == ["crash"] * 6
    assert [game.forfeits[0].abandoned for game in leg.games] == [False] * 3 + [True] * 3
    assert [seat for seat, _ in leg.started].count(0) == 3
    assert (len(tap.messages(1, "game_over")), tap.messages(1, "act")) == (6, [])


@as_processes
@pytest.mark.slow
async def test_slow_restarts_give_up_the_leg(sandbox):
    limits = attrs.evolve(LIMITS, start_ms=3000)  # the interpreter's own start is charged too, and varies
    leg = await leg_of(sandbox, "slow_to_start_and_crashing 0.8", "honest", deals=30, limits=limits)
    assert leg.causes(0)[:4] == [None, "crash", None, "crash"]
    assert leg.games[-1].forfeits[0].abandoned


@as_processes
async def test_time_past_a_move_comes_from_a_bank_that_each_game_refills(sandbox):
    limits = Limits(move_ms=10, bank_ms=2000)
    leg = await leg_of(
        sandbox, "computes 0.05", "honest", deals=2, limits=limits, on_start=(tap := Wiretap())
    )
    offered = [request["time_ms"] for request in tap.messages(0, "act")]
    assert offered[0] == offered[3] == 2010
    assert offered[2] < offered[1] <= 2010 - 39
    assert leg.games[0].time_left[0] == (0, 2, offered[1])


@pytest.mark.parametrize("sandbox_spec", ["process", "fifo"], indirect=True)
@pytest.mark.slow
async def test_a_bot_whose_input_backs_up_times_out_though_it_replies(sandbox):
    long_hello = SHORT_RULES | {"food": [1000] * 30_000}
    leg = await leg_of(
        sandbox, "never_reads", "honest", rules=long_hello, limits=attrs.evolve(LIMITS, start_ms=1500)
    )
    assert leg.causes(0) == ["timeout"]
    assert "stopped reading its input" in leg.explanations[0]


@pytest.mark.slow
@on_fifos
async def test_a_slow_rival_cannot_run_up_a_ponderers_cpu_time(sandbox):
    limits = Limits(move_ms=10, bank_ms=3000)
    leg = await leg_of(sandbox, "spins_off_turn 1.3", "naps_first 2.7", limits=limits)
    assert (leg.causes(0), leg.causes(1)) == ([None], [None])


@pytest.mark.slow
@on_fifos
async def test_a_bot_that_escapes_freezing_and_computes_past_its_budget_has_a_cpu_fault(sandbox, monkeypatch):
    monkeypatch.setattr(docker_running.Container, "freeze", lambda _: trio.lowlevel.checkpoint())
    monkeypatch.setattr(diagnosis, "CPU_GRACE_MS", -3000)  # which leaves it its moves' own time
    leg = await leg_of(
        sandbox, "spins_off_turn", "sleeps 0.09", limits=Limits(move_ms=10, bank_ms=3000), rules={}
    )
    assert leg.causes(0) == ["cpu"]


@pytest.mark.parametrize("sandbox_spec", ["process", "fifo"], indirect=True)
@pytest.mark.slow
async def test_a_staller_times_out_beside_a_ponderer_which_has_no_fault(sandbox):
    leg = await leg_of(sandbox, "spins_off_turn", "gives_way 100", limits=attrs.evolve(LIMITS, bank_ms=200))
    assert (leg.causes(0), leg.causes(1)) == ([None], ["timeout"])


@pytest.mark.parametrize("sandbox_spec", ["process", "fifo"], indirect=True)
@pytest.mark.slow
async def test_giving_way_to_the_hosts_other_work_is_a_timeout_and_no_error(sandbox):
    load = await sandbox.base_program("while :; do :; done")
    async with sandbox.launch(load, LIMITS, (await sandbox.cores())[-1]):
        leg = await leg_of(sandbox, "honest", "gives_way 100", limits=attrs.evolve(LIMITS, bank_ms=200))
    assert (leg.causes(0), leg.causes(1)) == ([None], ["timeout"])
    assert containers_of(sandbox) == []


@asynccontextmanager
async def crowd_on_the_core(sandbox):
    load, core = await sandbox.base_program("while :; do :; done"), (await sandbox.cores())[-1]
    async with AsyncExitStack() as stack:
        for _ in range(4):
            await stack.enter_async_context(sandbox.launch(load, LIMITS, core))
        yield


@on_fifos
@pytest.mark.slow
async def test_with_no_pressure_figures_load_makes_no_timeout_and_excuses_no_idler(sandbox, monkeypatch):
    monkeypatch.setattr(meter.CgroupMeter, "open", lambda *_: None)
    limits = Limits(
        move_ms=100, bank_ms=1000
    )  # its three moves need 0.9 s of CPU, and five times that in all
    async with crowd_on_the_core(sandbox):
        busy = await leg_of(sandbox, "computes 0.3", "honest", limits=limits)
        idle = await leg_of(sandbox, "never_answers", "honest")
    assert all(isinstance(running.meter, meter.SamplingMeter) for _, running in busy.started)
    assert (busy.causes(0), idle.causes(0)) == ([None], ["timeout"])


@on_fifos
@pytest.mark.slow
async def test_with_no_pressure_figures_a_staller_times_out(sandbox, monkeypatch):
    monkeypatch.setattr(meter.CgroupMeter, "open", lambda *_: None)
    async with sandbox.launch(
        await sandbox.base_program("while :; do :; done"), LIMITS, (await sandbox.cores())[-1]
    ):
        leg = await leg_of(sandbox, "honest", "gives_way 100", limits=attrs.evolve(LIMITS, bank_ms=200))
    assert (leg.causes(0), leg.causes(1)) == ([None], ["timeout"])


@on_fifos
@pytest.mark.slow
async def test_with_no_meter_a_timeout_on_a_crowded_core_is_an_error(sandbox, monkeypatch):
    monkeypatch.setattr(docker_running, "container_meter", lambda *_: None)
    async with crowd_on_the_core(sandbox):
        with pytest.raises(HostBusy, match="over half of its core"):
            await leg_of(sandbox, "computes 0.3", "honest")
    # No test can count on an idle core, so here the probe reads figures that show no wait.
    monkeypatch.setattr(
        witness, "_IS_CROWDED", witness._IS_CROWDED.replace("/proc/self/schedstat", "/dev/null")
    )
    assert (await leg_of(sandbox, "never_answers", "honest")).causes(0) == ["timeout"]


@on_fifos
async def test_with_no_meter_a_spinner_is_frozen_during_its_rivals_slow_moves(sandbox, monkeypatch):
    real, meters = docker_running.container_meter, {}
    monkeypatch.setattr(docker_running, "container_meter", lambda pid, id: meters.update({id: real(pid, id)}))
    leg = await leg_of(
        sandbox,
        "spins_off_turn",
        "sleeps 0.6",
        limits=Limits(bank_ms=60_000),
        on_start=(cpu := CpuAtRivalsMoves(meters)),
    )
    assert leg.causes(0) == leg.causes(1) == [None]
    assert max(cpu.used()) < 0.15


@on_fifos
@pytest.mark.parametrize("by_cgroup", [True, False])
@pytest.mark.slow
async def test_a_bot_seen_computing_off_turn_is_frozen_between_turns(sandbox, by_cgroup, monkeypatch):
    if not by_cgroup:
        monkeypatch.setattr(docker_running, "_FREEZER", "absent")
    leg = await leg_of(
        sandbox, "spins_off_turn", "sleeps 0.3", limits=Limits(), on_start=(cpu := CpuAtRivalsMoves())
    )
    assert leg.causes(0) == leg.causes(1) == [None]
    first, *_, last = cpu.used()
    assert first > last and last < 0.01


@as_processes
async def test_notes_times_and_stderr_are_kept_with_each_move_when_asked_for(sandbox):
    programs = [await program(sandbox, name) for name in ("untidy", "terminal_escapes")]
    for notes in (False, True):
        spec = MatchSpec(GameSpec("savanna", 2, SHORT_RULES), LIMITS, b"key", range(1), notes)
        game = next(unpack_games((await play_match(spec, programs, await venue(sandbox))).games))
        assert [(note.seat, note.note, "owned" in note.stderr) for note in game.notes] == [
            (0, "é", False),
            (1, "", True),
        ] * notes


@pytest.mark.slow
async def test_nothing_of_a_leg_reaches_the_next_and_legs_never_overlap(sandbox):
    in_docker = sandbox.spec.kind == "docker"
    hoarder = await program(sandbox, "hoards_deals /dev/shm /var/tmp" if in_docker else "hoards_deals")
    started, tap = [], Wiretap()

    def on_start(bot, running):
        earlier_legs = started[: len(started) // 2 * 2]
        if in_docker:
            assert not {gone.id for gone in earlier_legs} & set(containers_of(sandbox))
        else:
            assert not any(os.path.exists(f"/proc/{gone.pid}") for gone in earlier_legs)
        started.append(running)
        tap(bot, running)

    spec = MatchSpec(GameSpec("savanna", 2, SHORT_RULES), LIMITS, b"key", range(2))
    result = await play_match(spec, [hoarder, hoarder], await venue(sandbox), on_start=on_start)
    assert len(started) == len(list(unpack_games(result.games))) == 4
    assert [bot.log for bot in result.bots] == ["remembered []\nremembered []"] * 2

    def hands(bot, seat):
        return [act["view"]["hand"] for act in tap.messages(bot, "act") if act["seat"] == seat]

    assert hands(0, 0) == hands(1, 0) != hands(0, 1) == hands(1, 1)
    assert len({hello["seed"] for bot in (0, 1) for hello in tap.messages(bot, "hello")}) == 4
