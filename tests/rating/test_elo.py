import json
import math
import statistics
from itertools import combinations

import attrs
import choix
import numpy as np
import pytest
from scipy import stats

from referee.errors import InputError
from referee.rating.elo import head_to_head, rate
from referee.rating.fit import ELO_PER_STRENGTH, fit_strengths
from referee.rating.outcomes import Block, Outcomes
from referee.rating.student import t_95, t_cdf
from tests.rating.ladders import by_name, duels, round_robin

ELOS = [1350, 1420, 1480, 1500, 1530, 1600, 1700]


def width(row):
    return row.high - row.low


def without_the_prior(outcomes):
    elos = fit_strengths(head_to_head(outcomes)[0], None).strengths * ELO_PER_STRENGTH
    return elos + 1500 - np.median(elos)


@pytest.mark.parametrize("players", [2, 4])
def test_the_fit_agrees_with_choix_on_an_uneven_schedule_with_ties(players):
    rng = np.random.default_rng(players)
    (block,) = (outcomes := round_robin(rng, ELOS, players, 30)).blocks
    keep = rng.random(len(block.bots)) < (block.bots[:, 0] + 1) / 5
    ranks = np.where(rng.random((len(keep), 1)) < 0.2, (block.ranks + 1) // 2, block.ranks)
    block = Block(block.bots[keep], ranks[keep], block.clusters[keep])
    comparisons = []  # a win counts twice, and a tie once for each side
    for bots, places in zip(block.bots.tolist(), block.ranks.tolist(), strict=True):
        for (a, rank_a), (b, rank_b) in combinations(zip(bots, places, strict=True), 2):
            comparisons += [(a, b) if rank_a <= rank_b else (b, a), (a, b) if rank_a < rank_b else (b, a)]
    expected = choix.ilsr_pairwise(len(ELOS), comparisons) * ELO_PER_STRENGTH
    found = without_the_prior(Outcomes(outcomes.bots, (block,)))
    assert found == pytest.approx(expected + 1500 - np.median(expected), abs=0.01)


def test_three_wins_in_four_are_191_elo_with_the_binomial_interval():
    row = by_name(duels(("a", "b", 3000, 1000)), ("b", 0))["a"]
    assert row.elo == pytest.approx(400 * math.log10(3), abs=0.1)
    assert width(row) / 2 == pytest.approx(1.96 * ELO_PER_STRENGTH / math.sqrt(4000 * 0.75 * 0.25), rel=0.01)


def test_the_prior_moves_an_ordinary_rating_by_less_than_a_point():
    outcomes = round_robin(np.random.default_rng(1), ELOS, 2, 100)
    rows = by_name(outcomes)
    assert [rows[bot].elo for bot in outcomes.bots] == pytest.approx(without_the_prior(outcomes), abs=1)


def test_a_knockouts_finalist_is_second_and_first_round_losers_are_last():
    ties = ["champ-first_out", "b-c", "finalist-e", "f-g", "champ-b", "finalist-f", "champ-finalist"]
    order = [row.bot for row in rate(duels(*((*tie.split("-"), 1, 0) for tie in ties))).rows]
    assert order[:2] == ["champ", "finalist"] and set(order[4:]) == {"first_out", "c", "e", "g"}


def test_the_prior_does_not_squeeze_a_chain_of_versions():
    outcomes = duels(*((f"v{n + 1:02}", f"v{n:02}", 64, 36) for n in range(30)))
    rows = rate(outcomes).rows
    assert rows[0].elo - rows[-1].elo == pytest.approx(np.ptp(without_the_prior(outcomes)), rel=0.03)


def test_only_a_leader_among_near_equals_has_its_interval_stretched_downwards():
    crowd = rate(round_robin(np.random.default_rng(1), [1500] * 12, 2, 20)).rows
    clear = rate(round_robin(np.random.default_rng(1), [1500] * 11 + [1800], 2, 20)).rows
    assert crowd[0].elo - crowd[0].low > 1.1 * (crowd[0].high - crowd[0].elo)
    assert all(row.elo - row.low == pytest.approx(row.high - row.elo) for row in crowd[1:] + clear)


def test_a_perfect_score_is_finite_with_a_wide_interval():
    rows = by_name(duels(("ace", "a", 100, 0), ("a", "b", 50, 50), ("b", "dud", 100, 0)))
    assert 2000 < rows["ace"].elo < 3000 and 0 < rows["dud"].elo < 1000
    assert width(rows["ace"]) > 800 and width(rows["dud"]) > 800
    assert rows["ace"].low > rows["a"].high


def test_a_long_chain_of_perfect_scores_is_rated_in_order():
    names = [f"bot{number:02}" for number in range(40)]
    rows = rate(duels(*((names[n], names[n + 1], 1000, 0) for n in range(39)))).rows
    assert [row.bot for row in rows] == names
    assert all(math.isfinite(row.low) and row.low < row.elo < row.high for row in rows)


@pytest.mark.parametrize("anchor", [None, ("bot2", 1000)])
def test_a_hopeless_entry_leaves_the_others_nearly_alone(anchor):
    outcomes = round_robin(np.random.default_rng(2), ELOS, 2, 100)
    bots = np.repeat([[bot, 7] for bot in range(7)], 100, axis=0)
    routs = Block(bots, np.tile([1, 2], (700, 1)), -1 - np.arange(700))
    before = by_name(outcomes, anchor)
    after = by_name(Outcomes((*outcomes.bots, "dud"), (*outcomes.blocks, routs)), anchor)
    shifts = [after[name].elo - row.elo for name, row in before.items()]
    assert max(shifts) - min(shifts) < 1
    # One more bot at the bottom moves the median halfway to the bot below it.
    assert shifts[0] == pytest.approx(0 if anchor else (1500 - before["bot2"].elo) / 2, abs=1)
    assert all(width(after[name]) <= 1.1 * width(row) for name, row in before.items())


def test_the_median_is_1500_and_the_middle_bot_still_has_an_interval():
    rows = rate(round_robin(np.random.default_rng(3), [1000, 1500, 2000], 2, 100)).rows
    assert statistics.median(row.elo for row in rows) == 1500
    assert width(rows[1]) > 50


def test_an_anchor_pins_its_bot_and_keeps_the_differences():
    outcomes = round_robin(np.random.default_rng(4), ELOS, 2, 20)
    free, pinned = by_name(outcomes), by_name(outcomes, ("bot0", 1000))
    assert (pinned["bot0"].low, pinned["bot0"].elo, pinned["bot0"].high) == (1000, 1000, 1000)
    for name, row in pinned.items():
        assert row.elo - 1000 == pytest.approx(free[name].elo - free["bot0"].elo, abs=1e-4)
        assert row.beats_next == pytest.approx(free[name].beats_next, abs=1e-5)
    assert by_name(outcomes, ("absent", 1000)) == free


def test_groups_that_never_met_are_rated_apart_largest_first():
    outcomes = duels(("a", "b", 9, 1), ("x", "y", 6, 4), ("y", "z", 6, 4))
    rows = rate(outcomes, ("b", 0)).rows
    assert [(row.bot, row.group) for row in rows] == [("x", 0), ("y", 0), ("z", 0), ("a", 1), ("b", 1)]
    assert [row.beats_next is None for row in rows] == [False, False, True, False, True]
    assert (rows[1].elo, rows[4].elo) == (1500, 0)


def test_one_game_between_two_well_known_pairs_leaves_the_gap_uncertain():
    rows = by_name(duels(("a", "b", 500, 500), ("x", "y", 500, 500), ("b", "x", 0, 0, 1)), ("a", 1500))
    assert width(rows["b"]) < 50 and width(rows["y"]) > 1000


def test_an_uneven_schedule_does_not_reward_easy_opponents():
    rows = by_name(duels(("top", "weak", 900, 100), ("bully", "weak", 80, 20), ("brave", "top", 45, 55)))
    assert rows["brave"].score < rows["bully"].score and rows["brave"].elo > rows["bully"].elo


def test_tallies_count_sole_wins_and_half_points_for_ties():
    ranks = np.array([[1, 1, 3], [1, 2, 2]])
    outcomes = Outcomes(("a", "b", "c", "idle"), (Block(np.array([[0, 1, 2]] * 2), ranks, np.array([7, 7])),))
    rows = rate(outcomes).rows
    assert [(row.bot, row.games, row.wins, row.score, row.units, row.few_units) for row in rows] == [
        ("a", 2, 1, 0.875, 1, True),
        ("b", 2, 0, 0.5, 1, True),
        ("c", 2, 0, 0.125, 1, True),
    ]
    assert json.loads(json.dumps(attrs.asdict(rows[0]), allow_nan=False))["games"] == 2
    points, pairings = head_to_head(outcomes)
    assert points.tolist() == [[0, 1.5, 2, 0], [0.5, 0, 1.5, 0], [0, 0.5, 0, 0], [0, 0, 0, 0]]
    assert pairings[0].tolist() == [0, 2, 2, 0]


def test_equal_bots_are_listed_by_name_with_even_chances():
    rows = rate(duels(("b", "c", 0, 0, 20), ("c", "a", 0, 0, 20))).rows
    assert [(row.bot, row.elo, row.beats_next) for row in rows] == [
        ("a", 1500, 0.5),
        ("b", 1500, 0.5),
        ("c", 1500, None),
    ]
    assert all(width(row) > 0 and not row.few_units for row in rows)


def test_the_chance_to_beat_the_next_matches_the_normal_approximation():
    assert rate(duels(("a", "b", 520, 480))).rows[0].beats_next == pytest.approx(0.897, abs=0.002)


def test_no_games_give_no_rows():
    empty = Block(np.empty((0, 2), int), np.empty((0, 2)), np.empty(0, int))
    assert rate(Outcomes((), ())).rows == rate(Outcomes(("a", "b"), (empty,))).rows == []


def test_too_many_bots_are_refused_before_memory_runs_out():
    with pytest.raises(InputError, match="50,000 bots"):
        rate(Outcomes(tuple(map(str, range(50_000))), duels(("a", "b", 1, 0)).blocks))


def test_the_order_of_games_seats_bots_and_units_changes_nothing():
    rng = np.random.default_rng(5)
    (block,) = (outcomes := round_robin(rng, ELOS, 4, 5, table_effect=30)).blocks
    order = rng.permutation(len(block.bots))
    shuffled = Block(
        (6 - block.bots[order, ::-1]).astype(np.int8), block.ranks[order, ::-1], -9 * block.clusters[order]
    )
    assert rate(Outcomes(outcomes.bots[::-1], (shuffled,))) == rate(outcomes)


def test_repeating_the_games_within_each_unit_does_not_narrow_the_intervals():
    (block,) = (outcomes := round_robin(np.random.default_rng(6), ELOS, 2, 50)).blocks
    repeated = by_name(Outcomes(outcomes.bots, (block,) * 10))
    for name, row in by_name(outcomes).items():
        assert width(repeated[name]) == pytest.approx(width(row), rel=0.02)


@pytest.mark.parametrize(("players", "table_effect", "most"), [(2, 0, 0.975), (4, 40, 0.975), (6, 40, 0.99)])
@pytest.mark.slow
def test_intervals_cover_the_true_ratings(players, table_effect, most):
    rng = np.random.default_rng(players)
    covered = [
        row.low <= ELOS[int(row.bot[3:])] <= row.high
        for _ in range(150)
        for row in rate(round_robin(rng, ELOS, players, 50, table_effect)).rows
    ]
    assert 0.92 <= np.mean(covered) <= most


@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 9, 50, 299, 300])
def test_the_t_distribution_agrees_with_scipy(degrees):
    assert t_95(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), abs=1e-6)
    for value in (-3, 0, 0.4, 2, 50):
        assert t_cdf(value, degrees) == pytest.approx(stats.t.cdf(value, degrees), abs=1e-9)


@pytest.mark.parametrize("players", [2, 4])
def test_working_in_batches_changes_no_interval(players, monkeypatch):
    outcomes = round_robin(np.random.default_rng(1), ELOS, players, 10)
    whole = rate(outcomes).rows
    monkeypatch.setattr("referee.rating.covariance._SEATS_IN_A_BATCH", 50)
    for one, other in zip(whole, rate(outcomes).rows, strict=True):
        assert (other.low, other.high, other.units) == pytest.approx((one.low, one.high, one.units), abs=1e-4)


def test_the_luck_of_company_counts_only_as_far_as_the_plan_leaves_it():
    """Each bot has rivals that suit it, and an even plan gives it all of them equally often."""
    rng = np.random.default_rng(7)
    suits = rng.normal(0, 0.5, (7, 7)) * (1 - np.eye(7))
    bots = np.repeat([*combinations(range(7), 4)], 200, axis=0)
    merits = suits[bots[:, :, None], bots[:, None, :]].sum(axis=2) + rng.gumbel(size=bots.shape)
    outcomes = Outcomes(tuple("abcdefg"), (Block(bots, -merits, np.arange(len(bots)) // 200),))
    old = by_name(outcomes, method=1)
    for name, row in by_name(outcomes, method=2).items():
        assert row.elo == old[name].elo
        assert width(row) < 0.7 * width(old[name])


def test_a_weight_counts_as_so_many_games():
    (block,) = (outcomes := duels(("a", "b", 30, 10), ("b", "c", 30, 10), ("c", "a", 20, 20))).blocks
    weights = np.where(np.arange(120) < 40, 3.0, 1.0)
    weighted = by_name(Outcomes(outcomes.bots, (attrs.evolve(block, weights=weights),)))
    for name, row in by_name(duels(("a", "b", 90, 30), ("b", "c", 30, 10), ("c", "a", 20, 20))).items():
        assert weighted[name].elo == pytest.approx(row.elo)
    assert weighted["a"].games == 80
