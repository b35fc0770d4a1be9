"""Really played ladders for the site's tests, each played once for the whole run."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from referee.shipped import house_bots
from tests.ladders import exported, play, referee, write_ladder

SEED = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
MARKUP = '<img src=x onerror="alert(1)"><!--<script>'
REVERSED = "TIPS\u202e..\\x"
PRIVATE = "never-published"
# Seven rounds with a second deal, and so few values that ties are common.
RULES = f"""[rules]
hand_size = 4
food = {[1] * 6 + [2] * 6 + [3] * 4}
animals = {{ boar = 2, hyena = 2, lion = 3 }}
"""

FLAKY = f"""import json, sys
print("{PRIVATE} log", file=sys.stderr, flush=True)
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        action = "{PRIVATE} reply" if message["id"] == 12 else message.get("legal", [""])[-1]
        print(json.dumps({{"id": message["id"], "action": action}}), flush=True)
"""

GUESS = """from referee.games import Game, State

class Table(State):
    def __init__(self, deal):
        self.cards, self.said = deal.chance("cards").shuffled(range(10, 100))[:2], []
    def to_act(self):
        return [len(self.said)] if len(self.said) < 2 else []
    def legal(self, seat):
        return ["high", "low"]
    def view(self, seat):
        return f"<i>card</i> {self.cards[seat]}"
    def events(self, seat):
        return self.said
    def play(self, seat, action):
        self.said.append(f"seat {seat} said {action}")
    def scores(self):
        return self.cards

class Guess(Game):
    name = "guess"
    defaults = {"odd key": {"text": "a \\"b\\" \\x7f"}, "stake": 1.5}
    def start(self, deal):
        return Table(deal)
"""


def scratch():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    return folder


def published(file):
    referee("site", file, "--out", file.parent / "site")
    return file.parent / "site"


@cache
def contest():
    """Two seasons at three seats, with hostile names and faults. Gives the file, site and second's games."""
    folder = scratch()
    (folder / "bots").mkdir()
    for name, model in ((MARKUP, "random"), (REVERSED, "hasty"), ("tips", "tips"), ("Tips", "thrifty")):
        shutil.copytree(house_bots()[model], folder / "bots" / name)
    (folder / "bots/flaky.py").write_text(FLAKY)
    (folder / "bots/broken.py").write_text(f"print('{PRIVATE} source'\n")
    file = write_ladder(folder, house_bots=["bots/*"], players=3, meetings=1, seed=SEED, extra=RULES)
    play(file, "--season", "one")
    shutil.copytree(house_bots()["gentle"], folder / "bots/newcomer")
    play(file, "--season", "two")
    referee("rule", file, "disqualify", "Tips", "--season", "one", "--reason", "<b>Late</b>")
    return file, published(file), {game["id"]: game for game in exported(file, "--season", "two")}


@cache
def own_game():
    """A ladder of a game file. Gives the file, the site and the games."""
    folder = scratch()
    (folder / "guess.py").write_text(GUESS)
    shutil.copytree(house_bots()["random"], folder / "other")
    file = write_ladder(folder, game="guess.py", house_bots=[str(house_bots()["random"]), "other"])
    play(file)
    return file, published(file), {game["id"]: game for game in exported(file)}


def replays(site, games):
    """Each published game with its page."""
    pages = sorted(site.glob("seasons/*/replays/*.html"))
    return [(games[page.stem], page) for page in pages if page.stem in games]
