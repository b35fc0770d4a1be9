"""The geometry of the charts. Lengths are percentages, so that a chart stretches and its text does not."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from attrs import frozen

from referee.season.rows import Row

# One bot with a vast interval must not squeeze all the others into a corner.
_MOST_ELO_BEYOND_RATINGS = 400
SHADES = 9


@frozen
class Scale:
    low: float
    high: float

    def at(self, value: float) -> float:
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)

    @property
    def ticks(self) -> list[float]:
        """A few round numbers, clear of both ends. Whole ones are ints, so that they print as such."""
        span = self.high - self.low
        exponent = math.floor(math.log10(span / 5))
        power = 10**exponent
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if span <= 5 * power * factor)
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [
            round(step * multiple, -exponent) for multiple in multiples if 5 <= self.at(step * multiple) <= 95
        ]


def scale_of(rows: Iterable[Row], intervals: bool = True) -> Scale:
    """For the figures that the rows are ranked by, which are all of one kind."""
    rows = list(rows)
    figures, by_score = [row.figure for row in rows], any(row.rank_by == "score" for row in rows)
    reach = (math.inf if by_score else _MOST_ELO_BEYOND_RATINGS) if intervals else 0
    low = min((max(figure.low, figure.value - reach) for figure in figures), default=0)
    high = max((min(figure.high, figure.value + reach) for figure in figures), default=0)
    margin = max((high - low) * 0.06, abs(high) / 1000 if by_score else 10) or 1
    return Scale(low - margin, high + margin)


def shade(score: float) -> int:
    """From 0, for a rout, to SHADES - 1. Even scores fall in the middle."""
    return SHADES // 2 + round((score - 0.5) * (SHADES - 1))


def overview(scores: Mapping[str, Mapping[str, float]]) -> dict[int, str]:
    """By shade, one SVG path with a dot in each of its cells: far lighter than an element for each."""
    places = {bot: place for place, bot in enumerate(scores)}
    dots: dict[int, list[str]] = defaultdict(list)
    for bot, against in scores.items():
        for rival, score in against.items():
            dots[shade(score)].append(f"M{places[rival]} {places[bot]}h0")
    return {number: "".join(path) for number, path in sorted(dots.items())}
