"""How long a run may take."""

from collections.abc import Collection, Sequence

from referee.games import Game
from referee.ladder.season import Conditions
from referee.ladder.store.results import Part
from referee.play.umpire import Umpire

# Rough costs on a small machine, for when nothing has been played yet.
_START_SECONDS = {"docker": 0.2, "process": 0.03}
_MOVE_SECONDS = 0.0001


def forecast(
    game: Game, conditions: Conditions, deals: Sequence[int], past: Collection[Part], cores: int
) -> str:
    """`deals` has a number for each match to be played."""
    players, limits = game.players, conditions.limits
    at_once = max(1, min(cores, len(deals)))
    if past:
        per_deal = sum(part.seconds for part in past) / sum(len(part.deals) for part in past)
        return f"about {duration(per_deal * sum(deals) / at_once)} at the pace so far"
    umpire = Umpire(game, b"estimate")
    while not umpire.over:
        umpire.advance(
            {seat: legal[len(umpire.actions) % len(legal)] for seat, legal in umpire.legal.items()}
        )
    moves, games = len(umpire.actions), sum(deals) * players
    starts = len(deals) * players * players * _START_SECONDS[conditions.sandbox]
    least = starts + games * moves * _MOVE_SECONDS
    most = least + games * (moves * limits.move_ms + players * limits.bank_ms) / 1000
    return f"{duration(least / at_once)} with instant bots, {duration(most / at_once)} if all use their whole clock"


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
