"""Uploads in the last moments before a deadline."""

import json
import math
import signal
import socket
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest
import trio

from referee.store.teams import UploadState, open_teams
from referee.teams.pending import Arriving, holding_up
from referee.web.server import arrivals
from tests.ladders import SHORT_GAME, referee, write_ladder
from tests.web.server.servers import PATIENT, add_teams, bot, eventually, season, serving


def configure(folder, deadline):
    settings = "[server]\npractice = false\nuploads_per_hour = 2\n"
    return write_ladder(
        folder, ["random"], SHORT_GAME + PATIENT + settings + season("One", at=deadline), deals=1
    )


def soon(minutes):
    return datetime.now(UTC) + timedelta(minutes=minutes)


def waited_for(file, deadline):
    with open_teams(file.with_suffix(".results")) as teams:
        return holding_up(teams, deadline)


def send(connection, token, body, length=None):
    headers = {"Authorization": f"Bearer {token}", "Content-Length": str(length or len(body))}
    connection.request("POST", "/api/v1/uploads?name=main.sh", body, headers)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells when data arrived")
def test_a_server_that_stands_still_over_a_deadline_makes_no_upload_late(tmp_path):
    file = configure(tmp_path, soon(60))
    tokens = add_teams(file, "early", "late")
    with serving(file) as server, server.connect() as early, server.connect() as late:
        server.process.send_signal(signal.SIGSTOP)  # its player goes on, and would freeze
        try:
            began = datetime.now(UTC)
            # More than the kernel takes by default for a process that does not read.
            send(early, tokens["early"], bot("early") + b"#" * 200_000)
            send(late, tokens["late"], bot("late")[:-1], len(bot("late")))
            time.sleep(0.5)
            configure(tmp_path, deadline := datetime.now(UTC))
            late.send(b"\n")
            by_hand = referee("ladder", file, "--season", "One", "--sandbox", "process", status=1)
            assert "wait" in by_hand.stdout + by_hand.stderr
            assert waited_for(file, deadline) == [Arriving()]
        finally:
            server.process.send_signal(signal.SIGCONT)
        receipts = [json.load(connection.getresponse()) for connection in (early, late)]
        first, second = (datetime.fromisoformat(receipt["received"]) for receipt in receipts)
        assert began - timedelta(milliseconds=1) < first < deadline - timedelta(milliseconds=1) < second
        assert [receipt["late"] for receipt in receipts] == [False, True]
        server.table(["random", "early"], "One")


async def test_pages_wait_while_an_upload_has_unread_bytes_but_not_for_ever(tmp_path, monkeypatch):
    with (
        arrivals.Listener(socket.create_server(("127.0.0.1", 0)).detach()) as listener,
        socket.create_connection(listener.getsockname()) as sender,
    ):
        connection, client = listener.accept()
        sender.send(b"#")
        connection.recv(1, socket.MSG_PEEK)
        door = arrivals.Arrivals(listener, tmp_path)
        with connection, door.expecting(client):
            await door.give_way()
            monkeypatch.setattr(arrivals, "_GIVING_WAY_SECONDS", math.inf)
            with trio.move_on_after(0.2) as page:
                await door.give_way()
            assert page.cancelled_caught
            connection.recv(1)
            await door.give_way()


def test_a_freeze_waits_neither_for_a_slow_sender_nor_for_a_dead_server(tmp_path):
    file = configure(tmp_path, soon(60))
    token = add_teams(file, "ants")["ants"]
    with serving(file) as server, server.connect() as connection:
        send(connection, token, b"#", 100_000)
        deadline = datetime.now(UTC)
        eventually(lambda: connection.send(b"#") or not waited_for(file, deadline), seconds=60)
        deadline = soon(1)
        assert waited_for(file, deadline) == [Arriving()]
        server.process.kill()
        server.process.wait()
        assert waited_for(file, deadline) == []


def test_a_team_at_its_limit_is_told_if_the_deadline_comes_first_and_what_will_play(tmp_path):
    file = configure(tmp_path, soon(90))
    passed, waiting, failed = UploadState.PASSED, UploadState.WAITING, UploadState.FAILED
    cases = {
        (passed, failed): "Your entry will be version 1.",
        (passed, waiting): "Your entry will be version 2 if it passes its check, or else version 1.",
        (failed, failed): "No version has passed its check, so your team will have no entry.",
    }
    tokens = list(add_teams(file, "ants", "bees", "cats").items())
    with open_teams(file.with_suffix(".results"), write=True) as teams:
        for (team, _), states in zip(tokens, cases, strict=True):
            for state in states:  # with no files, so that a check never ends
                teams.advance(teams.receive(team), state, "0" * 64, [])

    with serving(file) as server:
        assert "Try again in 60 min." in server.ask("/api/v1/uploads", b"", tokens[0][1]).json["error"]
        configure(tmp_path, soon(30))
        for (_, token), told in zip(tokens, cases.values(), strict=True):
            answer = server.ask("/api/v1/uploads", b"", token)
            assert answer.status == 429
            assert f"too late for the season One: its deadline is in 30 min. {told}" in answer.json["error"]
