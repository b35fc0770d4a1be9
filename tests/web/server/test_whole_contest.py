"""The contest that we ship, on a real server in Docker. Only its dates and its newcomers are filled in."""

import json
import re
import shutil
from datetime import UTC, datetime

import pytest

from tests.contests import close_and_verify, names, standings_of
from tests.games.folders import ROOT
from tests.ladders import exported, referee
from tests.web.server.servers import PATIENT, add_teams, bot, eventually, serving

TEAMS = ["Ants", "Bees", "Cats", "Doves", "Eels", "Foxes"]


@pytest.mark.slow
def test_the_shipped_contest_runs_from_practice_to_the_tie_break(engine, tmp_path):
    shutil.copytree(ROOT / "ladders/trails", tmp_path / "trails")
    file = tmp_path / "contest.toml"

    def edit(old, new):
        draft = file.with_name("draft")
        draft.write_text(re.sub(old, new, file.read_text(), count=1))
        draft.replace(file)

    def states():
        status = json.loads(referee("status", file, "--format", "json").stdout)
        return {season["label"]: season["state"] for season in status["seasons"]}

    def pass_deadline(*labels):
        edit(r"2030-\S+", datetime.now(UTC).isoformat())
        eventually(lambda: all(f"Season {label} is played." in server.log for label in labels), 600)

    file.write_text((ROOT / "ladders/contest.toml").read_text() + PATIENT)
    edit("deals = 50", "deals = 5")  # to save time
    edit("deals = 10", "deals = 2")
    tokens = add_teams(file, *TEAMS)
    edit(r"newcomers = \[\]", 'newcomers = ["Doves", "Eels", "Foxes"]')
    roomy = (tmp_path / "trails/house_bots/roomy/main.py").read_bytes()
    with serving(file, sandbox="docker") as server:
        for team, token in tokens.items():
            assert server.enter(token, bot(team))["state"] == "passed"
        server.table([*TEAMS, "roomy"])
        pass_deadline("Sprint")
        pass_deadline("Qualifier", "Newcomers")
        assert server.enter(tokens["Eels"], roomy, "main.py")["state"] == "passed"
        pass_deadline("Final", "Fifth place")
        assert set(states().values()) <= {"played", "unfinished"} and states()["Fifth place"] == "played"
        assert "Season Final" not in (listing := server.ask("/seasons.html").text) and "Fifth" not in listing
        referee("show", file, "--season", "Final", "--out", tmp_path / "show")
        referee("release", file, "--season", "Final")
        eventually(lambda: "Season Fifth place" in server.ask("/seasons.html").text)

    assert sorted(names(standings_of(file, "--season", "Newcomers"))) == TEAMS[3:]
    final = standings_of(file, "--season", "Final")
    assert [row["rank"] for row in final["standings"]] == [1, 2, 3, 4, 5, 5]
    assert sorted(names(standings_of(file, "--season", "Fifth place"))) == sorted(names(final)[4:])
    versions = [
        {
            digest
            for game in exported(file, "--season", label)
            for name, digest in zip(game["bots"], game["digests"], strict=True)
            if name == "Eels"
        }
        for label in ("Qualifier", "Newcomers", "Final")
    ]
    assert versions[0] == versions[1] != versions[2]
    for label in ("Sprint", "Qualifier", "Newcomers", "Final", "Fifth place"):
        assert "Verified" in close_and_verify(file, label)
        assert ("pillars.txt" in file.with_name(f"{label}.audit").read_text()) == (label == "Final")
