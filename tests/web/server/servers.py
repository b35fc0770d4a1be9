"""Runs the real `referee serve` on loopback, and talks to it."""

import csv
import http.client
import json
import os
import re
import subprocess
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from attrs import frozen

from tests.ladders import COMMAND, referee

# A shell starts in a few milliseconds. It plays the first legal move.
_BOT = r"""#!/bin/bash
NOTE
while read -r line; do
    [[ $line =~ \"id\":([0-9]+) ]] || continue
    id=${BASH_REMATCH[1]} action=
    [[ $line =~ \"legal\":\[(\"[^\"]*\") ]] && action=",\"action\":${BASH_REMATCH[1]}"
    echo "{\"id\":$id$action}"
done
"""
BROKEN = b"echo this is no reply\n"
# Slow bots would make the tests slow, but a busy machine must not fail an honest one.
PATIENT = "[limits]\nmove_ms = 30000\nstart_ms = 60000\n"


def bot(note="", code=""):
    """Writes `note` to its log, and runs `code` first."""
    return _BOT.replace("NOTE", f"echo '{note}' >&2\n{code}").encode()


def season(label, seconds=3600, at=None, **keys):
    deadline = at or datetime.now(UTC) + timedelta(seconds=seconds)
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in ({"label": label} | keys).items()]
    return f"[[seasons]]\ndeadline = {deadline.isoformat()}\n{''.join(lines)}"


def tokens_of(output):
    return {row["team"]: row["token"] for row in csv.DictReader(output.stdout.splitlines())}


def add_teams(file, *names):
    return tokens_of(referee("teams", "add", file, *names))


def eventually(probe, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


@frozen
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Server:
    def __init__(self, file, *options, **popen):
        self.file = file
        self._log = file.with_name("server.log")
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", file, "--port", "0", *options], stderr=log, **popen
            )

    def await_start(self):
        found = eventually(lambda: re.search(r"Serving .* at (\S+:(\d+))/", self.log) or self.process.poll())
        assert self.process.poll() is None, self.log
        self.url, self.port = found[1], int(found[2])

    @property
    def log(self):
        return self._log.read_text()

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120))

    def ask(self, path, body=None, token=None, **headers):
        """A POST if there is a body. Header names take _ for -."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        with self.connect() as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            answer = connection.getresponse()
            return Answer(answer.status, answer.headers, answer.read().decode())

    def post_form(self, path, fields, **headers):
        kind = "application/x-www-form-urlencoded"
        return self.ask(path, urlencode(fields), content_type=kind, **({"origin": self.url} | headers))

    def post_file(self, content, name="main.sh", **headers):
        body = (
            f'--b\r\nContent-Disposition: form-data; name="bot"; filename="{name}"\r\n\r\n'.encode()
            + content
            + b"\r\n--b--\r\n"
        )
        kind = "multipart/form-data; boundary=b"
        return self.ask("/team/uploads", body, content_type=kind, **({"origin": self.url} | headers))

    def sign_in(self, token):
        """The cookie."""
        return self.post_form("/team/sign-in", {"token": token}).headers["set-cookie"].partition(";")[0]

    def upload(self, token, content, name="main.sh"):
        answer = self.ask(f"/api/v1/uploads?name={name}", content, token)
        assert answer.status == 201, answer.text
        return answer.json

    def verdict(self, token, version):
        def decided():
            upload = self.ask(f"/api/v1/uploads/{version}", token=token).json
            return upload["state"] != "waiting" and upload

        return eventually(decided)

    def enter(self, token, content, name="main.sh"):
        return self.verdict(token, self.upload(token, content, name)["version"])

    def table(self, bots, label=None):
        """Waits until the public standings are finished and hold just these."""

        def ready():
            table = self.ask("/standings.json").json
            done = table.get("unfinished") is False and table["season"] == label
            return done and {row["bot"] for row in table["standings"]} == set(bots) and table

        return eventually(ready)

    def submit(self, path, token, *options, status=0):
        environment = os.environ | {"REFEREE_TOKEN": token}
        return referee("submit", path, "--to", self.url, *options, status=status, env=environment)


@contextmanager
def serving(file, *options, sandbox="process", **popen):
    server = Server(file, "--sandbox", sandbox, *options, **popen)
    try:
        server.await_start()
        yield server
        assert "Traceback" not in server.log, server.log
        assert "ref_" not in server.log
    finally:
        server.process.terminate()
        try:
            server.process.wait(30)
        finally:
            server.process.kill()
            print(server.log)
