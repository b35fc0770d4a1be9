import math

import numpy as np
import pytest

from referee.rating.sequential import LEAST_SCORED_DEALS, MOST_ELO, judge, judge_scores


def first_verdict(advantages, margin, error_rate):
    for seen in range(50, len(advantages) + 1, 50):
        verdict = judge(advantages[:seen], margin, error_rate)
        if verdict.decision != "undecided":
            break
    return verdict


def test_no_deals_decide_nothing():
    verdict = judge([], 20, 0.05)
    assert (verdict.decision, verdict.low, verdict.elo, verdict.high) == ("undecided", -MOST_ELO, 0, MOST_ELO)


def test_a_clean_sweep_decides_within_one_batch_but_not_after_three_deals():
    assert judge([1] * 3, 20, 0.05).decision == "undecided"
    won, lost = judge([1] * 25, 20, 0.05), judge([-1] * 25, 20, 0.05)
    assert (won.decision, lost.decision) == ("better", "worse")
    assert 0 < won.low < won.elo < won.high == MOST_ELO
    assert (lost.low, lost.elo, lost.high) == (-won.high, -won.elo, -won.low)


def test_identical_bots_are_similar_only_once_a_rare_difference_would_have_shown():
    assert judge([0] * 25, 20, 0.05).decision == "undecided"
    assert judge([0] * 125, 20, 0.05).decision == "similar"


def test_a_score_of_three_in_four_is_191_elo():
    verdict = judge([1, 0] * 2000, 20, 0.05)
    assert verdict.elo == pytest.approx(400 * math.log10(3), abs=0.1)
    assert 170 < verdict.low < verdict.elo < verdict.high < 210


def test_against_a_field_the_same_advantage_is_twice_the_elo():
    # 55% and 45% against one opponent are 34.9 Elo above and below it.
    assert judge([0.1] * 1000, 20, 0.05, against_field=True).elo == pytest.approx(69.7, abs=0.1)


def test_a_lower_error_rate_widens_the_interval():
    loose, strict = (judge([1, 0, -1] * 100, 20, rate) for rate in (0.1, 0.001))
    assert strict.low < loose.low < 0 < loose.high < strict.high


@pytest.mark.parametrize(("values", "chances"), [([-1, 1], [0.5, 0.5]), ([-1, 0.02], [1 / 51, 50 / 51])])
@pytest.mark.slow
def test_repeated_looks_at_equal_bots_keep_the_error_rate(values, chances):
    rng = np.random.default_rng(1)
    decisions = [first_verdict(rng.choice(values, 500, p=chances), 0, 0.2).decision for _ in range(60)]
    assert decisions.count("undecided") >= 0.8 * 60


def test_a_real_gain_is_found():
    rng = np.random.default_rng(2)
    runs = [first_verdict(rng.choice([-1, 0, 1], 2000, p=[0.15, 0.55, 0.3]), 20, 0.05) for _ in range(20)]
    assert {verdict.decision for verdict in runs} == {"better"}
    assert np.median([verdict.deals for verdict in runs]) <= 300


@pytest.mark.parametrize(
    "arguments", [([1.5], 20, 0.05), ([math.nan], 20, 0.05), ([0], 20, 0), ([0], -1, 0.05)]
)
def test_values_that_would_void_the_guarantee_are_refused(arguments):
    with pytest.raises(ValueError, match="must be"):
        judge(*arguments)


def test_a_run_of_small_gains_is_not_called_better_before_a_rare_loss_could_show():
    steals = np.ones(LEAST_SCORED_DEALS)
    assert judge_scores(steals[1:], 2, 20, 0.05).decision == "undecided"
    assert judge_scores(steals, 2, 20, 0.05).decision == "better"
    verdict = judge_scores(np.tile([1.0] * 49 + [-100], 400), 200, 0, 0.05)
    assert (verdict.decision, verdict.lead.value) == ("worse", pytest.approx(-1.02))


def test_bots_that_always_score_alike_are_similar():
    assert judge_scores(np.zeros(400), 30, 20, 0.05).decision == "similar"
