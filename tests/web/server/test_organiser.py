"""The organiser's page, and the monitor's."""

import json
import os
import shlex
import signal
from datetime import UTC, datetime
from pathlib import Path

import pytest
from playwright.sync_api import expect

from referee.settings import to_json
from referee.upkeep.activity import read_activity
from tests.ladders import SHORT_GAME, children_of, command_of, referee, write_ladder
from tests.web.server.servers import PATIENT, add_teams, bot, eventually, season, serving
from tests.web.server.test_browser import MARKUP, SLOWLY

pytestmark = pytest.mark.slow


def organisers_token(file):
    return referee("teams", "organiser", file).stdout.strip()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(
        write_ladder(tmp_path_factory.mktemp("organiser"), [], "[server]\npractice = false")
    ) as server:
        yield server


def test_only_the_organisers_latest_token_opens_the_status_and_it_opens_nothing_else(server):
    def sign_in(token):
        return server.post_form("/organiser/sign-in", {"token": token})

    def statuses(token, cookie):
        paths = ("/api/v1/status", "/organiser", "/api/v1/team", "/team")
        return [server.ask(path, token=token, cookie=cookie).status for path in paths]

    team = add_teams(server.file, "ants")["ants"]
    assert statuses(None, "") == [401] * 4
    token = organisers_token(server.file)
    assert sign_in(team).status == sign_in("").status == 401
    assert statuses(team, server.sign_in(team)) == [401, 401, 200, 200]
    assert server.post_form("/team/sign-in", {"token": token}).status == 401
    cookie = sign_in(token).headers["set-cookie"].partition(";")[0]
    assert statuses(token, cookie) == [200, 200, 401, 401]
    status = server.ask("/api/v1/status", token=token).json
    assert status.keys() == json.loads(referee("status", server.file, "--format", "json").stdout).keys()
    assert status["teams_without_entry"] == ["ants"]
    organisers_token(server.file)
    assert statuses(token, cookie) == [401] * 4


@pytest.mark.parametrize("role", ["checker", "player"])
def test_health_fails_while_a_process_is_stuck(server, role):
    def last_beat_was_long_ago():
        activity = read_activity(folder, role)
        activity.beat -= 200
        (folder / "server" / f"{role}.json").write_bytes(to_json(activity))

    folder = server.file.with_suffix(".results")
    eventually(lambda: server.ask("/healthz").status == 200)
    [child] = (pid for pid in children_of(server.process.pid) if f"\0{role}\0".encode() in command_of(pid))
    os.kill(child, signal.SIGSTOP)
    try:
        eventually(lambda: "State:\tT" in Path(f"/proc/{child}/status").read_text())
        last_beat_was_long_ago()
        answer = server.ask("/healthz")
        assert (answer.status, answer.text.split()[:2]) == (503, ["The", role])
    finally:
        os.kill(child, signal.SIGCONT)
    eventually(lambda: server.ask("/healthz").status == 200)


def test_the_page_names_what_holds_a_season_up_and_follows_its_remedy(page, tmp_path):
    file = write_ladder(tmp_path, ["random", "tips"], SHORT_GAME + PATIENT, deals=1)
    token = add_teams(file, MARKUP)[MARKUP]
    with serving(file) as server:
        server.upload(token, bot(code=f"until [ -e {tmp_path}/gate ]; do sleep 0.1; done"))
        file.write_text(file.read_text() + season("One", at=datetime.now(UTC)))
        page.goto(f"{server.url}/organiser")
        page.get_by_label("Organiser's token").fill(organisers_token(file))
        page.get_by_role("button", name="Sign in").click()
        obstacle = page.locator(".notice").filter(has_text="Season One is held up")
        expect(obstacle).to_contain_text(f"check of version 1 of {MARKUP}", timeout=SLOWLY)
        referee(*shlex.split(obstacle.locator("pre").inner_text())[1:])
        expect(page.get_by_role("row").filter(has_text="One")).to_contain_text("played", timeout=SLOWLY)
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Organiser's token")).to_be_visible()
