from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from referee.rating.elo import rate
from referee.rating.outcomes import Block, Outcomes
from referee.rating.scores import mean_scores

OWN = np.array([0, 1, 2, 3, 4, 5, 6, 7.0])
# Not zero-sum: what a bot does to the scores of the others has nothing to do with its own.
ON_OTHERS = np.array([9, -6, 0, 4, -9, 2, 7, -3.0])


def played(rng, tables, deals, noise):
    bots = np.repeat(tables, deals, axis=0)
    scores = OWN[bots] + ON_OTHERS[bots].sum(axis=1, keepdims=True) - ON_OTHERS[bots]
    scores = scores + rng.normal(0, noise, bots.shape)
    clusters = np.arange(len(bots)) // (1 if bots.shape[1] == 2 else deals)
    return mean_scores(Block(bots, -scores, clusters), scores, len(OWN))


def truth(players):
    return OWN + (players - 1) * (ON_OTHERS.sum() - ON_OTHERS) / (len(OWN) - 1)


def uneven_tables(rng, players, count):
    chances = np.arange(1, 9) / 36
    return np.array([rng.choice(8, players, replace=False, p=chances) for _ in range(count)])


def test_two_bots_get_students_interval():
    scores = np.random.default_rng(1).normal(3, 10, (40, 2))
    estimate = mean_scores(Block(np.tile([0, 1], (40, 1)), -scores, np.arange(40)), scores, 2).of(0)
    expected = stats.ttest_1samp(scores[:, 0], 0).confidence_interval()
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("players", [2, 4])
def test_easy_opponents_earn_nothing(players):
    rng = np.random.default_rng(players)
    fit = played(rng, uneven_tables(rng, players, 1000), 1, 0)
    assert [fit.of(bot).value for bot in range(8)] == pytest.approx(truth(players), abs=0.05)


@pytest.mark.parametrize("players", [2, 4])
@pytest.mark.parametrize("even", [True, False])
def test_intervals_cover_the_true_means(players, even):
    rng, covered = np.random.default_rng(players), []
    for _ in range(100):
        tables = np.array([*combinations(range(8), players)]) if even else uneven_tables(rng, players, 80)
        fit = played(rng, tables, 5, 20)
        covered += [fit.of(bot).low <= mean <= fit.of(bot).high for bot, mean in enumerate(truth(players))]
    assert 0.93 <= np.mean(covered) <= 0.97


def test_at_two_seats_each_opponent_counts_alike_even_where_effects_do_not_add_up():
    """Bot 0 always gives up a chip, though bot 1 takes a hundred from everyone else."""
    bots = np.repeat([[0, 1], [0, 2], [1, 2]], [50, 5, 20], axis=0)
    scores = np.repeat([[-1.0, 1], [-1, 1], [100, -100]], [50, 5, 20], axis=0)
    fit = mean_scores(Block(bots, -scores, np.arange(75)), scores, 3)
    assert [fit.of(bot).value for bot in range(3)] == pytest.approx([-1, 50.5, -49.5])


def test_one_deal_leaves_a_wide_interval():
    scores = np.array([[5.0, -5], [-5, 5]])
    estimate = mean_scores(Block(np.array([[0, 1], [1, 0]]), -scores, np.zeros(2, int)), scores, 2).of(0)
    assert estimate.low < -5 < estimate.value == 5


@pytest.mark.filterwarnings("error")
def test_any_small_ladder_has_finite_figures_that_its_intervals_hold():
    rng = np.random.default_rng(3)
    for _ in range(300):
        players, matches, games = rng.integers(2, 5), rng.integers(1, 9), rng.integers(1, 4)
        count = players + rng.integers(4)
        bots = np.repeat([rng.permutation(count)[:players] for _ in range(matches)], games, axis=0)
        scores = 1.0 * rng.integers(rng.choice([1, 2, 100]), size=bots.shape)
        weights = np.repeat(rng.uniform(0.2, 3, matches), games) if rng.random() < 0.5 else None
        block = Block(bots, -scores, np.arange(len(bots)) // games, weights)
        fit = mean_scores(block, scores, count)
        for row in rate(Outcomes(tuple(map(str, range(count))), (block,))).rows:
            mean = fit.of(int(row.bot))
            assert -1e5 < row.low < row.elo < row.high < 1e5
            assert -1e5 < mean.low <= mean.value <= mean.high < 1e5
