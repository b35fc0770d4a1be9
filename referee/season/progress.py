"""What state a season is in. Every command asks here, so that they all agree."""

from attrs import frozen

from referee.season.formats import is_planned
from referee.season.results import Parts, deals_played
from referee.season.season import Match, Season


@frozen
class Owed:
    match: Match
    deals: range


@frozen
class Owes:
    """It can go on with no decision of the organiser's."""

    matches: list[Owed]  # none if it must be planned first


@frozen
class Blocked:
    """It needs a ruling: on its `doubt`, or on the matches that an error of the game has set aside."""


@frozen
class Waiting:
    """For the checks of its `awaited` teams."""


@frozen
class Over:
    """All is played."""


@frozen
class Closed:
    finished: bool


State = Owes | Blocked | Waiting | Over | Closed


def progress(season: Season, parts: Parts) -> State:
    owed, planned = still_owed(season, parts), is_planned(season, parts)
    if season.closed:
        return Closed(planned and not (owed or season.awaited or season.doubt))
    if season.doubt:
        return Blocked()
    barred = {one.match for one in season.set_aside if one.cause == "game"}
    if (playable := [debt for debt in owed if debt.match.id not in barred]) or not planned:
        return Owes(playable)
    if owed:
        return Blocked()
    return Waiting() if season.awaited else Over()


def still_owed(season: Season, parts: Parts) -> list[Owed]:
    """The planned matches that lack games, whether they can be played now or not."""
    return [
        Owed(match, range(first, season.terms.deals))
        for match in season.matches()
        if (first := deals_played(parts, match.id)) < season.terms.deals
    ]
