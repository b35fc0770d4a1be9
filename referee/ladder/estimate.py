"""How long a run may take."""

from collections.abc import Collection, Sequence

from referee.ladder.store.results import Part


def at_the_pace_so_far(deals: Sequence[int], past: Collection[Part], cores: int) -> str:
    """Words to add to a sentence, or none if nothing was played. `deals` has a number for each match to come."""
    if not past:
        return ""
    per_deal = sum(part.seconds for part in past) / sum(len(part.deals) for part in past)
    return f"; about {duration(per_deal * sum(deals) / max(1, min(cores, len(deals))))} at the pace so far"


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
