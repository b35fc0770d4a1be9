"""Files that released versions wrote. Never write them again: add a folder for each new format."""

import json
import shutil
from pathlib import Path

import pytest

from referee.bots.entrant import read_shelved
from tests.ladders import exported, referee


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda folder: folder.name)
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
