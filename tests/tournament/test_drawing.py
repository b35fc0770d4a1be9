"""Who plays a season that is drawn from another, and what a ruling on that other does to it."""

import csv
from datetime import UTC, datetime

import pytest

from referee.store.teams import UploadState, open_teams
from tests.desk import now, past


def chain(desk, **final):
    desk.bots(1, 2, 3, 4, 5, 6)
    desk.write(past("Heats"), {"label": "Final", "best": 4} | final, {"label": "Play-off", "best": 2})
    for label in ("Heats", "Final", "Play-off"):
        desk.play(label)


def overturn_fourth_place(desk):
    """With its two wins void, b3 drops below b2."""
    for rival in ("b1", "b2"):
        desk.rule("Heats", "void", desk.match_of("Heats", "b3", rival))


def test_a_void_match_that_changes_who_qualified_blocks_the_final_until_a_redraw(desk):
    chain(desk)
    overturn_fourth_place(desk)
    assert desk.states() == {"Heats": "played", "Final": "blocked", "Play-off": "blocked"}
    assert "b3 no longer qualifies; b2 now qualifies" in desk.run("standings", "--season", "Final").out
    assert desk.play("Final", status=1)["played"] == 0
    desk.run("close", "--season", "Final", status=1)
    desk.follow(desk.remedies("Final")[0])
    desk.follow(desk.remedies("Play-off")[0])
    assert set(desk.states().values()) == {"played"}
    assert list(desk.places("Final")) == ["b6", "b5", "b4", "b2"]
    assert "b3 is withdrawn" in desk.verify(desk.audit("Final"))


def test_a_ruling_can_keep_the_entrants_instead(desk):
    chain(desk)
    overturn_fourth_place(desk)
    desk.follow(desk.remedies("Final")[1])
    assert set(desk.states().values()) == {"played"} and "b3" in desk.places("Final")
    assert "nothing to decide" in desk.rule("Final", "keep", status=2)
    assert "the entrants stay" in desk.verify(desk.audit("Final"))


def test_a_ruling_that_changes_no_qualifier_blocks_the_final_only_until_it_is_played(desk):
    chain(desk)
    desk.rule("Heats", "rematch", desk.match_of("Heats", "b1", "b2"))
    assert desk.states()["Final"] == "blocked"
    desk.play("Heats")
    assert set(desk.states().values()) == {"played"} and not desk.table("Final")["rulings"]


def test_a_reserve_that_moves_up_and_comes_second_reaches_the_play_off(desk):
    for team, digit in {"Ants": 9, "Bees": 8, "Cats": 3, "Dogs": 2, "Eels": 1}.items():
        desk.upload(team, digit)
    heats = now("Heats")
    desk.upload("Eels", 7), desk.upload("Bees", 4)
    desk.write(heats, now("Final", best=4), {"label": "Play-off", "best": 2})
    for label in ("Heats", "Final", "Play-off"):
        desk.play(label)
    assert "Eels moves up" in desk.rule("Heats", "disqualify", "Dogs")
    assert desk.states() == {"Heats": "played", "Final": "unfinished", "Play-off": "blocked"}
    desk.play("Final")
    assert desk.places("Final")["Eels"] == 2 and desk.states()["Play-off"] == "blocked"
    desk.follow(desk.remedies("Play-off")[0])
    assert [row["bot"] for row in desk.play("Play-off")["standings"]] == ["Ants", "Eels"]
    for label in ("Play-off", "Final", "Heats"):
        desk.verify(desk.audit(label))


def test_a_disqualified_winner_leaves_the_whole_chain_and_the_next_best_move_up(desk):
    chain(desk)
    desk.rule("Heats", "disqualify", "b6")
    desk.play("Final"), desk.play("Play-off")
    assert (list(desk.places("Final")), list(desk.places("Play-off"))) == (
        ["b5", "b4", "b3", "b2"],
        ["b5", "b4"],
    )
    desk.verify(desk.audit("Play-off"))


def test_a_dry_run_tells_what_a_ruling_would_do_down_the_chain_and_records_nothing(desk):
    chain(desk)
    before = [desk.table(label) for label in ("Heats", "Final", "Play-off")]
    told = desk.run("rule", "disqualify", "b6", "--season", "Heats", "--dry-run").out
    for words in [
        "Season Heats: 20 of 30 games still count",
        "b5: place 2 -> place 1",
        "b2 moves up",
        "It is blocked.",
    ]:
        assert words in told
    assert "Season Final: 6 of 12 games still count, and 6 are to be played." in told
    assert [desk.table(label) for label in ("Heats", "Final", "Play-off")] == before


def test_a_tie_break_plays_the_very_versions_of_its_source(desk):
    for team, digit in {"Ants": 9, "Bees": 5, "Cats": 5, "Dogs": 1}.items():
        desk.upload(team, digit)
    final = now("Final")
    desk.write(final)
    desk.play("Final")
    desk.upload("Bees", 8)
    desk.write(final, {"label": "Tie-break", "from": "Final", "ranks": [2, 3]})
    desk.play("Tie-break")
    assert desk.places("Tie-break") == {"Bees": 1, "Cats": 1}

    desk.rule("Final", "enter", "Bees", 2)
    desk.play("Final")
    assert "Bees has another version" in desk.run("status").out
    desk.rule("Tie-break", "redraw")
    desk.play("Tie-break")
    assert desk.places("Tie-break") == {"Bees": 1, "Cats": 2}


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (("enter", "Ants", 7), "Ants has no version 7"),
        (("enter", "Ants", 1), "entered with those files already"),
        (("enter", "Antz", 1), "Did you mean Ants?"),
        (("enter", "Cats", 1), "did not qualify"),
        (("enter", "Ants"), "enter TEAM VERSION"),
        (("redraw",), "nothing to redraw"),
    ],
)
def test_a_ruling_that_cannot_work_is_refused(desk, words, problem):
    desk.upload("Ants", 3), desk.upload("Bees", 2), desk.upload("Cats", 1)
    desk.write(now("Heats"), {"label": "Final", "best": 2})
    desk.play("Heats"), desk.play("Final")
    assert problem in desk.rule("Final", *words, status=2)
    assert not desk.table("Final")["rulings"]


def test_a_late_team_is_entered_by_a_ruling_and_an_awaited_one_when_its_check_ends(desk):
    desk.upload("Ants", 1), desk.upload("Bees", 2)
    slow = desk.upload("Cats", 3, UploadState.WAITING)
    desk.upload("Cats", 4, UploadState.FAILED)
    desk.write(now("Heats"))
    desk.upload("Dogs", 9)
    desk.play("Heats", status=1)
    assert desk.states() == {"Heats": "waiting"}
    with open_teams(desk.ladder.folder, write=True) as teams:
        teams.advance(slow, UploadState.PASSED, slow.digest, [])
    desk.rule("Heats", "enter", "Dogs", 1)
    desk.play("Heats")
    assert list(desk.places("Heats")) == ["Dogs", "Cats", "Bees", "Ants"]
    desk.verify(desk.audit("Heats"))


def test_guests_are_rated_but_take_no_place_and_ranks_count_within_a_division(desk):
    desk.bots(1, 2, 3, 4, 5, 6)
    newcomers = {"label": "New", "from": "Heats", "division": "new", "best": 2}
    seasons = (
        past("Heats"),
        past("Own", division="new"),
        newcomers,
        {"label": "Top", "from": "Heats", "best": 2},
    )
    desk.write(*seasons, guests=["b6"], divisions={"new": ["b1", "b2", "b4"], "old": ["b4", "b5"]})
    for season in seasons:
        desk.play(season["label"])
    assert desk.places("Heats") == {"b6": None, "b5": 1, "b4": 2, "b3": 3, "b2": 4, "b1": 5}
    assert desk.places("Heats", "--division", "new") == desk.places("Own") == {"b4": 1, "b2": 2, "b1": 3}
    assert (list(desk.places("New")), list(desk.places("Top"))) == (["b4", "b2"], ["b5", "b4"])
    assert [row["divisions"] for row in desk.table("Heats")["standings"]][:3] == [[], ["old"], ["new", "old"]]
    assert "Did you mean new?" in desk.run("standings", "--division", "nwe", status=2).said
    desk.verify(desk.audit("Heats"))


def test_a_renamed_team_stays_in_its_division(desk):
    desk.upload("Ants", 3), desk.upload("Bees", 2), desk.upload("Cats", 1)
    heats, divisions = now("Heats"), {"new": ["Bees", "Cats"]}
    desk.write(heats, divisions=divisions)
    desk.play("Heats")
    desk.run("teams rename", "Bees", "Wasps")
    desk.write(heats, now("New", from_="Heats", division="new"), divisions=divisions)
    desk.play("New")
    assert desk.places("New") == {"Wasps": 1, "Cats": 2}


def test_a_gauntlet_gives_each_entry_a_mark_against_each_house_bot(desk):
    desk.bots(2, 5, 8, easy=3, hard=7)
    desk.write(
        format="gauntlet", deals=20, bots=["bots/b*"], house_bots=["bots/easy", "bots/hard"], rules={"die": 3}
    )
    desk.play("course")
    assert {len({"easy", "hard"} & {*game["bots"]}) for game in desk.games("course")} == {1}
    rows = list(csv.DictReader(desk.run("standings", "--format", "csv").out.splitlines()))
    assert [(row["bot"], row["games"]) for row in rows] == [("b8", "80"), ("b5", "80"), ("b2", "80")]
    middling = {key: float(value) for key, value in rows[1].items() if " v " in key}
    assert (
        0
        <= middling["low v hard"]
        <= middling["score v hard"]
        <= middling["high v hard"]
        < middling["low v easy"]
    )
    assert "v easy" in desk.verify(desk.audit("course"))


def test_a_gauntlet_with_too_few_house_bots_is_refused(desk):
    desk.bots(1, 2)
    desk.write(format="gauntlet")
    assert "List more under house_bots" in desk.run("ladder", status=2).said


@pytest.mark.parametrize(
    ("seasons", "settings", "problem"),
    [
        ([past("A"), past("B", format="knockout")], {"players": 4}, "Give it players = 2"),
        ([past("A", from_="B"), past("B")], {}, "seasons[0].from: B is not listed before"),
        ([past("A", from_="A")], {}, "not listed before"),
        ([past("Heats"), past("B", from_="heat")], {}, "Did you mean Heats?"),
        ([past("A"), past("B", fom="A")], {}, "seasons[1].fom: unknown key. Did you mean from?"),
        ([past("A"), past("B", from_=3)], {}, "seasons[1].from: is 3"),
        ([past("A", format="knockout")], {}, "no earlier table"),
        ([past("A"), {"label": "B"}], {}, "seasons[1].deadline: missing"),
        ([past("A"), past("a")], {}, "listed twice"),
        ([past("A"), past("B", best=4, ranks=[1, 4])], {}, "Give only one"),
        ([past("A"), past("B", ranks=[4, 2])], {}, "as in [2, 4]"),
        ([past("A"), past("B", ranks=[2])], {}, "as in [2, 4]"),
        ([past("A"), past("B", ranks=[2, 2])], {}, "A table needs 2"),
        ([past("A"), past("B", format="knockout", budget=99)], {}, "takes none"),
        (
            [past("A", places=2), past("B", budget=99)],
            {},
            "seasons[0].places: has no effect without a budget",
        ),
        ([past("A", division="nwe")], {"divisions": {"new": []}}, "Did you mean new?"),
        ([past("A"), {"label": "B", "best": 2, "zone": "UTC"}], {}, "no effect without a deadline"),
        ([past("A", deadline=datetime(2021, 1, 1, tzinfo=UTC)), past("B")], {}, "in order"),
        ([], {"format": "knockout"}, "Set it in a [[seasons]] entry"),
        ([], {"format": "gauntlet", "budget": 99}, "takes none"),
        ([], {"guests": ["foxs"]}, "guests: no bot or team is called foxs. Did you mean Foxes?"),
        (
            [],
            {"divisions": {"new": ["Fixes"]}},
            "divisions.new: no bot or team is called Fixes. Did you mean Foxes?",
        ),
    ],
    ids=range(22),
)
def test_a_setting_that_cannot_work_is_refused_at_once_with_the_remedy(desk, seasons, settings, problem):
    desk.bots(1, 2, 3, Foxes=4)
    desk.write(*seasons, **settings)
    assert problem in desk.run("ladder", status=2).said
    assert desk.runner.trials == 0
