"""Reads a bot's replies. Whatever the bytes, the only exception is `BadReply`."""

import re
from codecs import BOM_UTF8
from enum import StrEnum
from typing import Any

import orjson

from referee.wire.limits import REPLY_KB

MOST_NOTE_CHARACTERS = 500
_MOST_BLANK_BYTES = 64 * 1024
_TIDY_LINE = re.compile(rb"\{.{0,1000}\}\n").fullmatch
_BLANK_LINES = re.compile(rb"\s*\n")


class Flaw(StrEnum):
    TOO_LONG = "the line is longer than the limit"
    NOT_JSON = "the line is not JSON"
    NOT_OBJECT = "the line is not a JSON object"
    NO_ID = 'the reply has no whole number as its "id"'
    WRONG_ID = 'the reply has the wrong "id"'
    NO_ACTION = 'the reply has no string as its "action"'


class BadReply(Exception):
    def __init__(self, flaw: Flaw, line: bytes) -> None:
        super().__init__(flaw)
        self.flaw = flaw
        self.line = line


class LineDecoder:
    """Splits a stream into lines that are not blank. Give it data only when it has no line to give."""

    def __init__(self, reply_kb: int = REPLY_KB) -> None:
        self.pending = b""
        self._most = reply_kb * 1024
        self._blank_bytes = 0

    def line_after(self, data: bytes) -> bytes | None:
        """Takes more of the stream, and gives its next line. Nearly every read is one tidy line."""
        if not self.pending and _TIDY_LINE(data):
            self._blank_bytes = 0
            return data[:-1]
        self.pending += data
        return self.next_line()

    def next_line(self) -> bytes | None:
        while (end := self.pending.find(b"\n")) >= 0:
            raw, self.pending = self.pending[:end], self.pending[end + 1 :]
            if end > self._most and len(raw.removesuffix(b"\r")) > self._most:
                raise BadReply(Flaw.TOO_LONG, raw)
            if line := raw.strip().removeprefix(BOM_UTF8):
                self._blank_bytes = 0
                return line
            # Without a cap, endless blank lines would keep the referee busy on the bot's core.
            more = _BLANK_LINES.match(self.pending)
            skipped = more.end() if more else 0
            self._blank_bytes += end + 1 + skipped
            self.pending = self.pending[skipped:]
            if self._blank_bytes > _MOST_BLANK_BYTES:
                raise BadReply(Flaw.TOO_LONG, b"")
        if len(self.pending) > self._most + len(b"\r"):
            raise BadReply(Flaw.TOO_LONG, self.pending)
        return None


def parse_reply(line: bytes, request_id: int) -> dict[str, Any]:
    try:
        reply = orjson.loads(line)
    except orjson.JSONDecodeError:
        raise BadReply(Flaw.NOT_JSON, line) from None
    if type(reply) is not dict:
        raise BadReply(Flaw.NOT_OBJECT, line)
    reply_id = reply.get("id")
    if type(reply_id) is not int:
        raise BadReply(Flaw.NO_ID, line)
    if reply_id != request_id:
        raise BadReply(Flaw.WRONG_ID, line)
    return reply


def parse_action(line: bytes, request_id: int) -> str:
    action = parse_reply(line, request_id).get("action")
    if type(action) is not str:
        raise BadReply(Flaw.NO_ACTION, line)
    return action


def parse_open_action(line: bytes, request_id: int) -> Any:
    """For a game that takes any JSON value as an action."""
    reply = parse_reply(line, request_id)
    if "action" not in reply:
        raise BadReply(Flaw.NO_ACTION, line)
    return reply["action"]


def parse_note(line: bytes) -> str:
    """The start of the reply's note. A bad note or a bad line is no note, and never a fault."""
    try:
        note = orjson.loads(line)["note"]
        return (note if type(note) is str else orjson.dumps(note).decode())[:MOST_NOTE_CHARACTERS]
    except (ValueError, TypeError, KeyError):
        return ""
