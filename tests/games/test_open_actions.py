"""Games that take any JSON value as an action, and games that use the same names for other things."""

import json
import re
from contextlib import closing

import attrs
import pytest

from referee.errors import GameError
from referee.games import Deal
from referee.games.conformance.required import examine
from referee.games.loading import open_actions
from referee.games.loading.open_actions import IllegalAction
from referee.games.loading.registry import GameSpec
from referee.play.packing import GamePacker, unpack_games
from referee.play.records import Cause, Forfeit
from referee.play.resimulation import Mismatch, resimulate
from referee.play.umpire import Umpire
from referee.web.site.look import Look
from referee.web.site.replay_page import standalone_page
from referee.wire import messages
from referee.wire.limits import Limits
from referee.wire.replies import BadReply
from tests.games.folders import PATIENT, hills, recorded
from tests.games.test_plugins import AUCTION, changed, load
from tests.ladders import exported, play, referee, row_of, write_ladder

# Takes anything, and spoils whatever it is given.
SPONGE = """
from referee.games import Game, State

class Soak(State):
    def __init__(self):
        self.got = []
    def to_act(self):
        return [len(self.got) % 2] if len(self.got) < 4 else []
    def legal(self, seat):
        return ["rest"]
    def check(self, seat, action):
        if isinstance(action, list):
            action.append("checked")
    def view(self, seat):
        return self.got
    def play(self, seat, action):
        self.got.append(repr(action))
        if isinstance(action, list):
            action.clear()
    def scores(self):
        return [0, 0]

class Sponge(Game):
    def start(self, deal):
        return Soak()
"""
BOT = """import json, sys
for message in map(json.loads, sys.stdin):
    if "id" in message:
        print(json.dumps({"id": message["id"], %s}), flush=True)
"""


def read(umpire, action, seat=0):
    return umpire.read_action(seat, json.dumps({"id": 1, "action": action}).encode(), 1)


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    "action", [None, False, 0, -1.5, 2**63, "é\n", [1, [2]], {"b": 1, "a": {}}, nested(32)], ids=repr
)
def test_any_value_is_played_as_sent_stored_and_resimulated(action):
    game = load(SPONGE)
    umpire, packer = Umpire(game, b"any"), GamePacker(False)
    while not umpire.over:
        umpire.advance({seat: read(umpire, action, seat) for seat in umpire.due})
    packer.add(umpire.result())
    (stored,) = unpack_games(packer.finish()[0])
    *_, again = resimulate(game, b"any", stored)
    assert umpire.state.got == again.state.got == [repr(action)] * 4
    assert stored.actions == [action] * 4


def test_depth_and_size_are_bounded_before_the_game_is_asked(monkeypatch):
    monkeypatch.setattr(open_actions, "MOST_MIB_A_GAME", 1)
    umpire = Umpire(load(SPONGE), b"any")
    for depth in (33, 500):
        with pytest.raises(IllegalAction, match="more than 32 deep"):
            read(umpire, {"orders": nested(depth - 1)})
    read(umpire, "x" * 300_000)
    with pytest.raises(IllegalAction, match="more than 512 KiB"):
        read(umpire, "x" * 300_000)
    umpire.advance({0: "rest"})
    read(umpire, "x" * 300_000, seat=1)


def test_a_refusal_and_an_exception_in_check_are_the_bots_fault():
    with pytest.raises(IllegalAction, match="That is 21 troops, and you have 20"):
        read(Umpire(load(hills()), b"any"), [21, 0, 0, 0])
    careless = Umpire(load(hills("not isinstance(action, list) or ", "")), b"any")
    with pytest.raises(IllegalAction, match=r"mine.py, line \d+: TypeError"):
        read(careless, 7)
    with pytest.raises(BadReply):
        careless.read_action(0, b'{"id":1}', 1)


@pytest.mark.parametrize("asking", ["self.engine.write('x')", "json.loads(self.engine.answer)"])
def test_a_check_that_fails_because_the_engine_has_died_is_the_games_error(asking):
    dead = "class Dead:\n    answer = ''\n    def write(self, text):\n        raise BrokenPipeError\n"
    source = SPONGE.replace(
        "class Soak(State):", f"import json\n{dead}class Soak(State):\n    engine = Dead()"
    )
    umpire = Umpire(load(source.replace("action):\n", f"action):\n        {asking}\n")), b"any")
    with pytest.raises(GameError, match="No bot is blamed"), closing(umpire):
        try:
            read(umpire, [1])
        except IllegalAction:
            umpire.forfeit(Forfeit(0, 0, Cause.ILLEGAL, 0, 0))
            umpire.advance({})


def test_a_bot_that_trips_a_careless_check_forfeits_and_the_game_stands():
    with closing(Umpire(load(hills("not isinstance(action, list) or ", "")), b"any")) as umpire:
        with pytest.raises(IllegalAction):
            read(umpire, 7)
        umpire.forfeit(Forfeit(0, 0, Cause.ILLEGAL, 0, 0))
        umpire.advance({})
        played = umpire.result()
    assert (played.actions, played.scores, played.ranks) == ([], [0, 0], [2, 1])


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("check(self, seat, action)", "check(self, action)"), ("default(self, seat)", "default(self)")],
)
def test_an_optional_method_with_the_wrong_arguments_is_an_error_that_gives_the_right_ones(right, wrong):
    with pytest.raises(
        GameError, match=re.escape(f"Battle.{wrong} would never be called. Write it as {right}")
    ):
        examine(GameSpec("mine.py", 2, {}, hills(right, wrong)), 1)


def test_no_ladder_starts_on_a_check_with_the_wrong_arguments(tmp_path):
    (tmp_path / "mine.py").write_text(hills("check(self, seat, action)", "check(self, action)"))
    file = write_ladder(tmp_path, ("random", "tips"), game="mine.py")
    assert "check(self, seat, action)" in referee("ladder", file, "--sandbox", "process", status=1).stderr


def test_a_game_with_no_check_gives_the_faults_that_it_always_has():
    umpire = Umpire(load(AUCTION), b"any")
    with pytest.raises(BadReply):
        read(umpire, ["bid 1"])
    with pytest.raises(IllegalAction) as refusal:
        read(umpire, "bid 99")
    assert refusal.value.reason == ""


@pytest.mark.parametrize(("default", "filled"), [("[0] * len(self.hills())", True), ("[99]", False)])
def test_an_empty_seat_plays_the_default_if_the_game_accepts_it(default, filled):
    game = load(hills("[0] * len(self.hills())", default), players=3)
    umpire = Umpire(game, b"any", [Forfeit(1, 0, Cause.CRASH, 0, 0, asked=False)])
    while not umpire.over:
        umpire.advance(dict.fromkeys(umpire.due, "all 0"))
    for action in umpire.actions[1::3]:
        assert action == [0, 0, 0, 0] if filled else action.startswith("all ")
    assert len(list(resimulate(game, b"any", umpire.result()))) == 11


def test_a_record_with_a_refused_action_does_not_resimulate():
    game = load(hills())
    played = recorded(game, lambda *_: [5, 5, 5, 5]).played()
    with pytest.raises(Mismatch, match="no legal action recorded at move 0"):
        list(resimulate(game, b"any", attrs.evolve(played, actions=[[6, 6, 6, 6]] * 20)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "    purses: list[int]\n",
            "    board: list[int]\n    purses = property(lambda s: s.board, lambda s, v: vars(s).update(board=v))\n",
        ),
        ("def settle(self):", "def settle(self):\n        self.check()\n\n    def check(self):"),
        ("    def events", "    def default(self):\n        raise SystemExit\n\n    def events"),
        ("    def events", "    check = default = copy = False\n\n    def events"),
    ],
    ids=["a field", "check", "default", "values"],
)
def test_stored_games_still_replay_whatever_the_optional_names_were_used_for(old, new):
    def forfeiting(umpire, seat):
        with pytest.raises(BadReply):
            read(umpire, 5, seat)
        if seat == 2:
            umpire.forfeit(Forfeit(2, 0, Cause.CRASH, 0, 0))
        return "bid 0"

    game = load(changed(old, new), players=3)
    assert recorded(game, forfeiting).actions == recorded(load(AUCTION, players=3), forfeiting).actions
    assert standalone_page(game, Look(), recorded(game)).html
    assert game.start(Deal.from_seed(1)).to_act() == [0, 1, 2]


def test_a_game_keeps_what_it_inherits_or_forwards_under_the_optional_names():
    engine = "class Engine:\n    def board(self, size):\n        return size\n\n@dataclass\nclass Table(State, Engine):"
    source = changed("@dataclass\nclass Table(State):", engine).replace(
        "    def events",
        "    def __getattr__(self, name):\n        return getattr(self.points, name)\n\n    def events",
    )
    state = load(source).start(Deal.from_seed(1))
    assert (state.board(3), state.copy(), state.default(0)) == (3, [0, 0], None)


@pytest.mark.parametrize(
    ("claim", "words", "old", "new"),
    [
        ("check()", "check() failed on None", "not isinstance(action, list) or ", ""),
        (
            "check()",
            "gave False",
            'return "Each hill takes a whole number of troops, 0 or more."',
            "return False",
        ),
        (
            "check()",
            "changed the game",
            "        hills = len(self.hills())\n",
            "        hills = len(self.hills())\n        self.points[0] += 1\n",
        ),
        (
            "check()",
            "cannot be played",
            "        hills = len(self.hills())\n",
            "        hills = len(self.hills())\n        return None\n",
        ),
        ("default()", "Send a list of 4", "[0] * len(self.hills())", "[0]"),
        (
            "a copy",
            "changes that state",
            "    def board",
            "    def copy(self):\n        return __import__('copy').copy(self)\n\n    def board",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_test_game_finds_a_fault_in_an_optional_method(claim, words, old, new, monkeypatch):
    monkeypatch.setattr("referee.games.conformance.required._TESTS", {})
    (failed,) = [
        result for result in examine(GameSpec("mine.py", 2, {}, hills(old, new)), 2) if result.failure
    ]
    assert failed.claim.startswith(claim) and words in failed.failure


def test_hello_names_the_reply_limit_only_when_it_is_raised():
    told = [json.loads(messages.hello(load(SPONGE), Limits(reply_kb=kb), 0))["limits"] for kb in (64, 65)]
    assert [limits.get("reply_kb") for limits in told] == [None, 65]


@pytest.mark.slow
def test_the_refusal_reaches_the_author_and_a_raised_limit_lets_a_long_reply_through(tmp_path):
    (tmp_path / "hills.py").write_text(hills())
    (tmp_path / "greedy.py").write_text(BOT % '"action": [21, 0, 0, 0]')
    (tmp_path / "wordy.py").write_text(
        BOT % '"action": [5, 5, 5, 5], "note": "secret" * 20_000 * bool(message["id"])'
    )
    bots = ["greedy.py", "wordy.py", "random"]
    for limit, faults in (("", {"protocol": 4}), ("reply_kb = 128", {})):
        file = write_ladder(tmp_path, (), PATIENT + limit, game="hills.py", house_bots=bots, deals=1)
        standings = play(file)
        assert row_of(standings, "wordy")["faults"] == faults
        assert row_of(standings, "greedy")["faults"] == {"illegal": 4}
    assert "That is 21 troops, and you have 20." in referee("logs", file, "greedy").stdout
    games = exported(file)
    assert any([5, 5, 5, 5] in game["actions"] for game in games)
    assert "secret" not in json.dumps(games) and not any("notes" in game for game in games)


@pytest.mark.slow
def test_a_person_types_an_open_action_and_is_told_why_one_is_refused(tmp_path):
    (tmp_path / "hills.py").write_text(hills())
    file = write_ladder(tmp_path, (), "[rules]\nrounds = 2", game="hills.py")
    typed = "[30,0,0,0]\n[1,2,3,4]\nall 2\n"
    shown = referee("play", "random", "--ladder", file, "--sandbox", "process", input=typed).stdout
    for words in ("Refused. That is 30 troops", "[[1, 2, 3, 4], ", "[[0, 0, 20, 0], ", "Human scores"):
        assert words in shown
