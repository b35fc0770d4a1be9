"""Holds an audit's published standings against those that its games give."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Rows = Sequence[Mapping[str, Any]]

# Every audit has these. A field that a later format added is compared wherever it is stated.
_ALWAYS_STATED = (
    *("rank", "elo", "low", "high", "games", "wins", "score", "house", "faults"),
    *("beats_next", "group", "few_matches", "abandoned_legs", "change"),
)
# The last published digit may round the other way on another machine.
_ELO_FIELDS, _ELO_TOLERANCE, _TOLERANCE = ("elo", "low", "high"), 0.11, 0.00011


def standings_problems(published: Rows, refitted: Rows) -> Iterator[str]:
    said, found = ([str(row.get("bot")) for row in rows] for rows in (published, refitted))
    if sorted(said) != sorted(found):
        yield f"The standings list {', '.join(said) or 'nobody'}, where the games give {', '.join(found) or 'nobody'}."
    elif said != found:
        yield f"The standings are in the order {', '.join(said)}, where the games give {', '.join(found)}."
    by_bot = dict(zip(found, refitted, strict=True))
    for bot, row in zip(said, published, strict=True):
        if bot in by_bot and (wrong := list(_differences(row, by_bot[bot]))):
            yield f"The standings give {bot} {'; '.join(wrong)}."


def _differences(published: Mapping[str, Any], refitted: Mapping[str, Any]) -> Iterator[str]:
    for key, found in refitted.items():
        said = published.get(key)
        if (said is not None or key in _ALWAYS_STATED) and not _agree(
            said, found, _ELO_TOLERANCE if key in _ELO_FIELDS else _TOLERANCE
        ):
            yield f"{key} {said} where the games give {found}"


def _agree(said: object, found: object, tolerance: float) -> bool:
    if isinstance(said, int | float) and isinstance(found, float):
        return math.isclose(said, found, rel_tol=1e-6, abs_tol=tolerance)
    return said == found
