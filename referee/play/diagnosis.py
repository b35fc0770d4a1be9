"""Explains a fault: the evidence, the likely cause and the fix."""

import re
import signal

from referee.bots.advice.idioms import in_language
from referee.bots.advice.messages import library_advice, stack_advice
from referee.bots.recipes.languages import Language
from referee.play.autopsy import Findings
from referee.play.records import Cause
from referee.sandbox.spec import TMP_MB
from referee.text import decoded, printable, shortened
from referee.wire.limits import Limits
from referee.wire.replies import Flaw

CPU_GRACE_MS = 500
_LOG_LINES = 12
_NEARLY_FULL = 0.75  # Java's and .NET's heaps end at about this share of the limit
_ANY_LANGUAGE = Language(name="", title="its language", extensions=(), run=())
_HEAP_FULL = re.compile(r"OutOfMemoryError|heap out of memory|MemoryError|bad_alloc|out of memory")
_NO_PROCESSES = re.compile(
    r"Resource temporarily unavailable|can't start new thread|[Cc]annot fork|native thread"
)


def explain(findings: Findings, limits: Limits, language: Language | None) -> str:
    """The first line names the fault. All lines are safe to print."""
    seen = findings.symptoms
    headline = str(findings.cause)
    if findings.cause in (Cause.TIMEOUT, Cause.CPU):
        headline += f" ({seen.allowed_ms} ms allowed)"
    elif seen.flaw:
        headline += f" ({seen.flaw})"
    cpu = "" if seen.cpu_ms is None else f", {seen.cpu_ms} ms of it on the CPU"
    lines = [
        *_advice(findings, limits, language or _ANY_LANGUAGE),
        f"Last request: {_quoted(seen.request, 1500)}",
        f"Reply: {_quoted(seen.reply, 300) or 'none'}",
        f"Time used: {seen.used_ms} ms of {seen.allowed_ms}{cpu}",
        f"Exit status: {_status(findings.status)}",
    ]
    if findings.log:
        lines += [
            "End of stderr:",
            *(f"  {shortened(line, 300)}" for line in findings.log.split("\n")[-_LOG_LINES:]),
        ]
    return "\n  ".join([headline, *lines])


def memory_advice(language: Language | None) -> list[str]:
    return [
        "Use smaller tables, and free what each game allocates: one process plays many games.",
        *in_language(language, "memory"),
    ]


def _advice(findings: Findings, limits: Limits, language: Language) -> list[str]:
    match findings.cause:
        case Cause.TIMEOUT:
            return _timeout_advice(findings, limits, language)
        case Cause.CRASH:
            return _crash_advice(findings, limits, language)
        case Cause.PROTOCOL:
            return _protocol_advice(findings, limits, language)
        case Cause.MEMORY:
            return _out_of_memory(limits, language)
        case Cause.CPU:
            return [
                "It used more processor time in this game than its moves and its bank allow,"
                " so it was computing while it was not its turn.",
                "Stop background threads and processes before each reply.",
            ]
        case Cause.ILLEGAL if findings.symptoms.refusal:
            return [
                f"The game refused its action: {printable(shortened(findings.symptoms.refusal, 500))}",
                'Any of the strings in "legal" is always accepted.',
            ]
        case Cause.ILLEGAL:
            return [
                'Its action is not in the request\'s "legal" list.',
                'Copy one of the strings in "legal" exactly.',
                *in_language(language, "first_legal", ", this is always legal"),
            ]


def _out_of_memory(limits: Limits, language: Language) -> list[str]:
    return [
        f"It ran out of its {limits.memory_mb} MiB of memory, which all its processes and /tmp share.",
        *memory_advice(language),
    ]


def _timeout_advice(findings: Findings, limits: Limits, language: Language) -> list[str]:
    seen = findings.symptoms
    starting = seen.request.startswith(b'{"type":"hello"')
    hurry = [
        f"Aim for under {limits.move_ms} ms a move, and never pass the request's time_ms.",
        *in_language(language, "clock", ", watch the time with"),
    ]
    if starting:
        hurry = [f"Answer hello within {limits.start_ms} ms: load less, or do the work in the build."]
    flush = f"Flush stdout after each reply: {language.flush}"
    if findings.sequel == "not reading":
        return ["It stopped reading its input.", "Read every line, also the messages that need no reply."]
    if findings.sequel == "half a line":
        return ["It wrote part of a line and did not end it.", f"End each reply with a newline. {flush}"]
    if findings.sequel != "replied at exit" and (findings.memory_mb or 0) > _NEARLY_FULL * limits.memory_mb:
        return [
            f"Its memory was nearly full, at {findings.memory_mb:,.0f} of {limits.memory_mb:,} MiB."
            " Unless it was just too slow, the time went on finding room.",
            *memory_advice(language),
            *hurry,
        ]
    if findings.sequel == "replied late" or (not starting and (seen.cpu_ms or 0) > seen.allowed_ms / 2):
        return ["It was too slow: it was still thinking or sleeping when its time ran out.", *hurry]
    if findings.sequel == "replied at exit":
        return ["Its reply came out only when its input was closed, so it was waiting in a buffer.", flush]
    if (seen.cpu_ms or 0) > seen.allowed_ms / 2:
        return ["It was too slow: it was still computing when its time ran out.", *hurry]
    return [
        "It was idle and wrote nothing: its reply is still in a buffer, or it is asleep or waiting for more input.",
        f"Answer each line that has an id as soon as it is read. {flush}",
    ]


def _crash_advice(findings: Findings, limits: Limits, language: Language) -> list[str]:
    log = findings.log[-2000:]
    if advice := library_advice(log, language):
        return advice
    if _NO_PROCESSES.search(log):
        return [
            f"It passed the limit of {limits.processes} processes and threads.",
            "Start fewer: it has one core.",
        ]
    if _HEAP_FULL.search(log):
        return _out_of_memory(limits, language)
    if "Read-only file system" in log or "No space left" in log:
        return ["It failed to write a file.", f"Write only in /tmp, and at most {TMP_MB} MiB."]
    if advice := stack_advice(log, findings.status == 128 + signal.SIGSEGV, language):
        return advice
    match findings.status:
        case None:
            return ["It closed its stdout and went on running.", "Keep stdout open until the input ends."]
        case 0:
            return [
                "It exited while the referee still had messages for it.",
                "Keep reading until the input ends: after game_over the next game begins.",
            ]
        case 126 | 127:
            return ["Its command could not be run.", "Check `run` in bot.toml, or the Dockerfile's CMD."]
    return [
        "It stopped with an error.",
        "Start from the end of its stderr." if log else "Log to stderr, to see how far it gets.",
    ]


def _protocol_advice(findings: Findings, limits: Limits, language: Language) -> list[str]:
    reply = findings.symptoms.reply
    match findings.symptoms.flaw:
        case Flaw.TOO_LONG:
            return [
                "It wrote too much without ending the line.",
                f"A reply may be no longer than {limits.reply_kb} KiB. Send only the id and the action.",
            ]
        case Flaw.WRONG_ID:
            return [
                "It sent a fixed or an old id, or it answered one request twice.",
                "Reply exactly once to each message that has an id, and copy that id.",
                *in_language(language, "copy_id"),
            ]
        case Flaw.NO_ID:
            return [
                "It left the id out or changed its type, or it answered a message that needs no reply.",
                'Reply only to messages that have an id, and copy it as a number: {"id":5,"action":"..."}',
                *in_language(language, "copy_id"),
            ]
        case Flaw.NO_ACTION:
            return [
                "The action is missing, or is not a string.",
                'Put one of the strings in "legal" under "action".',
                *in_language(language, "first_legal", ", this is always legal"),
            ]
    if _HEAP_FULL.search(reply.decode(errors="replace")):
        return _out_of_memory(limits, language)
    if reply.startswith(b"{'"):
        return ["It printed a dict, which has single quotes.", "Encode the reply: print(json.dumps(reply))"]
    if reply.startswith(b"{"):
        return [
            "The reply is broken JSON: it may span lines, or hold NaN, a huge number or bytes that are not UTF-8.",
            "Write one object on one line, with a JSON library.",
        ]
    return [
        "It wrote something other than a reply to stdout, probably debug text.",
        f"Stdout is for replies only. Log to stderr: {language.log}",
    ]


def _quoted(line: bytes, most: int) -> str:
    return shortened(printable(decoded(line.strip())), most)


def _status(status: int | None) -> str:
    if status is None:
        return "none, it was still running"
    if status - 128 in signal.valid_signals():
        return f"{status} ({signal.strsignal(status - 128)})"
    return str(status)
