"""Tables ordered by mean score, in every format."""

import csv
import json
import math
import re
from itertools import combinations

import attrs
import pytest

from referee.report.tables import render
from referee.season.plan import Table
from referee.season.standings import season_standings
from tests.ladders import exported, play, referee
from tests.rating.seasons import play_owed, season_of
from tests.workbench.bots import choosing, terms

BOTS = ("patient", "thief", "timid")


def blinds_and_stacks(bots, deal, _):
    """The thief steals a chip in nine deals of ten, and loses a hundred to the patient bot in the tenth."""
    pair = set(bots)
    gain = {"thief": 1} if "thief" in pair else {"patient": 1}
    if pair == {"patient", "thief"} and deal % 10 == 0:
        gain = {"patient": 100}
    ((winner, chips),) = gain.items()
    return [chips if bot == winner else -chips for bot in bots]


def standings_of(scores_of=blinds_and_stacks, bots=BOTS, margin=True, edit=lambda part: part, **terms):
    tables = tuple(Table(pair, 0) for pair in combinations(bots, 2))
    season = season_of(bots, margin=margin, **{"tables": tables, "deals": 100, "rank_by": "score"} | terms)
    parts = {match: [edit(part)] for match, (part,) in play_owed(season, {}, scores_of).items()}
    return season_standings("Cup", season, parts, None)


def rows_of(standings):
    return json.loads(render(standings, "json"))["standings"]


def test_whoever_takes_the_chips_is_first_however_few_deals_it_wins():
    rows = rows_of(standings_of())
    assert [(row["rank"], row["bot"], row["mean_score"]) for row in rows] == [
        (1, "patient", 5.05),
        (2, "timid", -1),
        (3, "thief", -4.05),
    ]
    # Half of its deals are worth 100 one time in ten and else -1, and the other half always 1.
    error = 101 * math.sqrt(0.1 * 0.9 / 99) / 2
    assert rows[0]["mean_score_high"] - 5.05 == pytest.approx(1.972 * error, rel=0.002)
    assert rows[1]["beats_next"] == pytest.approx(0.976, abs=0.002)
    assert rows[2]["beats_next"] is None


def test_a_season_ranked_by_elo_keeps_that_order_and_shows_the_scores_too():
    rows = rows_of(standings_of(rank_by="elo"))
    assert [(row["bot"], row["mean_score"]) for row in rows] == [
        ("thief", -4.05),
        ("patient", 5.05),
        ("timid", -1),
    ]


def test_every_format_shows_the_mean_score():
    standings = standings_of()
    for style in ("table", "markdown"):
        shown = render(standings, style, cross_table=True).replace("|", " ")
        assert re.search(r"Mean score +95% interval +Beats next", shown)
        assert re.search(r"1 +patient +5\.\d +2\.0 to 8\.1 +>99%", shown)
        assert re.search(r"\(1\) patient +1\.0 +9\.1", shown)
    first = next(csv.DictReader(render(standings, "csv").splitlines()))
    assert (first["bot"], first["mean_score"]) == ("patient", "5.05")
    assert "patient,,1.0,9.1" in render(standings, "csv", cross_table=True)


def test_results_by_seat_show_unequal_roles():
    def attacker_wins(bots, *_):
        return [5 if bots[0] == "a" else 3, 1]

    standings = standings_of(attacker_wins, ("a", "b"))
    assert json.loads(render(standings, "json", by_seat=True))["by_seat"]["a"] == [
        {"seat": 0, "games": 100, "wins": 100, "score": 1, "mean_score": 5},
        {"seat": 1, "games": 100, "wins": 0, "score": 0, "mean_score": 1},
    ]
    assert re.search(r"\(all bots\) +4\.0+ +1\.0+", render(standings, "table", by_seat=True))
    assert "b,0,100,100,1.0,3.0" in render(standings, "csv", by_seat=True)


def test_a_forfeit_gets_the_lowest_score_where_the_game_names_none():
    def quitter_forfeits(bots, deal, _):
        return [math.nan if bot == "quitter" else -7 if deal == 0 else 3 for bot in bots]

    rows = rows_of(standings_of(quitter_forfeits, ("quitter", "stayer"), margin=False))
    assert [(row["bot"], row["mean_score"]) for row in rows] == [("stayer", 2.9), ("quitter", -7)]


def test_equal_mean_scores_share_a_rank():
    rows = rows_of(standings_of(lambda *_: [0.1, 0.7]))
    assert [(row["rank"], row["beats_next"]) for row in rows] == [(1, 0.5), (1, 0.5), (1, None)]


def test_matches_stored_without_scores_are_still_rated():
    standings = standings_of(margin=False, rank_by="elo", edit=lambda part: attrs.evolve(part, scores=b""))
    assert [(row["bot"], row["mean_score"]) for row in rows_of(standings)][:1] == [("thief", None)]
    assert "Score in each seat" in render(standings, "table", cross_table=True, by_seat=True)


@pytest.mark.parametrize("unit", [1e-9, 1e200])
def test_scores_of_any_size_give_the_same_table(unit):
    rows = rows_of(standings_of(lambda *game: [unit * chips for chips in blinds_and_stacks(*game)]))
    for row, plain in zip(rows, rows_of(standings_of()), strict=True):
        assert row["mean_score_high"] / unit == pytest.approx(plain["mean_score_high"], rel=1e-5)


@pytest.mark.parametrize("style", ["table", "json", "csv", "markdown"])
def test_a_season_with_no_games_has_an_empty_table(style):
    assert "patient" not in render(standings_of(tables=()), style, cross_table=True, by_seat=True)


@pytest.mark.slow
def test_a_real_ladder_where_the_margin_counts_is_ranked_by_score_on_the_site_too(tmp_path):
    """One bot keeps only a six, and the other only a one or a two: more wins, but half the points."""
    choosing(tmp_path, "return 'keep' if view['die'] == 6 else 'fold'", name="patient")
    choosing(tmp_path, "return 'keep' if view['die'] <= 2 else 'fold'", name="thief")
    file = terms(tmp_path, 'bots = ["patient", "thief"]\ndeals = 1000\nseed = "1"', game="dice.py")
    first, second = play(file)["standings"]
    assert first["bot"] == "patient" and first["wins"] < second["wins"]
    scores = [game["scores"][game["bots"].index("patient")] for game in exported(file)]
    assert first["mean_score"] == pytest.approx(sum(scores) / 2000)
    referee("site", file, "--out", tmp_path / "site")
    (page,) = (tmp_path / "site").rglob("bots/patient*.html")
    for text in (page.read_text(), (tmp_path / "site/index.html").read_text()):
        assert "Mean score" in text and ">Elo<" not in text
        low, high = map(float, re.search(r"<small>(\S+) to (\S+)</small>", text).groups())
        assert (low, high) == pytest.approx((first["mean_score_low"], first["mean_score_high"]), abs=0.006)
