"""Disk use follows the teams, and not their uploads."""

import secrets

import pytest
import trio

from referee.ladder.entrants import from_shelf
from referee.sandbox import home
from referee.sandbox.opening import open_sandbox
from referee.sandbox.programs import Programs
from referee.sandbox.spec import SandboxSpec
from referee.season.terms import Entry
from referee.tasks import gather, task_group
from referee.teams.roster import add_teams
from referee.tournament.driver import Options
from referee.upkeep.activity import Activity
from referee.web.server.background import scheduler
from referee.web.server.live_contest import open_contest
from tests.contests import close_and_verify, ladder_with, upload
from tests.ladders import exported, play, referee
from tests.web.server.servers import season

TEAMS = ["ants", "bees", "cats", "dogs", "eels"]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


async def upload_and_build(ladder, kind, teams):
    """As a server's check would. Gives where each build is."""
    entries = [Entry(team, upload(ladder, team, secrets.token_hex(8)).digest) for team in teams]
    async with open_sandbox(SandboxSpec(kind), print) as sandbox:
        return [
            one.location
            for one in await gather(Programs(sandbox).build, from_shelf(ladder, entries).entrants, 2)
        ]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "rounds"), [("process", 10), ("docker", 3)])
def test_only_what_may_still_play_is_kept(request, tmp_path, kind, rounds):
    engine = request.getfixturevalue("engine") if kind == "docker" else None
    teams = TEAMS if kind == "process" else TEAMS[:2]

    def existing():
        images = (
            {image["Id"] for image in engine.api.images()}
            if engine
            else set(map(str, home.cache_folder("builds").iterdir()))
        )
        return [number for number, batch in enumerate(built) for location in batch if location in images]

    ladder, seasons, built = ladder_with(tmp_path), [], []
    add_teams(ladder, teams)
    for label in ("Closed", "Open"):
        built.append(trio.run(upload_and_build, ladder, kind, teams))
        seasons.append(season(label, 0))
        play(ladder_with(tmp_path, *seasons, deals=1).path, "--season", label, sandbox=kind)
    close_and_verify(ladder.path, "Closed")
    built += [trio.run(upload_and_build, ladder, kind, teams) for _ in range(rounds - 2)]

    spare = f"{len(teams) * (rounds - 2)} {'image' if engine else 'build'}s"
    assert f"Would remove {spare}" in referee("clean", ladder.path, "--dry-run").stdout
    assert len(existing()) == len(teams) * rounds
    assert f"Removed {spare}" in referee("clean", ladder.path).stdout
    assert existing() == [1] * len(teams) + [rounds - 1] * len(teams)
    assert len(list(ladder.shelf.iterdir())) == len(teams) * rounds

    referee("rule", ladder.path, "rematch", exported(ladder.path)[0]["match"], "--reason", "Noise.")
    assert play(ladder.path, "--season", "Open", sandbox=kind)["played"] == 2
    assert "Verified" in close_and_verify(ladder.path, "Open")
    (tmp_path / "Closed.audit").unlink()
    assert "Verified" in close_and_verify(ladder.path, "Closed")


async def test_a_server_cleans_by_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(scheduler, "_CLEAN_SECONDS", -1)
    ladder = ladder_with(tmp_path, "[server]\npractice = false\n")
    add_teams(ladder, ["ants"])
    old, new = await upload_and_build(ladder, "process", ["ants", "ants"])
    with open_contest(ladder, print) as contest, trio.fail_after(120):
        async with task_group() as tasks:
            tasks.start_soon(scheduler.Scheduler(contest, Options(sandbox="process"), Activity()).run)
            while await trio.Path(old).exists():
                await trio.sleep(0.02)
            tasks.cancel_scope.cancel()
    assert await trio.Path(new).exists()
