"""`referee status` names each way in which a season is held up, and its remedy works as printed."""

import json
import time

import pytest

from referee.store.teams import UploadState
from referee.teams.roster import add_teams
from referee.upkeep.activity import Activity, stuck, write_activity
from tests.contests import RARE_BUG, digits_ladder, ladder_with, run_as_printed, upload, write_game
from tests.ladders import play, referee
from tests.web.server.servers import add_teams as add_by_command
from tests.web.server.servers import bot, eventually, season, serving


def status(file):
    return json.loads(referee("status", file, "--format", "json").stdout)


def obstacles(file):
    return [one for one in status(file)["obstacles"] if one["season"]]


def free(file, problem, effect, *more):
    (found,) = [one for one in obstacles(file) if problem in one["problem"]]
    (command,) = [command for text, command in found["remedies"].items() if effect in text]
    assert command in referee("status", file).stdout
    run_as_printed(" ".join([command, *more]))


def states(file):
    return {one["label"]: one["state"] for one in status(file)["seasons"]}


def test_identical_uploads_are_shown_before_any_check(desk):
    for team, digit in (("Foxes", 1), ("Herons", 2), ("Okapis", 1)):
        desk.upload(team, digit, UploadState.WAITING)
    assert desk.status()["identical_uploads"] == [["Foxes", "Okapis"]]
    assert "Foxes = Okapis" in desk.run("status").out


@pytest.mark.parametrize("newest", [UploadState.WAITING, UploadState.FAILED])
@pytest.mark.slow
def test_an_unchecked_upload_and_a_missing_server(tmp_path, newest):
    ladder = ladder_with(tmp_path)
    add_teams(ladder, ["an't", "idle"])
    if newest is UploadState.FAILED:
        upload(ladder, "an't", "older", UploadState.WAITING)
    upload(ladder, "an't", "newest", newest)
    file = ladder_with(tmp_path, season("Week 1", 0), season("Two"), house=["random", "tips"], deals=1).path
    if newest is UploadState.FAILED:
        referee("ladder", file, "--season", "Week 1", "--sandbox", "process", status=1)
    seen = status(file)
    assert (seen["serving"], seen["uploads_waiting"], seen["next_season"]) == (False, 1, "Two")
    assert seen["teams_without_entry"] == ["an't", "idle"]

    free(file, "version 1 of an't", "fail the upload")
    free(file, "Nothing is playing it", "Play it", "--sandbox process")
    assert (obstacles(file), states(file)) == ([], {"Week 1": "played", "Two": "taking entries"})


@pytest.mark.slow
def test_a_bug_in_the_game_and_the_final_that_waits_behind_it(tmp_path):
    file = digits_ladder(
        tmp_path, [1, 2, 3], RARE_BUG, season("Heats", -2) + season("Final", -1, best=2), deals=1
    )
    referee("ladder", file, "--season", "Heats", "--sandbox", "process", status=1)
    write_game(tmp_path)
    free(file, "ZeroDivisionError", "patch the season")
    free(file, "It is drawn from Heats", "Play that")
    free(file, "Nothing is playing it", "Play it", "--sandbox process")
    assert (obstacles(file), states(file)) == ([], {"Heats": "played", "Final": "played"})


@pytest.mark.slow
def test_a_server_shows_what_it_checks_and_plays_and_what_it_cannot(engine, tmp_path):
    seasons = season("Old", -9), season("New", -1)
    file = ladder_with(tmp_path, *seasons, house=["random", "tips"], deals=1).path
    match = referee(
        "export", file, "--season", play(file, "--season", "Old", sandbox="docker")["season"]
    ).stdout
    referee("rule", file, "rematch", json.loads(match.splitlines()[0])["match"], "--reason", "Noise.")
    token, gate = add_by_command(file, "ants")["ants"], tmp_path / "gate"
    with serving(file) as server:
        eventually(lambda: "Season New is played" in server.log)  # one season's failure blocks no other
        server.upload(token, bot(code=f"until [ -e {gate} ]; do sleep 0.05; done"))
        seen = eventually(lambda: (seen := status(file))["checking"] and seen["obstacles"] and seen)
        assert (seen["serving"], seen["checking"], seen["cores"] > 0) == (True, ["version 1 of ants"], True)
        gate.touch()
        free(file, "another sandbox setting", "play it by hand")
    assert states(file) == {"Old": "played", "New": "played"}


@pytest.mark.parametrize(
    ("player", "complaint"),
    [
        (Activity(doing=["season One"], advanced=time.time()), None),
        (Activity(doing=["season One"], advanced=1.0), "The player has made no progress for 2 hours"),
        (Activity(failure="No Docker."), "The player keeps failing: No Docker."),
    ],
)
def test_a_process_is_stuck_if_it_fails_or_stalls(tmp_path, player, complaint):
    (tmp_path / "server").mkdir()
    assert len(stuck(tmp_path)) == 2, "neither was ever heard from"
    write_activity(tmp_path, "checker", Activity())
    write_activity(tmp_path, "player", player)
    assert stuck(tmp_path) == ([complaint] if complaint else [])
