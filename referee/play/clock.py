"""Times one process's replies, charging it for its own time and not for the host's."""

import math
import time
from collections.abc import Callable

import trio

from referee.errors import HostError
from referee.sandbox.meter import Meter
from referee.sandbox.pipes import Pipes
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


class OutOfTime(Exception):
    def __init__(self, late_line: bytes | None = None) -> None:
        self.late_line = late_line


class OutputEnded(Exception):
    pass


def hard_limit(allowed: float) -> float:
    """The wall time after which a move is given up, however little of it was charged."""
    return 10 * allowed + 10


class Clock:
    """All times are in seconds."""

    def __init__(self, pipes: Pipes, meter: Meter | None, now: Callable[[], float] = time.monotonic) -> None:
        self.decoder = LineDecoder()
        self.used = 0.0  # charged for the last request
        self.move_cpu = 0.0  # known only if the last request outran its free time
        self.cpu = 0.0  # in all, at the last reading
        self.off_turn_cpu = 0.0
        self._pipes = pipes
        self._meter = meter
        self._now = now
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
            self.off_turn_cpu += max(cpu - self.cpu - self._on_turn, 0.0)
            self.cpu = cpu
        self._stale_at, self._on_turn = self._now() + _READING_LASTS, 0.0

    def _cpu_before_turn(self) -> float:
        """Brief turns since the last reading are not this move's."""
        return self.cpu + self._on_turn

    async def _await_line(self, asked: float, free: float, allowed: float) -> bytes:
        """Keeps `used` at the last figure at which no reply had come."""
        look_at, waited, excused = asked + free, self._waited, 0.0
        began = self._now()
        if began - asked > _STALL:  # the request may have left only now
            excused, look_at = began - asked, began + free
        while True:
            now, figure = self._now(), None
            if now < look_at:
                data = await self._pipes.receive(look_at - now)
            else:
                cpu, waited_now = self._meter.read() if self._meter else (self.cpu, waited)
                stall = now - look_at
                excused += max(waited_now - waited, stall if stall > _STALL else 0.0)
                waited, look_at = waited_now, now + _LOOK_INTERVAL
                self.move_cpu = max(min(cpu - self._cpu_before_turn(), now - asked), 0.0)
                figure = max(self.move_cpu, now - asked - excused)
                # Read after taking the figure, so that silence proves that the bot had used that much.
                data = self._pipes.receive_now(0)
            if data:
                if line := self.decoder.line_after(data):
                    return line
            elif data is not None:
                raise OutputEnded
            if figure is not None:
                self.used = max(self.used, figure)
                if self.used > allowed:
                    raise OutOfTime
                if now - asked > hard_limit(allowed):
                    raise HostError(
                        f"The host is too busy: in {now - asked:.0f} s a bot got only {self.used * 1000:.0f} ms."
                        " Stop other work on this machine, or lower --jobs."
                    )
