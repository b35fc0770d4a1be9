"""A whole competition in Docker, with hostile entries and a host that keeps failing.

`python -m tests.soak.contest 1 2 3` runs those seeds. It needs root, to mount a disk that it can fill. Nobody
steps in, except to start the server again after it was killed, as a service manager would.
"""

import http.client
import http.server
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import docker
import trio

from referee.bots.files.source import Source
from referee.bots.recipes.languages import LANGUAGES
from referee.bots.recipes.recipe import recipe_for
from referee.sandbox.opening import open_sandbox
from referee.sandbox.spec import SandboxSpec
from referee.store.database import is_locked
from referee.store.results import open_store
from referee.tournament.reading import has_ended
from tests.contests import close_and_verify, standings_of
from tests.ladders import SHORT_GAME, exported, write_ladder
from tests.sandbox.relay import EngineRelay
from tests.soak import entries
from tests.web.server.servers import Server, add_teams, eventually, season

_SEASONS = ("Heats", "Final")
_PATIENCE = 1500


class _TooManyRequests(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.refusals += 1
        self.send_error(429)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def _small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "soak", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


class Contest:
    def __init__(self, folder, seed, stack):
        self.rng, self.folder, self.logs = random.Random(seed), folder, []
        self.deadlines = [season(label, 7200 + n, hidden=True) for n, label in enumerate(_SEASONS)]
        self.practice = f"[server]\npractice = {json.dumps(seed % 4 == 1)}\n"
        self.engine = docker.from_env()
        stack.callback(self.engine.close)
        self.relay = EngineRelay()
        stack.callback(self.relay.close)
        self.registry = stack.enter_context(
            http.server.ThreadingHTTPServer(("127.0.0.1", 0), _TooManyRequests)
        )
        self.registry.refusals = 0
        threading.Thread(target=self.registry.serve_forever, daemon=True).start()
        stack.callback(self.registry.shutdown)
        self.image = f"127.0.0.1:{self.registry.server_port}/python:1"
        self.practice += f"[docker]\nimages = {json.dumps([self.image])}\n"
        self.file = self._write_ladder()
        stack.enter_context(_small_disk(self.file.with_suffix(".results")))
        stack.callback(self._untag)
        self._start_server()
        stack.callback(self._stop_server)

    def upload(self, token, files):
        """Until it has a receipt, as a team would."""

        def receipt():
            with suppress(OSError, http.client.HTTPException):
                return (
                    self.server.ask("/api/v1/uploads?name=bot.tar.gz", entries.packed(files), token).status
                    == 201
                )

        eventually(receipt)

    def pass_deadline(self, number):
        self.deadlines[number] = season(_SEASONS[number], 0, hidden=True)
        self._write_ladder()

    def kill_the_server(self):
        self.server.process.kill()
        self.server.process.wait()
        self.logs.append(self.server.log)
        self._start_server()

    def cut_off_the_engine(self):
        until = time.monotonic() + self.rng.choice([0, 2, 6, 18])
        self.relay.cut()
        while time.monotonic() < until:
            self.relay.cut()
            time.sleep(0.002)

    def fill_the_disk(self):
        ballast, until = (
            self.file.with_suffix(".results") / "ballast",
            time.monotonic() + self.rng.uniform(1, 6),
        )
        with ballast.open("ab", buffering=0) as file:
            while time.monotonic() < until:
                with suppress(OSError):
                    file.write(bytes(1 << 20))
                time.sleep(0.002)
        ballast.unlink()

    def mend_the_registry(self):
        """Once it has refused. An image that the engine has is as good as a registry that answers."""
        eventually(lambda: self.registry.refusals, _PATIENCE)
        self.engine.api.tag(_python_image(), *self.image.rsplit(":", 1))

    def has_logged(self, words):
        time.sleep(0.3)
        return any(words in log for log in [*self.logs, self.server.log])

    def is_played(self, label):
        time.sleep(0.5)
        with open_store(self.file.with_suffix(".results")) as store:
            return has_ended(store, store.labelled(label))

    def _write_ladder(self):
        own_rules = "".join(f"{text}rules = {{ hand_size = 2 }}\n" for text in self.deadlines)
        return write_ladder(self.folder, [], SHORT_GAME + self.practice + own_rules, deals=1)

    def _start_server(self):
        server = Server(self.file, env=os.environ | {"DOCKER_HOST": self.relay.address})
        server.await_start()
        self.server = server

    def _stop_server(self):
        self.server.process.terminate()
        self.server.process.wait(120)
        print("\n-- The server was killed. --\n".join([*self.logs, self.server.log]))

    def _untag(self):
        with suppress(docker.errors.APIError):
            self.engine.api.remove_image(self.image)


def _python_image():
    async def build():
        source = Source({name: text.encode() for name, text in entries.PLAIN.items()})
        async with open_sandbox(SandboxSpec("docker"), print) as sandbox:
            return (await sandbox.build(source, recipe_for(source, LANGUAGES))).built_on

    return trio.run(build)


def soak(folder, seed):
    """Raises AssertionError unless it ends by itself with every honest team in both tables, and verifies."""
    with ExitStack() as stack:
        contest = Contest(folder, seed, stack)
        rng = contest.rng
        honest = {"first": entries.PLAIN, "ponderer": entries.pondering_on(contest.image)}
        teams = honest | {name: entries.HOSTILE[name] for name in rng.sample(sorted(entries.HOSTILE), 2)}
        tokens = add_teams(contest.file, *teams)
        troubles = [contest.kill_the_server, contest.cut_off_the_engine, contest.fill_the_disk]

        def amid_trouble(*steps):
            """The steps in their order, while each kind of trouble strikes once, at any moment."""
            strikes = [(rng.uniform(0, 5), trouble) for trouble in rng.sample(troubles, len(troubles))]
            with ThreadPoolExecutor(1) as pool:
                struck = pool.submit(lambda: [(time.sleep(pause), trouble()) for pause, trouble in strikes])
                for step in steps:
                    step()
                struck.result()

        uploads = [
            partial(contest.upload, tokens[team], teams[team])
            for team in rng.sample(sorted(teams), len(teams))
        ]
        amid_trouble(*uploads, partial(contest.pass_deadline, 0))
        contest.mend_the_registry()
        eventually(partial(contest.has_logged, "Season Heats. The SHA"), _PATIENCE)
        amid_trouble(
            partial(contest.upload, tokens["first"], entries.IMPROVED), partial(contest.pass_deadline, 1)
        )

        for label in _SEASONS:
            eventually(partial(contest.is_played, label), _PATIENCE)
        eventually(lambda: not is_locked(contest.file.with_suffix(".results")))
        versions = []
        for label in _SEASONS:
            rows = {row["bot"]: row for row in standings_of(contest.file, "--season", label)["standings"]}
            for team in honest:
                assert rows[team]["faults"] == {} and rows[team]["games"] == 2 * (len(rows) - 1), (
                    label,
                    team,
                    rows,
                )
            game = next(game for game in exported(contest.file, "--season", label) if "first" in game["bots"])
            versions.append(game["digests"][game["bots"].index("first")])
            assert "Verified" in close_and_verify(contest.file, label)
        assert versions[0] != versions[1], "the upload between the deadlines counts in the final"
        return sorted(teams.keys() - honest.keys())


if __name__ == "__main__":
    for number in map(int, sys.argv[1:]):
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            hostile = soak(Path(scratch), number)
        print(
            f"Seed {number} held in {time.monotonic() - began:.0f} s, against: {', '.join(hostile)}",
            flush=True,
        )
