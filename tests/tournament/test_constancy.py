"""A labelled season changes only by a ruling, a closed one never, and every command agrees on its state."""

import shutil
import sqlite3
from unittest import mock

import pytest
from click.testing import CliRunner

from referee.cli import referee
from referee.errors import HostError
from referee.play.keys import deal_key
from referee.store.results import Store
from referee.tournament.rulings import make
from tests.desk import GAME, now, past


def kinds(table):
    return [ruling["kind"] for ruling in table["rulings"]]


def files_of(desk):
    return {path: path.read_bytes() for path in desk.folder.rglob("*") if path.is_file()}


def test_an_entry_whose_files_break_plays_on_in_its_stored_version(desk):
    desk.bots(1, 2, 3)
    before = desk.play("final")
    (desk.folder / "bots/b3/bot.toml").write_text("language = ")
    assert "b3 plays on in its stored version" in desk.run("ladder", "--season", "final").said
    assert desk.table("final") == before | {"played": 0}
    assert "the 6 that count" in desk.verify(desk.audit("final"))


def test_a_bot_with_games_is_not_tried_again_and_a_changed_verdict_is_a_ruling(desk):
    desk.bots(1, 2, 3)
    desk.runner.failing = {"b1"}
    assert (desk.play("cup")["games"], kinds(desk.table("cup"))) == (2, [])
    desk.runner.failing = {"b3"}
    desk.run("ladder", "--season", "cup", "--recheck")
    assert (desk.places("cup"), kinds(desk.table("cup"))) == ({"b3": 1, "b2": 2, "b1": 3}, ["trial"])
    assert "b1 is no longer left out" in desk.verify(desk.audit("cup"))


def test_a_later_upload_enters_a_season_that_is_run_by_hand_only_by_a_ruling(desk):
    desk.upload("Ants", 1), desk.upload("Bees", 2)
    before = desk.play("cup")
    desk.upload("Ants", 9), desk.upload("Cats", 5)
    assert desk.play("cup") == before | {"played": 0}
    desk.rule("cup", "enter", "Ants", 2)
    desk.play("cup")
    assert desk.places("cup") == {"Ants": 1, "Bees": 2}
    assert "Ants enters version" in desk.verify(desk.audit("cup"))


@pytest.mark.parametrize("slip", ["final", "FINAL", "Finals", "Fnal"])
def test_a_slip_in_a_label_starts_no_public_season(desk, slip):
    desk.bots(1, 2)
    desk.write(past("Final", hidden=True))
    assert "Did you mean Final?" in desk.run("ladder", "--season", slip, status=2).said
    assert desk.states() == {"Final": "due"}


def test_a_closed_season_takes_no_notice_of_the_file(desk):
    desk.bots(1, 2, 3)
    desk.play("cup")
    audit, table = desk.audit("cup").read_bytes(), desk.table("cup")
    desk.write(anchor={"bot": "b1", "elo": 0}, rank_by="score", guests=["b3"], divisions={"new": ["b1"]})
    assert (desk.table("cup"), desk.audit("cup").read_bytes()) == (table, audit)
    assert "closed" in desk.run("ladder", "--season", "cup", status=2).said
    assert "closed" in desk.rule("cup", "disqualify", "b1", status=1)


def test_an_anchor_reaches_an_open_season_as_a_ruling(desk):
    desk.bots(1, 2)
    before = desk.play("cup")
    desk.write(anchor={"bot": "b1", "elo": 0})
    assert desk.table("cup")["standings"] == before["standings"]
    assert desk.play("cup")["standings"][1]["elo"] == 0
    assert "anchor becomes b1 at 0" in desk.verify(desk.audit("cup"))


@pytest.mark.parametrize("players", [2, 3])
def test_a_spent_budget_stays_finished_after_a_disqualification(desk, players):
    desk.bots(1, 2, 3, 4, 5)
    desk.write(budget=80, players=players, rules={"die": 9})
    desk.play("cup")
    desk.rule("cup", "disqualify", "b5")
    assert (desk.states(), desk.table("cup")["unfinished"]) == ({"cup": "played"}, False)
    assert desk.play("cup")["played"] == 0
    desk.verify(desk.audit("cup"))


def test_a_budget_and_a_round_robin_keep_results_of_their_own(desk):
    desk.bots(1, 2, 3, 4, 5)
    desk.write(budget=80, rules={"die": 9})
    assert desk.play()["played"] == 80
    desk.write(deals=3, rules={"die": 9})
    assert "another budget setting" in desk.run("ladder").said
    assert desk.table()["games"] == 60
    desk.write(budget=120, rules={"die": 9})
    again = desk.play()
    assert (again["games"], again["played"], again["unfinished"]) == (120, 40, False)


def test_results_on_duplicate_deals_stay_readable_and_the_run_says_how(desk):
    desk.bots(1, 2)
    desk.write(duplicate=True)
    desk.play()
    old = desk.games()
    desk.write()
    assert "Add duplicate = true to the file to read or continue them." in desk.run("ladder").said
    assert desk.games() != old
    desk.write(duplicate=True)
    assert desk.games() == old


def test_a_dry_run_of_a_season_that_is_due_writes_nothing(desk):
    desk.bots(1, 2)
    desk.write(past("Heats"))
    before = files_of(desk)
    assert "To play: 2 games" in desk.run("ladder", "--season", "Heats", "--dry-run").said
    assert files_of(desk) == before


def test_a_patch_that_changes_played_matches_needs_to_be_meant(desk):
    desk.bots(1, 2, 3)
    desk.play("cup")
    (desk.folder / "digits.py").write_text(GAME.replace("int(action)", "int(action) % 3"))
    before = desk.table("cup")
    assert "changes 2 played matches" in desk.rule("cup", "patch", status=2)
    preview = desk.rule("cup", "patch", "--dry-run")
    assert "2 of 6 games still count, and 4 are to be played" in preview and "Nothing was recorded" in preview
    assert desk.table("cup") == before
    desk.rule("cup", "patch", "--rematch")
    assert desk.play("cup")["played"] == 4
    desk.verify(desk.audit("cup"))


def test_an_impossible_plan_is_refused_before_any_bot_is_built(desk):
    desk.bots(*range(10))
    desk.write(meetings=100_000)
    assert "Lower `meetings`" in desk.run("ladder", "--season", "cup", status=2).said
    assert (desk.runner.trials, desk.states()) == (0, {})


@pytest.mark.parametrize("ruling", [("disqualify", "b3"), ("unfreeze",)], ids=lambda words: words[0])
def test_a_ruling_that_is_cut_off_leaves_nothing(desk, ruling):
    desk.bots(1, 2, 3)
    desk.write(past("Heats"), past("Final", best=2))
    tables = [desk.play("Heats") | {"played": 0}, desk.play("Final") | {"played": 0}]
    with mock.patch(
        "referee.tournament.drawing.review", side_effect=sqlite3.OperationalError("disk I/O error")
    ):
        desk.rule("Heats" if ruling[0] == "disqualify" else "Final", *ruling, status=1)
    assert [desk.table("Heats"), desk.table("Final")] == tables


def test_a_ruling_during_play_stops_it_and_nothing_stale_is_saved(desk):
    desk.bots(1, 2, 3, 4)
    save, rulings = Store.save_part, []

    def save_and_rule(store, season, *rest):
        save(store, season, *rest)
        if not rulings:
            rulings.append(make(desk.ladder, store, season, "disqualify", ["b4"], "Copied.", print))

    with mock.patch.object(Store, "save_part", save_and_rule):
        assert "planned again" in desk.run("ladder", "--season", "cup").said
    assert desk.places("cup") == {"b3": 1, "b2": 2, "b1": 3}


def test_close_and_rule_name_the_season_where_there_are_several(desk):
    desk.bots(1, 2)
    desk.play("spring"), desk.play("autumn")
    assert "spring, autumn" in desk.run("close", status=2).said
    assert "spring, autumn" in desk.run("rule", "disqualify", "b1", "--reason", "No.", status=2).said
    assert set(desk.states().values()) == {"played"}


@pytest.mark.parametrize("label", ["", "cup"])
def test_results_from_docker_never_go_on_as_plain_processes(desk, label):
    desk.bots(1, 2)
    desk.write(bots=[], house_bots=["bots/*"])
    desk.runner.kind = "docker"
    desk.play(label)
    with mock.patch("referee.sandbox.opening.open_sandbox", side_effect=HostError("Docker does not answer.")):
        done = CliRunner().invoke(referee, ["ladder", str(desk.file), "--season", label])
    assert "Docker does not answer." in str(done.exception)
    assert desk.table(label)["sandbox"] == "docker"


@pytest.mark.parametrize("players", [2, 4])
def test_no_deal_is_played_twice_across_a_resume_a_rematch_and_a_new_version(desk, players):
    dealt, play = [], desk.runner.play

    async def noting_deals(spec, entrants, progress):
        result = await play(spec, entrants, progress)
        dealt.extend(
            deal_key(spec.key, deal, leg, spec.duplicate) for leg in range(players) for deal in spec.deals
        )
        return result

    desk.runner.play = noting_deals
    desk.bots(1, 2, 3, 4, 5)
    desk.write(players=players, deals=2)
    desk.runner.matches_left, desk.runner.slots = 3, 1
    desk.run("ladder", "--season", "cup", status=130)
    desk.runner.matches_left = 999
    desk.play("cup")
    desk.rule("cup", "rematch", desk.games("cup")[0]["match"])
    desk.bots(b1=7)
    desk.write(players=players, deals=3)
    desk.play("cup"), desk.play("next"), desk.play()
    games = [game for label in ("cup", "next", "") for game in desk.games(label)]
    assert len(set(dealt)) == len(dealt) > len(games)
    assert len({game["deal"] for game in games}) == len(games)
    assert {bytes.fromhex(game["deal_key"]) for game in games} <= set(dealt)


def test_a_listed_season_keeps_its_entries_when_their_folders_go(desk):
    desk.bots(1, 2, 3)
    desk.write(now("Heats"))
    desk.play("Heats")
    shutil.rmtree(desk.folder / "bots/b3")
    desk.rule("Heats", "rematch", desk.match_of("Heats", "b3", "b1"))
    assert desk.play("Heats")["played"] == 2 and desk.places("Heats")["b3"] == 1
