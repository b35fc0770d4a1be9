"""Hello rules a choice of entry point out, and a version that has passed keeps the one that it had."""

import re
import shutil
from pathlib import Path

import pytest

from referee.bots.entrant import shelve
from referee.ladder.file import load_ladder
from referee.store.teams import UploadState, open_teams
from tests.bots.submissions import folder, source_of
from tests.ladders import SHORT_GAME, play, referee, row_of, write_ladder
from tests.web.server.servers import PATIENT, add_teams, bot, serving
from tests.workbench.bots import PROCESS

LION = bot().decode()
# Nothing in its own text shows that it is a bot.
HIDDEN = {"final.sh": "exec bash strategy.txt", "strategy.txt": LION}


def checked(path, *options, status=0):
    return referee("check", path, *options, status=status).stdout


@pytest.mark.slow
def test_a_helper_is_passed_over_only_if_it_does_not_answer_hello(engine, tmp_path):
    mine = folder(tmp_path / "mine", {"lion.sh": LION, "pack.sh": "tar -cf /tmp/bot.tar ."})
    shown = checked(mine)
    assert "ok      files: Bash, starting from lion.sh\n" in shown and "pack.sh" not in shown

    lines = re.findall(r"main = .*", checked(folder(mine, HIDDEN), status=1))
    assert lines == ['main = "lion.sh"', 'main = "final.sh"']
    assert "starting from final.sh" in checked(folder(mine, {"bot.toml": lines[1]}))


@pytest.mark.slow
def test_a_ladder_holds_the_same_trial(engine, tmp_path):
    folder(tmp_path / "clear", {"lion.sh": LION, "pack.sh": "true"})
    folder(tmp_path / "unclear", {"lion.sh": LION} | HIDDEN)
    file = write_ladder(tmp_path, ["random"], SHORT_GAME + PATIENT, bots=["clear", "unclear"], deals=1)
    standings = play(file, sandbox="docker")
    (left_out,) = standings["excluded"]
    assert row_of(standings, "clear")["games"] == 2
    assert left_out["bot"] == "unclear" and "ambiguous" in left_out["reason"]


@pytest.mark.parametrize("command", [["match", "random"], ["match", "random", "--stderr"], ["play"]])
def test_a_contestants_own_games_never_guess_either(tmp_path, command):
    mine = folder(tmp_path / "mine", {"lion.sh": LION} | HIDDEN)
    told = referee(command[0], mine, *command[1:], *PROCESS, status=1).stderr
    assert 'main = "lion.sh"' in told and 'main = "final.sh"' in told


def test_a_helper_is_never_run_as_a_plain_process(tmp_path):
    mine = folder(tmp_path / "mine", {"lion.sh": LION, "clean.sh": f"touch {tmp_path}/ran"})
    assert 'main = "lion.sh"' in checked(mine, *PROCESS, status=1)
    assert not (tmp_path / "ran").exists()


def test_a_version_that_has_passed_keeps_its_program_under_other_rules(tmp_path):
    file = write_ladder(tmp_path, ["random"], SHORT_GAME + PATIENT, deals=1)
    ladder, source = load_ladder(file), source_of({"draft.sh": "echo id action", "final.sh": LION})
    add_teams(file, "Okapi")
    shelve(source, ladder.shelf)
    with open_teams(ladder.folder, write=True) as teams:
        teams.advance(teams.receive("Okapi", source.digest), UploadState.PASSED, source.digest, [])
        teams.keep_entry_point(source.digest, "final.sh")
    assert row_of(play(file), "Okapi")["games"] == 2


@pytest.mark.slow
def test_a_passed_check_records_its_entry_point(tmp_path):
    file = write_ladder(tmp_path, ["random"], SHORT_GAME + PATIENT, deals=1)
    token = add_teams(file, "Okapi")["Okapi"]
    with serving(file) as server:
        assert server.enter(token, bot(), "lion.sh")["state"] == "passed"
    with open_teams(load_ladder(file).folder) as teams:
        assert list(teams.entry_points().values()) == ["lion.sh"]


def test_uploads_of_format_2_keep_the_entry_point_that_their_check_named(tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "final-2" / "ladder.results"
    with open_teams(shutil.copytree(stored, tmp_path / "results")) as teams:
        assert [teams.entry_points()[upload.digest] for upload in teams.current().values()] == ["main.sh"] * 4
