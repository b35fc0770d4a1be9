"""How many digits a score deserves. One game counts in millions and another in hundredths."""

import math
from collections.abc import Iterable

from referee.rating.scores import Estimate


def decimals_for(figures: Iterable[Estimate]) -> int:
    """Enough to show the typical interval's half-width to two digits, but no figure to more than five."""
    figures = list(figures)
    margins = sorted(figure.high - figure.value for figure in figures)
    largest = max((abs(figure.value) for figure in figures), default=0)
    step = max(margins[len(margins) // 2] if margins else 0, largest / 1000)
    return min(max(1 - math.floor(math.log10(step)), 0), 12) if 0 < step < math.inf else 0


def shown(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}"


def significant(value: float) -> float:
    """For JSON and CSV."""
    return float(f"{value:.7g}")
