"""Collects the evidence when a bot fails."""

from typing import Literal

import trio
from attrs import frozen

from referee.play.records import Cause
from referee.sandbox.interface import Running
from referee.wire.replies import Flaw

LAST_WORDS_SECONDS = 0.5
_LATE_REPLY_SECONDS = 0.2
_EXIT_SECONDS = 1.0

# What a bot that ran out of time did next.
Sequel = Literal["replied late", "replied at exit", "half a line", "not reading", "nothing"]


@frozen
class Symptoms:
    """What the seat saw."""

    cause: Cause
    request: bytes
    allowed_ms: int
    used_ms: int
    cpu_ms: int | None
    reply: bytes = b""
    flaw: Flaw | None = None
    finished_line: bool = True
    refusal: str = ""  # why the game refused the action, if it says


@frozen
class Findings:
    symptoms: Symptoms
    cause: Cause  # a bot that seemed slow may turn out to be dead
    status: int | None  # None if it was alive when it failed
    log: str
    sequel: Sequel | None = None
    memory_mb: float | None = None  # its peak, if it was alive and out of time


async def examine(running: Running, symptoms: Symptoms) -> Findings:
    """Ends the bot. Raises HostError if the failure was not its own."""
    pipes, cause = running.pipes, symptoms.cause
    sequel: Sequel | None = None
    if cause is Cause.TIMEOUT:
        sequel = await _sequel(running, symptoms)
        if sequel != "replied late" and not await running.can_reply():
            cause, sequel = Cause.CRASH, None
    memory_mb = await running.memory_mb() if cause is Cause.TIMEOUT else None
    if cause is not Cause.CRASH:
        pipes.close_input()
        # Most languages flush when they exit, which gives a forgotten flush away.
        if sequel == "nothing" and await pipes.receive(LAST_WORDS_SECONDS):
            sequel = "replied at exit"
        elif sequel != "nothing":
            await pipes.wait_for_log(LAST_WORDS_SECONDS)
    ending = await running.end(_EXIT_SECONDS if cause is Cause.CRASH else 0)
    await pipes.wait_for_log(LAST_WORDS_SECONDS)
    status = ending.status if cause is Cause.CRASH else None
    if ending.out_of_memory and cause in (Cause.CRASH, Cause.TIMEOUT):
        cause = Cause.MEMORY
    return Findings(symptoms, cause, status, pipes.log.text(), sequel, memory_mb)


async def _sequel(running: Running, symptoms: Symptoms) -> Sequel:
    if symptoms.reply and symptoms.finished_line:
        return "replied late"
    if running.pipes.unsent:
        return "not reading"
    output = b""
    with trio.move_on_after(_LATE_REPLY_SECONDS):
        while b"\n" not in output and (data := await running.pipes.receive(_LATE_REPLY_SECONDS)):
            output = data
    if b"\n" in output:
        return "replied late"
    return "half a line" if output or symptoms.reply else "nothing"
