"""A whole contest in one process: the real commands and stores, with a runner that starts no bots.

A bot is a script that names a digit. In the game a die of `rules.die` sides is added to it, and the higher wins.
"""

import io
import json
import re
import shlex
import sys
from contextlib import asynccontextmanager, redirect_stderr, redirect_stdout
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest import mock

import trio

from referee.cli import referee
from referee.errors import Interrupted, RefereeError, Rejected
from referee.games.loading.registry import load_game
from referee.ladder.file import load_ladder
from referee.play import keys
from referee.play.match import BotReport, MatchResult
from referee.play.packing import GamePacker
from referee.play.rotation import seating
from referee.play.umpire import Umpire
from referee.sandbox.spec import Program
from referee.store.teams import UploadState
from referee.teams.roster import add_teams, team_rows
from tests.contests import naming, upload

SEED = "9f2c4e81b7a6d035c8e1f49b27d3a6508e7c1b94f02da36b5c9e8174d0f3b2a6"
GAME = """
from referee.games import Game, State

class Naming(State):
    def __init__(self, rolls): self.named, self.rolls = [], rolls
    def to_act(self): return [len(self.named)] if len(self.named) < len(self.rolls) else []
    def legal(self, seat): return list("0123456789")
    def view(self, seat): return {}
    def scores(self): return ([a + b for a, b in zip(self.named, self.rolls)] + [0] * 9)[: len(self.rolls)]
    def play(self, seat, action): self.named.append(int(action))

class Digits(Game):
    seats = range(2, 5)
    defaults = {"die": 1}

    def start(self, deal):
        return Naming([deal.chance(seat).below(self.rules["die"]) for seat in range(self.players)])
"""


class InstantRunner:
    kind, slots, cores = "process", 2, 2

    def __init__(self):
        self.matches_left = sys.maxsize  # before the run is interrupted
        self.failing = set()  # the bots that fail their trials
        self.trials = 0

    async def build(self, entrant):
        return Program("", (), "shell")

    async def try_out(self, entrant, game, limits):
        self.trials += 1
        if entrant.name in self.failing:
            raise Rejected("It does not start.")

    async def play(self, spec, entrants, _):
        await trio.lowlevel.checkpoint()
        self.matches_left -= 1
        if self.matches_left < 0:
            raise Interrupted("Interrupted.")
        game, packer = load_game(spec.game), GamePacker(False)
        sources = (b"".join(bot.source().files.values()).decode() for bot in entrants)
        digits = [re.search(r'\\"(\d)\\"', source)[1] for source in sources]
        for leg in range(game.players):
            for deal in spec.deals:
                umpire = Umpire(game, keys.deal_key(spec.key, deal, leg, spec.duplicate))
                while not umpire.over:
                    umpire.advance({seat: digits[seating(game.players, leg)[seat]] for seat in umpire.due})
                packer.add(umpire.result())
        return MatchResult(*packer.finish(), [BotReport({}, 0, [], "") for _ in entrants], 0.01, True)


class Desk:
    def __init__(self, folder):
        self.folder, self.file, self.runner = folder, folder / "ladder.toml", InstantRunner()
        (folder / "bots").mkdir()
        (folder / "digits.py").write_text(GAME)
        self.write()

    @property
    def ladder(self):
        return load_ladder(self.file)

    def bots(self, *digits, **named):
        """`bots(3, 5)` makes b3 and b5, and `bots(Foxes=7)` makes Foxes."""
        for name, digit in ({f"b{digit}": digit for digit in digits} | named).items():
            (self.folder / "bots" / name).mkdir(exist_ok=True)
            (self.folder / "bots" / name / "main.sh").write_bytes(naming(digit))

    def write(self, *seasons, **settings):
        """Each season is a dict of its keys."""
        top = {"game": "digits.py", "bots": ["bots/*"], "deals": 1, "seed": SEED} | settings
        self.file.write_text("[[seasons]]\n".join(map(_toml, [top, *seasons])))

    def upload(self, team, digit, verdict=UploadState.PASSED):
        ladder = self.ladder
        if team not in [row.team for row in team_rows(ladder)]:
            add_teams(ladder, [team])
        return upload(ladder, team, naming(digit), verdict)

    def attempt(self, *words):
        @asynccontextmanager
        async def instant(*_):
            yield self.runner

        out, err = io.StringIO(), io.StringIO()
        with (
            redirect_stdout(out),
            redirect_stderr(err),
            mock.patch("referee.tournament.driver.local_runner", instant),
        ):
            try:
                status = referee(list(map(str, words)), standalone_mode=False) or 0
            except RefereeError as error:
                status = error.exit_status
                print(error, file=err)
        return SimpleNamespace(status=status, out=out.getvalue(), said=out.getvalue() + err.getvalue())

    def run(self, command, *words, status=0):
        done = self.attempt(*command.split(), self.file, *words)
        assert done.status == status, done.said
        return done

    def follow(self, remedy):
        done = self.attempt(*shlex.split(remedy)[1:])
        assert done.status == 0, done.said

    def play(self, label="", status=0):
        return json.loads(self.run("ladder", "--season", label, "--format", "json", status=status).out)

    def table(self, label="", *options):
        return json.loads(self.run("standings", "--season", label, "--format", "json", *options).out)

    def places(self, label="", *options):
        return {row["bot"]: row["rank"] for row in self.table(label, *options)["standings"]}

    def games(self, label=""):
        return [json.loads(line) for line in self.run("export", "--season", label).out.splitlines()]

    def match_of(self, label, *bots):
        return next(game["match"] for game in self.games(label) if set(game["bots"]) == set(bots))

    def rule(self, label, *words, status=0):
        return self.run("rule", *words, "--season", label, "--reason", "Because.", status=status).said

    def status(self):
        return json.loads(self.attempt("status", self.file, "--format", "json").out)

    def states(self):
        return {season["label"]: season["state"] for season in self.status()["seasons"]}

    def remedies(self, label):
        return [
            one
            for held in self.status()["obstacles"]
            if held["season"] == label
            for one in held["remedies"].values()
        ]

    def audit(self, label):
        (path := self.folder / f"{label}.audit").unlink(missing_ok=True)
        self.run("close", "--season", label, "--out", path)
        return path

    def verify(self, audit, status=0):
        done = self.attempt("verify", audit, "--run-game-code")
        assert done.status == status, done.said
        return done.out


def past(label, **keys):
    """A season whose deadline has long passed, for the ladder file's own bots."""
    return {"label": label, "deadline": datetime(2020, 1, 1, tzinfo=UTC)} | keys


def now(label, **keys):
    return {"label": label, "deadline": datetime.now(UTC)} | keys


def _toml(table):
    return "".join(f"{key.rstrip('_')} = {_value(value)}\n" for key, value in table.items())


def _value(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_value(inner)}" for key, inner in value.items()) + " }"
    return value.isoformat() if isinstance(value, datetime) else json.dumps(value)
