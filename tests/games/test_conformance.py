"""Every registered game passes the generic tests, and each test catches a game broken in its way."""

import pytest

from referee.games.conformance import required as conformance
from referee.games.conformance import samples
from referee.games.conformance.required import examine
from referee.games.loading.registry import GameSpec, registered_games
from tests.games.test_plugins import AUCTION, changed
from tests.ladders import referee

SEAL = "self.sealed[seat] = int(action.split()[1])"
SHUFFLE = 'deal.chance("prizes").shuffled(range(1, 11))'
VIEW = '"points": self.points}'
NAME = 'name = "auction"'

# The claim that fails first, what it says, and the change that breaks the guide's game.
BROKEN = [
    ("random play ends", "still going", "self.prizes.pop(0)", "self.prizes[0]"),
    ("random play ends", "no legal action", "self.purses[seat] + 1", "self.purses[seat] - 10"),
    ("random play ends", "different seats", "[seat for seat in seats if", "[0 for seat in seats if"),
    (
        "random play ends",
        "mine.py, line 21",
        "range(self.purses[seat] + 1)]",
        "range(1)]\n\n    legal = lambda *_: 1 / 0",
    ),
    ("actions are distinct", "printable ASCII", 'f"bid {coins}"', 'f"bíd {coins}"'),
    ("actions are distinct", "quote", 'f"bid {coins}"', "f'\"bid\" {coins}'"),
    ("actions are distinct", "twice", 'f"bid {coins}"', 'f"bid {coins // 2}"'),
    ("views and events are JSON", "view of seat 0", VIEW, '"points": set(self.points)}'),
    ("views and events are JSON", "NaN", VIEW, '"odds": [float("nan")]}'),
    ("views and events are JSON", "an event", '"bids": bids', '"bids": dict(enumerate(bids))'),
    ("events are only ever added", "dropped", "return self.revealed", "return self.revealed[-1:]"),
    ("events are only ever added", "changed", '"bids": bids', '"points": self.points'),
    ("scores and ranks", "finite", "return self.points", "return self.points[:1]"),
    (
        "scores and ranks",
        "a place",
        "def scores",
        "def ranks(self):\n        return [0, 1]\n\n    def scores",
    ),
    ("scores and ranks", "gain by a forfeit", NAME, "worst_score = 50"),
    ("a forfeit cannot", "if its rivals forfeited", NAME, "worst_score = 0"),
    ("the same deal", "differ", SHUFFLE, '__import__("random").sample(range(1, 11), 10)'),
    (
        "the same deal",
        "looking",
        "prize = self.prizes[0] if",
        "self.points[0] += 1; prize = self.prizes[0] if",
    ),
    ("another process", "Sort a set", VIEW, '"suits": list(set("abcdefghijklmnopqrstuvwxyz"))}'),
    ("another process", "its own `rules`", "if not 1 <=", 'if "rounds" in rules or not 1 <='),
    ("a pending simultaneous", "seat 1 can tell", VIEW, '"sealed": list(self.sealed.values())}'),
    (
        "a pending simultaneous",
        "can tell",
        "return self.revealed",
        "return self.revealed + [*self.sealed.values()]",
    ),
    ("another process", "differ there", NAME, 'luck = lambda *_: [hash("a") % 9999, 0]'),
    ("descriptions are text", "gave None", NAME, "describe_view = lambda *_: None"),
    ("descriptions are text", "KeyError", NAME, 'describe_event = lambda self, event, names: event["x"]'),
]


def failures(spec):
    return {verdict.claim: verdict.failure for verdict in examine(spec, 3) if verdict.failure}


@pytest.mark.parametrize("name", registered_games())
def test_every_registered_game_conforms(name):
    assert failures(GameSpec(name, 2)) == {}


@pytest.mark.parametrize(("claim", "words", "old", "new"), BROKEN, ids=[case[1] for case in BROKEN])
def test_a_broken_game_fails_the_test_for_its_fault(claim, words, old, new, monkeypatch):
    monkeypatch.setattr(samples, "MOST_MOVES", 200)
    if claim != "another process":  # which is the slow one
        monkeypatch.delitem(conformance._TESTS, "another process plays the same game")
    first, failure = next(iter(failures(GameSpec("mine.py", 2, {}, changed(old, new))).items()))
    assert first.startswith(claim)
    assert words in failure


def test_every_test_has_a_broken_game():
    for claim in conformance._TESTS:
        assert claim.startswith(tuple(case[0] for case in BROKEN))


@pytest.mark.parametrize(
    ("luck", "words"),
    [
        ('[deal.chance("x").below(9), 0]', None),
        ('[__import__("random").random(), 0]', "two answers"),
        ("[1]", "one finite number for each seat"),
        ('[float("nan"), 0]', "one finite number for each seat"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_luck_must_be_a_number_for_each_seat_from_the_deal_alone(luck, words):
    found = failures(GameSpec("mine.py", 2, source=changed(NAME, f"luck = lambda self, deal: {luck}")))
    assert words in found["luck() depends on the deal alone"] if words else not found


def test_a_field_called_luck_is_no_allowance():
    assert not failures(GameSpec("mine.py", 2, source=changed(NAME, "luck = 3")))


def test_a_game_may_show_who_has_moved():
    assert failures(GameSpec("mine.py", 4, {}, changed(VIEW, '"moved": sorted(self.sealed)}'))) == {}


@pytest.mark.slow
def test_the_command_reports_each_test_and_fails_if_one_does(tmp_path):
    game = tmp_path / "mine.py"
    game.write_text(changed(SEAL, f"{SEAL}; self.points[seat] -= self.sealed[seat]"))
    done = referee("test-game", game, "--players", 3, status=1)
    assert "ok    random play ends" in done.stdout
    assert "FAIL  a pending simultaneous move stays hidden" in done.stdout
    assert "mine.py failed 1 test." in done.stderr
    game.write_text(AUCTION)
    assert "players: is 9" in referee("test-game", game, "--players", 9, status=2).stderr
