"""Game folders for tests, and games played with no bot processes."""

import json
import runpy
import shutil
from pathlib import Path

from referee.games.loading.registry import game_spec_for, load_game
from referee.play.umpire import Umpire
from referee.season.game_record import GameRecord
from referee.shipped import NEW_GAME
from referee.web.site.look import look_of
from referee.wire.limits import Limits

ROOT = Path(__file__).parents[2]
FIREFLIES = ROOT / "ladders/fireflies"
PATIENT = "[limits]\nmove_ms = 10000\nstart_ms = 60000\n"


def write_files(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def copy_of(model, folder, files=None):
    shutil.copytree(model, folder, ignore=shutil.ignore_patterns("__pycache__"))
    return write_files(folder, files or {})


def with_look(name, players=2, rules=None):
    spec = game_spec_for(str(name), players, rules or {}, Path())
    game = load_game(spec)
    return game, look_of(game, spec)


def hills(old="", new=""):
    """The text of the starter game, with one change."""
    source = (NEW_GAME / "game.py").read_text()
    assert old in source
    return source.replace(old, new)


def fireflies_player(*names):
    """Chooses for each seat as these house bots would."""
    bots = [runpy.run_path(str(FIREFLIES / "house_bots" / name / "main.py"))["choose"] for name in names]
    return lambda umpire, seat: json.loads(json.dumps(bots[seat](umpire.state.view(seat), seat)))


def first_legal(umpire, seat):
    return umpire.legal[seat][0]


def recorded(game, choose=first_legal, key=b"any", names=("ant", "bee", "cat", "dog")):
    umpire, seats = Umpire(game, key), game.players
    while not umpire.over:
        answers = {seat: choose(umpire, seat) for seat in umpire.due}
        for seat, action in answers.items():
            umpire.admit(seat, action)
        umpire.advance(answers)
    end, zeros = umpire.result(), [0] * seats
    identity = (1, "ab-0-0", "ab", "ab-0", 0, 0, list(names[:seats]), ["0"] * seats)
    conditions = (game.name, game.version, None, game.rules, Limits(), "process", key.hex())
    return GameRecord(
        *identity, end.scores, end.ranks, zeros, zeros, [], *conditions, end.actions, [], end.notes
    )
