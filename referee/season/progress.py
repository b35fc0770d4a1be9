"""What a season's plan still requires."""

from collections.abc import Mapping, Sequence

from attrs import frozen

from referee.season.budget import has_budget, has_stopped
from referee.season.results import Part
from referee.season.season import Match, Season


@frozen
class Owed:
    match: Match
    deals: range


def still_owed(matches: Sequence[Match], parts: Mapping[str, Sequence[Part]], deals: int) -> list[Owed]:
    done = (parts[match.id][-1].deals.stop if match.id in parts else 0 for match in matches)
    return [
        Owed(match, range(first, deals)) for match, first in zip(matches, done, strict=True) if first < deals
    ]


def has_more_stages(season: Season) -> bool:
    seatable = (
        len({entry.bot for entry in season.plan.entries} - {*season.disqualified})
        >= season.conditions.game.players
    )
    if not (has_budget(season.plan) and seatable):
        return False
    # A stop that was drawn without some matches is drawn again once they are dealt with.
    return not has_stopped(season.plan) or not {one.match for one in season.set_aside}.issuperset(
        season.plan.stages[-1].missing
    )


def playable(season: Season, owed: Sequence[Owed]) -> list[Owed]:
    """Leaves out the matches that wait for a ruling on an error of the game."""
    barred = {one.match for one in season.set_aside if one.cause == "game"}
    return [debt for debt in owed if debt.match.id not in barred]
