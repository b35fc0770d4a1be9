"""The rules of Fireflies, its fog and its maps."""

from copy import deepcopy
from random import Random

import pytest

from referee.games import Deal, load
from referee.games.conformance.required import examine
from referee.games.loading.registry import game_spec_for
from referee.play.umpire import Umpire
from tests.games.folders import FIREFLIES, copy_of, fireflies_player, recorded

FIELD = ["0...........", "..#.........", ".....*......", "............", "...........1"]


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return load(
        copy_of(FIREFLIES, tmp_path_factory.mktemp("game") / "ff", {"private/maps/a.txt": "\n".join(FIELD)})
    )


def staged(game, *swarms):
    state = game.start(Deal.from_seed(0))
    state.swarms = [{number: y * 12 + x for number, (x, y) in enumerate(swarm)} for swarm in swarms]
    state.hatched = [len(swarm) for swarm in swarms]
    return state


def turn(state, first="hold", second="hold"):
    """Each seat's cells afterwards."""
    state.play(0, first)
    state.play(1, second)
    return [[(x, y) for _, x, y in state.view(seat)["fireflies"]] for seat in (0, 1)]


def test_a_thicket_the_edge_and_a_crowd_turn_fireflies_back(field):
    cells = [(1, 1), (0, 3), (7, 0), (9, 0), (10, 0), (3, 4), (4, 4), (6, 4), (7, 4)]
    after, _ = turn(staged(field, cells, []), dict(zip("012345678", "ewewwewee", strict=True)))
    assert after == [*cells[:5], (4, 4), (3, 4), (7, 4), (8, 4)]


def test_only_the_outnumbered_go_out_and_all_at_once(field):
    assert turn(staged(field, [(7, 0)], [(9, 0)])) == [[(7, 0)], [(9, 0)]]
    assert turn(staged(field, [(7, 0)], [(9, 0), (8, 1)])) == [[], [(9, 0), (8, 1)]]
    assert turn(staged(field, [(7, 0)], [(9, 0), (9, 1)]))[0] == [(7, 0)]
    assert turn(staged(field, [(7, 0), (11, 0)], [(9, 0), (5, 0)])) == [[(11, 0)], [(5, 0)]]


def test_a_lantern_burns_for_twelve_turns_after_it_was_tended_alone(field):
    state = staged(field, [(4, 2)], [(6, 2)])
    turn(state)
    assert state.scores() == [0, 0]
    turn(state, second="east")
    turn(state, {"0": "w"})
    assert state.view(0)["lanterns"] == [[5, 2, 0, 11]]
    for _ in range(20):
        turn(state)
    assert state.scores() == [12, 0]
    assert [len(swarm) for swarm in state.swarms] == [1 + 104 // 16, 1 + 92 // 16]  # by nectar


@pytest.mark.parametrize("players", [2, 4])
def test_every_nest_has_the_same_meadow_and_can_reach_all_of_it(players):
    for seed, (width, height) in enumerate([(36, 22), (20, 16), (20, 64)] * 3):
        game = load(FIREFLIES, players, {"width": width, "height": height})
        meadow = game.start(Deal.from_seed(seed)).meadow
        ground = "".join(meadow.rows).translate(str.maketrans("123", "000"))
        assert ground == ground[::-1] and len(meadow.nests) == players and 8 <= len(meadow.lanterns) <= 16
        assert len(meadow.spreading_from(meadow.nests[0])) == len(ground) - ground.count("#")


def sent(umpire, seat):
    """This turn's request, and the answer to an order for each id that might exist."""
    return umpire.request(seat, 1, 100), [umpire.state.check(seat, {str(id): "n"}) for id in range(60)]


def test_changing_only_what_the_fog_hides_leaves_a_seat_the_same_bytes():
    game, choose, rng = (
        load(FIREFLIES, rules={"turns": 80}),
        fireflies_player("forager", "forager"),
        Random(1),
    )
    umpire, moved, in_sight = Umpire(game, b"any"), 0, 0
    while not umpire.over:
        seat, state = umpire.state.turn % 2, umpire.state
        view, width, rival = state.view(seat), state.meadow.width, 1 - seat
        eyes = [one[1:] for one in view["fireflies"]] + [
            one[:2] for one in view["lanterns"] if one[2] == seat
        ]
        grass = state.cradles[0]
        fog = {c for c in grass if all((c % width - x) ** 2 + (c // width - y) ** 2 > 16 for x, y in eyes)}

        other = deepcopy(umpire, {id(game): game})
        world, seen = other.state, [cell for cell in state.swarms[rival].values() if cell not in fog]
        cells = [*seen, *rng.sample(sorted(fog), rng.randrange(min(30, len(fog))))]
        world.swarms[rival] = dict(
            zip(rng.sample(range(999), len(cells)), rng.sample(cells, len(cells)), strict=True)
        )
        for lantern in fog.intersection(state.meadow.lanterns):
            world.lit.pop(lantern, None)
            if rng.random() < 0.5:
                world.lit[lantern] = rival, rng.randint(1, 12)
        world.points[rival], world.nectar[rival], world.hatched[rival] = 999, 7, 999
        world.play(rival, "north")
        assert sent(other, seat) == sent(umpire, seat)
        assert len(view["rivals"]) == len(seen)

        moved += len(state.swarms[rival]) - len(seen)
        in_sight += len(seen)
        umpire.advance({each: choose(umpire, each) for each in umpire.due})
    assert moved > 100 and in_sight > 100


@pytest.mark.parametrize("pair", [("drifter", "forager"), ("forager", "warden")])
def test_the_house_bots_differ_in_strength(pair):
    game = load(FIREFLIES, rules={"turns": 100})
    assert recorded(game, fireflies_player(*pair), b"2").ranks == [2, 1]
    assert recorded(game, fireflies_player(*pair[::-1]), b"2").ranks == [1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 4])
def test_it_passes_the_generic_tests(players):
    results = examine(game_spec_for(str(FIREFLIES), players, {"turns": 20}, FIREFLIES.parent), 2)
    assert [result for result in results if result.failure] == []
    assert len(results) == 13
