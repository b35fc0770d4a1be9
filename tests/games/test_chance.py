from collections import Counter
from hashlib import shake_256
from itertools import permutations
from math import sqrt

import pytest

from referee.games import Chance, Deal
from referee.games.chance import derive

KEY = bytes(range(32))


def assert_uniform(draws, outcomes):
    counts, expected = Counter(draws), len(draws) / len(outcomes)
    assert set(counts) == set(outcomes)
    chi_squared = sum((count - expected) ** 2 / expected for count in counts.values())
    freedom = len(outcomes) - 1
    assert chi_squared < freedom + 5 * sqrt(2 * freedom)


def test_the_draws_that_stored_games_rest_on_never_change():
    assert derive(KEY, "deal", 7).hex() == "d29727a94987d3665ce64be850103f2364e5718fc5abc5e373438bcfb259e561"
    chance = Chance(KEY)
    assert [chance.below(1000) for _ in range(4)] == [225, 474, 450, 320]
    assert chance.shuffled(range(10)) == [2, 4, 8, 5, 3, 6, 9, 1, 7, 0]
    assert chance.choice("abcdefgh") == "h"
    assert Deal(KEY).chance("food", 0).shuffled(range(10)) == [2, 7, 9, 1, 6, 0, 3, 4, 5, 8]


def test_a_key_is_shake_256_of_its_parts_and_their_lengths():
    assert derive(b"k", "ab", 7) == shake_256(b"\0\0\0\1k\0\0\0\2ab\0\0\0\0017").digest(32)


def test_labels_cannot_run_together():
    labels = [(), ("",), ("", ""), ("ab",), ("a", "b"), ("b", "a"), ("a", "b", ""), (1, 23), (12, 3)]
    assert len({derive(KEY, *each) for each in labels}) == len(labels)


def test_a_stream_is_untouched_by_draws_from_another():
    deal = Deal(KEY)
    other = deal.chance("animals").shuffled(range(50))
    assert deal.chance("food").shuffled(range(50)) == Deal(KEY).chance("food").shuffled(range(50)) != other


@pytest.mark.parametrize("bound", [2, 7, 100])
def test_numbers_are_uniform(bound):
    chance = Chance(KEY)
    assert_uniform([chance.below(bound) for _ in range(10_000)], range(bound))


def test_a_huge_bound_has_no_modulo_bias():
    # A plain remainder would land in the lowest third half of the time.
    chance = Chance(KEY)
    assert_uniform([chance.below(3 << 62) >> 62 for _ in range(3000)], range(3))


def test_every_order_is_as_likely_across_deals():
    orders = [tuple(Deal(derive(KEY, n)).chance("food").shuffled("abcd")) for n in range(12_000)]
    assert_uniform(orders, list(permutations("abcd")))


def test_a_card_is_as_likely_anywhere_in_a_full_deck():
    chance = Chance(KEY)
    assert_uniform([chance.shuffled(range(70)).index(0) for _ in range(3500)], range(70))


@pytest.mark.parametrize("items", [[], [1], [2, 1, 2, 1], [{"unhashable": 1}] * 2])
def test_a_shuffle_is_a_new_list_of_the_same_items(items):
    shuffled = Chance(KEY).shuffled(items)
    assert shuffled is not items
    assert sorted(map(repr, shuffled)) == sorted(map(repr, items))


@pytest.mark.parametrize("bound", [0, -1, 2**64 + 1])
def test_an_impossible_bound_is_refused(bound):
    with pytest.raises(ValueError, match="the bound must be"):
        Chance(KEY).below(bound)
