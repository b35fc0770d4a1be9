"""Plain tallies of the games, by seat and by opponent. They allow for nothing."""

import numpy as np
from attrs import frozen

from referee.rating.outcomes import Block, Floats, sole_winners


@frozen
class SeatResult:
    games: int
    wins: int  # sole first places
    score: float  # the share of opponents outranked, a tie counting half
    mean_score: float | None


def results_by_seat(games: Block, scores: Floats | None, count: int) -> list[list[SeatResult]]:
    """By bot and then by seat."""
    seats = games.bots.shape[1]
    cells = (games.bots.astype(np.intp) * seats + np.arange(seats)).ravel()
    played = np.bincount(cells, minlength=count * seats)
    wins = np.bincount(cells[sole_winners(games.ranks).ravel()], minlength=count * seats)

    def means(values: Floats) -> list[float]:
        return [*map(float, np.bincount(cells, values.ravel() / played[cells], count * seats))]

    points = [None] * len(played) if scores is None else means(scores)
    results = list(map(SeatResult, played.tolist(), wins.tolist(), means(games.shares()), points))
    return [results[bot * seats : (bot + 1) * seats] for bot in range(count)]


def mean_scores_against(games: Block, scores: Floats, count: int) -> Floats:
    """[bots, bots]: the row's mean score in its games with the column. NaN where they never met."""
    totals, played = np.zeros(count * count), np.zeros(count * count)
    bots = games.bots.astype(np.intp)
    for seat in range(bots.shape[1]):
        cells = (bots[:, seat, None] * count + np.delete(bots, seat, axis=1)).ravel()
        totals += np.bincount(cells, np.repeat(scores[:, seat], bots.shape[1] - 1), count * count)
        played += np.bincount(cells, minlength=count * count)
    return (totals / np.where(played > 0, played, np.nan)).reshape(count, count)
