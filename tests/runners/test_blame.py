"""Work that keeps failing stops only what it must: the entry, the match, or on a failing host the run."""

import json
import os
import re

import pytest
import trio

from referee.errors import HostBusy, HostError, NoImage, RefereeError
from referee.ladder.file import load_ladder
from referee.runners.blame import FailsAlone, Postponed, persevere_with_entry
from referee.sandbox.process.sandbox import ProcessSandbox
from referee.tournament.driver import Options, play_ladder
from tests.contests import (
    RARE_BUG,
    close_and_verify,
    digits_ladder,
    names,
    naming,
    run_as_printed,
    standings_of,
    write_game,
)
from tests.ladders import SHORT_GAME, exported, play, referee, write_ladder
from tests.web.server.servers import bot

PROCESSES = "--sandbox", "process"


def remedy(notices, effect):
    return re.search(f"{effect}.*?: (referee .*)", notices)[1]


@pytest.fixture
def stuck(tmp_path):
    """A season in which b2 and b3 have met a bug of the game, and what its run printed."""
    file = digits_ladder(tmp_path, [1, 2, 3, 4], RARE_BUG)
    return file, referee("ladder", file, "--season", "cup", *PROCESSES, status=1)


@pytest.mark.slow
def test_a_rare_bug_sets_one_match_aside_until_the_game_is_patched(stuck, tmp_path):
    file, run = stuck
    assert "20 games" in run.stdout and "Unfinished: 4 games" in run.stdout
    assert re.search(r"Set aside after an error of the game: match \w+ of (b2, b3|b3, b2)", run.stdout)
    assert "ZeroDivisionError" in run.stderr and "ZeroDivisionError" not in run.stdout
    assert "Nothing to play" in referee("ladder", file, "--season", "cup", *PROCESSES, status=1).stderr
    (tmp_path / "early").write_text(referee("export", file).stdout)

    patch = remedy(run.stderr, "patch the season")
    assert "Fix it first" in run_as_printed(patch, status=2).stderr
    write_game(tmp_path)
    assert "rule FILE patch" in referee("ladder", file, "--season", "cup", *PROCESSES, status=2).stderr
    assert "changes 0 played matches" in run_as_printed(patch).stderr
    mended = play(file, "--season", "cup")
    assert (mended["played"], mended["games"], mended["set_aside"]) == (4, 24, [])
    assert "the game's code becomes version 1, SHA-256" in close_and_verify(
        file, "cup", "--export", tmp_path / "early"
    )


@pytest.mark.slow
def test_a_match_that_cannot_be_played_can_be_made_void(stuck):
    file, run = stuck
    assert "unfinished" in referee("close", file, status=1).stderr
    run_as_printed(remedy(run.stderr, "do without the match"))
    assert standings_of(file)["unfinished"] is False
    assert "Set aside: 1 match, void by a ruling." in close_and_verify(file, "cup")


@pytest.mark.slow
def test_a_patch_has_the_matches_that_it_changes_played_again(tmp_path):
    file = digits_ladder(tmp_path, [1, 2, 3], "if self.named[-1] == 1: self.named[-1] = 9")
    assert names(play(file, "--season", "cup")) == ["b1", "b3", "b2"]
    untouched = [game["id"] for game in exported(file) if "b1" not in game["bots"]]
    write_game(tmp_path)
    assert (
        "changes 2 played matches"
        in referee("rule", file, "patch", "--rematch", "--reason", "Ones counted nine.").stderr
    )
    mended = play(file, "--season", "cup")
    assert (names(mended), mended["played"]) == (["b3", "b2", "b1"], 8)
    assert [game["id"] for game in exported(file) if "b1" not in game["bots"]] == untouched
    assert "Verified: 20 games" in close_and_verify(file, "cup")


@pytest.mark.slow
def test_a_game_that_never_works_stops_the_run_early(tmp_path):
    file = digits_ladder(tmp_path, range(7), "1 / 0", deals=1)
    assert "Error: The game digits failed" in referee("ladder", file, *PROCESSES, status=1).stderr
    assert len(standings_of(file)["set_aside"]) < 21


@pytest.mark.slow
def test_a_game_that_hangs_costs_only_that_match(tmp_path):
    file = digits_ladder(tmp_path, [1, 2, 3], "while self.named == [2, 3]: pass")
    table = json.loads(referee("ladder", file, *PROCESSES, "--format", "json", status=1).stdout)
    assert (table["games"], [sorted(one["bots"]) for one in table["set_aside"]]) == (8, [["b2", "b3"]])


@pytest.mark.slow
@pytest.mark.parametrize("when", ["hello", "legal"])
def test_an_entry_that_breaks_the_host_is_left_out_and_the_rest_play(tmp_path, when):
    """As a plain process, a bot can kill the process that runs its match."""
    file = digits_ladder(tmp_path, [1, 2])
    killing = f"do\n    [[ $line == *{when}* ]] && kill -9 $PPID\n".encode()
    (tmp_path / "bots" / "wrecker.sh").write_bytes(naming(9).replace(b"do\n", killing))
    table = play(file, "--season", "cup")
    assert (names(table), table["games"], table["unfinished"]) == (["b2", "b1"], 4, False)
    assert "a known-good bot works" in table["excluded"][0]["reason"]
    assert "Verified: 4 games" in close_and_verify(file, "cup")


@pytest.mark.parametrize(
    ("failure", "controls", "outcome"),
    [
        (HostError, [True, True, True], FailsAlone),
        (HostError, [True, False, True], RefereeError),
        (HostBusy, [True, True, True], Postponed),
    ],
)
async def test_an_entry_is_blamed_only_if_every_control_works(autojump_clock, failure, controls, outcome):
    versions = []

    async def attempt():
        raise failure("No.")

    async def try_out(control):
        versions.append(control.digest)
        if not controls[len(versions) - 1]:
            raise HostError("Nor this.")

    with pytest.raises(RefereeError) as caught:
        await persevere_with_entry(attempt, "it", try_out, print)
    assert (caught.type, len(set(versions))) == (outcome, 3)


@pytest.mark.slow
def test_a_labelled_season_waits_for_an_image_and_plays_the_others_meanwhile(engine, tmp_path):
    (tmp_path / "late.odd").write_bytes(bot())
    image = f"127.0.0.1:1/late:{os.getpid()}"
    language = f'[languages.odd]\nextensions = [".odd"]\nimage = "{image}"\nrun = ["bash", "{{main}}"]'
    file = write_ladder(tmp_path, ["random", "tips"], SHORT_GAME + language, bots=["late.odd"], deals=1)
    waiting = json.loads(referee("ladder", file, "--season", "cup", "--format", "json", status=1).stdout)
    assert (waiting["games"], waiting["excluded"], len(waiting["set_aside"])) == (2, [], 2)
    assert "unfinished" in referee("close", file, status=1).stderr

    (obstacle,) = json.loads(referee("status", file, "--format", "json").stdout)["obstacles"]
    assert "late cannot be built" in obstacle["problem"]
    engine.api.tag("referee/base", *image.rsplit(":", 1))
    try:
        run_as_printed(obstacle["remedies"]["Once the cause is mended, try again"])
    finally:
        engine.api.remove_image(image)
    assert "Verified: 6 games" in close_and_verify(file, "cup")


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["host", "game"])
def test_matches_that_were_set_aside_never_end_a_budget_early(tmp_path, monkeypatch, trouble):
    """Every bot is as good as every other, so no place is ever settled."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    level = "self.named[-1] = 0"
    rule = "self.named == [2] and 1 / 0; " + level if trouble == "game" else level
    file = digits_ladder(tmp_path, [1, 2, 3], rule, budget=60, deals=1)

    async def no_image(self, *_):
        raise NoImage("The registry is down.")

    with monkeypatch.context() as outage:
        if trouble == "host":
            outage.setattr(ProcessSandbox, "build", no_image)
        held_up = trio.run(play_ladder, load_ladder(file), Options("cup", "process"), print, print)
    assert held_up.unfinished and held_up.season.set_aside
    if trouble == "game":
        write_game(tmp_path, level)
        referee("rule", file, "patch", "--reason", "Fixed.")
    assert play(file, "--season", "cup")["games"] == 60
    assert "Verified: 60 games" in close_and_verify(file, "cup")
