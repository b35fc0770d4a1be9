"""Small competitions with teams, uploads and deadlines, made without a server."""

import json
import shlex

import trio

from referee.admission.check import Step
from referee.ladder.file import load_ladder
from referee.store.results import open_store
from referee.store.teams import UploadState, open_teams
from referee.teams.roster import shelve_upload
from referee.tournament.beginning import begin
from referee.tournament.brief import read_brief
from tests.ladders import SHORT_GAME, referee, write_ladder
from tests.web.server.servers import PATIENT, bot

# Each seat names a digit, and the higher one wins. `RULE` is a line of Python that runs after each move.
_DIGITS = """
from referee.games import Game, State

class Naming(State):
    def __init__(self): self.named = []
    def to_act(self): return [len(self.named)] if len(self.named) < 2 else []
    def legal(self, seat): return list("0123456789")
    def view(self, seat): return {}
    def scores(self): return (self.named + [0, 0])[:2]
    def play(self, seat, action):
        self.named.append(int(action))
        RULE

class Digits(Game):
    def start(self, deal): return Naming()
"""
RARE_BUG = "if self.named == [2, 3]: 1 / 0"


def write_game(folder, rule="pass"):
    (folder / "digits.py").write_text(_DIGITS.replace("RULE", rule))


def naming(digit):
    return bot(digit).replace(b'${BASH_REMATCH[1]}"\n    echo', b'\\"%d\\""\n    echo' % digit)


def digits_ladder(folder, digits, rule="pass", extra="", **settings):
    """Its bots are called b1, b2 and so on, after the digit that each names."""
    write_game(folder, rule)
    (folder / "bots").mkdir(exist_ok=True)
    for digit in digits:
        (folder / "bots" / f"b{digit}.sh").write_bytes(naming(digit))
    return write_ladder(folder, [], PATIENT + extra, **{"game": "digits.py", "bots": ["bots/*"]} | settings)


def ladder_with(folder, *seasons, house=(), **settings):
    return load_ladder(write_ladder(folder, house, SHORT_GAME + PATIENT + "".join(seasons), **settings))


def upload(ladder, team, note, verdict=UploadState.PASSED):
    """`note` tells versions apart, or is the bot itself."""
    file = ladder.path.with_name("main.sh")
    file.write_bytes(note if isinstance(note, bytes) else bot(note))
    with open_teams(ladder.folder, write=True) as teams:
        taken = teams.receive(team, *shelve_upload(ladder, file))
        teams.advance(taken, verdict, taken.digest, [Step("start", verdict is UploadState.PASSED, "")])
    return taken


def freeze(ladder, label):
    """Begins the season as a server does at its deadline, and plays nothing."""
    with open_store(ladder.folder, write=True) as store:
        brief = trio.run(read_brief, ladder, store, label, ladder.shelf, print, False)
        return begin(ladder, store, brief, "process", print)


def standings_of(file, *options):
    return json.loads(referee("standings", file, "--format", "json", *options).stdout)


def names(standings):
    return [row["bot"] for row in standings["standings"]]


def run_as_printed(command, status=0):
    program, *words = shlex.split(command)
    assert program == "referee"
    return referee(*words, status=status)


def close_and_verify(file, label, *options):
    """What `verify` prints."""
    published, audit = standings_of(file, "--season", label)["secret_hash"], file.with_name(f"{label}.audit")
    referee("close", file, "--season", label, "--out", audit)
    return referee("verify", audit, "--hash", published, "--run-game-code", *options).stdout
