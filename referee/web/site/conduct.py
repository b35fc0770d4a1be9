"""How one bot did: its matches and its faults. Only game records are read, never reports or logs."""

from collections.abc import Iterator

from attrs import frozen

from referee.play.records import Cause, Forfeit
from referee.rating.outcomes import wins_and_scores
from referee.web.site.public import PlayedMatch, PublicSeason

CAUSES = {
    Cause.TIMEOUT: "did not reply in time",
    Cause.CRASH: "exited, or closed its output",
    Cause.MEMORY: "passed the memory limit",
    Cause.CPU: "used too much processor time",
    Cause.PROTOCOL: "sent something other than a reply",
    Cause.ILLEGAL: "chose an action that was not legal",
}


@frozen
class Fault:
    match: PlayedMatch
    game: str
    deal: int
    leg: int
    forfeit: Forfeit


@frozen
class Tally:
    match: PlayedMatch
    games: int
    wins: int  # sole first places
    score: float  # the share of opponents outranked, a tie counting half
    forfeits: int


def faults(public: PublicSeason, bot: str) -> Iterator[Fault]:
    """Without the games of an abandoned leg, which the bot never played."""
    for match in public.matches_of[bot]:
        if match.forfeits(bot):
            for record in public.records(match):
                for forfeit in record.forfeited:
                    if record.bots[forfeit.seat] == bot and not forfeit.abandoned:
                        yield Fault(match, record.id, record.deal_number, record.leg, forfeit)


def tally(match: PlayedMatch, bot: str) -> Tally:
    ranks, place = match.ranks(), match.bots.index(bot)
    wins, scores = wins_and_scores(ranks)
    return Tally(match, ranks[..., 0].size, int(wins[place]), float(scores[place]), match.forfeits(bot))
