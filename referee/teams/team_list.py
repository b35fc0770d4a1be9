"""Reads the organiser's list of teams: one name to a line, or a spreadsheet's export with a column of names.

Names are published, and the other columns often hold e-mail addresses. So where the column is in doubt, this
asks and never guesses.
"""

import csv
import io
import re
from collections.abc import Sequence

from attrs import frozen

from referee.errors import InputError
from referee.files import as_text
from referee.text import printable, shortened

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 20
# The surest first: beside a column called Team, one called Name is a person's.
_NAME_TITLES = (
    re.compile(r"((your|the) )?team ?name|name of ((your|the) )?team"),
    re.compile(r"teams?"),
    re.compile(r"names?"),
)
_FENCE = re.compile(r"^```\w*(?=\r?$)", re.MULTILINE)  # left by copying from a chat or a wiki
_END = "end"  # a row of our own, which only an open quote can swallow
_E_MAIL = re.compile(r"\w@[\w-]+\.\w")

Row = tuple[int, list[str]]  # its line, and its cells


@frozen
class TeamList:
    names: list[str]
    column: str | None  # the title of the names' column, if the list has a header
    other_titles: list[str]
    other_cells: list[list[str]]  # by team


def read_team_list(data: bytes, column: str | None = None) -> TeamList:
    """`column` is a title, or else a number from 1 for a list with no header."""
    text = _FENCE.sub("", _text(data))
    # A separator that is not the file's leaves each row in one piece.
    rows = max((_rows(text, separator) for separator in _SEPARATORS), key=_usual_width)
    titles = [re.compile(re.escape(_plain(column)))] if column else _NAME_TITLES
    for title in titles:
        if listed := _under_header(rows, title):
            return listed
    if column and column.isdecimal() and len(column) < 5 and 0 < int(column) <= _usual_width(rows):
        if any(_E_MAIL.search(" ".join(cells)) for _, cells in rows[1:]) and "@" not in " ".join(rows[0][1]):
            raise InputError(
                f"--column: this list seems to have a header. Give a title of {_shown(rows[0][1])}."
            )
        return _split(rows, int(column) - 1, None)
    if column or _usual_width(rows) > 1:
        first = next((cells for _, cells in rows if len(cells) >= _usual_width(rows)), [])
        raise InputError(
            (f"No column is called {printable(column)}." if column else "Which column has the teams' names?")
            + f" The first row is {_shown(first)}. Give --column with its title, or with its number if there is"
            " no header. If each line is one name, put it in double quotes."
        )
    lines = [(number, [line.strip()]) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
    return _split([(number, _unquoted(line)) for number, [line] in lines], 0, None)


def _text(data: bytes) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("This is a workbook. Save the sheet of teams as CSV, and give that file.")
    return as_text(data).replace("\ufeff", "")


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(
        io.StringIO(f"{text}\n{_END}", newline=""), delimiter=separator, skipinitialspace=True
    )
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} of the list is not CSV: {error}. Save it again.") from None
    if rows.pop()[1] != [_END]:
        raise InputError(
            f"Line {rows[-1][0] + 1 if rows else 1}: a quote is never closed. Close it or remove it."
        )
    return [(line, cells) for line, cells in rows if any(cells)]


def _usual_width(rows: Sequence[Row]) -> int:
    """The number of cells that more than half of the rows have at least."""
    return sorted(len(cells) for _, cells in rows)[(len(rows) - 1) // 2] if rows else 0


def _plain(title: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", title.casefold()))


def _under_header(rows: list[Row], title: re.Pattern[str]) -> TeamList | None:
    width = _usual_width(rows)
    filled = _usual_width([(line, [cell for cell in cells if cell]) for line, cells in rows])
    # Above a table there may be a caption. In a plain list, only the first line can be a header.
    for at, (line, cells) in enumerate(rows[: _MOST_TITLE_ROWS if width > 1 else 1]):
        places = [place for place, cell in enumerate(cells) if cell and title.fullmatch(_plain(cell))]
        if places and sum(map(bool, cells)) >= min(filled, 2):
            if len(places) > 1:
                raise InputError(
                    f"Line {line}: two columns are called {_shown([cells[places[0]]])}. Rename one."
                )
            return _split([row for row in rows[at + 1 :] if row[1] != cells], places[0], cells)
    return None


def _split(rows: list[Row], place: int, header: list[str] | None) -> TeamList:
    width = max((len(cells) for _, cells in rows), default=0)
    width, names, others = max(width, len(header or ())), [], []
    for line, cells in rows:
        if header and any(cells[len(header) :]):
            raise InputError(
                f"Line {line} has more cells than the header: {_shown(cells)}. Put a name that has a comma in quotes."
            )
        cells = cells + [""] * (width - len(cells))
        name = cells.pop(place)
        if not name:
            raise InputError(
                f"Line {line} has no team's name: {_shown(cells)}. Fill it in, or remove the row."
            )
        if _E_MAIL.search(name):
            raise InputError(
                f"Line {line}: {_shown([name])} has an e-mail address, and teams' names are published."
                " Put the names in a column of their own, and give its title with --column."
            )
        names.append(name)
        others.append(cells)
    titles = [*(header or ()), *[""] * width][:width]
    titles = [title or f"column {at + 1}" for at, title in enumerate(titles) if at != place]
    used = [at for at in range(len(titles)) if any(cells[at] for cells in others)]
    return TeamList(
        names,
        header[place] if header else None,
        [titles[at] for at in used],
        [[cells[at] for at in used] for cells in others],
    )


def _unquoted(line: str) -> list[str]:
    """A spreadsheet with one column still quotes a name that has a comma."""
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', line)
    return [quoted[1].replace('""', '"') if quoted else line]


def _shown(cells: Sequence[str]) -> str:
    return printable(shortened(", ".join(f'"{cell}"' for cell in cells if cell), 300))
