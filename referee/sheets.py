"""Reads a table as a spreadsheet saves it: with any usual separator, captions above it and empty rows in it."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from statistics import median_low

from attrs import frozen

from referee.errors import InputError
from referee.files import as_text
from referee.text import printable, shortened

_SEPARATORS = "\t;|,"  # a comma is last, since names and numbers hold them too
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_MOST_CAPTION_LINES = 100
_MOST_ROW_CHARACTERS = 1 << 20

Row = tuple[int, list[str]]  # its first line, and its cells


@frozen
class Sheet:
    text: str
    separator: str
    line: int  # of the header
    header: list[str]

    def rows(self, with_header: bool = False) -> Iterator[Row]:
        """Each as wide as the header. Empty rows and repeats of the header are left out."""
        titles, width, length = [*map(plain, self.header)], len(self.header), 0
        above, first = self.line - with_header, self.header[0].casefold()
        line = above + 1

        def measured() -> Iterator[str]:
            nonlocal length
            for text in islice(lines_of(self.text), above, None):
                if (length := length + len(text)) > _MOST_ROW_CHARACTERS:
                    raise csv.Error
                yield text
            if length:  # only an open quote makes the reader look past a row's last line
                raise InputError(f"line {line}: a quote is never closed. Close it or remove it.")

        reader = csv.reader(measured(), delimiter=self.separator, skipinitialspace=True)
        try:
            for cells in reader:
                if len(cells) != width:
                    if "".join(cells[width:]).strip():
                        raise InputError(
                            f"line {line}: there are {len(cells)} cells, but line {self.line} has {width}."
                            f" Put quotes around a cell that contains {self.separator!r}."
                        )
                    cells = (cells + [""] * width)[:width]
                cells = [*map(str.strip, cells)]
                repeat = cells[0].casefold() == first and [*map(plain, cells)] == titles
                if any(cells) and (with_header or not repeat):
                    yield line, cells
                line, length = above + reader.line_num + 1, 0
        except csv.Error:
            raise InputError(
                f"line {line}: a row or a cell is far too long. Look for a quote that is never closed."
            ) from None


def sheet_text(data: bytes) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError("it is a workbook or an archive. Save or unpack it as CSV.")
    return as_text(data).replace("\ufeff", "")  # files that were joined have a mark at each join


def find_sheet(text: str, is_header: Callable[[list[str]], bool]) -> Sheet:
    """It starts at the first row whose `plain` titles pass, or else at the first that is as wide as most."""
    starts = [
        Sheet(text, separator, number, [cell.strip() for cell in cells])
        for number, line in enumerate(islice(lines_of(text), _MOST_CAPTION_LINES), 1)
        for separator in _SEPARATORS
        for cells in csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True)
        if line.strip()
    ]
    if not starts:
        return Sheet(text, ",", 1, [])
    for sheet in sorted(starts, key=lambda sheet: (sheet.line, -len(sheet.header))):
        if is_header([plain(title) for title in sheet.header if title]):
            return sheet
    usual = {mark: median_low(len(s.header) for s in starts if s.separator == mark) for mark in _SEPARATORS}
    separator = max(usual, key=usual.__getitem__)
    full = [s for s in starts if s.separator == separator and len(s.header) >= usual[separator]]
    return next((sheet for sheet in full if any(sheet.header)), full[0])


def lines_of(text: str) -> Iterator[str]:
    return map(re.Match.group, _LINE.finditer(text))


@lru_cache(10_000)
def plain(title: str) -> str:
    """Without case, spaces or punctuation, so that "Player 1" is "player_1"."""
    return re.sub(r"[\W_]", "", title.casefold()) or title.strip()


def quoted(*cells: str, between: str = ", ") -> str:
    return shortened(between.join(f'"{printable(shortened(cell, 80))}"' for cell in cells), 400)
