import ast
import json
import runpy
import subprocess
import sys
from random import Random

import pytest

from referee.games import Deal
from referee.games.savanna import Savanna
from referee.shipped import SAMPLE_BOTS
from tests.wire import table
from tests.wire.schemas import check_traffic

WEAKEST_FIRST = ["gentle", "hasty", "random", "tips", "thrifty", "counter", "sampler", "scholar"]
ODD_RULES = {
    "one card": {"hand_size": 1, "food": [3, 1, 2]},
    "no spare card": {"hand_size": 4, "food": [*range(1, 13)]},
    "equal cards": {"food": [5] * 30},
    "huge cards": {"food": [1, 999_999, 1_000_000] * 10},
    "one animal": {"animals": {"boar": 0, "hyena": 0, "lion": 1}},
    "only eaters": {"animals": {"boar": 0, "hyena": 9, "lion": 9}},
    "big hands": {"hand_size": 300, "food": [*range(1, 901)], "animals": {"boar": 1, "hyena": 2, "lion": 2}},
}


def decision(name):
    return runpy.run_path(str(SAMPLE_BOTS / name / "main.py"))["choose"]


def play_in_process(game, choosers, rng):
    hello = {"players": game.players, "rules": game.rules}
    state = game.start(Deal(rng.randbytes(32)))
    while due := state.to_act():
        for seat in list(due):
            request = {"seat": seat, "events": state.events(seat), "view": state.view(seat)}
            request["legal"] = state.legal(seat)
            action = choosers[seat](hello, request, rng)
            assert action in request["legal"]
            state.play(seat, action)
    return state


def test_these_are_all_the_house_bots():
    assert {path.parent.name for path in SAMPLE_BOTS.glob("*/main.py")} == set(WEAKEST_FIRST)


@pytest.mark.parametrize("name", WEAKEST_FIRST)
def test_a_house_bot_imports_only_the_standard_library_and_no_clock(name):
    nodes = list(ast.walk(ast.parse((SAMPLE_BOTS / name / "main.py").read_bytes())))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert modules <= sys.stdlib_module_names - {"time", "datetime"}


@pytest.mark.parametrize(
    ("names", "rules"),
    [
        (["sampler", "counter"], {}),
        (WEAKEST_FIRST[:4], {}),
        (WEAKEST_FIRST, {"food": [*range(1, 10)]}),
        (WEAKEST_FIRST, {"hand_size": 3, "food": [1, 999_999, 1_000_000] * 10, "animals": {"boar": 0}}),
        (WEAKEST_FIRST + WEAKEST_FIRST[:5], {"animals": {"boar": 2}}),
    ],
)
@pytest.mark.slow
def test_house_bots_play_legally_as_processes(names, rules):
    for traffic in table.play(names, rules):
        assert check_traffic(traffic)[-1]["type"] == "game_over"


@pytest.mark.parametrize("rules", ODD_RULES.values(), ids=ODD_RULES)
def test_house_bots_finish_a_duel_under_odd_rules(rules):
    for name in WEAKEST_FIRST:
        game = Savanna(2, rules)
        end = play_in_process(game, [decision(name)] * 2, Random(1))
        rounds = [event for event in end.events(0) if event["type"] == "reveal"]
        assert len(rounds) == sum(game.rules["animals"].values())


@pytest.mark.slow
def test_the_seed_alone_decides_how_house_bots_play():
    def replies(seed):
        seats = table.play(WEAKEST_FIRST, seed=seed)
        return [[line for line in traffic if line.startswith(b"< ")] for traffic in seats]

    assert replies(1) == replies(1) != replies(2)


@pytest.mark.parametrize("name", WEAKEST_FIRST)
def test_a_house_bot_ignores_messages_and_fields_that_it_does_not_know(name):
    hello, act = check_traffic(table.play(["random", "random"])[0])[:2]
    with table.running(name) as bot:
        assert json.loads(bot.ask(json.dumps(hello | {"new": 1}).encode() + b"\n")) == {"id": 0}
        bot.tell(b'{"type":"weather","legal":["rain"]}\n')
        act |= {"new": 1, "events": [{"type": "rain"}]}
        assert json.loads(bot.ask(json.dumps(act).encode() + b"\n"))["action"] in act["legal"]
        assert json.loads(bot.ask(b'{"type":"ping","id":2}\n')) == {"id": 2}


@pytest.mark.parametrize(
    ("stronger", "weaker", "games"),
    [
        ("random", "gentle", 100),
        ("tips", "random", 200),
        ("counter", "random", 60),
        ("sampler", "random", 30),
        ("scholar", "random", 60),
    ],
)
@pytest.mark.slow
def test_a_stronger_house_bot_wins_clearly_more_duels(stronger, weaker, games):
    game, pair, rng = Savanna(2, {}), [decision(stronger), decision(weaker)], Random(1)
    wins = sum(play_in_process(game, pair, rng).ranks() == [1, 2] for _ in range(games // 2))
    wins += sum(play_in_process(game, pair[::-1], rng).ranks() == [2, 1] for _ in range(games // 2))
    assert wins > 0.55 * games


def test_scholars_lean_moves_its_bids():
    game, choose = Savanna(2, {}), decision("scholar")
    hello, state = {"rules": game.rules}, game.start(Deal.from_seed(1))
    request = {"seat": 0, "view": state.view(0)}
    bids = [choose(hello, request, Random(1), lean) for lean in (-100, 100)]
    assert bids == [state.legal(0)[0], state.legal(0)[-1]]


@pytest.mark.slow
def test_scholars_training_is_seeded_and_learns(tmp_path):
    def trained(seed, batches):
        options = ["--seed", str(seed), "--batches", str(batches), "--out", tmp_path / "weights.json"]
        subprocess.run([sys.executable, "-B", SAMPLE_BOTS / "train_scholar.py", *options], check=True)
        return json.loads((tmp_path / "weights.json").read_text())

    assert trained(1, 2) == trained(1, 2) != trained(2, 2)
    pupil, weights = decision("scholar"), trained(1, 40)
    pupil.__globals__["network"] = lambda: weights
    game, pair, rng = Savanna(2, {}), [pupil, decision("random")], Random(1)
    scores = [play_in_process(game, pair, rng).scores() for _ in range(200)]
    assert sum(own - rival for own, rival in scores) / 200 > 1.5  # an untrained network is level, within 0.7
