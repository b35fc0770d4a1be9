"""What all the commands share."""

import json
import re

import pytest

from referee.cli import referee as group
from tests.contests import digits_ladder, names, standings_of
from tests.ladders import SHORT_GAME, exported, play, referee, write_ladder
from tests.web.server.servers import bot


def test_help_groups_every_command_with_the_main_job_first_and_no_summary_cut():
    text = referee("--help").stdout.partition("Running a ladder:")[2]
    listed = re.findall(r"^  ([a-z-]+)  ", text, re.MULTILINE)
    assert (listed[0], sorted(listed)) == ("ladder", sorted(group.commands))
    for command in group.commands.values():
        assert " ".join(command.help.partition("\n\n")[0].split()) in " ".join(text.split())


@pytest.mark.slow
def test_an_empty_season_is_the_open_ladder_for_every_command(tmp_path):
    file = digits_ladder(tmp_path, [1, 2], deals=1)
    play(file, "--season", "cup")
    assert "there is no open ladder" in referee("standings", file, "--season", "", status=2).stderr
    assert play(digits_ladder(tmp_path, [3], deals=1), "--season", "")["season"] is None
    (tmp_path / "bots" / "b3.sh").unlink()
    play(file, "--season", "cup")
    assert (len(names(standings_of(file))), len(names(standings_of(file, "--season", "")))) == (2, 3)
    game = next(game for game in exported(file, "--season", "") if "b3" in game["bots"])
    assert "b3 plays: 3" in referee("replay", file, game["id"], "--season", "").stdout
    assert "in 2 matches" in referee("logs", file, "b3", "--season", "").stdout
    assert "Only a season" in referee("close", file, "--season", "", status=2).stderr


def test_a_ladder_takes_built_in_bots_by_name_and_prints_a_cross_table(tmp_path):
    file = write_ladder(tmp_path, extra=SHORT_GAME, house_bots=["random", "tips"])
    assert set(play(file, "--cross-table")["head_to_head"]) == {"random", "tips"}
    write_ladder(tmp_path, house_bots=["random", "tipsy"])
    assert "The built-in bots are counter," in referee("ladder", file, status=2).stderr
    write_ladder(tmp_path, bots=["tips"])
    assert "does not exist" in referee("ladder", file, status=2).stderr


@pytest.mark.slow
def test_a_trials_verdict_stands_until_recheck_and_a_dry_run_names_it(tmp_path):
    file = digits_ladder(tmp_path, [1, 2], deals=1)
    (tmp_path / "bots" / "moody.sh").write_bytes(bot(code=f"[ -e {tmp_path}/well ] || exit 1"))
    assert [left["bot"] for left in play(file)["excluded"]] == ["moody"]
    (tmp_path / "well").touch()
    assert (
        "Left out: moody. It did not answer"
        in referee("ladder", file, "--dry-run", "--sandbox", "process").stderr
    )
    assert play(file)["played"] == 0
    again = play(file, "--recheck")
    assert (again["excluded"], again["played"]) == ([], 4)


@pytest.mark.slow
def test_one_bot_plays_under_several_names_and_new_arguments_make_a_new_version(tmp_path):
    def league(high):
        return digits_ladder(
            tmp_path,
            [],
            extra=f'[versions]\nlow = "mine.sh 1"\nmid = "mine.sh 4"\nhigh = "mine.sh {high}"',
            deals=1,
        )

    (tmp_path / "mine.sh").write_bytes(
        bot().replace(b'${BASH_REMATCH[1]}"\n    echo', b'\\"$1\\""\n    echo')
    )
    assert names(play(league(9))) == ["high", "mid", "low"]
    changed = play(league(0))
    assert (names(changed), changed["played"]) == (["mid", "low", "high"], 4)
    assert len(list((tmp_path / "ladder.results" / "sources").iterdir())) == 1


@pytest.mark.slow
def test_check_takes_a_table_size_and_prints_json():
    done = referee("check", "random", "--players", 3, "--format", "json", "--sandbox", "process")
    outcome = json.loads(done.stdout)
    legal = next(step for step in outcome["steps"] if step["name"].startswith("legal play"))
    assert (outcome["fit"], legal["name"]) == (True, "legal play at 3 seats")
