"""Reads the organiser's list of teams: one name to a line, or a spreadsheet's export with a column of names.

Names are published, and the other columns often hold people's names and e-mail addresses. So where the column
is in doubt, this asks and never guesses.
"""

import re

from attrs import frozen

from referee.errors import InputError
from referee.sheets import Row, Sheet, find_sheet, lines_of, plain, quoted, sheet_text

_TEAM_TITLES = ("(your|the)?teamname|nameof(your|the)?team", "teams?")  # the surest first
_FENCE = re.compile(r"^```\w*(?=\r?$)", re.MULTILINE)  # left by copying from a chat or a wiki
_E_MAIL = re.compile(r"\w@[\w-]+\.\w")


@frozen
class TeamList:
    names: list[str]
    column: str | None  # the title of the names' column, if the list has a header
    other_titles: list[str]
    other_cells: list[list[str]]  # by team


def read_team_list(data: bytes, column: str | None = None) -> TeamList:
    """`column` is a title, or else a number from 1 for a list with no header."""
    text = _FENCE.sub("", sheet_text(data))
    wanted = [re.escape(plain(column))] if column else [*_TEAM_TITLES]
    sheet = find_sheet(text, lambda _: False)
    if len(sheet.header) > 1:
        sheet = find_sheet(text, lambda titles: len(titles) > 1 and bool(_places(titles, wanted)))
    if len([*filter(None, sheet.header)]) < 2 and not column:
        wanted.append("names?")  # beside other columns, it is as often a person's
    places = _places(sheet.header, wanted)
    if len(places) > 1:
        raise InputError(
            f"line {sheet.line}: two columns are called {quoted(sheet.header[places[0]])}. Rename one."
        )
    if len(sheet.header) < 2 and (places or column in (None, "1")):
        rows = [
            (line, [_unquoted(name.strip())]) for line, name in enumerate(lines_of(text), 1) if name.strip()
        ]
        return _split(rows[len(places) :], 0, sheet.header if places else [""])
    if places:
        return _split([*sheet.rows()], places[0], sheet.header)
    return _by_number(sheet, column)


def _places(titles: list[str], wanted: list[str]) -> list[int]:
    found = ([at for at, title in enumerate(titles) if re.fullmatch(one, plain(title))] for one in wanted)
    return next(filter(None, found), [])


def _by_number(sheet: Sheet, column: str | None) -> TeamList:
    numbers, first = [str(at + 1) for at in range(len(sheet.header))], quoted(*sheet.header)
    if column not in numbers:
        raise InputError(
            (f"no column is called {quoted(column)}." if column else "which column has the teams' names?")
            + f" The first row is {first}. Give --column with its title, or with its number if there is"
            " no header. If each line is one name, put it in double quotes."
        )
    if _E_MAIL.search(sheet.text) and not _E_MAIL.search(" ".join(sheet.header)):
        raise InputError(f"this list seems to have a header. Give --column one of {first}.")
    return _split([*sheet.rows(with_header=True)], numbers.index(column), [""] * len(numbers))


def _split(rows: list[Row], place: int, header: list[str]) -> TeamList:
    for line, cells in rows:
        if not cells[place]:
            raise InputError(
                f"line {line} has no team's name: {quoted(*cells)}. Fill it in, or remove the row."
            )
        if _E_MAIL.search(cells[place]):
            raise InputError(
                f"line {line}: {quoted(cells[place])} has an e-mail address, and teams' names are published."
                " Put the names in a column of their own, and give its title with --column."
            )
    others = [at for at in range(len(header)) if at != place and any(cells[at] for _, cells in rows)]
    return TeamList(
        [cells[place] for _, cells in rows],
        header[place] or None,
        [header[at] or f"column {at + 1}" for at in others],
        [[cells[at] for at in others] for _, cells in rows],
    )


def _unquoted(line: str) -> str:
    """A spreadsheet with one column still quotes a name that has a comma."""
    return inner[1].replace('""', '"') if (inner := re.fullmatch(r'"((?:[^"]|"")*)"', line)) else line
