import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from referee.play.match import MatchResult
from referee.play.packing import GamePacker
from referee.play.records import Played
from referee.workbench.compare import advantages, batches, score_leads, tables_for
from tests.ladders import referee
from tests.workbench.bots import PROCESS, changed_kit, choosing, terms


def compared(*arguments):
    return json.loads(referee("compare", *arguments, "--seed", 1, "--format", "json", *PROCESS).stdout)


def one_deal(legs):
    packer = GamePacker(True)
    for scores, ranks in legs:
        packer.add(Played([], scores, ranks, [], []))
    return MatchResult(*packer.finish(), [], 0, True)


@pytest.mark.slow
def test_a_stronger_bot_is_found_early_with_its_interval_and_error_rates():
    shown = referee("compare", "tips", "gentle", "--seed", 1, *PROCESS).stdout
    assert shown.startswith("Better: tips is stronger than gentle.\nDifference: +")
    assert "95% confidence" in shown
    assert 'at most 2.5% for a false "better"' in shown
    result = compared("gentle", "tips", "--jobs", 1)
    assert result["decision"] == "worse"
    assert result["low"] < result["elo"] < result["high"] < 0
    assert result["games"] == 2 * result["deals"] <= 200


@pytest.mark.slow
def test_against_a_field_both_get_the_same_deals_and_the_cap_holds():
    # Any difference in deals, opponents or their seeds would move the estimate off zero.
    result = compared("tips", "tips", "--against", "random", "hasty", "--max-games", 87)
    assert (result["decision"], result["games"], result["deals"], result["elo"]) == ("undecided", 80, 10, 0)
    assert result["against"] == ["random", "hasty"]


@pytest.mark.slow
def test_equal_bots_are_similar_within_the_margin():
    assert compared("hasty", "hasty", "--margin", 250)["decision"] == "similar"


@pytest.mark.slow
def test_faults_are_explained_and_namesakes_go_by_their_paths(tmp_path):
    choosing(tmp_path / "new", "return 'no'")
    choosing(tmp_path / "old")
    options = ("--ladder", terms(tmp_path, game="dice.py"), "--max-games", 20, *PROCESS)
    shown = referee("compare", "new/mine", "old/mine", *options, cwd=tmp_path).stdout
    assert "new/mine lost games by faults (20 illegal). The first: illegal" in shown
    assert "old/mine lost" not in shown


@pytest.mark.parametrize("players", [2, 3, 4, 5])
@pytest.mark.parametrize("field", [0, 1, 3, 6])
def test_the_tables_favour_neither_bot_nor_any_of_the_field(players, field):
    def seatings(tables):
        return {table[turn:] + table[:turn] for table in tables for turn in range(players)}

    tables = tables_for(players, field)
    assert seatings(tables) == seatings(
        tuple({0: 1, 1: 0}.get(bot, bot) for bot in table) for table in tables
    )
    seats = Counter(bot for table in tables for bot in table if bot > 1)
    assert len(seats) == field
    assert field < players or len(set(seats.values())) == 1


def test_an_advantage_follows_the_bot_round_the_table():
    # The first bot sits in seat 0, then 2, then 1. It beats both, loses to both, and beats one and ties one.
    result = one_deal([([0] * 3, ranks) for ranks in ([1, 2, 3], [1, 2, 3], [1, 1, 3])])
    assert advantages((0, 2, 3), result, margin=False) == pytest.approx([1 / 6])
    assert advantages((1, 2, 3), result, margin=False) == pytest.approx([-1 / 6])


def test_where_the_margin_counts_a_deal_goes_by_its_totals():
    legs = [([9, 0], [1, 2]), ([1, 0], [1, 2])]
    assert [advantages((0, 1), one_deal(legs), margin) for margin in (False, True)] == [0, 1]


def test_batches_cover_each_deal_once():
    assert [deal for batch in batches(1234, 20) for deal in batch] == list(range(1234))


@pytest.mark.slow
def test_players_sets_the_size_of_the_table():
    result = compared("tips", "tips", "--against", "random", "--players", 3, "--max-games", 13)
    assert (result["games"], result["deals"]) == (12, 2)


@pytest.mark.slow
def test_scores_decide_where_the_margin_counts_and_the_ladder_file_can_say_otherwise(tmp_path):
    """One bot keeps only a six, and the other only a one or a two: more wins, but half the points."""
    choosing(tmp_path, "return 'keep' if view['die'] == 6 else 'fold'", name="patient")
    choosing(tmp_path, "return 'keep' if view['die'] <= 2 else 'fold'", name="thief")
    bots = (tmp_path / "patient", tmp_path / "thief", "--ladder", terms(tmp_path, game="dice.py"))
    result = compared(*bots)
    assert (result["decision"], result["rank_by"]) == ("better", "score")
    assert result["mean_score_low"] < 0.5 < result["mean_score_high"] and result["deals"] >= 200
    shown = referee("compare", *bots, "--max-games", 20, *PROCESS).stdout
    assert re.search(r"Difference: \S+ points a game, between .*judged on 200 deals", shown, re.DOTALL)
    terms(tmp_path, 'rank_by = "elo"', game="dice.py")
    assert compared(*bots, "--max-games", 20)["rank_by"] == "elo"


def test_a_lead_in_score_leaves_out_the_field():
    scores = np.array([[[5, 100], [3, -100]], [[1, 7], [2, 7]]])
    assert score_leads([(0, 2), (1, 2)], scores).tolist() == [2, -1]


@pytest.mark.slow
def test_saved_games_are_those_that_were_judged_and_keep_their_notes(tmp_path):
    bot = changed_kit(tmp_path, "json.dumps(reply)", "json.dumps(reply | {'note': 'my plan'})")
    result = compared(bot, "tips", "--against", "hasty", "--max-games", 8, "--save", tmp_path / "games")
    games = [json.loads(line) for line in (tmp_path / "games").read_text().splitlines()]
    assert len({game["id"] for game in games}) == result["games"] == 8
    assert "my plan" in referee("replay", tmp_path / "games", games[0]["id"]).stdout


@pytest.mark.parametrize(
    "command", ["match --deals 3", "compare --max-games 6", "compare --max-games 6 --save=-a"]
)
@pytest.mark.slow
def test_the_advice_on_a_crash_reproduces_it_as_printed(tmp_path, command):
    bot = choosing(tmp_path, "assert choose.calls < 3, 'my rare bug'")
    (tmp_path / "my game").mkdir()
    file = terms(tmp_path / "my game", game="dice.py").relative_to(tmp_path)
    here = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    shown = referee(*command.split(), "random", bot, "--ladder", file, *PROCESS, **here).stdout
    advice = re.search(r"mine was sent up to its first fault: referee (.*)", shown)[1]
    lines = referee(*shlex.split(advice), **here).stdout
    again = subprocess.run([sys.executable, bot / "main.py"], input=lines, capture_output=True, text=True)
    assert "AssertionError: my rare bug" in again.stderr
