"""Stages under a budget, on made-up results."""

import hashlib
from collections import Counter

import pytest
from attrs import evolve

from referee.errors import InputError
from referee.report.tables import table_notes
from referee.season.budget import check_stages as check
from referee.season.budget import is_over
from referee.season.formats import next_plan, require_possible
from referee.season.schedule.hosted import match_length
from referee.season.season import Ruling, SetAside
from referee.season.standings import season_standings
from referee.season.terms import Budget, Entry, Lineup
from tests.rating.seasons import play_owed, season_of

# A bot's name ends in its strength. The first two are equal.
BOTS = ("a3.0", "b3.0", "c2.0", "d1.0", "e0.8", "f0.6", "g0.4", "h0.2", "i0.1", "j0.0")


def by_strength(bots, deal, rng):
    return [float(bot[1:]) + rng.gumbel() for bot in bots]


def budgeted(bots=BOTS, players=2, budget=4000, budget_seconds=None, places=2, **terms):
    return season_of(bots, players, format=Budget(budget, budget_seconds, places), deals=4, **terms)


def advance(season, parts, cores):
    return next_plan(season, parts, (), cores)


def check_stages(season, parts):
    return check(season, season.terms.format, parts)


def run(season, parts=None, stages=99, scores_of=by_strength, set_aside=(), cores=1):
    parts = {} if parts is None else parts
    season = evolve(season, set_aside=tuple(SetAside(match, (), "game", "") for match in set_aside))
    for _ in range(stages):
        season = evolve(season, plan=advance(season, parts, cores))
        play_owed(season, parts, scores_of)
        for match in set_aside:
            parts.pop(match, None)
        if is_over(season):
            break
    return season, parts


def changed(season, entries=None, budget=None, places=None, **plan):
    old = season.terms.format
    format = Budget(budget or old.games, old.seconds, places or old.places)
    terms = evolve(season.terms, lineup=Lineup(entries or season.terms.lineup.entries), format=format)
    return evolve(season, terms=terms, plan=evolve(season.plan, **plan))


def ruled(season, kind, subject):
    return evolve(season, rulings=(*season.rulings, Ruling(kind, subject, "Because.", "now")))


def games_of(season, parts):
    return {row.rating.bot: row.rating.games for row in season_standings("", season, parts, None).rows}


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("rank_by", ["elo", "score"])
@pytest.mark.slow
def test_the_games_go_to_the_places_in_doubt_and_always_against_the_whole_field(players, rank_by):
    season, parts = run(budgeted(players=players, rank_by=rank_by))
    standings = season_standings("", season, parts, None)
    assert 4000 - 4 * players < standings.games <= 4000
    assert (standings.unfinished, standings.unsettled) == (False, (1, 2))
    assert "Not settled: places 1 to 2." in table_notes(standings)[0]
    hosts = Counter(table.bots[0] for table in season.plan.tables)
    assert hosts["a3.0"] > 5 * hosts["j0.0"] > 0
    guests = Counter(bot for table in season.plan.tables if table.bots[0] == "a3.0" for bot in table.bots[1:])
    assert len(guests) == 9 and max(guests.values()) - min(guests.values()) <= 1
    assert not list(check_stages(season, parts))


def test_the_table_is_not_swayed_by_whom_the_contenders_suit():
    """Against the whole field an x is ahead of a y. Against the two leaders, who host most, it is far behind."""
    chances = {"ax": 0.99, "ay": 0.7, "xy": 0.7}

    def in_circles(bots, deal, rng):
        styles = "".join(bot[0] for bot in bots)
        won = rng.random() < chances.get(styles, 1 - chances.get(styles[::-1], 0.5))
        return [float(won), float(not won)]

    bots = ["a0", "a1", *(f"{style}{number}" for style in "xy" for number in range(9))]
    season, parts = run(budgeted(bots, budget=8000, places=1), scores_of=in_circles)
    elos = Counter()
    for row in season_standings("", season, parts, None).rows:
        elos[row.rating.bot[0]] += row.rating.elo / 9
    assert 85 < elos["x"] - elos["y"] < 145  # an endless round robin gives 114


def test_it_stops_once_the_places_are_settled():
    season, parts = run(budgeted(BOTS[1:], places=1, budget=100_000))
    standings = season_standings("", season, parts, None)
    assert standings.games < 5000 and standings.rows[0].rating.bot == "b3.0"
    assert table_notes(standings) == ["Every place that matters is settled.", table_notes(standings)[-1]]
    assert not list(check_stages(season, parts))


def test_stages_are_the_same_on_every_machine_and_in_every_version():
    """Audits depend on this. The results here are whole numbers, from no library's generator."""

    def by_hash(bots, deal, _):
        luck = hashlib.sha256(f"{bots}{deal}".encode()).digest()
        return [int(10 * float(bot[1:])) + luck[seat] % 50 for seat, bot in enumerate(bots)]

    drawn = [
        run(budgeted(players=players, rank_by=rank_by, places=4), scores_of=by_hash)[0].plan.tables
        for players, rank_by in ((2, "elo"), (4, "score"))
    ]
    assert hashlib.sha256(repr(drawn).encode()).hexdigest()[:16] == "fc8d31799f7d7d4b"


def test_another_secret_gives_other_tables_and_the_order_of_the_entries_none():
    tables = run(budgeted(), stages=4)[0].plan.tables
    assert run(budgeted(BOTS[::-1]), stages=4)[0].plan.tables == tables
    assert run(evolve(budgeted(), secret=b"t" * 32), stages=4)[0].plan.tables != tables


def test_no_stage_is_drawn_while_a_match_is_owed():
    season, parts = run(budgeted(), stages=3)
    del parts[season.matches()[0].id]
    assert advance(season, parts, 1) == season.plan
    assert season_standings("", season, parts, None).unfinished


@pytest.mark.slow
def test_a_season_is_unfinished_between_stages_and_a_finished_one_stays_as_it_is():
    season, parts = run(budgeted(), stages=3)
    assert season_standings("", season, parts, None).unfinished
    assert "end before the budget is spent" in next(check_stages(season, parts))
    season, parts = run(season, parts)
    assert season == run(budgeted())[0]
    assert advance(season, parts, 1) == season.plan


def test_a_larger_budget_goes_on_and_needs_a_ruling_to_verify():
    small, parts = run(budgeted(budget=1000))
    large, parts = run(changed(ruled(small, "terms", "{}"), budget=2000), parts)
    assert large.plan.tables[:125] == small.plan.tables and len(large.plan.tables) == 250
    assert not list(check_stages(large, parts))
    unruled, parts = run(changed(small, budget=2000), parts)
    assert "other terms" in next(check_stages(unruled, parts))


@pytest.mark.parametrize("players", [2, 4])
@pytest.mark.parametrize("kind", ["replay", "void", "disqualify"])
@pytest.mark.slow
def test_a_ruling_changes_no_earlier_stage_and_all_still_verify(kind, players):
    before, parts = run(budgeted(players=players), stages=6)
    subject = "a3.0" if kind == "disqualify" else before.matches()[0].id
    season, parts = run(ruled(before, kind, subject), parts)
    assert season.plan.stages[:6] == before.plan.stages and is_over(season)
    assert not list(check_stages(season, parts))
    assert ("a3.0" in games_of(season, parts)) == (kind != "disqualify")


def test_a_match_that_was_set_aside_holds_nothing_up_and_may_be_played_later():
    season, parts = run(budgeted(), stages=1)
    aside = season.matches()[0].id
    del parts[aside]
    season, parts = run(season, parts, set_aside=[aside])
    assert len(season.plan.tables) == 500 and season_standings("", season, parts, None).unfinished
    assert not list(check_stages(season, play_owed(season, parts, by_strength)))


def test_an_edited_plan_or_result_does_not_verify():
    season, parts = run(budgeted())
    stages, tables = season.plan.stages, season.plan.tables
    shortened = (*stages[:4], evolve(stages[4], tables=stages[4].tables[:-1]), *stages[5:])
    stopped = (*stages[:5], evolve(stages[5], tables=()))
    for edit, words in [
        ({"stages": shortened}, "Stage 5 "),
        ({"stages": stopped}, "Stage 6 "),
        ({"stages": (evolve(stages[0], entries=()), *stages[1:])}, "Stage 1 "),
        ({"stages": (*stages[:5], evolve(stages[5], tables=(), allowed=1))}, "other terms"),
        ({"tables": tables[1:]}, "not those of its stages"),
        ({"entries": season.entries[1:]}, "end before"),
    ]:
        assert words in next(check_stages(changed(season, **edit), parts))
    other = play_owed(season, {}, lambda *game: [-score for score in by_strength(*game)])
    assert "Stage 3 " in next(check_stages(season, other))


def test_a_time_is_spent_at_the_measured_pace():
    season, parts = run(budgeted(budget=None, budget_seconds=100), cores=3)
    assert len(season.plan.tables) == 300  # each takes a second
    assert not list(check_stages(season, parts))


def test_an_owners_bots_never_share_a_table_and_house_bots_take_no_place():
    season = budgeted(players=3)
    entries = [Entry(bot, "v1", bot in BOTS[:2], "twins" if bot in BOTS[2:6] else None) for bot in BOTS]
    season, parts = run(changed(season, entries=tuple(entries), places=1))
    assert all(len({*table.bots} & {*BOTS[2:6]}) <= 1 for table in season.plan.tables)
    assert season_standings("", season, parts, None).unsettled == ()
    assert not list(check_stages(season, parts))


@pytest.mark.parametrize("label", ["cup", None])
def test_a_late_or_changed_bot_gets_its_share_of_a_spent_budget(label):
    season, parts = run(evolve(budgeted(), label=label))
    entries = (*season.entries[:-1], Entry("j0.0", "v2"), Entry("k3.0", "v1"))
    later, parts = run(changed(season, entries=entries), parts)
    kept = tuple(table for table in season.plan.tables if "j0.0" not in table.bots)
    assert later.plan.tables[: len(kept)] == kept
    assert len(later.plan.tables) == len(kept) + 2 * (500 // 11)
    assert games_of(later, parts)["k3.0"] > 200
    assert not list(check_stages(later, parts)) if label else len(later.plan.stages) < 5


def test_too_small_a_budget_is_refused_with_the_least():
    with pytest.raises(InputError, match="10 bots need at least 80 games"):
        require_possible(budgeted(budget=79).terms, 2)


def test_matches_are_short_enough_for_many_tables():
    assert [match_length(games, 50, 2) for games in (100, 13_000, 10**7)] == [1, 2, 10]
