"""A contestant's league, on a game in which the higher digit wins."""

import json

import pytest

from tests.contests import digits_ladder, names, naming
from tests.ladders import referee


@pytest.fixture
def league(tmp_path):
    contest = digits_ladder(tmp_path, [])
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "main.sh").write_bytes(naming(0))

    def league(*words, digit=None, status=0):
        if digit is not None:
            (tmp_path / "mine" / "main.sh").write_bytes(naming(digit))
            words += ("--ladder", contest, "--sandbox", "process")
        done = referee("league", *words, "--format", "json", cwd=tmp_path, status=status)
        return done.stderr if status else json.loads(done.stdout)

    return league


@pytest.mark.slow
def test_versions_are_frozen_played_once_and_retired(league, tmp_path):
    assert names(league("add", "mine", "--as", "v1.0", digit=0)) == ["random", "v1.0"]
    second = league("add", "mine", "--as", "v2", digit=9)
    assert (names(second), second["played"]) == (["v2", "random", "v1.0"], 200)
    assert league("add", "mine", "--as", "v2", digit=9)["played"] == 0
    assert "called v2 already" in league("add", "mine", "--as", "v2", digit=8, status=2)
    assert league()["standings"] == second["standings"]
    assert "v1.0" in referee("replay", tmp_path / "league" / "ladder.toml", "--bot", "v2").stdout

    assert "Did you mean v1.0?" in league("drop", "v1", status=2)
    assert names(league("drop", "v1.0")) == ["v2", "random"]
    assert (tmp_path / "league" / "retired" / "v1.0.tar.gz").exists()

    (tmp_path / "mine" / "main.sh").write_text("exit 1")
    assert "cannot play" in league("add", "mine", "--as", "v3", "--sandbox", "process", status=1)
    assert [copy.name for copy in (tmp_path / "league" / "bots").iterdir()] == ["v2.tar.gz"]

    (tmp_path / "other.toml").write_text('game = "savanna"')
    assert "differ in game, limits" in league("--ladder", "other.toml", status=2)


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ([], "There is no league"),
        (["add", "mine"], "--as NAME"),
        (["add", ".", "--as", "v1"], "would become part of your bot"),
        (["add", "mine", "--as", "../v1"], "cannot be a name"),
        (["add", "nothing", "--as", "v1"], "There is no bot at nothing"),
        (["add", "mine --depth 2", "--as", "v1"], "takes no arguments"),
    ],
)
def test_a_slip_is_refused_and_writes_nothing(league, tmp_path, words, problem):
    assert problem in league(*words, status=2)
    assert not (tmp_path / "league").exists()
