"""Tables for a terminal, Markdown or a spreadsheet, in which any name stays harmless text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from attrs import frozen
from tabulate import tabulate

from referee.text import printable

_FORMULA_STARTS = tuple("=+-@'\uff1d\uff0b\uff0d\uff20")  # with their full-width forms, and our own guard


@frozen
class Layout:
    markdown: bool = False

    def escape(self, text: str) -> str:
        if not self.markdown:
            return printable(text)
        # The dot of www.example and the colon of an address would make links.
        return re.sub(r"[\\`*_{}\[\]<>()#|~&!$@]|(?<=\w)[.:](?=[\w/])", r"\\\g<0>", printable(text))

    def table(self, columns: dict[str, list[str]]) -> str:
        """The cells are escaped already."""
        if not any(columns.values()):
            return ""
        sides = ["left" if title in ("Bot", "Faults", "Notes") else "right" for title in columns]
        return tabulate(
            columns, "keys", "pipe" if self.markdown else "simple", disable_numparse=True, colalign=sides
        )


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def name_cell(name: str) -> str:
    """Harmless both in a spreadsheet and on the terminal that CSV is printed to."""
    return as_text_cell(printable(name))


def as_text_cell(name: str) -> str:
    """A cell that no spreadsheet takes for a formula, and that `name_in` turns back into the name."""
    if name == name.strip() and not name.startswith(_FORMULA_STARTS):
        return name
    # The closing mark keeps trailing blanks from being trimmed.
    return f"'{name}'" if name[-1].isspace() or name[-1] == "'" else f"'{name}"


def name_in(cell: str) -> str:
    return next((name for name in (cell[1:], cell[1:-1]) if name and as_text_cell(name) == cell), cell)
