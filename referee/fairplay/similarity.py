"""Which bots choose alike far more than the field does, when all are shown the same positions.

Every bot answers twice, with different seeds, and only a move that it makes both times counts. So random
moves cannot hide a copy. A move weighs more the fewer bots make it, so obvious ones count for little.
"""

import numpy as np
from attrs import frozen

from referee.rating.outcomes import Floats, Ints

POSITIONS = 1000  # with a choice, that every bot is shown
NO_ANSWER = -1
LEAST_POSITIONS = 100  # that both bots of a pair must have settled on
_NEIGHBOURS = 3
_BEYOND = 0.42  # the share of the way from its neighbours' likeness to a perfect one that marks a copy
_POPULAR = 3  # entries that follow one published bot


@frozen(eq=False)
class Likenesses:
    """Bots go by their numbers, and the arrays are by pair."""

    settled: Ints  # positions at which both made one move twice
    same: Ints  # those at which it was the same move
    likeness: Floats  # the share of such positions, by weight
    bar: Floats  # the likeness above which a pair is reported
    pairs: list[tuple[int, int]]
    kept: dict[int, int]  # by entry, the published bot that it plays like
    aimless: list[int]  # the entries that repeat their moves no more than by chance


def compare(answers: Ints, choices: Ints, entries: int) -> Likenesses:
    """`answers` is [bots, 2, positions]: the entries, then the published bots. `choices` counts the legal moves."""
    moves = np.where(answers[:, 0] == answers[:, 1], answers[:, 0], NO_ANSWER)
    known = moves != NO_ANSWER
    same, shared, at_stake = np.zeros((3, len(moves), len(moves)))
    for bot, own in enumerate(moves):
        agree = (moves == own) & known[bot]
        # The chance that another bot makes this move, with one imagined bot that moves at random.
        usual = (agree.sum(axis=0) - 1 + 1 / choices) / np.maximum(known.sum(axis=0), 1)
        weights = np.sqrt(-np.log(np.where(known[bot], usual, 1)))
        same[bot], shared[bot], at_stake[bot] = agree.sum(axis=1), agree @ weights, known @ weights
    settled = (known @ known.T.astype(float)).astype(int)
    likeness = (shared + shared.T) / (at_stake + at_stake.T + 1e-9) * (settled >= LEAST_POSITIONS)
    np.fill_diagonal(likeness, 0)

    # Bots of one style agree a good deal, so a pair is judged against the next nearest to each of them.
    nearby = np.sort(likeness, axis=1)[:, -1 - _NEIGHBOURS : -1].sum(axis=1) / _NEIGHBOURS
    # A small field may lack such neighbours, and a ring of copies must not excuse itself.
    ordinary = np.minimum(np.maximum((nearby[:, None] + nearby) / 2, 0.34 + 2 / max(entries, 1)), 0.7)
    bar = ordinary + _BEYOND * (1 - ordinary)
    alike = (likeness > bar)[:entries, :entries]

    # By entry and published bot: how far their agreement goes from the usual to always.
    agreement = same / np.maximum(settled, 1) * (settled >= LEAST_POSITIONS)
    typical = min(np.median(agreement[settled >= LEAST_POSITIONS].tolist() or [1]), 0.99)
    nearness = (agreement[:entries, entries:] - typical) / (1 - typical)
    # Where many teams changed one bot, two will have changed it alike, so a slighter resemblance excuses them.
    follows = nearness > 0.5
    started_from = nearness > np.where(follows.sum(axis=0) >= _POPULAR, 0.25, 0.6)
    excused = alike & (started_from @ started_from.T)
    listed = np.flatnonzero(excused.any(axis=1) | follows.any(axis=1)).tolist()
    nearest = {bot: entries + int(nearness[bot].argmax()) for bot in listed}
    pairs = [(one, other) for one, other in np.argwhere(np.triu(alike & ~excused)).tolist()]
    answered = (answers[:entries] != NO_ANSWER).all(axis=1)
    chance, asked = answered @ (1 / choices), answered.sum(axis=1)
    aimless = (asked >= LEAST_POSITIONS) & (known[:entries].sum(axis=1) < chance + (asked - chance) / 10)
    return Likenesses(
        settled, same.astype(int), likeness, bar, pairs, nearest, np.flatnonzero(aimless).tolist()
    )
