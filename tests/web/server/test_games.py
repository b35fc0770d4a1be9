"""A team's own games: who gets them, and what a contestant can do with them."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from playwright.sync_api import expect

from referee.store.teams import open_teams
from referee.web.site.addresses import slug
from tests.games.folders import FIREFLIES, copy_of
from tests.ladders import SHORT_GAME, exported, referee, write_ladder
from tests.web.server.servers import PATIENT, add_teams, bot, eventually, season, serving
from tests.web.server.test_browser import SLOWLY, sign_in, upload

pytestmark = pytest.mark.slow

# It crashes only from game number GAME on, once the file TRIGGER exists, and then prints a hash of all its input.
_RARE_CRASH = """import hashlib, json, os, sys
seen, games = hashlib.sha256(), 1
for line in sys.stdin:
    seen.update(line.encode())
    message = json.loads(line)
    games += message["type"] == "game_over"
    if "legal" in message and games >= GAME and len(message["legal"]) == 2 and os.path.exists("TRIGGER"):
        sys.exit("crash " + seen.hexdigest())
    if "id" in message:
        print(json.dumps({"id": message["id"], "action": message.get("legal", [""])[0]}), flush=True)
"""


def rare_crash(folder, game, trigger):
    (folder / "main.py").write_text(_RARE_CRASH.replace("GAME", str(game)).replace("TRIGGER", str(trigger)))
    return folder / "main.py"


def crash_in(text):
    return re.search("crash [0-9a-f]{64}", text)[0]


def follow(commands, folder, token):
    """Runs what the product printed, in a shell, and then the bot on the input that this left."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "REFEREE_TOKEN": token}
    subprocess.run(["sh", "-ec", commands], cwd=folder, env=environment, check=True)
    with (folder / "input.jsonl").open() as lines:
        return subprocess.run(
            [sys.executable, "main.py"], cwd=folder, stdin=lines, capture_output=True, text=True
        )


def test_a_rare_crash_on_the_server_is_reproduced_from_what_was_printed(page, tmp_path):
    file = write_ladder(tmp_path, [], SHORT_GAME + PATIENT, deals=3)
    token, home = add_teams(file, "ants")["ants"], tmp_path / "home"
    home.mkdir()
    with serving(file) as server:
        # In the check, from a terminal and from the page.
        printed = server.submit(rare_crash(home, 3, "/"), token, status=1).stdout
        commands = "\n".join(re.findall("^  (referee .*)", printed, re.MULTILINE))
        assert crash_in(follow(commands, home, token).stderr) == crash_in(printed)
        sign_in(page, server, token)
        upload(page, server, rare_crash(home, 2, "/"), "failed")
        on_page = crash_in(page.locator("main").inner_text())
        assert crash_in(follow(page.locator("pre.command").inner_text(), home, token).stderr) == on_page
        page.get_by_role("link", name="Watch the game").click()
        expect(page.get_by_role("button", name="Step forward")).to_be_visible()

        # On the ladder, after a check that it passed.
        upload(page, server, rare_crash(home, 3, tmp_path / "ill"), "passed")
        (tmp_path / "ill").touch()
        write_ladder(tmp_path, ["random"], SHORT_GAME + PATIENT, deals=3)
        server.table(["ants", "random"])
        page.goto(f"{server.url}/team")
        page.get_by_role("link", name="Games", exact=True).click()
        expect(page.locator("tbody tr")).to_have_count(6)
        page.get_by_label("Your fault").select_option("crash")
        page.get_by_role("button", name="Show").click()
        expect(page.locator("tbody tr")).to_have_count(2, timeout=SLOWLY)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download these games").click()
        assert list(map(json.loads, download.value.path().read_text().splitlines())) == exported(file)
        listing = page.locator("pre.command").inner_text()
        page.get_by_role("link", name="Details").first.click()
        on_page = crash_in(page.locator("main").inner_text())
        commands = f"{listing}\n{page.locator('pre.command').inner_text()}"
        assert crash_in(follow(commands, home, token).stderr) == on_page
        page.get_by_role("link", name="Watch it").click()
        expect(page.get_by_role("button", name="Step forward")).to_be_visible()


def test_the_pages_of_games_and_versions_together_show_each_as_it_is_stored(page, tmp_path):
    file = write_ladder(tmp_path, ["random", "hasty"], SHORT_GAME + PATIENT, players=3, deals=8, meetings=1)
    token = add_teams(file, "ants")["ants"]
    with open_teams(file.with_suffix(".results"), write=True) as teams:
        for _ in range(24):
            teams.receive("ants", received=datetime(2020, 1, 1, tzinfo=UTC))

    def rows(heading, onward):
        cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
        table = page.locator("table", has=page.get_by_role("columnheader", name=heading))
        first = table.locator("tbody tr").evaluate_all(cells)
        page.get_by_role("link", name=onward).click()
        page.wait_for_url("**page=2")
        assert len(first) == 20 and not page.get_by_role("link", name=onward).count()
        return first + table.locator("tbody tr").evaluate_all(cells)

    with serving(file) as server:
        server.enter(token, bot())
        server.table(["ants", "random", "hasty"])
        sign_in(page, server, token)
        assert [int(row[0].split()[1]) for row in rows("Digest", "Older")] == list(range(25, 0, -1))
        page.get_by_role("link", name="Games", exact=True).click()
        page.wait_for_url("**/games")
        listed = [row[:4] for row in rows("Against", "Later")]
    stored = []
    for game in exported(file):
        seat = game["bots"].index("ants")
        result = "loss" if game["ranks"][seat] > 1 else "win" if game["ranks"].count(1) == 1 else "tie"
        rivals = ", ".join(name for name in game["bots"] if name != "ants")
        stored.append([rivals, result, str(game["scores"][seat]), game["id"]])
    assert listed == stored


def test_an_organisers_game_is_shown_under_the_policy_and_the_advice_works_for_it(page, tmp_path):
    copy_of(FIREFLIES, tmp_path / "fireflies")
    settings = {"game": "fireflies", "house_bots": ["drifter"], "deals": 1}
    file = write_ladder(tmp_path, (), f"{PATIENT}[rules]\nturns = 10\n", **settings)
    token, home, failures = add_teams(file, "moths")["moths"], tmp_path / "home", []
    page.on("response", lambda answer: answer.status in (404, 503) and failures.append(answer.url))
    with serving(file) as server:
        page.goto(f"{server.url}/enter.html")
        with page.expect_download() as download:
            page.get_by_role("link", name="game.zip").click()
        shutil.unpack_archive(download.value.path(), home, "zip")
        server.submit(rare_crash(home, 1, tmp_path / "never"), token)
        server.table(["moths", "drifter"])
        page.get_by_role("link", name="Rules", exact=True).click()
        expect(page.locator("main")).to_contain_text("fireflies", ignore_case=True)
        page.get_by_role("link", name="Replays").click()
        page.locator('main a[href*="replays/"]').first.click()
        expect(page.locator("#board canvas, #board svg").first).to_be_visible(timeout=SLOWLY)

        sign_in(page, server, token)
        page.get_by_role("link", name="Games", exact=True).click()
        page.get_by_role("link", name="Details").first.click()
        replies = follow(page.locator("pre.command").inner_text(), home, token).stdout
        assert len(replies.splitlines()) == 11
        page.get_by_role("link", name="Watch it").click()
        expect(page.locator("#board canvas, #board svg").first).to_be_visible(timeout=SLOWLY)
    assert not failures


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Heats are public and the final is hidden. The cats failed their check, and the bees were renamed."""
    folder = tmp_path_factory.mktemp("games")

    def configure(*seasons):
        settings = f"{SHORT_GAME}{PATIENT}[server]\npractice = false\n{''.join(seasons)}"
        return write_ladder(folder, ["random"], settings, deals=2)

    with serving(configure()) as server:
        server.tokens = add_teams(server.file, "ants", "wasps", "cats")
        server.upload(server.tokens["cats"], bot().replace(b"do\n", b"do\n[[ $line == *legal* ]] && exit\n"))
        for team in ("ants", "wasps"):
            server.enter(server.tokens[team], bot(f"private to {team}"))
        heats = season("Heats", at=datetime.now(UTC))
        configure(heats)
        server.table(["random", "ants", "wasps"], "Heats")
        referee("teams", "rename", server.file, "wasps", "bees")
        server.tokens["bees"] = server.tokens.pop("wasps")
        configure(heats, season("Final", 0, hidden=True, best=2))
        eventually(lambda: "Season Final is played" in server.log)
        yield server


def games(server, team, folder, *options, status=0):
    environment = os.environ | {"REFEREE_TOKEN": server.tokens[team]}
    out = folder / "games.jsonl"
    done = referee(
        "games", "--from", server.url, "--out", out, "--force", *options, status=status, env=environment
    )
    return done.stderr if status else [json.loads(line) for line in out.read_text().splitlines()]


def test_the_command_gets_just_the_teams_games_and_stderr(server, tmp_path):
    own = [game for game in exported(server.file, "--season", "Heats") if "ants" in game["bots"]]
    assert games(server, "ants", tmp_path, "--logs", tmp_path / "logs") == own
    assert set(re.findall("private to (.*)", (tmp_path / "logs").read_text())) == {"ants"}
    against = [game for game in own if "random" in game["bots"]]
    assert len(against) == 4 and games(server, "ants", tmp_path, "--opponent", "random") == against
    assert "No finished match fits" in games(server, "ants", tmp_path, "--faults", status=1)
    assert len((tmp_path / "games.jsonl").read_text().splitlines()) == 4
    assert "no games yet" in games(server, "cats", tmp_path, status=1)


def test_a_download_replaces_no_file_unasked(server, tmp_path):
    (kept := tmp_path / "kept").write_text("last week's games")
    environment = os.environ | {"REFEREE_TOKEN": server.tokens["ants"]}
    for files in (["--out", kept], ["--out", tmp_path / "new", "--logs", kept]):
        done = referee("games", "--from", server.url, *files, status=2, env=environment, input="")
        assert "kept exists already" in done.stderr and "--force" in done.stderr
    assert (list(tmp_path.iterdir()), kept.read_text()) == ([kept], "last week's games")


def test_the_list_is_filtered_by_result(server):
    cookie, listed = server.sign_in(server.tokens["ants"]), {}
    for result in ("win", "tie", "loss"):
        text = server.ask(f"/team/seasons/{slug('Heats')}/games?result={result}", cookie=cookie).text
        listed |= dict.fromkeys(re.findall('href="games/([^"/]+)"', text), result)
    own = [game for game in exported(server.file, "--season", "Heats") if "ants" in game["bots"]]
    results = {(1, 2): "win", (1, 1): "tie", (2, 1): "loss"}
    assert listed == {
        game["id"]: results[tuple(game["ranks"][:: 1 if game["bots"][0] == "ants" else -1])] for game in own
    }
    assert server.ask("/api/v1/games?result=draw", token=server.tokens["ants"]).status == 400


def test_the_menu_of_opponents_has_each_other_entry_once_and_keeps_the_choice(server):
    cookie = server.sign_in(server.tokens["ants"])
    field = {bot for game in exported(server.file, "--season", "Heats") for bot in game["bots"]} - {"ants"}
    text = server.ask(f"/team/seasons/{slug('Heats')}/games?opponent={max(field)}", cookie=cookie).text
    menu = dict(options := re.findall('<option value="([^"]+)"( selected)?>', text.partition("</select>")[0]))
    assert len(options) == len(field) and menu == dict.fromkeys(field, "") | {max(field): " selected"}


def test_a_renamed_team_keeps_its_games_and_its_place_in_the_final(server, tmp_path):
    assert {"wasps"} == set.intersection(*(set(game["bots"]) for game in games(server, "bees", tmp_path)))
    assert {bot for game in exported(server.file, "--season", "Final") for bot in game["bots"]} == {
        "ants",
        "bees",
    }


def test_no_team_gets_anothers_game_or_check(server):
    [theirs, *_] = (game for game in exported(server.file, "--season", "Heats") if "ants" not in game["bots"])
    server.verdict(server.tokens["cats"], 1)
    game = f"/team/seasons/{slug('Heats')}/games/{theirs['id']}"
    owners = {
        game: "bees",
        f"{game}/replay": "bees",
        "/api/v1/uploads/1/games": "cats",
        "/team/versions/1/games.jsonl": "cats",
        "/team/versions/1/replay": "cats",
    }
    for team, token in server.tokens.items():
        cookie = server.sign_in(token)
        for path, owner in owners.items():
            assert server.ask(path, token=token, cookie=cookie).status == (200 if team == owner else 404), (
                path
            )
    assert server.ask(f"/api/v1/games?match={theirs['match']}", token=server.tokens["ants"]).text == ""


def test_nothing_comes_from_a_hidden_season(server):
    token, folder = server.tokens["ants"], f"/team/seasons/{slug('Final')}"
    cookie, game = server.sign_in(token), exported(server.file, "--season", "Final")[0]
    paths = ["/", "/games", "/games.jsonl", f"/games/{game['id']}", f"/games/{game['id']}/replay"]
    for path in [
        *(folder + path for path in paths),
        "/api/v1/games?season=Final",
        "/api/v1/logs?season=Final",
    ]:
        answer = server.ask(path, token=token, cookie=cookie)
        assert answer.status == 404 and "Final" not in answer.text, path
    for path in ("/api/v1/games", "/api/v1/logs", f"/api/v1/games?match={game['match']}"):
        assert game["match"] not in server.ask(path, token=token).text


def test_a_disqualified_team_still_has_its_logs_and_games(tmp_path):
    file = write_ladder(tmp_path, ["random", "tips"], SHORT_GAME + PATIENT, deals=1)
    token = add_teams(file, "ants")["ants"]
    with serving(file) as server:
        server.enter(token, bot("said before"))
        server.table(["random", "tips", "ants"])
        referee("rule", file, "disqualify", "ants", "--reason", "Copied")
        server.table(["random", "tips"])
        cookie = server.sign_in(token)
        assert "Faults and logs" in server.ask("/team", cookie=cookie).text
        assert "said before" in server.ask("/team/seasons/open/", cookie=cookie).text
        [watch, *others] = re.findall(
            'href="([^"]+)">Watch', server.ask("/team/seasons/open/games", cookie=cookie).text
        )
        assert len(others) == 3
        assert server.ask(f"/team/seasons/open/{html.unescape(watch)}", cookie=cookie).status == 200
