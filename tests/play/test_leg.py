"""The fault rules and the secrecy of deals, with real bots."""

import json
import os

import attrs
import pytest

from referee.games.registry import GameSpec
from referee.play import keys
from referee.play.match import MatchSpec, play_match
from referee.play.packing import unpack_games
from referee.play.resimulation import resimulate
from referee.sandbox.docker import container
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


@on_fifos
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
    *_, end = resimulate((await venue(sandbox, 3)).game, keys.deal_key(b"zoo", 0), game)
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
async def test_slow_restarts_give_up_the_leg(sandbox):
    limits = attrs.evolve(LIMITS, start_ms=600)
    leg = await leg_of(sandbox, "slow_to_start_and_crashing 0.4", "honest", deals=16, limits=limits)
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
async def test_a_bot_whose_input_backs_up_times_out_though_it_replies(sandbox):
    long_hello = SHORT_RULES | {"food": [1000] * 30_000}
    leg = await leg_of(
        sandbox, "never_reads", "honest", rules=long_hello, limits=attrs.evolve(LIMITS, start_ms=1500)
    )
    assert leg.causes(0) == ["timeout"]
    assert "stopped reading its input" in leg.explanations[0]


@on_fifos
async def test_computing_off_turn_past_the_budget_is_a_cpu_fault(sandbox):
    limits = Limits(move_ms=10, bank_ms=3000)
    leg = await leg_of(sandbox, "spins_off_turn 1.3", "naps_first 2.9", limits=limits)
    assert (leg.causes(0), leg.causes(1)) == (["cpu"], [None])


@on_fifos
@pytest.mark.parametrize("by_cgroup", [True, False])
async def test_a_bot_seen_computing_off_turn_is_frozen_between_turns(sandbox, by_cgroup, monkeypatch):
    if not by_cgroup:
        monkeypatch.setattr(container, "_FREEZER", "absent")
    meters, readings = {}, []

    def read_the_spinners_meter(stream, data):
        if b'"act' in data:  # a request, or its reply
            readings.append(meters[0].read()[0])

    def on_start(seat, running):
        meters[seat] = running.meter
        running.pipes.listener = read_the_spinners_meter if seat == 1 else None

    leg = await leg_of(sandbox, "spins_off_turn", "sleeps 0.15", on_start=on_start)
    assert leg.causes(0) == leg.causes(1) == [None]
    first, *later = (readings[at + 1] - readings[at] for at in (0, 2, 4))
    assert first > 0.02 and max(later) < 0.01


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
