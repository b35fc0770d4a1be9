"""Reads game results that come from anywhere: our export, a spreadsheet or a PGN file."""

import io
import unicodedata
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from referee.errors import InputError, blaming
from referee.files import as_text
from referee.notices import Notify
from referee.rating.outcomes import Outcomes
from referee.report.result_files.cells import BadLine, quoted
from referee.report.result_files.columns import Columns
from referee.report.result_files.pgn import is_pgn, read_pgn
from referee.report.result_files.sheet import read_sheet
from referee.text import printable

MOST_MIB = 256
_MOST_WARNINGS = 20


def read_results(path: Path, named: Columns, notify: Notify) -> Outcomes:
    """`named` has the columns that the user chose. `notify` hears how the file was read."""
    where = printable(str(path))
    try:
        with path.open("rb") as file:
            data = file.read((MOST_MIB << 20) + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read {where}: {error.strerror}. Give the path of a CSV or PGN file."
        ) from error
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError(f"{where} is a workbook or an archive. Save or unpack the results as CSV.")
    if len(data) > MOST_MIB << 20:
        raise InputError(
            f"{where} is over {MOST_MIB} MiB. Leave out the moves or other columns, or rate a part of it."
        )
    try:
        with blaming(path):
            lines = partial(_lines, as_text(data).encode(), "utf-8")
        del data
        if not is_pgn(lines()):
            rows = read_sheet(lines, named, notify)
        elif named == Columns():
            rows = read_pgn(lines(), notify)
        else:
            raise InputError(f"{where} is PGN, which has no columns. Leave out the options that name them.")
        del lines
        outcomes = rows.as_outcomes()
    except BadLine as error:
        raise InputError(f"{where}, {error}") from None
    _warn_of_lookalikes(outcomes.bots, notify)
    return outcomes


def _lines(data: bytes, encoding: str) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding, newline="")


def _warn_of_lookalikes(names: Sequence[str], notify: Notify) -> None:
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault("".join(unicodedata.normalize("NFKC", name).casefold().split()), []).append(name)
    groups = [group for group in alike.values() if group[1:]]
    for group in groups[:_MOST_WARNINGS]:
        notify(
            f"Warning: {' and '.join(map(quoted, group))} differ only in letter case or spaces, and are rated"
            " apart. If they are one bot, spell its name one way."
        )
    if more := groups[_MOST_WARNINGS:]:
        notify(f"The same holds for {len(more):,} more names.")
