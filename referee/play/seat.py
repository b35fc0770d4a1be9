"""A bot's process at a table: started, asked, frozen when it misbehaves, and stopped.

The rules that it obeys:

- Whatever a bot does ends in an action or in Faulted. Any other exception is the host's or the game's.
- After a fault the process is gone. The next game gets a fresh one.
- Nothing that one bot does can cause another's fault. A bot that computes out of turn is frozen, even in the
  middle of a rival's move, so it cannot take the rival's core, and the rival cannot run up its CPU time.
- Being frozen is never a fault.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import trio
from attrs import frozen

from referee.games import Game
from referee.games.loading.open_actions import IllegalAction
from referee.play import autopsy, diagnosis
from referee.play.clock import Clock, OutOfTime, OutputEnded
from referee.play.records import Cause
from referee.play.umpire import Umpire
from referee.play.witness import Witness
from referee.sandbox.interface import Running, Sandbox
from referee.sandbox.spec import Program
from referee.wire import messages
from referee.wire.limits import Limits
from referee.wire.replies import BadReply, parse_reply

# More processor time than this outside its turns in one game, and a bot is frozen between turns.
_OFF_TURN_TOLERANCE = 0.02
# Where CPU time cannot be read, a bot is frozen once a rival's move has taken this share of `move_ms`.
_UNMETERED_SHARE = 0.25
# How long a start counts as wall time. A stall of the host within that is not excused, so it is never long.
_TIMED_START, _UNTIMED_SHARE = 0.01, 0.1


@frozen
class Venue:
    """Where and on what terms a table plays."""

    game: Game
    limits: Limits
    sandbox: Sandbox
    core: int
    clocked: bool = True
    notes: bool = False


class Faulted(Exception):
    def __init__(self, findings: autopsy.Findings, explanation: str) -> None:
        super().__init__(explanation)
        self.cause = findings.cause
        self.allowed_ms = findings.symptoms.allowed_ms
        self.used_ms = findings.symptoms.used_ms


class Seat:
    """After a fault the process is gone, and `start` gives a fresh one."""

    running: Running
    clock: Clock

    def __init__(
        self,
        venue: Venue,
        program: Program,
        tasks: trio.Nursery,
        on_start: Callable[[Running], None] | None = None,
    ) -> None:
        self.alive = False
        self.rivals: Sequence[Seat] = ()
        self._venue = venue
        self._program = program
        self._tasks = tasks
        self._on_start = on_start
        self._move = venue.limits.move_ms / 1000
        self._free = self._move if venue.clocked else math.inf
        self._witness = Witness(venue.sandbox, venue.core, tasks)
        self._in_game = False
        self._games_to_freeze = 0
        self._offences = 0

    async def start(self, seed: int, timed: bool = True) -> None:
        """Unless `timed`, a prompt start leaves only its wall time in the clock, and costs us less."""
        self._dismissed, self._gone = trio.Event(), trio.Event()
        self.running = await self._tasks.start(self._keep_running)
        self.alive, self._request_id, self._frozen = True, 0, False
        limits, running = self._venue.limits, self.running
        self.clock = Clock(running.pipes, running.meter, reply_kb=limits.reply_kb, witness=self._witness)
        if self._on_start:
            self._on_start(running)
        request, allowed = messages.hello(self._venue.game, limits, seed), limits.start_ms / 1000
        free = _TIMED_START if timed else _UNTIMED_SHARE * allowed
        try:
            line = await self.clock.ask(request, free if self._venue.clocked else math.inf, allowed)
            parse_reply(line, 0)
        except (OutOfTime, OutputEnded, BadReply) as failure:
            raise await self._fault_from(failure, request, limits.start_ms) from None
        if self._venue.clocked and self.rivals:
            self.clock.watch = self._watch_rivals
        if self._games_to_freeze:
            await self._freeze()

    def begin_game(self) -> None:
        clock = self.clock
        clock.catch_up()
        if self._request_id:
            self._games_to_freeze = max(self._games_to_freeze - 1, 0)
            self._note_off_turn_work()
        self._in_game = True
        clock.off_turn_cpu = clock.forgiven_cpu = 0.0
        self._bank = self._venue.limits.bank_ms / 1000
        self._time_ms = self._venue.limits.move_ms + self._venue.limits.bank_ms
        self._cpu_at_start = clock.cpu
        self._cpu_budget = self._bank + diagnosis.CPU_GRACE_MS / 1000

    async def act(self, umpire: Umpire, seat: int) -> Any:
        self._request_id += 1
        clock, request = self.clock, umpire.request(seat, self._request_id, self._time_ms)
        if self._frozen:
            await self.running.thaw()
            self._frozen = False
        line = b""
        try:
            line = await clock.ask(request, self._free, self._move + self._bank)
            action = umpire.read_action(seat, line, self._request_id)
        except (OutOfTime, OutputEnded, BadReply, IllegalAction) as failure:
            fault = await self._fault_from(failure, request, self._time_ms, line)
            if self._venue.notes:
                umpire.note(seat, line, clock.used, self._time_ms, self.running.pipes.fresh_log())
            raise fault from None
        if self._venue.notes:
            umpire.note(seat, line, clock.used, self._time_ms, self.running.pipes.fresh_log())
        if clock.used > self._free:
            self._bank -= clock.used - self._move
            self._time_ms = self._venue.limits.move_ms + int(self._bank * 1000)
        self._cpu_budget += self._free
        if (cpu := clock.cpu - self._cpu_at_start - clock.forgiven_cpu) > self._cpu_budget:
            raise await self._fault(
                autopsy.Symptoms(Cause.CPU, request, _ms(self._cpu_budget), _ms(cpu), None, line)
            )
        if self._games_to_freeze or (clock.off_turn_cpu > _OFF_TURN_TOLERANCE and self._note_off_turn_work()):
            await self._freeze()
        return action

    def tell(self, message: bytes) -> None:
        self.running.pipes.send(message)

    async def stop(self) -> None:
        """Ends its input, and gives it a moment to flush its log."""
        if self.alive:
            if self._frozen:
                await self.running.thaw()
            with trio.move_on_after(autopsy.LAST_WORDS_SECONDS):
                await self.running.pipes.flush()
            self.running.pipes.close_input()
            await self.running.pipes.wait_for_log(autopsy.LAST_WORDS_SECONDS)
            await self._dismiss()

    async def _keep_running(self, task_status: trio.TaskStatus[Running]) -> None:
        venue = self._venue
        async with venue.sandbox.launch(self._program, venue.limits, venue.core) as running:
            task_status.started(running)
            await self._dismissed.wait()
        self._gone.set()

    async def _dismiss(self) -> None:
        self.alive = self._in_game = False
        self._witness.dismiss()
        self._dismissed.set()
        await self._gone.wait()

    async def _watch_rivals(self, wall: float) -> None:
        for rival in self.rivals:
            await rival._hold_back(wall)

    async def _hold_back(self, rivals_move: float) -> None:
        if not self._in_game or self._frozen:
            return
        if self.running.meter:
            self.clock.catch_up()
            if self._note_off_turn_work():
                await self._freeze()
        elif rivals_move > self._move * _UNMETERED_SHARE:
            await self._freeze()

    def _note_off_turn_work(self) -> bool:
        """Each offence doubles the games for which it is frozen: a JIT is soon let off, a spinner is not."""
        offends = self._venue.clocked and self.clock.off_turn_cpu > _OFF_TURN_TOLERANCE
        if offends and not self._games_to_freeze:
            self._offences += 1
            self._games_to_freeze = 2**self._offences
        return self._games_to_freeze > 0

    async def _freeze(self) -> None:
        await self.running.freeze()
        self._frozen = True

    async def _fault_from(
        self, failure: Exception, request: bytes, allowed_ms: int, line: bytes = b""
    ) -> Faulted:
        clock = self.clock
        used_ms, partial = _ms(clock.used), clock.decoder.pending
        if isinstance(failure, IllegalAction):
            seen = autopsy.Symptoms(
                Cause.ILLEGAL, request, allowed_ms, used_ms, None, line, refusal=failure.reason
            )
        elif isinstance(failure, BadReply):
            seen = autopsy.Symptoms(
                Cause.PROTOCOL, request, allowed_ms, used_ms, None, failure.line, failure.flaw
            )
        elif isinstance(failure, OutOfTime):
            cpu_ms, late = _ms(clock.move_cpu) if self.running.meter else None, failure.late_line
            seen = autopsy.Symptoms(
                Cause.TIMEOUT, request, allowed_ms, used_ms, cpu_ms, late or partial, finished_line=bool(late)
            )
        else:
            seen = autopsy.Symptoms(Cause.CRASH, request, allowed_ms, used_ms, None, partial)
        return await self._fault(seen)

    async def _fault(self, symptoms: autopsy.Symptoms) -> Faulted:
        await self._witness.rest()
        findings = await autopsy.examine(self.running, symptoms)
        await self._dismiss()
        if findings.cause == Cause.TIMEOUT and self.running.meter is None:
            await self._witness.require_free_core()
        language = self._venue.sandbox.spec.languages.get(self._program.language)
        return Faulted(findings, diagnosis.explain(findings, self._venue.limits, language))


def introduce(seats: Sequence[Seat]) -> None:
    """Tells each seat of the others at its table."""
    for seat in seats:
        seat.rivals = [other for other in seats if other is not seat]


def _ms(seconds: float) -> int:
    return math.ceil(seconds * 1000)
