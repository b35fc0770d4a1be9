"""Which games get a replay. The number grows with the bots, not with the games."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from attrs import frozen

from referee.rating.outcomes import sole_winners
from referee.season.game_record import game_id
from referee.web.site.conduct import faults
from referee.web.site.public import PlayedMatch, PublicSeason

MOST_OPENERS = 200


@frozen
class Pick:
    match: PlayedMatch
    deal: int
    leg: int

    @property
    def id(self) -> str:
        return game_id(self.match.match.id, self.deal, self.leg)


def openers(public: PublicSeason) -> list[Pick]:
    """The first game of each match between the best-placed bots."""
    return [Pick(match, 0, 0) for match in islice(public.matches.values(), MOST_OPENERS)]


def highlights(public: PublicSeason, bot: str) -> dict[str, Pick]:
    """By title, those that the bot has."""
    matches = public.matches_of[bot]
    forfeits = (Pick(fault.match, fault.deal, fault.leg) for fault in faults(public, bot))
    picks = {
        "Best win": next((pick for match in matches for pick in _games(match, bot, won=True)), None),
        "Worst loss": next((pick for match in matches[::-1] for pick in _games(match, bot, won=False)), None),
        "Forfeit": next(forfeits, None),
    }
    return {title: pick for title, pick in picks.items() if pick}


def _games(match: PlayedMatch, bot: str, won: bool) -> Iterator[Pick]:
    """A shared first place is neither a win nor a loss."""
    ranks, place = match.ranks(), match.bots.index(bot)
    for leg, deal in np.argwhere((sole_winners(ranks) if won else ranks > 1)[:, :, place]):
        yield Pick(match, int(deal), int(leg))
