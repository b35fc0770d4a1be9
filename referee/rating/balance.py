"""How much of the scatter between matches an even plan cancels.

A bot does better in some company than in other. That makes its matches differ, but it is no source of
error once the bot has met every opponent equally often. So a bot's result at a table is modelled as a sum
of one effect for each companion, plus a rest. The two variances are estimated over all bots, from how much
alike a bot's results are at tables that share companions. The rest always counts as error, and the
companions' effects count only as far as the bot's meetings are uneven.
"""

import numpy as np
from attrs import frozen

from referee.rating.outcomes import Floats, Ints, Units

# The two variances are rough in a small ladder, so no more than this share of the scatter is put down to company.
_MOST_FROM_COMPANY = 0.75
_MOST_SEATS = 16  # the work grows with the cube of the seats


@frozen
class _Moments:
    """Of one bot. A pair is the weight of the companions' variance and that of the rest's variance."""

    scatter: float  # the sum of the squared surprises
    likeness: float  # the same, with the surprises first summed by companion
    in_scatter: tuple[float, float]
    in_likeness: tuple[float, float]
    unevenness: float  # the weight of the companions' variance in the error of the bot's total


def uncancelled_shares(matches: Units, surprises: Floats, count: int) -> Floats:
    """For each bot, the share of its scatter that is error. `surprises` is [matches, seats], and weighted."""
    shares, tables, weights = np.ones(count), matches.tables, matches.weights
    if tables.shape[1] > _MOST_SEATS:
        return shares
    order = np.argsort(tables.ravel(), kind="stable")
    bots, firsts = np.unique(tables.ravel()[order], return_index=True)
    moments = {}
    for bot, cells in zip(bots.tolist(), np.split(order, firsts[1:]), strict=True):
        if len(cells) > 1:
            rows = cells // tables.shape[1]
            own = tables[rows]
            companions = own[own != bot].reshape(len(own), -1)
            moments[bot] = _moments(companions, surprises.ravel()[cells], weights[rows], len(bots) - 1)
    if not moments:
        return shares
    design = np.sum([(one.in_scatter, one.in_likeness) for one in moments.values()], axis=0)
    seen = np.sum([(one.scatter, one.likeness) for one in moments.values()], axis=0)
    varied = design[0, 0] > 1e-6 * design[0, 1]
    if not (varied and np.linalg.det(design) < -1e-6 * design[0, 0] * design[1, 1] and seen[0] > 1e-18):
        return shares  # the tables are too much alike to tell the two apart, or nothing scatters
    company = np.linalg.solve(design, seen)[0]
    company = np.clip(company, 0, _MOST_FROM_COMPANY * seen[0] / design[0, 0])
    rest = (seen[0] - company * design[0, 0]) / design[0, 1]
    for bot, one in moments.items():
        from_rest = rest * one.in_scatter[1]
        shares[bot] = (from_rest + company * one.unevenness) / (from_rest + company * one.in_scatter[0])
    return np.minimum(shares, 1)


def _moments(companions: Ints, surprises: Floats, weights: Floats, rivals: int) -> _Moments:
    met, numbers = np.unique(companions, return_inverse=True)
    numbers = numbers.reshape(companions.shape)
    others = companions.shape[1]

    def by_companion(values: Floats) -> Floats:
        return np.bincount(numbers.ravel(), np.repeat(values, others)).astype(float)

    surprises = (surprises - weights * surprises.sum() / weights.sum()) / weights.mean()
    weights = weights / weights.mean()
    squares, usual = weights**2, by_companion(weights) / weights.sum()
    # With A the matrix of matches by companions, centred and weighted, these are the diagonal of A A'
    # and the sum of its squares. A itself would be too large.
    overlap = usual[numbers].sum(axis=1)
    diagonal = squares * (others - 2 * overlap + usual @ usual)
    pairs = np.unique(numbers[:, :, None] * len(met) + numbers[:, None, :], return_inverse=True)[1]
    together = np.bincount(pairs.ravel(), np.repeat(squares, others**2))
    shift = by_companion(squares) - squares.sum() * usual / 2
    square_sum = (
        together @ together
        - 4 * (squares * overlap) @ shift[numbers].sum(axis=1)
        + 2 * (shift @ shift) * (usual @ usual)
        + 2 * (shift @ usual) ** 2
    )
    summed = by_companion(weights * surprises) - usual * (weights @ surprises)
    gaps = (usual - others / rivals) * weights.sum()
    unmet = (rivals - len(met)) * (weights.sum() * others / rivals) ** 2
    fitted = 1 - 1 / len(weights)  # the bot's own rating takes up one match's worth
    return _Moments(
        float(surprises @ surprises),
        float(summed @ summed),
        (float(diagonal.sum()), float(squares.sum() * fitted)),
        (float(square_sum), float(diagonal @ squares)),
        float((gaps @ gaps + unmet) * fitted),
    )
