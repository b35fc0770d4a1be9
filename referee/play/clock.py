"""Times one process's replies, charging it for its own time and not for the host's."""

import trio

from referee.errors import HostError
from referee.sandbox.meter import Meter
from referee.sandbox.pipes import Pipes
from referee.wire.replies import LineDecoder

# Most replies come at once. Waiting this long outside trio saves a pass of its loop on every move.
_PROMPT_MS = 8
_BASELINE_AGE = 0.002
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

    def __init__(self, pipes: Pipes, meter: Meter | None) -> None:
        self.decoder = LineDecoder()
        self.used = 0.0  # charged for the last request
        self.move_cpu = 0.0  # known only if the last request outran its free time
        self.cpu = 0.0  # in all, at the last reading
        self.off_turn_cpu = 0.0
        self._pipes = pipes
        self._meter = meter
        self._waited = 0.0
        self._read_at = -_BASELINE_AGE
        self._on_turn = 0.0  # wall time since the last reading
        self._checkpoint_at = 0.0

    async def ask(self, request: bytes, free: float, allowed: float) -> bytes:
        """The reply's line. Within `free`, wall time is all that is measured."""
        asked = trio.current_time()
        if asked - self._read_at > _BASELINE_AGE:
            if asked > self._checkpoint_at:
                await trio.lowlevel.checkpoint()
                asked = trio.current_time()
                self._checkpoint_at = asked + _CHECKPOINT_INTERVAL
            self.take_reading(asked)
        self._pipes.send(request)
        decoder, self.used = self.decoder, 0.0
        line = decoder.next_line() if decoder.pending else None
        if line is None and (data := self._pipes.receive_now(_PROMPT_MS if free > 0.01 else 0)):
            decoder.feed(data)
            line = decoder.next_line()
        cpu_before = self.cpu
        if line is None:
            line = await self._await_line(asked, free, allowed)
        now = trio.current_time()
        wall = now - asked
        self._on_turn += wall
        if wall > _BASELINE_AGE or wall > free:
            # Closes the turn, so that sleeping in it cannot cover for computing after it.
            self.take_reading(now)
        if wall <= free:
            self.used = wall
            return line
        # The reply came at some point since the last look. The bot gets the benefit of the doubt.
        self.move_cpu = min(self.cpu - cpu_before, wall)
        self.used = max(self.used, self.move_cpu)
        if self.used > allowed:
            raise OutOfTime(line)
        return line

    def take_reading(self, now: float) -> None:
        if self._meter:
            cpu, self._waited = self._meter.read()
            if cpu - self.cpu > self._on_turn:
                self.off_turn_cpu += cpu - self.cpu - self._on_turn
            self.cpu = cpu
        self._read_at, self._on_turn = now, 0.0

    async def _await_line(self, asked: float, free: float, allowed: float) -> bytes:
        """Keeps `used` at the last figure at which no reply had come."""
        look_at, waited, excused = asked + free, self._waited, 0.0
        began = trio.current_time()
        if began - asked > _STALL:  # the request may have left only now
            excused, look_at = began - asked, began + free
        while True:
            now, figure = trio.current_time(), None
            if now < look_at:
                data = await self._pipes.receive(look_at - now)
            else:
                cpu, waited_now = self._meter.read() if self._meter else (self.cpu, waited)
                stall = now - look_at
                excused += max(waited_now - waited, stall if stall > _STALL else 0.0)
                waited, look_at = waited_now, now + _LOOK_INTERVAL
                self.move_cpu = min(cpu - self.cpu, now - asked)
                figure = max(self.move_cpu, now - asked - excused)
                # Read after taking the figure, so that silence proves that the bot had used that much.
                data = self._pipes.receive_now(0)
            if data:
                self.decoder.feed(data)
                if line := self.decoder.next_line():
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
