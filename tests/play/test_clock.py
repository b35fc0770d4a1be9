"""The charging rule, in virtual time."""

import math

import pytest
import trio

from referee.errors import HostBusy
from referee.play.clock import Clock, OutOfTime


class Bot:
    """Pipes and a meter for a bot that waits for a core, then computes, then sleeps, then replies."""

    def __init__(self, waits=0.0, computes=0.0, sleeps=0.0):
        self.waits, self.computes, self.sleeps = waits, computes, sleeps
        self.asked, self.earlier_cpu = math.inf, 0.0
        self.stall = None

    def send(self, request):
        self.asked = trio.current_time()

    def exchange(self, request, patience_ms):
        self.send(request)
        return self.receive_now(patience_ms)

    def read(self):
        elapsed = max(trio.current_time() - self.asked, 0)
        return self.earlier_cpu + min(max(elapsed - self.waits, 0), self.computes), min(elapsed, self.waits)

    @property
    def done_at(self):
        return self.asked + self.waits + self.computes + self.sleeps

    def receive_now(self, patience_ms):
        return b"reply\n" if trio.current_time() >= self.done_at else None

    async def receive(self, seconds):
        # A hair late, as a real wake-up is.
        await trio.sleep_until(min(trio.current_time() + seconds, self.done_at) + 1e-9)
        if self.stall:
            self.stall, stall = None, self.stall
            await trio.sleep(stall)
        return self.receive_now(0)


class Bystander:
    """A witness that gets this share of the core."""

    def __init__(self, share):
        self.share, self.calls, self.resting = share, [], True

    async def call(self):
        self.calls.append(trio.current_time())
        self.resting = False

    async def rest(self):
        self.resting = True

    def cpu(self):
        return trio.current_time() * self.share


class Crowded(Bot):
    """Always ready to compute, and gets this share of the core."""

    def __init__(self, share, computes):
        super().__init__(computes / share - computes, computes)
        self.share = share

    def read(self):
        elapsed = min(max(trio.current_time() - self.asked, 0), self.waits + self.computes)
        return elapsed * self.share, elapsed * (1 - self.share)


async def charged(bot, metered=True, allowed=0.3, witness=None):
    clock = Clock(bot, bot if metered else None, trio.current_time, witness=witness)
    await clock.ask(b"request\n", 0.1, allowed)
    return clock.used


async def test_computing_is_charged(autojump_clock):
    assert await charged(Bot(computes=0.25)) == pytest.approx(0.25)


async def test_sleeping_is_charged_to_within_one_look(autojump_clock):
    assert 0.24 <= await charged(Bot(sleeps=0.255)) <= 0.255


async def test_waiting_for_a_core_is_not_charged(autojump_clock):
    assert await charged(Bot(waits=2, computes=0.05)) == pytest.approx(0.05)


@pytest.mark.parametrize(
    "bot", [Bot(computes=0.301), Bot(sleeps=0.315), Bot(1, 0.2, 0.12), Bot(sleeps=math.inf)]
)
async def test_passing_the_limit_is_out_of_time(autojump_clock, bot):
    with pytest.raises(OutOfTime):
        await charged(bot)


@pytest.mark.parametrize("metered", [True, False])
@pytest.mark.parametrize("replies_after", [0.05, 2.15])
async def test_a_stall_of_the_referee_is_not_charged(autojump_clock, metered, replies_after):
    bot = Bot(sleeps=replies_after)  # the later one was blocked on a log that nobody drained
    bot.stall = 2
    assert await charged(bot, metered) < 0.16


async def test_computing_through_a_stall_is_still_charged(autojump_clock):
    bot = Bot(computes=1)
    bot.stall = 2
    with pytest.raises(OutOfTime):
        await charged(bot)


async def test_without_a_meter_wall_time_is_charged(autojump_clock):
    with pytest.raises(OutOfTime):
        await charged(Bot(waits=2), metered=False)


async def test_starving_until_the_hard_limit_is_an_error_and_no_fault(autojump_clock):
    with pytest.raises(HostBusy, match="too busy"):
        await charged(Bot(waits=math.inf))


async def test_sleeping_on_its_turn_does_not_hide_computing_off_it(autojump_clock):
    bot = Bot(sleeps=0.09)
    clock = Clock(bot, bot, trio.current_time)
    await clock.ask(b"request\n", 0.1, 0.3)
    bot.earlier_cpu += 0.08
    await trio.sleep(0.1)
    await clock.ask(b"request\n", 0.1, 0.3)
    assert clock.off_turn_cpu == pytest.approx(0.08)


@pytest.mark.parametrize("share", [0.03, 0.05, 0.1, 0.5, 1])
async def test_a_bot_that_waits_while_a_witness_computes_is_out_of_time(autojump_clock, share):
    with pytest.raises(OutOfTime):
        await charged(Bot(waits=math.inf), witness=Bystander(share))


async def test_a_host_that_starves_the_witness_too_is_an_error(autojump_clock):
    with pytest.raises(HostBusy):
        await charged(Bot(waits=math.inf), witness=Bystander(0.01))


@pytest.mark.parametrize("luck", [1, 1.9])
async def test_a_witness_costs_a_crowded_bot_nothing(autojump_clock, luck):
    witness = Bystander(0.04 * luck)
    assert await charged(Crowded(0.04, 0.29), witness=witness) == pytest.approx(0.29)
    assert witness.calls and witness.resting


async def test_short_stalls_add_up_until_a_witness_comes_at_once(autojump_clock):
    bot, witness = Bot(waits=0.9), Bystander(0.5)
    clock = Clock(bot, bot, trio.current_time, witness=witness)
    charges = []
    for _ in range(4):
        bot.asked = math.inf
        await trio.sleep(0.1)
        await clock.ask(b"request\n", 0.1, 0.3)
        charges.append(clock.used)
    assert charges[:2] == pytest.approx([0, 0], abs=1e-6) and charges[3] > 0.14


async def test_computing_through_a_held_up_table_is_seen_but_mostly_forgiven(autojump_clock):
    bot = Bot()
    clock = Clock(bot, bot, trio.current_time)
    bot.earlier_cpu += 2
    clock.catch_up()
    assert (clock.off_turn_cpu, clock.forgiven_cpu) == pytest.approx((2, 1.95))
