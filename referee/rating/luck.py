"""The allowance for luck: a control variate, which narrows the intervals and favours nobody.

A seat's luck depends on the deal alone, so in the long run every bot's is 0, and taking any multiple of it off
the results biases nothing. That is why a forfeited game is charged like any other: otherwise a bot that was
losing with good cards would gain by forfeiting. The budget steers by `less_luck`, so all but `in_points`
obey the rules in `contention`.
"""

import numpy as np
from attrs import evolve

from referee.rating.outcomes import Block, Floats, Ints, of_the_others, total

_PROVEN = 3.0  # standard errors by which luck must be seen to matter, so that a useless one changes nothing


def centred(luck: Floats) -> Floats:
    """[games, seats], less each seat's mean, since seats can differ. A game whose luck is NaN gets 0."""
    known = np.isfinite(luck).all(axis=1)
    scaled = luck[known] / (np.abs(luck[known]).max(initial=0) or 1)
    luck = np.zeros(luck.shape)
    luck[known] = scaled - [total(seat) / max(len(seat), 1) for seat in scaled.T]
    return luck


def less_luck(games: Block, values: Floats) -> Floats:
    """`values`, by game and seat, without what each seat owes to having been luckier than its table."""
    if games.luck is None:
        return values
    scale = np.abs(values).max() or 1
    surprises = values / scale - _means(games.bots, values / scale)
    lead = games.luck * (values.shape[1] - 1) - of_the_others(games.luck)
    adjusted: Floats = values - scale * _explained(surprises, lead * _spread(games.bots, surprises))
    return adjusted


def in_points(games: Block, expected: Floats) -> Block:
    """With its luck as the points that it brought each bot. Luck decides less where one bot is far stronger."""
    if games.luck is None:
        return games
    bots, seats = games.bots, range(games.bots.shape[1])
    surprises = (
        games.shares() * (len(seats) - 1) + 0.5 - sum(expected[bots, bots[:, [seat]]] for seat in seats)
    )
    luck, closeness = games.luck * _spread(bots, surprises), expected * expected.T
    lead = sum(closeness[bots, bots[:, [seat]]] * (luck - luck[:, [seat]]) for seat in seats)
    return evolve(games, luck=_explained(surprises, np.asarray(lead)))


def _explained(surprises: Floats, lead: Floats) -> Floats:
    """The multiple of `lead` that best fits the surprises, or none of it."""
    by_game = np.bincount(np.arange(lead.size) // lead.shape[1], (surprises * lead).ravel())
    agreement = total(by_game)
    proven = agreement * agreement > _PROVEN * _PROVEN * total(by_game * by_game)
    return lead * (agreement / total((lead * lead).ravel()) if proven else 0)


def _spread(bots: Ints, surprises: Floats) -> Floats:
    """Luck counts for a bot as far as its results vary at all, so one that always forfeits gets no allowance."""
    return np.sqrt(_means(bots, surprises * surprises))


def _means(bots: Ints, values: Floats) -> Floats:
    """In each seat, the mean of all its bot's values."""
    means: Floats = np.bincount(bots.ravel(), values.ravel())[bots] / np.bincount(bots.ravel())[bots]
    return means
