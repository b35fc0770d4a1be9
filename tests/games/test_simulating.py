"""The public API for playing games with no processes."""

import re
from random import Random

import pytest

import referee.games
from referee.games import Deal, load
from referee.games.conformance.samples import outlook
from referee.shipped import NEW_GAME
from tests.games.folders import FIREFLIES, ROOT


def test_the_api_is_these_five_names():
    assert referee.games.__all__ == ["Chance", "Deal", "Game", "State", "load"]


def test_the_guides_example_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/simulating.md").read_text(), re.DOTALL)[1], {})
    _, *judged = capsys.readouterr().out.splitlines()
    legal = load("savanna").start(Deal.from_seed(2)).legal(0)
    assert [line.rpartition(" ")[0] for line in judged] == legal


def test_a_seed_gives_its_own_deal_for_good():
    hands = [load("savanna").start(Deal.from_seed(seed)).view(0)["hand"] for seed in (1, 1, "two")]
    assert hands[0] == hands[1] == [1, 1, 2, 2, 4, 5, 5, 5, 6, 7] != hands[2]


@pytest.mark.parametrize(
    ("name", "rules"),
    [("savanna", {}), ("openspiel:goofspiel", {}), (NEW_GAME / "game.py", {}), (FIREFLIES, {"turns": 8})],
)
def test_a_copy_at_any_move_plays_on_by_itself_with_the_same_luck(name, rules):
    game, rng = load(name, rules=rules), Random(1)
    state, moves, copies = game.start(Deal.from_seed(1)), [], []
    while seats := state.to_act():
        copies.append(state.copy())
        moves.append((seats[0], rng.choice(state.legal(seats[0]))))
        state.play(*moves[-1])
    end = outlook(state, game)
    for made, twin in enumerate(copies):
        for move in moves[made:]:
            twin.play(*move)
        assert outlook(twin, game) == end == outlook(state, game)
