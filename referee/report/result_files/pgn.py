"""Reads the players and results of a PGN file, as chess programs write it. The moves are passed over."""

import re
from collections.abc import Iterator
from itertools import islice

from referee.errors import InputError
from referee.sheets import Row, lines_of

PGN_TAGS = ["White", "Black", "Result"]
_TAG = re.compile(r'\[\s*(\w{1,100})\s+"((?:[^"\\]|\\.|"(?!\s*\])){0,1000})"\s*\]')
_COMMENT_MARKS = re.compile(r"[{};]")


def is_pgn(text: str) -> bool:
    return any(_TAG.match(line.lstrip()) for line in islice(lines_of(text), 100))


def pgn_rows(text: str) -> Iterator[Row]:
    """A row of `PGN_TAGS` for each game. One with an unknown player has no result."""
    for line, tags in _games(text):
        if absent := [tag for tag in PGN_TAGS if tag.lower() not in tags]:
            raise InputError(f"line {line}: this game has no {absent[0]} tag. Add one, or remove the game.")
        names = [tags["white"], tags["black"]]
        yield line, [*names, "*" if "?" in names else tags["result"]]


def _games(pgn: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each game's first line, and its tags by their names in lower case."""
    tags: dict[str, str] = {}
    first, moves_seen, comment = 0, False, 0  # the last is the line on which an open comment began
    for line, text in enumerate(lines_of(pgn), 1):
        text = text.strip()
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
        raise InputError(f"line {comment}: a comment is never closed. Add the }} that ends it.")
    if tags:
        yield first, tags
