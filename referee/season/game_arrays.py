"""Stored matches as the arrays that ratings are computed from."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from referee.play.packing import RANK_TYPE, SCORE_TYPE
from referee.play.rotation import seating
from referee.rating.learning import widening
from referee.rating.luck import centred, less_luck
from referee.rating.outcomes import Block, Floats, Ints
from referee.season.results import Part
from referee.season.schedule.hosted import table_weights
from referee.season.season import Match


@frozen(eq=False)
class GameArrays:
    games: Block  # by game and seat
    scores: Floats | None  # likewise; None if some were never stored
    rated: Block  # what Elo rests on: the same games, or where the margin counts, each deal's totals

    def widening(self, count: int) -> Floats:
        """For the Elo of bots that learn. It takes single games to see that."""
        values = self.games.shares() if self.rated is self.games or self.scores is None else self.scores
        return widening(self.games, less_luck(self.games, values), count)


def game_arrays(
    names: Sequence[str],
    played: Sequence[tuple[Match, Part]],
    players: int,
    margin: bool,
    hosted: bool,
    steering: bool = False,
) -> GameArrays:
    """Bots are numbered as in `names`. `hosted` says that the tables were drawn under a budget.

    `steering` says that the arrays are for drawing its next stage.
    """
    numbers = {name: number for number, name in enumerate(names)}
    tables = np.array([[numbers[bot] for bot in match.table.bots] for match, _ in played], np.int32)
    tables = tables.reshape(len(played), players)
    deals = np.array([len(part.deals) for _, part in played], np.int64)
    first_deals = np.cumsum(deals) - deals
    match_numbers = np.unique([match.id for match, _ in played], return_inverse=True)[1]
    weights = (
        table_weights(tables, len(names), int(deals.max()) * players, steering) if hosted and played else None
    )

    def block(bots: Ints, ranks: Ints | Floats, part: Ints, deal: Ints, luck: Floats | None) -> Block:
        # In a round robin at two seats deals are independent. Otherwise it matters who was drawn for the table.
        if players == 2 and not hosted:
            return Block(bots, ranks, deal, None, luck, match_numbers[part])
        return Block(bots, ranks, match_numbers[part], None if weights is None else weights[part], luck)

    # Games run part by part, then leg by leg, then deal by deal.
    part_of_game = np.repeat(np.arange(len(deals)), deals * players)
    leg, deal = np.divmod(
        np.arange(len(part_of_game)) - (first_deals * players)[part_of_game], deals[part_of_game]
    )
    deal += first_deals[part_of_game]
    places = np.array([seating(players, number) for number in range(players)])[leg]
    ranks = np.frombuffer(b"".join(part.ranks for _, part in played), RANK_TYPE).reshape(-1, players)
    luck = None
    if any(part.luck for _, part in played):
        unknown = np.array(np.nan, SCORE_TYPE).tobytes() * players**2
        packed = b"".join(part.luck or unknown * len(part.deals) for _, part in played)
        luck = centred(np.frombuffer(packed, SCORE_TYPE).reshape(-1, players))
    games = block(tables[part_of_game[:, None], places], ranks, part_of_game, deal, luck)
    if not played or not all(part.scores for _, part in played):
        return GameArrays(games, None, games)
    scores = settled_scores(b"".join(part.scores for _, part in played)).reshape(-1, players)
    if not margin:
        return GameArrays(games, scores, games)

    def totals(by_seat: Floats) -> Floats:
        sums = np.zeros((int(deals.sum()), players))
        np.add.at(sums, (deal[:, None], places), by_seat)
        return sums

    part_of_deal, luck = np.repeat(np.arange(len(deals)), deals), None if luck is None else totals(luck)
    # Rounded, because equal sums can differ in their last bit with the order of addition.
    rated = block(tables[part_of_deal], -totals(scores).round(9), part_of_deal, np.arange(deals.sum()), luck)
    return GameArrays(games, scores, rated)


def settled_scores(packed: bytes) -> Floats:
    """Where a game names no `worst_score`, a forfeit gets the lowest score among all these, and at most 0."""
    scores = np.frombuffer(packed, SCORE_TYPE)
    forfeits = np.isnan(scores)
    return np.where(forfeits, scores[~forfeits].min(initial=0), scores) if forfeits.any() else scores
