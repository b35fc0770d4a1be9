"""Which bots' places are still in doubt, and so where more games would do most good.

Rules that this file obeys:
- Audits derive their stages from these figures, so the method never changes, and it gives the same bits on
  every machine. It uses only + - * / and square roots, which IEEE 754 rounds exactly, and `bincount`, which
  adds in order. No `sum` of floats, matrix product, power, `exp` or library solver may decide anything.
- It only steers. The published table is fitted apart, by `elo` or `scores`.
"""

import numpy as np
from attrs import frozen

from referee.rating.outcomes import Floats, Ints, Units, of_the_others, total

# A gap of this many standard errors settles an order. It is well over 2 because every stage looks again.
_SETTLED = 3.0
_PASSES = 6
_IMAGINED_MATCHES = 3  # of the field's usual scatter, added to each bot's own


@frozen(eq=False)
class Contention:
    doubt: Floats  # by bot: in proportion to the mistakes that halving its variance would undo
    unsettled: tuple[int, ...]  # places, from 1


def contention(matches: Units, merits: Floats, count: int, prized: Ints, places: int) -> Contention:
    """`merits` is each bot's mean result in each match, and `prized` lists the bots that can take a place."""
    means, variances = _against_the_field(matches, merits, count)
    means, variances = _shrunk(means, variances)
    order = prized[np.argsort(-means[prized], kind="stable")]
    doubt, unsettled = np.zeros(count), np.zeros(len(order), bool)
    for place, bot in enumerate(order[: min(places, len(order) - 1)]):
        below = order[place + 1 :]
        # When two bots meet, one's luck is the other's ill luck, which adds to the variance of the gap.
        variance = (variances[bot] + variances[below]) * count / (count - 1)
        gaps = means[bot] - means[below]
        squares = gaps * gaps / variance
        close = squares < _SETTLED * _SETTLED
        unsettled[place] |= close.any()
        unsettled[place + 1 :] |= close
        pressure = _normal_density(squares) / np.sqrt(variance)
        doubt[bot] += total(pressure)
        doubt[below] += pressure
    return Contention(doubt * variances, tuple((np.flatnonzero(unsettled[:places]) + 1).tolist()))


def _shrunk(means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """A bot with few games is likelier to be ordinary than its results say."""
    gaps = means - total(means) / len(means)
    seen = total(gaps * gaps) / len(means)
    spread = max(seen - total(variances) / len(means), seen / 4, 1e-12)
    trust = spread / (spread + variances)
    return gaps * trust, variances * trust


def _normal_density(squares: Floats) -> Floats:
    """About exp(-squares / 2)."""
    density = 1 / (1 + squares / 64)
    for _ in range(5):
        density = density * density
    return density


def _against_the_field(matches: Units, merits: Floats, count: int) -> tuple[Floats, Floats]:
    """Each bot's mean result, corrected for the opponents that it met, and the variance of that."""
    tables, weights = matches.tables, matches.weights[:, None]
    others = tables.shape[1] - 1
    merits = merits / (np.abs(merits).max() or 1)
    played, squares = matches.by_bot(weights, count), matches.by_bot(weights * weights, count)
    seen = played > 0
    played, squares = np.where(seen, played, 1), np.where(seen, squares, 1)
    effective = played * played / squares
    effects = np.zeros(count)  # on the results of the others at its table
    for _ in range(_PASSES):
        corrected = merits - of_the_others(effects[tables])
        own = matches.by_bot(weights * corrected, count) / played
        residuals = corrected - own[tables]
        means = own + (total(effects) - effects) * others / (count - 1)
        step = matches.by_bot(weights * of_the_others(residuals), count) / (played * others)
        effects = effects + (step * effective - effects) / (effective + 1) / others
    surprises = weights * residuals
    scatter = matches.by_bot(surprises * surprises, count) / squares
    usual = total(scatter[seen]) / int(seen.sum()) + 1e-12
    scatter = (scatter * effective + usual * _IMAGINED_MATCHES) / (effective - 1 + _IMAGINED_MATCHES)
    return np.where(seen, means, total(means[seen]) / int(seen.sum())), scatter / effective
