"""Times one process's replies, charging it for its own time and not for the host's.

The rules that it obeys:

- A reply within the free time costs its wall time, and no figure of the kernel's can make it late.
- After that a move costs its CPU time, or its wall time less what is excused if that is more. Only waiting
  for a core and a stall of the referee are excused. So computing and sleeping are always charged.
- A bot cannot earn an excuse by giving its core away. Once it has long seemed starved, a witness computes
  beside it, and the bot is charged half of what the witness gets, if it used less itself.
- Time is up only if the bot was still silent after the figure was taken.
- A host that starves the witness too is an error, and never the bot's fault.
"""

import math
import time
from collections.abc import Awaitable, Callable

import trio

from referee.errors import HostBusy
from referee.play.witness import Witness
from referee.sandbox.meter import Meter
from referee.sandbox.pipes import Pipes
from referee.wire.limits import REPLY_KB
from referee.wire.replies import LineDecoder

# Most replies come at once. Waiting this long outside trio saves a pass of its loop on every move.
_PROMPT_MS = 8
_BRIEF_TURN = 0.002
# A reading costs as much as a move, so one serves for all the moves within this time.
_READING_LASTS = 0.005
# Reading the kernel's pressure figure more often than this makes it lose the wait.
_LOOK_INTERVAL = 0.010
# Waking this much later than planned means that the referee itself was held up.
_STALL = 0.025
# Prompt replies never reach trio, which must still drain logs and see Ctrl-C.
_CHECKPOINT_INTERVAL = 0.05
# How often, during a slow move, the other seats are checked for computing out of turn.
_WATCH_INTERVAL = 0.020
# A bot is frozen well within this much computing out of turn. More shows that the table was held up.
_MOST_OFF_TURN = 0.05
# A move that takes this many times as long as it is charged seems starved.
_STARVED = 10
# How long a process may seem starved, in all its moves together, before a witness is called.
_WITNESS_AFTER = 2.0
# The scheduler may give the witness its slice first.
_HEAD_START = 0.02


class OutOfTime(Exception):
    def __init__(self, late_line: bytes | None = None) -> None:
        self.late_line = late_line


class OutputEnded(Exception):
    pass


def hard_limit(allowed: float) -> float:
    """The wall time after which a move is given up, however little of it was charged."""
    return _STARVED * allowed + 10


class Clock:
    """All times are in seconds. `watch` is called now and then during a slow move, with its wall time."""

    def __init__(
        self,
        pipes: Pipes,
        meter: Meter | None,
        now: Callable[[], float] = time.monotonic,
        reply_kb: int = REPLY_KB,
        witness: Witness | None = None,
    ) -> None:
        self.decoder = LineDecoder(reply_kb)
        self.used = 0.0  # charged for the last request
        self.move_cpu = 0.0  # known only if the last request outran its free time
        self.cpu = 0.0  # in all, at the last reading
        self.off_turn_cpu = 0.0
        self.forgiven_cpu = 0.0  # the part of `off_turn_cpu` that only a held-up table made possible
        self.watch: Callable[[float], Awaitable[None]] | None = None
        self._pipes = pipes
        self._meter = meter
        self._now = now
        self._witness = witness if meter else None
        self._starved = 0.0  # in its earlier moves
        self._waited = 0.0
        self._stale_at = -math.inf
        self._on_turn = 0.0  # wall time since the last reading
        self._checkpoint_at = -math.inf

    async def ask(self, request: bytes, free: float, allowed: float) -> bytes:
        """The reply's line. Within `free`, wall time is all that is measured."""
        if (asked := self._now()) > self._stale_at:
            if asked > self._checkpoint_at:
                await trio.lowlevel.checkpoint()
                self._checkpoint_at = asked + _CHECKPOINT_INTERVAL
            self._take_reading()
            asked = self._now()
        self.used, line = 0.0, None
        if self.decoder.pending:  # it wrote without being asked
            self._pipes.send(request)
            line = self.decoder.next_line()
        elif data := self._pipes.exchange(request, _PROMPT_MS if free > _LOOK_INTERVAL else 0):
            line = self.decoder.line_after(data)
        if line is None:
            line = await self._await_line(asked, free, allowed)
        wall = self._now() - asked
        if wall < _BRIEF_TURN and wall <= free:
            self._on_turn += wall
            self.used = wall
            return line
        # A reading closes the turn, so that sleeping in it cannot cover for computing after it.
        cpu_before = self._cpu_before_turn()
        self._on_turn += wall
        self._take_reading()
        self.move_cpu = max(min(self.cpu - cpu_before, wall), 0.0)
        # The reply came at some point since the last look. The bot gets the benefit of the doubt.
        self.used = wall if wall <= free else max(self.used, self.move_cpu)
        if wall > free and self.used > allowed:
            raise OutOfTime(line)
        return line

    def catch_up(self) -> None:
        """Brings `cpu` and `off_turn_cpu` up to date."""
        if self._now() > self._stale_at:
            self._take_reading()

    def _take_reading(self) -> None:
        if self._meter:
            cpu, self._waited = self._meter.read()
            if (off_turn := cpu - self.cpu - self._on_turn) > 0:
                self.off_turn_cpu += off_turn
                self.forgiven_cpu += max(off_turn - _MOST_OFF_TURN, 0.0)
            self.cpu = cpu
        self._stale_at, self._on_turn = self._now() + _READING_LASTS, 0.0

    def _cpu_before_turn(self) -> float:
        """Brief turns since the last reading are not this move's."""
        return self.cpu + self._on_turn

    async def _await_line(self, asked: float, free: float, allowed: float) -> bytes:
        """Keeps `used` at the last figure at which no reply had come."""
        look_at, waited, excused, starved = asked + free, self._waited, 0.0, 0.0
        began = self._now()
        if began - asked > _STALL:  # the request may have left only now
            excused, look_at = began - asked, began + free
        watch_at = asked + _WATCH_INTERVAL if self.watch else math.inf
        testimony: _Testimony | None = None
        while True:
            now, figure = self._now(), None
            if now >= look_at:
                cpu, waited_now = self._meter.read() if self._meter else (self.cpu, waited)
                stall = now - look_at
                excused += max(waited_now - waited, stall if stall > _STALL else 0.0)
                self.move_cpu = max(min(cpu - self._cpu_before_turn(), now - asked), 0.0)
                figure = max(self.move_cpu, now - asked - excused)
                if testimony:
                    figure = max(figure, testimony.hear(waited_now - waited))
                waited, look_at = waited_now, now + _LOOK_INTERVAL
                # Read after taking the figure, so that silence proves that the bot had used that much.
                data = self._pipes.receive_now(0)
            else:
                data = await self._pipes.receive(max(min(look_at, watch_at) - now, 0.0))
            if data:
                if line := self.decoder.line_after(data):
                    self._starved += starved
                    if testimony:
                        await testimony.witness.rest()
                    return line
            elif data is not None:
                raise OutputEnded
            if figure is not None:
                self.used = max(self.used, figure)
                if self.used > allowed:
                    raise OutOfTime
                starved = max(now - asked - _STARVED * self.used, 0.0)
                if self._witness and not testimony and starved and self._starved + starved > _WITNESS_AFTER:
                    await self._witness.call()
                    testimony = _Testimony(self._witness, self.used)
                else:
                    self._require_progress(now - asked, allowed, testimony)
            if self.watch and (now := self._now()) >= watch_at:
                await self.watch(now - asked)
                watch_at = now + _WATCH_INTERVAL

    def _require_progress(self, wall: float, allowed: float, testimony: "_Testimony | None") -> None:
        # Where the witness has had the whole allowance, the host is not to blame, and the bot's time will run out.
        patience = 3 if testimony and testimony.could_have_had > allowed else 1
        if wall > patience * hard_limit(allowed):
            raise HostBusy(
                f"The host is too busy: in {wall:.0f} s a bot got only {self.used * 1000:.0f} ms."
                " Stop other work on this machine, or lower --jobs."
            )


class _Testimony:
    """What a witness shows of one move, from the moment at which the bot had been charged `used`."""

    def __init__(self, witness: Witness, used: float) -> None:
        self.witness = witness
        self.could_have_had = used
        self._charge = used - _HEAD_START
        self._cpu = witness.cpu()

    def hear(self, waited: float) -> float:
        """The least that the move costs, given how long the bot has waited for a core since the last look."""
        before, self._cpu = self._cpu, self.witness.cpu()
        self.could_have_had += self._cpu - before
        self._charge += min((self._cpu - before) / 2, waited)
        return self._charge
