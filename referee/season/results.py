"""What a season's rules need to know of the matches that were played."""

from collections.abc import Mapping, Sequence

from attrs import frozen


@frozen
class Part:
    """The summary of a match, or of the deals added to it when `deals` was raised."""

    number: int
    deals: range
    seconds: float
    metered: bool
    ranks: bytes
    scores: bytes
    # By the table's bots: forfeits by cause, and abandoned legs. Empty if nobody forfeited.
    conduct: Sequence[tuple[dict[str, int], int]]
    pinned: bool = True  # whether the bots were kept on their table's core
    luck: bytes = b""  # laid out like the scores; empty where there is no allowance for it


Parts = Mapping[str, Sequence[Part]]  # by match


def deals_played(parts: Parts, match: str) -> int:
    return parts[match][-1].deals.stop if match in parts else 0
