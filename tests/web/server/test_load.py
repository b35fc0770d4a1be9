"""Slow clients, large sites, a full disk and pages that fail."""

import resource
import socket
import sqlite3
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial

import anyio
import pytest

from referee.ladder.file import load_ladder
from referee.store.results import Store
from referee.store.teams import open_teams
from referee.web.server import site_cache, team_data
from referee.web.server.live_contest import open_contest
from referee.web.server.site_cache import Calendar
from referee.web.site.pages import Site
from tests.ladders import SHORT_GAME, write_ladder
from tests.web.server.servers import PATIENT, add_teams, bot, eventually, season, serving

pytestmark = pytest.mark.slow


def test_slow_senders_keep_nobody_out_and_are_sent_away(tmp_path):
    file, hard = write_ladder(tmp_path, []), resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    token = add_teams(file, "ants")["ants"]
    few_files = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (128, hard))
    with serving(file, preexec_fn=few_files) as server, ExitStack() as stack:
        head = (
            b"POST /team/sign-in HTTP/1.1\r\nHost: a\r\nOrigin: http://a\r\nContent-Length: 100\r\n"
            b"Content-Type: application/x-www-form-urlencoded\r\n\r\ntoken="
        )
        slow = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 25)) for _ in range(300)
        ]
        for number, connection in enumerate(slow):
            connection.sendall(head[:30] if number % 2 else head)
        assert server.ask("/team", cookie=server.sign_in(token)).status == 200
        assert {connection.recv(12) for connection in slow} == {b"HTTP/1.1 408", b""}
        assert "A connection failed" not in server.log


def test_the_server_stops_cleanly_in_the_middle_of_an_upload(tmp_path):
    file = write_ladder(tmp_path, [])
    headers = {"Authorization": f"Bearer {add_teams(file, 'ants')['ants']}", "Content-Length": "100"}
    with serving(file) as server, server.connect() as connection:
        connection.request("POST", "/api/v1/uploads", headers=headers)
        eventually(lambda: any(file.with_suffix(".results").glob("server/spool/*")))
        server.process.terminate()
        assert server.process.wait() == 130
    assert server.log.endswith("the same command carries on.\n") and "ERROR" not in server.log


def test_an_upload_that_met_a_full_disk_holds_up_no_deadline(tmp_path):
    def configure(deadline):
        return write_ladder(tmp_path, ["random"], SHORT_GAME + PATIENT + deadline, deals=1)

    file = configure(season("One"))
    token = add_teams(file, "ants")["ants"]
    with (
        serving(file) as server,
        closing(sqlite3.connect(file.with_suffix(".results") / "teams.sqlite")) as db,
    ):
        server.enter(token, bot("first"))
        # The disk fills once the upload's files are saved.
        db.execute("CREATE TRIGGER no_room BEFORE INSERT ON uploads BEGIN SELECT RAISE(FAIL, 'full'); END")
        assert server.ask("/api/v1/uploads?name=main.sh", bot("second"), token).status == 503
        db.execute("DROP TRIGGER no_room")
        configure(season("One", at=datetime.now(UTC)))
        server.table(["random", "ants"], "One")
        assert [upload["version"] for upload in server.ask("/api/v1/team", token=token).json["uploads"]] == [
            1
        ]


def test_a_page_that_cannot_be_drawn_fails_alone(tmp_path, monkeypatch):
    def render(_, path):
        return b"{}" if path == "standings.json" else 1 / 0

    async def visit(contest):
        cache = site_cache.SiteCache(contest)
        await cache.refresh()
        with pytest.raises(ZeroDivisionError):
            await cache.page("index.html")
        monkeypatch.setattr(Site, "__init__", lambda *_, **__: 1 / 0)
        write_ladder(tmp_path, [], name="Changed")
        await cache.refresh()
        assert (await cache.page("standings.json")).content == b"{}"

    monkeypatch.setattr(Site, "render", render)
    with open_contest(load_ladder(write_ladder(tmp_path, [])), print) as contest:
        anyio.run(visit, contest)


def test_the_cache_keeps_the_latest_pages_up_to_a_size(tmp_path, monkeypatch):
    drawn = []

    def render(_, path):
        drawn.append(path)
        return bytes(int(path[1:])) if path[1:].isdigit() else None

    async def visit(contest):
        cache = site_cache.SiteCache(contest)
        await cache.refresh()
        drawn.clear()
        for path in ("a40", "b40", "a40", "c40", "a40", "b40", "d101", "d101", "b40"):
            assert len((await cache.page(path)).content) == int(path[1:])

    monkeypatch.setattr(Site, "render", render)
    monkeypatch.setattr(site_cache, "MOST_CACHED_BYTES", 100)
    with open_contest(load_ladder(write_ladder(tmp_path, [])), print) as contest:
        anyio.run(visit, contest)
    assert drawn == ["a40", "b40", "c40", "b40", "d101", "d101"]


def test_a_teams_page_reads_no_results(tmp_path, monkeypatch):
    file = write_ladder(tmp_path, ["random"], SHORT_GAME + PATIENT, deals=1)
    token, ladder = add_teams(file, "ants")["ants"], load_ladder(file)
    with serving(file) as server:
        server.enter(token, bot())
        server.table(["random", "ants"])
    with open_contest(ladder, print) as contest:
        calendar = Calendar(ladder, [], set(), list(contest.store.seasons()))
    monkeypatch.setattr(Store, "seasons", lambda *_: 1 / 0)
    monkeypatch.setattr(Store, "parts", lambda *_: 1 / 0)
    with open_teams(ladder.folder) as teams:
        assert [row.version for row in team_data.overview(calendar, teams, "ants").seasons] == [1]
