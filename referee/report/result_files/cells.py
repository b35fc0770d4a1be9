"""What one cell of a results file means."""

import math
import re

from referee.text import printable, shortened

# Ranks for the first and the second bot of a game.
FIRST_WINS, SECOND_WINS, TIE = (1.0, 2.0), (2.0, 1.0), (1.0, 1.0)

_TIE_WORDS = re.compile(r"(draw|drawn|tie|tied)\b.*|d|t|x|=|0?[.,]50*|1/2|½")
_WORDS = {
    **dict.fromkeys(("1", "w", "win", "won", "h"), FIRST_WINS),
    **dict.fromkeys(("0", "l", "loss", "lose", "lost", "a"), SECOND_WINS),
}
_TWO_SCORES = re.compile(r"(\d+(?:[.,]\d+)?) *[-:\u2010-\u2015\u2212] *(\d+(?:[.,]\d+)?)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' \xa0\u202f\u2019])\d{3}(?:\1\d{3})*(?!\1)([.,]\d+)?")


class BadLine(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


def quoted(text: str) -> str:
    return f'"{printable(shortened(text, 80))}"'


def filled(cell: str, what: str, line: int) -> str:
    if text := cell.strip():
        return text
    raise BadLine(line, f"the {what} is missing. Fill it in, or remove the row.")


def rank_in(cell: str, line: int) -> float:
    text = re.sub(r"(?i)(?<=\d)(st|nd|rd|th)$", "", _unguarded(filled(cell, "rank", line)))
    if (rank := _number(text)) is None:
        raise BadLine(
            line, f"the rank {quoted(cell.strip())} is not a number. Use 1 for first place, 2 for second."
        )
    return rank


def score_in(cell: str, line: int, separator: str) -> float:
    """`separator` is the one between the file's cells. Those who use semicolons write 1.234 for a thousand."""
    text = _unguarded(filled(cell, "score", line)).replace("\u2212", "-").removesuffix("%").rstrip()
    if grouped := _GROUPED.fullmatch(text):
        mark = grouped[1]
        if grouped[2] or text.count(mark) > 1 or mark not in ".,":
            text = text.replace(mark, "")
        elif mark == "," or separator == ";":
            raise BadLine(
                line,
                f"the score {quoted(text)} may mean {text.replace(mark, '')} or about"
                f" {float(text.replace(',', '.')):.0f}. Save scores with no thousands separator,"
                " or with other than three decimals.",
            )
    if (score := _number(_halves(text))) is None:
        raise BadLine(line, f"the score {quoted(cell.strip())} is not a number. Write it in digits.")
    return score


def is_tie(cell: str) -> bool:
    return bool(_TIE_WORDS.fullmatch(cell.strip().lower()))


def result_in(cell: str) -> tuple[float, float] | None:
    """From two scores such as 1-0, or from how the first bot did. None if it is neither."""
    text = re.sub(r"^([01])[.,]0+$", r"\1", _unguarded(cell.strip().lower()))
    if scores := _TWO_SCORES.fullmatch(_halves(text)):
        first, second = (float(score.replace(",", ".")) for score in scores.groups())
        return FIRST_WINS if first > second else SECOND_WINS if first < second else TIE
    return TIE if is_tie(text) else _WORDS.get(text)


def _unguarded(text: str) -> str:
    """Without the marks that keep a spreadsheet from taking 1-0 for a date."""
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")


def _halves(text: str) -> str:
    return re.sub(r"(\d*)½|\b1/2\b", lambda half: f"{half[1] or 0}.5", text[:100])


def _number(text: str) -> float | None:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
