"""`referee ladder` from end to end."""

import csv
import io
import json
import os
import shutil
from collections import Counter

import pytest

from referee.shipped import SAMPLE_BOTS, house_bots
from tests.ladders import SHORT_GAME, exported, play, referee, row_of, write_ladder
from tests.play.zoo.keeper import write_bot

NO_DOCKER = os.environ | {"DOCKER_HOST": "unix:///nonexistent/docker.sock"}


def edit(bot):
    with (bot / "main.py").open("a") as script:
        script.write("# changed\n")


@pytest.mark.slow
def test_a_seeded_ladder_is_the_same_on_any_number_of_jobs_and_in_either_sandbox(engine, tmp_path):
    file = write_ladder(tmp_path, seed="s", deals=5)
    runs = [
        play(file, "--jobs", jobs, "--data", tmp_path / f"{sandbox}{jobs}", sandbox=sandbox)
        for sandbox, jobs in [("process", 1), ("process", 2), ("docker", 2)]
    ]
    assert runs[0] == runs[1] == runs[2] | {"sandbox": "process"}
    assert (runs[2]["sandbox"], runs[2]["games"], runs[2]["played"]) == ("docker", 30, 30)


@pytest.mark.slow
def test_without_a_seed_each_results_folder_has_its_own_deals(tmp_path):
    file = write_ladder(tmp_path, ["random", "tips"], SHORT_GAME)
    keys = set()
    for folder in "ab":
        play(file, "--data", tmp_path / folder)
        keys |= {game["deal_key"] for game in exported(file, "--data", tmp_path / folder)}
    assert len(keys) == 8
    assert (tmp_path / "a").stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_the_standings_agree_with_the_export_and_with_rating_it_afresh(tmp_path):
    file = write_ladder(
        tmp_path,
        ["random", "tips", "counter", "hasty"],
        SHORT_GAME,
        players=3,
        meetings=2,
        deals=3,
        duplicate=True,
    )
    standings, games = play(file), exported(file)
    assert standings["games"] == len(games) == len({game["id"] for game in games})
    for deal in {game["deal"] for game in games}:
        rotations = [game for game in games if game["deal"] == deal]
        assert len({game["deal_key"] for game in rotations}) == 1
        assert len({(seat, bot) for game in rotations for seat, bot in enumerate(game["bots"])}) == 9
    wins = Counter(game["bots"][game["ranks"].index(1)] for game in games if game["ranks"].count(1) == 1)
    assert {row["bot"]: row["wins"] for row in standings["standings"] if row["wins"]} == wins
    (tmp_path / "games.csv").write_text(text := referee("export", file, "--format", "csv").stdout)
    assert text.startswith("game,match,deal,bot,rank,score\n")
    rated = json.loads(referee("rate", tmp_path / "games.csv", "--format", "json").stdout)
    by_ranks_alone = {"house": False} | dict.fromkeys(["mean_score", "mean_score_low", "mean_score_high"])
    assert rated["standings"] == [row | by_ranks_alone for row in standings["standings"]]


@pytest.mark.slow
def test_a_second_run_plays_only_what_is_missing(tmp_path):
    def run(house, **settings):
        standings = play(
            write_ladder(tmp_path, house, settings.pop("extra", SHORT_GAME), bots=["mine"], **settings)
        )
        return standings["played"], standings["games"]

    mine = shutil.copytree(house_bots()["tips"], tmp_path / "mine")
    original = (mine / "main.py").read_text()
    assert run(["random", "hasty"]) == (12, 12)
    assert run(["random", "hasty"]) == (0, 12)
    assert run(["random", "hasty", "gentle"]) == (12, 24), "a new bot"
    edit(mine)
    assert run(["random", "hasty", "gentle"]) == (12, 24), "a changed bot"
    assert run(["random", "hasty"]) == (0, 12), "a removed bot"
    (mine / "main.py").write_text(original)
    assert run(["random", "hasty"]) == (0, 12), "an old version again"
    assert run(["random", "hasty"], deals=3) == (6, 18), "more deals"
    assert run(["random", "hasty"], deals=3, meetings=2) == (18, 36), "more meetings"
    assert run(["random", "hasty"], deals=1) == (0, 36), "results are never dropped"
    assert run(["random", "hasty"], extra=SHORT_GAME + "[limits]\nmove_ms = 99") == (12, 12), "other limits"
    assert len(list((tmp_path / "ladder.results" / "sources").iterdir())) == 5


@pytest.mark.slow
def test_a_changed_bot_takes_over_its_tables_with_new_deals_and_owners_sit_apart(tmp_path):
    mine = shutil.copytree(house_bots()["tips"], tmp_path / "mine")
    extra = SHORT_GAME + '[owners]\nteam = ["mine", "hasty"]'
    file = write_ladder(
        tmp_path, ["random", "hasty", "gentle"], extra, bots=["mine"], players=3, meetings=1, deals=1
    )
    play(file)
    before = exported(file)
    edit(mine)
    standings, after = play(file), exported(file)
    assert [game["bots"] for game in before] == [game["bots"] for game in after]
    for old, new in zip(before, after, strict=True):
        assert (old["deal_key"] != new["deal_key"]) == ("mine" in new["bots"])
        assert not {"mine", "hasty"} <= set(new["bots"])
    assert [(row["bot"], row["rank"]) for row in standings["standings"] if row["rank"]] == [("mine", 1)]


def test_a_dry_run_says_what_would_be_played_and_writes_nothing(tmp_path):
    file = write_ladder(tmp_path)
    done = referee("ladder", file, "--dry-run", "--sandbox", "process")
    assert "Keeping 0 games. To play: 12 games in 3 matches." in done.stderr
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.slow
def test_seasons_have_their_own_secrets_and_show_the_change_in_rank(tmp_path):
    bots = [write_bot(tmp_path / "a", "card_not_held"), write_bot(tmp_path / "b", "honest")]
    file = write_ladder(tmp_path, [], SHORT_GAME, bots=bots, deals=4)
    spring = play(file, "--season", "spring")
    write_bot(tmp_path / "a", "honest"), write_bot(tmp_path / "b", "card_not_held")
    autumn = play(file, "--season", "autumn")
    assert spring["secret_hash"] != autumn["secret_hash"]
    assert [(row["bot"], row["change"]) for row in autumn["standings"]] == [("a", 1), ("b", -1)]
    assert (row_of(autumn, "b")["faults"], row_of(autumn, "b")["abandoned_legs"]) == ({"illegal": 8}, 2)
    earlier = json.loads(referee("standings", file, "--season", "spring", "--format", "json").stdout)
    assert earlier == spring | {"played": 0}
    write_ladder(tmp_path, [], "", bots=bots)
    assert "rules" in referee("ladder", file, "--season", "autumn", "--sandbox", "process", status=2).stderr


@pytest.mark.slow
def test_a_guessable_seed_is_refused_for_a_season_and_never_has_its_hash_shown(tmp_path):
    for seed in ("0123456789abcdef" * 4, "spring 2030"):
        file = write_ladder(tmp_path, ["random", "tips"], SHORT_GAME, seed=seed)
        assert "guessable" in referee("ladder", file, "--season", "s", status=2).stderr
    assert play(file)["secret_hash"] is None
    assert "--season" in referee("close", file, status=2).stderr


@pytest.mark.slow
def test_hostile_names_and_output_stay_text_in_every_format(tmp_path):
    names = ["=cmd|'x'!A1", "\x1b[31m\x9b\u202e<b>*red*"]
    bots = [
        write_bot(tmp_path / name, bot)
        for name, bot in zip(names, ["honest", "terminal_escapes"], strict=True)
    ]
    file = write_ladder(tmp_path, ["random"], SHORT_GAME + '[anchor]\nbot = "random"\nelo = 1000', bots=bots)
    standings = play(file)
    assert {row["bot"] for row in standings["standings"]} == {*names, "random"}
    assert row_of(standings, "random")["elo"] == 1000
    outputs = {
        style: referee("standings", file, "--format", style).stdout for style in ("table", "json", "csv")
    }
    outputs["markdown"] = referee("standings", file, "--format", "markdown", "--cross-table").stdout
    outputs["logs"] = referee("logs", file, names[1]).stdout
    outputs["export"] = referee("export", file).stdout + referee("export", file, "--format", "csv").stdout
    for output in outputs.values():
        assert "red" in output and all(line.isprintable() for line in output.split("\n"))
    assert "'=cmd|'x'!A1" in [row["bot"] for row in csv.DictReader(io.StringIO(outputs["csv"]))]
    assert r"\<b\>\*red\*" in outputs["markdown"] and r"=cmd\|" in outputs["markdown"]
    assert "at move 0: protocol" in outputs["logs"] and r"\x1b]0;owned" in outputs["logs"]


def test_the_cross_table_gives_each_pairs_score(tmp_path):
    file = write_ladder(
        tmp_path, ["random", "tips"], SHORT_GAME, bots=[write_bot(tmp_path / "bad", "debug_text")]
    )
    play(file)
    scores = json.loads(referee("standings", file, "--cross-table", "--format", "json").stdout)[
        "head_to_head"
    ]
    assert (
        scores["bad"] == {"random": 0, "tips": 0} and scores["tips"]["random"] + scores["random"]["tips"] == 1
    )


def test_without_docker_house_bots_run_as_processes_and_it_is_said(tmp_path):
    done = referee("ladder", write_ladder(tmp_path, extra=SHORT_GAME), "--format", "json", env=NO_DOCKER)
    assert json.loads(done.stdout)["sandbox"] == "process"
    assert "No Docker engine answers" in done.stderr and "as plain processes" in done.stderr


@pytest.mark.parametrize("lacking", ["engine", "image"])
def test_without_a_sandbox_an_untrusted_bot_never_runs(request, tmp_path, lacking):
    (tmp_path / "entry.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    if lacking == "image":
        request.getfixturevalue("engine")
    file = write_ladder(tmp_path, bots=["entry.py"], extra='[docker]\nbase_image = "127.0.0.1:1/none"')
    done = referee("ladder", file, status=1, env=NO_DOCKER if lacking == "engine" else None)
    assert ("No Docker engine" if lacking == "engine" else "could not pull") in done.stderr
    assert "--sandbox process" in done.stderr and not (tmp_path / "ran").exists()


def test_a_language_with_no_image_leaves_out_only_its_own_bots(engine, tmp_path):
    (tmp_path / "gem.rb").write_text("puts 1")
    ruby = '[languages.ruby]\nextensions = [".rb"]\nimage = "127.0.0.1:1/none"\nrun = ["ruby"]'
    standings = play(
        write_ladder(tmp_path, ["random", "tips"], SHORT_GAME + ruby, bots=["gem.rb"]), sandbox="docker"
    )
    assert (standings["games"], [left["bot"] for left in standings["excluded"]]) == (4, ["gem"])
    assert "languages.ruby.image" in standings["excluded"][0]["reason"]


@pytest.mark.slow
def test_every_kit_builds_and_plays_with_no_fault(engine, tmp_path):
    standings = play(SAMPLE_BOTS.parent / "ladders" / "polyglot.toml", "--data", tmp_path, sandbox="docker")
    assert standings["excluded"] == []
    kits = ["python", "javascript", "c", "cpp", "java", "go", "rust", "bash", "dockerfile"]
    kits += ["typescript", "csharp", "kotlin", "ruby", "haskell"]
    assert {row["bot"]: row["faults"] for row in standings["standings"]} == {kit: {} for kit in kits}
