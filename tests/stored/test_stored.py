"""Files that released versions wrote. Never write them again: add a folder for each new format."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from referee.bots.entrant import read_shelved
from referee.store.teams import open_teams
from tests.contests import close_and_verify, names, standings_of
from tests.ladders import exported, play, referee

STORED = Path(__file__).parent


@pytest.fixture(params=sorted(STORED.glob("format-*")), ids=lambda folder: folder.name)
def old(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "old")


def read(old, *command):
    return referee(command[0], old / "cup.toml", *command[1:], "--data", old / "results").stdout


def test_results_open_whole(old):
    games = [json.loads(line) for line in (old / "export.jsonl").read_text().splitlines()]
    now = exported(old / "cup.toml", "--data", old / "results")
    assert all(then.items() <= game.items() for then, game in zip(games, now, strict=True))
    rows = json.loads(read(old, "standings", "--format", "json"))["standings"]
    for then, row in zip(json.loads((old / "standings.json").read_text())["standings"], rows, strict=True):
        assert all(row[key] == then[key] for key in ("bot", "games", "wins", "score", "faults"))
    assert "illegal" in read(old, "logs", "Okapi")


def test_an_audit_verifies_and_an_export_replays(old):
    assert (
        "Verified: 12 games"
        in referee("verify", old / "audit.jsonl", "--export", old / "export.jsonl").stdout
    )
    first = json.loads((old / "export.jsonl").read_text().splitlines()[0])
    assert "Round 23" in referee("replay", old / "export.jsonl", first["id"]).stdout


def test_teams_and_their_uploads_open(old):
    listing = referee("teams", "list", old / "cup.toml", "--format", "json", "--data", old / "results").stdout
    (team,) = json.loads(listing)
    source = read_shelved(old / "results" / "sources" / f"{team['digest']}.tar.gz", team["digest"])
    assert (team["team"], team["version"], list(source.files)) == ("Okapi", 1, ["cheat.py"])


def test_reading_leaves_an_older_format_as_it_is(old):
    before = (old / "results" / "results.sqlite").read_bytes()
    read(old, "standings")
    assert (old / "results" / "results.sqlite").read_bytes() == before


@pytest.mark.slow
def test_a_season_begun_in_format_1_is_finished_closed_and_verified(tmp_path):
    """It is owed one match, by a ruling. Its bots are only in its results folder."""
    old = shutil.copytree(STORED / "open-season-1", tmp_path / "old")
    before = json.loads((old / "standings.json").read_text())
    after = json.loads(read(old, "ladder", "--season", "spring", "--sandbox", "process", "--format", "json"))
    assert (before["unfinished"], after["unfinished"], after["played"]) == (True, False, 6)
    assert after["games"] == before["games"] + 6
    read(old, "close", "--out", old / "audit")
    verified = referee(
        "verify", old / "audit", "--hash", before["secret_hash"], "--export", old / "export.jsonl"
    )
    assert "Verified: 24 games" in verified.stdout
    assert "the hash does not fix this season's terms" in verified.stdout


@pytest.mark.parametrize("seats", [2, 4])
def test_a_seeded_ladder_gives_the_games_of_release_1(engine, tmp_path, seats):
    file = shutil.copytree(STORED / "seeded-1", tmp_path / "old") / f"seats-{seats}.toml"
    file.write_text(f"duplicate = true\n{file.read_text()}")
    play(file, "--data", tmp_path, sandbox="docker")
    then = gzip.decompress(file.with_suffix(".jsonl.gz").read_bytes()).decode()
    now = referee("export", file, "--data", tmp_path).stdout
    assert now == then.replace('"sandbox":"process"', '"sandbox":"docker"')


def copy_of(sample, tmp_path):
    file = shutil.copytree(STORED / sample, tmp_path / "old") / "ladder.toml"
    if sample == "private-2":  # the upgrade step
        file.write_text(f'private = ["**"]\n{file.read_text()}')
    return file


def as_stored(file, label):
    return json.loads(file.with_name(f"{label}.standings.json").read_text())


def assert_opens_whole(file, label):
    then, now = as_stored(file, label), standings_of(file, "--season", label)
    for key in ("games", "excluded", "unfinished", "secret_hash", "closed", "rulings"):
        assert now[key] == then[key]
    for old, new in zip(then["standings"], now["standings"], strict=True):
        assert old.items() <= new.items()
    assert (
        referee("export", file, "--season", label).stdout
        == file.with_name(f"{label}.export.jsonl").read_text()
    )


def finish_and_verify(file, label):
    after = play(file, "--season", label)
    assert not after["unfinished"] and after["secret_hash"] == as_stored(file, label)["secret_hash"]
    assert "Verified" in close_and_verify(file, label, "--export", file.with_name(f"{label}.export.jsonl"))
    return after


@pytest.mark.parametrize("sample", ["budget-2", "patch-2", "private-2"])
def test_a_season_of_format_2_opens_and_is_finished_on_its_duplicate_deals(tmp_path, sample):
    assert_opens_whole(file := copy_of(sample, tmp_path), "cup")
    after = finish_and_verify(file, "cup")
    assert after["played"] > 0 and after["rulings"] == as_stored(file, "cup")["rulings"]
    assert 2 * len({game["deal_key"] for game in exported(file)}) == after["games"]


@pytest.mark.slow
def test_a_served_contest_of_format_2_opens_and_is_finished(tmp_path):
    file = copy_of("final-2", tmp_path)
    for label in ("Sprint", "Heats", "Final"):
        assert_opens_whole(file, label)
    with open_teams(file.with_suffix(".results")) as teams:
        assert all(map(teams.with_token, json.loads(file.with_name("tokens.json").read_text()).values()))
    assert "Verified" in referee("verify", file.with_name("Sprint.audit.jsonl"), "--run-game-code").stdout
    assert finish_and_verify(file, "Final")["rulings"] == as_stored(file, "Final")["rulings"]
    assert finish_and_verify(file, "Heats")["played"] == 0
    assert names(play(file, "--season", "Encore")) and "Verified" in close_and_verify(file, "Encore")
    assert "Verified" in close_and_verify(file, "Sprint")

    file.write_text(file.read_text().replace("hidden = true", ""))
    referee("release", file, "--season", "Final")
    referee("site", file, "--out", tmp_path / "site")
    listing = (tmp_path / "site" / "seasons.html").read_text()
    assert "Final" in listing and "Encore" not in listing


def test_a_contest_of_format_3_opens_verifies_and_is_finished(tmp_path):
    file = copy_of("contest-3", tmp_path)
    for label in ("Heats", "Marks", "Cup", "Marathon", "Final"):
        assert_opens_whole(file, label)
    for audit in ("Heats", "Marks", "Cup"):
        assert "Verified" in referee("verify", file.with_name(f"{audit}.audit.jsonl")).stdout
    for label in ("Marathon", "Final"):
        assert finish_and_verify(file, label)["played"] > 0
    with open_teams(file.with_suffix(".results")) as teams:
        assert all(map(teams.with_token, json.loads(file.with_name("tokens.json").read_text()).values()))
