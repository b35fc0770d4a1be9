"""What one cell of a results file means."""

import math
import re
from functools import lru_cache

from referee.errors import InputError
from referee.sheets import quoted

Ranks = tuple[float, ...]  # by bot, and the lower the better

NO_RESULT = re.compile(r"[-\u2010-\u2015:*? ]*|#?n/?a|nan|null|none", re.IGNORECASE)
TIE = re.compile(r"(draw|drawn|tie|tied)\b.*|d|t|x|=|0?[.,]50*|1/2|½", re.IGNORECASE)
_WORDS = {
    **dict.fromkeys(("1", "w", "win", "won", "h"), (1.0, 2.0)),
    **dict.fromkeys(("0", "l", "loss", "lose", "lost", "a"), (2.0, 1.0)),
}
_TWO_SCORES = re.compile(r"(\d+(?:[.,]\d+)?) *[-:\u2010-\u2015\u2212] *(\d+(?:[.,]\d+)?)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' \xa0\u202f\u2019])\d{3}(?:\1\d{3})*(?!\1)([.,]\d+)?")


@lru_cache(10_000)
def number_in(cell: str, what: str, separator: str) -> float | None:
    """`separator` is the one between the file's cells. Those who use semicolons write 1.234 for a thousand."""
    if NO_RESULT.fullmatch(cell):
        return None
    text = re.sub(r"(?i)(?<=\d)(st|nd|rd|th|\s*%)$", "", _unguarded(cell)).replace("\u2212", "-")
    if grouped := _GROUPED.fullmatch(text):
        mark = grouped[1]
        if grouped[2] or text.count(mark) > 1 or mark not in ".,":
            text = text.replace(mark, "")
        elif mark == "," or separator == ";":
            raise InputError(
                f"the {what} {quoted(text)} may mean {text.replace(mark, '')} or about"
                f" {float(text.replace(',', '.')):.0f}. Save it with no thousands separator,"
                " or with other than three decimals."
            )
    try:
        if math.isfinite(number := float(text.replace(",", "."))):
            return number
    except ValueError:
        pass
    raise InputError(f"the {what} {quoted(cell)} is not a number. Write it in digits.")


@lru_cache(10_000)
def result_in(cell: str) -> Ranks | None:
    """From two scores such as 1-0, or from how the first bot did."""
    if NO_RESULT.fullmatch(cell):
        return None
    text = re.sub(r"^([01])[.,]0+$", r"\1", _unguarded(cell.lower()))
    if scores := _TWO_SCORES.fullmatch(text):
        return tuple(-float(score.replace(",", ".")) for score in scores.groups())
    if ranks := (1.0, 1.0) if TIE.fullmatch(text) else _WORDS.get(text):
        return ranks
    raise InputError(
        f"the result {quoted(cell)} is not understood. Use two scores such as 1-0 or 2:2, or say how the first"
        " bot did with win, loss and draw, or with 1, 0 and 0.5. For a column of names, give --winner."
    )


def is_yes(cell: str, title: str) -> bool:
    if cell.lower() in ("1", "true", "yes", "y", "x", "draw", "tie"):
        return True
    if cell.lower() in ("0", "false", "no", "n") or NO_RESULT.fullmatch(cell):
        return False
    raise InputError(
        f"{quoted(cell)} under {quoted(title)} is not yes or no. Correct it, or rename the column."
    )


def _unguarded(cell: str) -> str:
    """With halves as decimals, and without the marks that keep a spreadsheet from taking 1-0 for a date."""
    text = cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell.removeprefix("'")
    return re.sub(r"(\d*)½|\b1/2\b", lambda half: f"{half[1] or 0}.5", text[:100])
