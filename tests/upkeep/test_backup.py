"""Backups of folders that are damaged or read-only, and backups that are killed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from referee.bots.entrant import shelf_path
from referee.store.teams import open_teams
from referee.teams.roster import add_teams
from tests.contests import digits_ladder, ladder_with, upload
from tests.ladders import play, referee

STORED = Path(__file__).parent.parent / "stored"


@pytest.fixture
def ladder(tmp_path):
    (tmp_path / "contest").mkdir()
    ladder = ladder_with(tmp_path / "contest")
    add_teams(ladder, ["ants", "bees"])
    return ladder


@pytest.fixture
def played(tmp_path):
    (tmp_path / "contest").mkdir()
    play(file := digits_ladder(tmp_path / "contest", [1, 2]), "--season", "cup")
    return file


def test_results_that_are_cut_short_are_named_and_not_backed_up(played, tmp_path):
    database = played.with_suffix(".results") / "results.sqlite"
    os.truncate(database, database.stat().st_size - 100)
    for command in (["backup", played, "--out", tmp_path / "copy"], ["status", played]):
        told = referee(*command, status=1).stderr
        assert "results.sqlite" in told and "It is damaged" in told
    assert os.listdir(tmp_path) == ["contest"]


def test_a_lost_source_is_named_with_its_owner_and_the_rest_is_saved(ladder, tmp_path):
    sent = [upload(ladder, team, note) for team, note in (("ants", "a"), ("bees", "b"), ("bees", "c"))]
    missing, whole, damaged = (shelf_path(ladder.shelf, one.digest) for one in sent)
    missing.unlink()
    os.truncate(damaged, 30)
    assert f"version 1 of ants: {missing.name}" in referee("status", ladder.path).stdout
    told = referee("backup", ladder.path, "--out", tmp_path / "copy", status=1).stderr
    assert f"version 1 of ants: {missing.name}\n  version 2 of bees: {damaged.name}" in told
    assert whole.name not in told and (tmp_path / "copy" / "sources" / whole.name).exists()


def test_a_seasons_lost_source_is_named(played):
    shutil.rmtree(played.with_suffix(".results") / "sources")
    assert "b2 in the season cup" in referee("status", played).stdout


def test_a_released_folder_is_backed_up_with_no_change_to_it(tmp_path):
    old = shutil.copytree(STORED / "final-2", tmp_path / "old")
    before = {file: file.read_bytes() for file in old.rglob("*.sqlite")}
    referee("backup", old / "ladder.toml", "--out", tmp_path / "copy")
    assert len(before) == 2 and before == {file: file.read_bytes() for file in before}
    with open_teams(tmp_path / "copy") as teams:
        assert teams.all()


@pytest.mark.slow
@pytest.mark.parametrize("command", [["backup"], ["close", "--season", "cup"]], ids=lambda words: words[0])
def test_the_next_run_removes_what_a_killed_one_left(played, tmp_path, command):
    dies_at_the_end = (
        "import os, referee.cli; os.replace = lambda *_: os.kill(os.getpid(), 9); referee.cli.main()"
    )
    arguments = [*command, played, "--out", tmp_path / "out"]
    assert subprocess.run([sys.executable, "-c", dies_at_the_end, *arguments]).returncode == -9
    assert list(tmp_path.glob(".*/draft"))
    referee(*arguments)
    assert sorted(os.listdir(tmp_path)) == ["contest", "out"]
