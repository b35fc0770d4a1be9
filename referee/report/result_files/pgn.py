"""Reads the players and results of a PGN file, as chess programs write it. The moves are passed over."""

import re
from collections.abc import Iterator
from itertools import islice

from referee.notices import Notify
from referee.report.result_files.cells import BadLine, quoted, result_in
from referee.report.result_files.rows import ResultRows

_TAG = re.compile(r'\[\s*(\w{1,100})\s+"((?:[^"\\]|\\.|"(?!\s*\])){0,1000})"\s*\]')
_COMMENT_MARKS = re.compile(r"[{};]")


def is_pgn(lines: Iterator[str]) -> bool:
    return any(_TAG.match(text.lstrip()) for text in islice(lines, 100))


def read_pgn(lines: Iterator[str], notify: Notify) -> ResultRows:
    rows = ResultRows()
    for line, tags in _games(lines):
        if absent := [tag for tag in ("White", "Black", "Result") if tag.lower() not in tags]:
            raise BadLine(line, f"this game has no {absent[0]} tag. Add one, or remove the game.")
        names, result = [tags["white"], tags["black"]], tags["result"]
        if result == "*" or "?" in names:
            rows.skip("with no result or an unknown player", line)
        elif ranks := result_in(result):
            rows.add_game(line, names, ranks)
        else:
            raise BadLine(line, f"the result {quoted(result)} is not 1-0, 0-1, 1/2-1/2 or *. Correct it.")
    rows.report("as PGN, from the tags White, Black and Result", 1, notify)
    return rows


def _games(lines: Iterator[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each game's first line, and its tags by their names in lower case."""
    tags: dict[str, str] = {}
    first, moves_seen, comment = 0, False, 0  # the last is the line on which an open comment began
    for line, text in enumerate(lines, 1):
        text = text.strip().lstrip("\ufeff")
        if not comment and _TAG.match(text):
            for name, value in (tag.groups() for tag in _TAG.finditer(text)):
                if tags and (moves_seen or (name in ("Event", "White") and name.lower() in tags)):
                    yield first, tags
                    tags = {}
                first, moves_seen = first if tags else line, False
                tags[name.lower()] = re.sub(r"\\(.)", r"\1", value).strip()
        elif text and (comment or not text.startswith(("%", ";", "["))):
            moves_seen = True
            for mark in _COMMENT_MARKS.finditer(text):
                if mark[0] == ";" and not comment:
                    break
                if mark[0] != ";":
                    comment = (comment or line) if mark[0] == "{" else 0
    if comment:
        raise BadLine(comment, "a comment is never closed. Add the } that ends it.")
    if tags:
        yield first, tags
