import hashlib
import random
from collections import Counter
from itertools import combinations

import pytest

from referee.errors import InputError
from referee.season.schedule import plan_tables, unmet_pairs


def named(count):
    return [f"bot{number}" for number in range(count)]


def plan(bots, players, meetings, mode="balanced", owners=None, kept=()):
    return plan_tables(bots, players, meetings, mode, owners or {}, kept)


def meetings_in(tables):
    return Counter(pair for table in tables for pair in combinations(sorted(table), 2))


def spread_of_games(bots, tables):
    games = Counter(bot for table in tables for bot in table)
    return max(games[bot] for bot in bots) - min(games[bot] for bot in bots)


@pytest.mark.parametrize("mode", ["balanced", "all"])
def test_two_seats_play_each_pair_exactly_whoever_owns_them(mode):
    tables = plan(named(7), 2, 3, mode, owners=dict.fromkeys(named(7), "ann"))
    assert meetings_in(tables) == dict.fromkeys(combinations(named(7), 2), 3)


@pytest.mark.parametrize(
    ("count", "players", "meetings", "most"), [(50, 4, 1, 240), (7, 4, 4, 16), (7, 3, 1, 9), (16, 6, 4, 36)]
)
def test_a_balanced_plan_is_near_the_fewest_tables_with_near_equal_games(count, players, meetings, most):
    tables = plan(named(count), players, meetings)
    met = meetings_in(tables)
    assert len(tables) <= most
    assert len(met) == count * (count - 1) // 2 and min(met.values()) >= meetings
    assert spread_of_games(named(count), tables) <= 3


@pytest.mark.parametrize("seed", range(40))
def test_any_plan_completes_what_is_kept_and_keeps_owners_apart(seed):
    rng = random.Random(seed)
    players, meetings = rng.randint(3, 6), rng.randint(1, 3)
    bots = named(players + rng.randint(0, 7))
    owners = {bot: rng.choice("xy") for bot in bots[players - 1 :] if rng.random() < 0.7}
    kept = [table for table in plan(bots, players, 1, owners=owners) if rng.random() < 0.5]
    tables = kept + plan(bots, players, meetings, owners=owners, kept=kept)
    assert all(len({owners.get(bot, bot) for bot in table}) == len(table) == players for table in tables)
    met = meetings_in(tables)
    rivals = [(a, b) for a, b in combinations(sorted(bots), 2) if owners.get(a, a) != owners.get(b, b)]
    assert all(met[pair] >= meetings for pair in rivals)
    assert unmet_pairs(bots, players, meetings, owners, tables) == []
    assert plan(bots, players, meetings, owners=owners, kept=tables) == []


def test_further_meetings_bring_new_tables():
    once = plan(named(16), 4, 1)
    for tables in (plan(named(16), 4, 4), once + plan(named(16), 4, 4, kept=once)):
        assert len(tables) <= 82 and len(set(map(frozenset, tables))) >= 75


def test_every_bot_follows_nearly_every_other_and_none_often():
    follows = Counter((table[seat - 1], table[seat]) for table in plan(named(16), 4, 4) for seat in range(4))
    assert len(follows) >= 0.95 * 16 * 15 and max(follows.values()) <= 3


def test_one_table_is_seated_differently_each_time():
    first = plan(named(4), 4, 1)
    tables = first + plan(named(4), 4, 4, kept=first)
    assert len({frozenset((table[seat - 1], table[seat]) for seat in range(4)) for table in tables}) == 4


@pytest.mark.parametrize(("players", "meetings", "needed"), [(2, 1, 12), (4, 1, 4), (4, 4, 16), (6, 4, 10)])
def test_a_new_bot_costs_only_its_own_tables(players, meetings, needed):
    added = plan(named(13), players, meetings, kept=plan(named(12), players, meetings))
    assert len(added) == needed and all("bot12" in table for table in added)


@pytest.mark.parametrize(("players", "mode"), [(2, "balanced"), (4, "balanced"), (4, "all")])
def test_an_unfinished_run_is_spread_evenly(players, mode):
    tables = plan(named(12), players, 2, mode)
    assert max(spread_of_games(named(12), tables[:done]) for done in range(len(tables))) <= 3


def test_the_plan_is_the_same_everywhere_and_for_any_order_of_bots():
    tables = plan(named(11), 4, 2)
    assert tables == plan(named(11)[::-1], 4, 2)
    assert hashlib.sha256(repr(tables).encode()).hexdigest()[:12] == "8928241136b3"


def test_all_brings_every_allowed_combination_to_the_meetings():
    bots, owners = named(5), {"bot0": "ann", "bot1": "ann"}
    kept = [("bot4", "bot2", "bot3")]
    tables = kept + plan(bots, 3, 2, "all", owners, kept)
    allowed = [table for table in combinations(bots, 3) if table[:2] != ("bot0", "bot1")]
    assert Counter(tuple(sorted(table)) for table in tables) == dict.fromkeys(allowed, 2)
    assert plan(bots, 3, 2, "all", owners, tables) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((named(50), 4, 1, "all"), '230,300 matches.*"balanced"'),
        ((named(3), 4, 1), "only 3 bots"),
        ((named(5), 3, 1, "balanced", dict.fromkeys(named(4), "ann")), "only 2 owners"),
        ((named(5), 2, 10**30), "Lower `meetings`"),
        ((named(100), 4, 10_000), "Lower `meetings`"),
    ],
)
def test_an_impossible_plan_is_refused_with_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        plan(*arguments)


def test_unmet_pairs_are_named_except_those_of_one_owner():
    tables = [("c", "a", "b"), ("a", "b", "gone")]
    owners = {"c": "ann", "d": "ann"}
    assert unmet_pairs(list("dcba"), 3, 1, owners, tables) == [("a", "d"), ("b", "d")]
    assert unmet_pairs(list("abc"), 3, 2, owners, tables) == [("a", "c"), ("b", "c")]
