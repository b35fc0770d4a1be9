"""Fireflies as a whole contest: in Docker, on a cluster, and through the server."""

import io
import re
import zipfile
from datetime import UTC, datetime
from urllib.request import urlopen

import pytest

from tests.games.folders import FIREFLIES, PATIENT, copy_of
from tests.games.test_served_folders import crawl
from tests.ladders import exported, play, referee, write_ladder
from tests.runners.test_cluster import Processes, finished, games, registered
from tests.web.server.servers import add_teams, eventually, season, serving

pytestmark = pytest.mark.slow

SHORT = f"{PATIENT}[rules]\nturns = 40\n"
SECRET = "for-the-final-only"
MAP = "0.......*...\n..#......#..\n...*.......1\n"


def contest(folder, extra="", files=None, **settings):
    if not (folder / "fireflies").exists():
        copy_of(FIREFLIES, folder / "fireflies", files)
    return write_ladder(folder, (), SHORT + extra, game="fireflies", deals=1, **settings)


def test_both_kits_and_a_house_bot_play_a_ladder_in_docker(tmp_path, engine):
    file = contest(tmp_path, house_bots=["warden"], bots=["bots/*"])
    for language in ("python", "cpp"):
        referee("new", language, tmp_path / "bots" / language, "--ladder", file)
    standings = play(file, sandbox="docker")
    assert (standings["games"], [row["faults"] for row in standings["standings"]]) == (6, [{}] * 3)
    for game in exported(file):
        assert len(game["actions"]) == 80 and max(map(len, game["actions"][::2])) >= 8


def test_a_worker_that_cannot_read_the_folder_plays_the_same_games(tmp_path):
    file = contest(
        tmp_path,
        files={"private/maps/a.txt": MAP, "private/final/maps/b.txt": MAP},
        house_bots=["drifter", "forager"],
        seed="cluster",
        private=["private/maps"],
    )
    play(file, "--data", tmp_path / "local")
    (tmp_path / "machine/tmp").mkdir(parents=True)
    processes = Processes(tmp_path / "machine")
    try:
        address = processes.scheduler().address
        # The ladder has read the game by the time it waits for a worker, so the folder can go.
        run = processes.ladder(file, address, "--sandbox", "process")
        eventually(lambda: "worker" in run.log() or run.poll() is not None)
        (tmp_path / "fireflies").rename(tmp_path / "away")
        registered(processes.worker(address, TMPDIR=tmp_path / "machine/tmp"))
        finished(run)
    finally:
        processes.stop()
    assert {file.name for file in (tmp_path / "machine/tmp").rglob("*.txt")} == {"a.txt"}
    (tmp_path / "away").rename(tmp_path / "fireflies")
    assert games(file) == games(file, "--data", tmp_path / "local") != []


def test_a_contest_runs_through_the_server_to_an_audit_and_keeps_its_private_files(tmp_path):
    files = {"private/notes.txt": SECRET, "private/plan.svg": SECRET, "private/maps/a.txt": MAP}
    files["rules.md"] = (FIREFLIES / "rules.md").read_text() + "![A slip](private/plan.svg)"
    settings = {"files": files, "house_bots": ["forager"], "private": ["private/*"]}
    later = season("Final", 7200)
    file = contest(tmp_path, season("Heats") + later, **settings)
    with serving(file) as server:
        token = add_teams(file, "moths")["moths"]
        with urlopen(f"{server.url}/game.zip") as download:
            zipfile.ZipFile(io.BytesIO(download.read())).extractall(home := tmp_path / "home")
        referee("new", "python", "mybot", "--ladder", "settings.toml", cwd=home)
        server.submit(home / "mybot", token)
        contest(tmp_path, season("Heats", at=datetime.now(UTC)) + later, **settings)
        eventually(lambda: "Season Heats is played" in server.log)
        published = re.search("Season Heats. The SHA-256 .* is (.*)", server.log)[1]

        # Closed, but a later season is still to be played on the same private files.
        export = referee("export", file, "--season", "Heats").stdout
        referee("close", file, "--season", "Heats", "--out", tmp_path / "audit")
        eventually(lambda: ">closed<" in server.ask("/seasons.html").text)
        pages = crawl(server, token)
        assert any("swarms" in text for path, text in pages.items() if "/replays/" in path)
        assert "fireflies/night.py" in pages["/game.zip"]
        viewer = next(path for path in pages if re.fullmatch(r"/games/\w+/viewer.js", path))
        assert server.ask(viewer.replace("viewer.js", "private/plan.svg")).status == 404
        assert [path for path, text in pages.items() if SECRET in text or "private/notes" in text] == []
        assert SECRET not in export

    assert SECRET in (tmp_path / "audit").read_text()
    assert "Verified" in referee("verify", tmp_path / "audit", "--hash", published, "--run-game-code").stdout
    (home / "games.jsonl").write_text(export)
    lacking = referee("replay", "games.jsonl", "--moves", "--game", "settings.toml", cwd=home, status=2)
    assert "needs the organiser's private/ files" in lacking.stderr
