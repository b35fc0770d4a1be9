"""Explains a fault: the evidence, the likely cause and the fix."""

import re
import signal
from typing import NamedTuple

from referee.bots.languages import Language
from referee.play.autopsy import Findings
from referee.play.records import Cause
from referee.sandbox.spec import TMP_MB
from referee.text import decoded, printable, shortened
from referee.wire.limits import Limits
from referee.wire.replies import Flaw

CPU_GRACE_MS = 500
_LOG_LINES = 12
_ANY_LANGUAGE = Language(name="", title="its language", extensions=(), run=())
_MISSING_LIBRARY = re.compile(
    r"ModuleNotFoundError|ImportError|Cannot find (module|package)|NoClassDefFoundError|command not found"
    r"|fatal error: .*No such file|package \S+ (does not exist|is not in std)|no required module provides"
    r"|cannot find module providing|unresolved import|no matching package|undeclared crate|unlinked crate"
)
_HEAP_FULL = re.compile(r"OutOfMemoryError|heap out of memory|MemoryError|bad_alloc|out of memory")
_NO_PROCESSES = re.compile(
    r"Resource temporarily unavailable|can't start new thread|[Cc]annot fork|native thread"
)


class _Idioms(NamedTuple):
    """Fixes in one language, as its starter kit would write them."""

    copy_id: str
    first_legal: str
    clock: str
    memory: str


_IDIOMS = {
    "python": _Idioms(
        'reply = {"id": message["id"]}',
        'message["legal"][0]',
        "time.monotonic()",
        "bound caches with functools.lru_cache(maxsize=N), and keep numbers in NumPy arrays",
    ),
    "javascript": _Idioms(
        "const reply = { id: message.id };",
        "message.legal[0]",
        "performance.now()",
        "call clear() on a Map that is a cache, and keep numbers in typed arrays",
    ),
    "c": _Idioms(
        'cJSON_GetObjectItem(message, "id")->valueint',
        "cJSON_GetArrayItem(legal, 0)->valuestring",
        "clock_gettime(CLOCK_MONOTONIC, &now)",
        "free() what you malloc(), and cJSON_Delete() each message",
    ),
    "cpp": _Idioms(
        'json reply = {{"id", message.at("id")}};',
        'message["legal"][0]',
        "std::chrono::steady_clock::now()",
        "clear() containers that are caches, and prefer std::unique_ptr to a bare new",
    ),
    "java": _Idioms(
        'reply.add("id", message.get("id"));',
        "legal.get(0).getAsString()",
        "System.nanoTime()",
        "clear() maps that are caches, and prefer int[] to List<Integer>; the heap gets 70% of the limit",
    ),
    "go": _Idioms(
        "reply := Reply{ID: *message.ID}",
        "message.Legal[0]",
        "time.Since(start)",
        "clear() maps that are caches, and call debug.SetMemoryLimit",
    ),
    "rust": _Idioms(
        'json!({ "id": message["id"] })',
        'message["legal"][0]',
        "Instant::now() and elapsed()",
        "clear() or drop collections that are caches, and clone less",
    ),
    "bash": _Idioms(
        """printf '{"id":%d,"action":"%s"}\\n' "$id" "$action" # with the id just read""",
        "${legal[0]}",
        "$EPOCHREALTIME, and start fewer programs in each move",
        "unset large variables, and remove your files from /tmp",
    ),
}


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


def build_advice(output: str, language: Language | None) -> list[str]:
    """What to add to a failed build's own message."""
    if advice := library_advice(output, language):
        return advice
    if language and output.startswith("The build failed"):
        return [
            f"It does not compile as {language.title}. Fix the first error above: others often follow from it."
        ]
    return []


def library_advice(output: str, language: Language | None) -> list[str]:
    """For a compiler's message or a crash."""
    if not _MISSING_LIBRARY.search(output):
        return []
    return [
        "It uses a library or a file that is not there, and nothing can be downloaded.",
        f"Send the missing code with the bot, or keep to {(language or _ANY_LANGUAGE).libraries}.",
    ]


def memory_advice(language: Language | None) -> list[str]:
    return [
        "Use smaller tables, and free what each game allocates: one process plays many games.",
        *_in(language, "memory"),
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
        case Cause.ILLEGAL:
            return [
                'Its action is not in the request\'s "legal" list.',
                'Copy one of the strings in "legal" exactly.',
                *_in(language, "first_legal", ", this is always legal"),
            ]


def _in(language: Language | None, fix: str, lead: str = "") -> list[str]:
    """Nothing for a Dockerfile, or for a language that a ladder adds."""
    if language is None or language.name not in _IDIOMS:
        return []
    return [f"In {language.title}{lead}: {getattr(_IDIOMS[language.name], fix)}"]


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
        *_in(language, "clock", ", watch the time with"),
    ]
    if starting:
        hurry = [f"Answer hello within {limits.start_ms} ms: load less, or do the work in the build."]
    flush = f"Flush stdout after each reply: {language.flush}"
    if findings.sequel == "not reading":
        return ["It stopped reading its input.", "Read every line, also the messages that need no reply."]
    if findings.sequel == "half a line":
        return ["It wrote part of a line and did not end it.", f"End each reply with a newline. {flush}"]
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
        "Start from the end of its stderr. `referee replay --input SEAT` gives the input that led to it.",
    ]


def _protocol_advice(findings: Findings, limits: Limits, language: Language) -> list[str]:
    reply = findings.symptoms.reply
    match findings.symptoms.flaw:
        case Flaw.TOO_LONG:
            return ["It wrote too much without ending the line.", "Send only the id and the action."]
        case Flaw.WRONG_ID:
            return [
                "It sent a fixed or an old id, or it answered one request twice.",
                "Reply exactly once to each message that has an id, and copy that id.",
                *_in(language, "copy_id"),
            ]
        case Flaw.NO_ID:
            return [
                "It left the id out or changed its type, or it answered a message that needs no reply.",
                'Reply only to messages that have an id, and copy it as a number: {"id":5,"action":"..."}',
                *_in(language, "copy_id"),
            ]
        case Flaw.NO_ACTION:
            return [
                "The action is missing, or is not a string.",
                'Put one of the strings in "legal" under "action".',
                *_in(language, "first_legal", ", this is always legal"),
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
