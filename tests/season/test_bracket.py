"""Knock-outs: their properties on made-up results, and their rulings and audits on stored ones."""

import json
import math
import random
from collections import Counter

import pytest
from attrs import evolve

from referee.season.bracket import bracket_of
from referee.season.formats import next_plan
from referee.season.progress import Over, progress
from referee.season.season import Ruling
from referee.season.terms import Knockout
from tests.desk import past
from tests.rating.seasons import play_owed, season_of

KINDS = ["knockout", "double-knockout"]


def knockout(seeds, kind, **terms):
    return season_of(seeds, format=Knockout(kind, tuple(seeds)), deals=1, **terms)


def by_strength(bots, *_):
    return [float(bot) for bot in bots]


def by_chance(bots, _, rng):
    return rng.integers(2, size=2)


def played(season, scores_of=by_strength, losing=lambda: False):
    """`losing` says of each new result whether an interruption loses it."""
    parts = {}
    while progress(season, parts) != Over():
        season = evolve(season, plan=next_plan(season, parts, (), 1))
        fresh = play_owed(season, dict(parts), scores_of).keys() - parts.keys()
        parts = play_owed(season, parts, scores_of)
        for match in sorted(fresh):
            if losing():
                del parts[match]
    return bracket_of(season, season.terms.format, parts)


def losses(bracket):
    return Counter(bot for tie in bracket.ties for bot in tie.bots if bot != tie.winner)


@pytest.mark.parametrize("kind", KINDS)
def test_with_fixed_strengths_the_best_wins_from_any_seed(kind):
    for count in range(2, 71):
        seeds = random.Random(count).sample([str(strength) for strength in range(count)], count)
        bracket = played(knockout(seeds, kind))
        assert [bot for bot, rank in bracket.ranks.items() if rank == 1] == [str(count - 1)]
        assert sorted(bracket.ranks) == sorted(seeds)
        if kind == "double-knockout":
            assert bracket.ranks[str(count - 2)] == 2 and len(bracket.ties) == 2 * count - 2
        else:
            assert len(bracket.ties) == count - 1 + (count > 3)


@pytest.mark.slow
def test_nobody_leaves_a_double_knock_out_with_one_loss_and_interruptions_change_nothing():
    second_finals = 0
    for count in range(2, 71):
        season, rng = knockout([str(seed) for seed in range(count)], "double-knockout"), random.Random(count)
        bracket = played(season, by_chance)
        champion, *others = bracket.ranks
        assert {losses(bracket)[bot] for bot in others} == {2} and losses(bracket)[champion] < 2
        second_finals += bracket.ties[-1].title == "Second final"
        assert (bracket.ties[-1].title == "Second final") == (losses(bracket)[champion] == 1)
        assert played(season, by_chance, lambda rng=rng: rng.random() < 0.05) == bracket
    assert 10 < second_finals < 60


def test_the_top_seeds_get_the_byes_and_meet_last():
    for count in range(2, 71):
        seeds = [str(strength) for strength in range(count, 0, -1)]
        bracket = played(knockout(seeds, "knockout"))
        opening = {bot for tie in bracket.ties if tie.round == 1 for bot in tie.bots}
        assert opening == set(seeds[2 ** math.ceil(math.log2(count)) - count :])
        assert list(bracket.ranks) == seeds and bracket.ties[-1].bots == tuple(seeds[:2])
        assert list(bracket.ranks.values())[:9] == [1, 2, 3, 4, 5, 5, 5, 5, 9][:count]


@pytest.mark.parametrize("scores", [[1, 1], [math.nan, math.nan]], ids=["level", "double forfeit"])
@pytest.mark.parametrize("rank_by", ["elo", "score"])
def test_a_level_tie_is_played_once_more_and_then_goes_to_the_higher_seed(scores, rank_by):
    (tie,) = played(knockout(["1", "9"], "knockout", rank_by=rank_by), lambda *_: scores).ties
    assert (tie.winner, len(tie.matches), tie.points[0] == tie.points[1]) == ("1", 2, True)


def test_a_tie_goes_by_the_seasons_measure():
    def narrow_wins_and_one_rout(bots, deal, _):
        return [{"a": 1, "b": 50 * (deal == 0)}[bot] for bot in bots]

    def tie(rank_by):
        season = knockout("ab", "knockout", rank_by=rank_by)
        return played(evolve(season, terms=evolve(season.terms, deals=3)), narrow_wins_and_one_rout).ties[0]

    assert [(one.winner, one.points) for one in map(tie, ["elo", "score"])] == [
        ("a", (4, 2)),
        ("b", (6, 100)),
    ]


def test_a_void_match_is_replaced_once_and_then_the_higher_seed_goes_through():
    season = knockout(["1", "9"], "knockout")
    for winner in ("9", "9", "1"):
        (tie,) = played(season).ties
        assert tie.winner == winner
        season = evolve(
            season, rulings=(*season.rulings, *(Ruling("void", one, "", "") for one in tie.matches))
        )


@pytest.fixture
def cup(desk):
    desk.bots(1, 2, 3, 4, 5, 6)
    desk.write(past("Heats"), {"label": "Cup", "format": "double-knockout"})
    desk.play("Heats")
    return desk


def test_a_run_that_is_interrupted_after_any_match_ends_the_same(cup):
    cup.runner.slots = 1
    for _ in range(9):
        cup.runner.matches_left = 1
        cup.run("ladder", "--season", "Cup", status=130)
        assert cup.table("Cup")["unfinished"] and 1 not in cup.places("Cup").values()
    cup.runner.matches_left = 1
    table = cup.play("Cup")
    assert cup.places("Cup") == {"b6": 1, "b5": 2, "b4": 3, "b3": 4, "b2": 5, "b1": 5}
    assert {key: table["bracket"][-1][key] for key in ("round", "bots", "points", "winner")} == {
        "round": 6,
        "bots": ["b6", "b5"],
        "points": [2, 0],
        "winner": "b6",
    }
    assert [one for tie in table["bracket"] for one in tie["matches"]] == list(
        dict.fromkeys(one for tie in table["bracket"] for one in tie["matches"])
    )
    assert "seeded b6, b5, b4, b3, b2, b1" in cup.verify(cup.audit("Cup"))


def test_the_opponents_of_a_disqualified_bot_get_byes_and_their_other_matches_stand(cup):
    cup.play("Cup")
    cup.rule("Cup", "disqualify", "b5")
    after = cup.play("Cup")
    assert list(cup.places("Cup"))[:3] == ["b6", "b4", "b3"] and after["played"] < after["games"]
    cup.verify(cup.audit("Cup"))


def test_a_changed_seeding_blocks_the_knock_out(cup):
    cup.play("Cup")
    for rival in ("b1", "b2"):
        cup.rule("Heats", "void", cup.match_of("Heats", "b3", rival))
    assert "the seeding is now" in cup.run("standings", "--season", "Cup").out
    cup.rule("Cup", "redraw")
    cup.play("Cup")
    assert "seeds becomes" in cup.verify(cup.audit("Cup"))


@pytest.mark.parametrize(
    ("forge", "problem"),
    [
        (lambda header: header["terms"]["format"]["seeds"].reverse(), "committed to seeds"),
        (lambda header: header["terms"]["format"].update(kind="knockout"), "committed to format"),
        (lambda header: header["bracket"][-1].update(winner="b5"), "The bracket is not the one"),
        (lambda header: header["bracket"].pop(0), "The bracket is not the one"),
        (lambda header: header.pop("bracket"), "The bracket is not the one"),
        (lambda header: header["standings"][0].update(rank=2), "rank 2 where the games give 1"),
        (lambda header: header["plan"]["tables"].pop(), "ties do not follow"),
    ],
    ids=["seeding", "kind", "winner", "tie", "bracket", "rank", "plan"],
)
def test_verify_rejects_a_changed_knock_out(cup, forge, problem):
    cup.play("Cup")
    audit = cup.audit("Cup")
    first, *games = audit.read_text().splitlines(keepends=True)
    forge(header := json.loads(first))
    audit.write_text("".join([json.dumps(header) + "\n", *games]))
    assert problem in cup.verify(audit, status=1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("members", [[], ["b2"]])
def test_a_knock_out_with_nobody_to_meet_is_over_at_once(desk, kind, members):
    desk.bots(1, 2)
    desk.write(past("Heats"), {"label": "Cup", "format": kind, "division": "new"}, divisions={"new": members})
    desk.play("Heats"), desk.play("Cup")
    assert desk.places("Cup") == {}
    desk.verify(desk.audit("Cup"))
