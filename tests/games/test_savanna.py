"""Savanna's rules, by example."""

import pytest

from referee.errors import InputError
from referee.games import Deal, load
from referee.games.savanna import Savanna

NO_ANIMALS = {"boar": 0, "hyena": 0, "lion": 0}


class Stacked:
    """A deal that leaves the decks as given. Hands come off the front, and piles turn up from the back."""

    def __init__(self, rounds):
        animals, foods, bids = zip(*rounds, strict=True)
        hands = [card for hand in zip(*bids, strict=True) for card in hand]
        self.decks = {"animals": [*animals[::-1]], "food": [*hands, *foods[::-1]]}

    def chance(self, deck, *_):
        self.next_deck = self.decks[deck]
        return self

    def shuffled(self, cards):
        assert sorted(cards) == sorted(self.next_deck)
        return self.next_deck.copy()


def play(*rounds, meals=()):
    """Plays rounds of (animal, food, bids), up to the first question that `meals` does not answer."""
    deal, meals = Stacked(rounds), list(meals)
    animals = {kind: deal.decks["animals"].count(kind) for kind in NO_ANIMALS}
    rules = {"hand_size": len(rounds), "animals": animals, "food": deal.decks["food"]}
    state = Savanna(len(rounds[0][2]), rules).start(deal)
    for _, _, bids in rounds:
        for seat, bid in enumerate(bids):
            state.play(seat, f"bid {bid}")
        if state.to_act() and state.view(0)["phase"] != "bid" and meals:
            state.play(state.to_act()[0], meals.pop(0))
    return state


def gift(animal, seat, players=3):
    return animal, 1, [2 if other == seat else 1 for other in range(players)]


def burial(seat, players=3):
    return "boar", 9, [1 if other == seat else 2 for other in range(players)]


def test_the_worked_example_of_the_rule_sheet():
    bids = [9, 8, 3, 3, 5, 6]
    deal = Stacked([("boar", 7, bids), gift("boar", 0, 6)])
    rules = {"hand_size": 2, "animals": NO_ANIMALS | {"boar": 2}, "food": deal.decks["food"]}
    state = Savanna(6, rules).start(deal)
    assert (state.view(0)["active"], state.view(0)["need"]) == (0, 42)
    for seat, bid in enumerate(bids):
        state.play(seat, f"bid {bid}")
    reveal = {"type": "reveal", "round": 0, "animal": "boar", "food": 7, "bids": bids}
    assert state.events(0)[-1] == reveal | {"alive": False, "seat": 2}
    assert state.view(0)["graveyards"] == [0, 0, 1, 0, 0, 0]
    assert state.view(0)["active"] == 1


def test_a_total_that_just_meets_the_need_keeps_the_animal_alive():
    assert play(("boar", 5, [4, 6])).scores() == [0, 2]
    assert play(("boar", 5, [4, 5])).scores() == [-1, 0]


def test_the_active_seat_wins_a_tie_and_the_next_seat_loses_one():
    assert play(("boar", 1, [5, 5, 5, 5])).scores() == [2, 0, 0, 0]
    assert play(("boar", 1, [4, 5, 5, 5])).scores() == [0, 0, 0, 2]
    assert play(("boar", 9, [5, 5, 5, 5])).scores() == [0, -1, 0, 0]


def test_a_hyena_may_eat_from_its_own_graveyard_only():
    rounds = burial(1), gift("hyena", 1)
    assert play(*rounds).legal(1) == ["eat", "pass"]
    assert play(*rounds, meals=["eat"]).scores() == [0, 2, 0]
    assert play(*rounds, meals=["pass"]).scores() == [0, 1, 0]
    assert not play(burial(0), gift("hyena", 1)).to_act()


def test_a_lion_may_eat_any_kind_from_another_savanna():
    rounds = gift("lion", 2), gift("hyena", 2), gift("boar", 0), gift("boar", 1), gift("lion", 1)
    assert play(*rounds).legal(1) == ["eat 0 boar", "eat 2 hyena", "eat 2 lion", "pass"]
    assert play(*rounds, meals=["eat 2 lion"]).scores() == [2, 4, 2]
    assert not play(gift("boar", 1), gift("lion", 1)).to_act()


@pytest.mark.parametrize("animal", ["hyena", "lion"])
def test_a_dead_animal_eats_nothing(animal):
    state = play(gift("boar", 0), burial(1), (animal, 9, [2, 1, 2]))
    assert (list(state.to_act()), state.scores()) == ([], [2, -2, 0])


def test_equal_scores_are_settled_by_boars_then_lions_then_hyenas():
    kinds = ["lion", "hyena", "boar"]
    assert play(*(gift(kind, seat) for seat, kind in enumerate(kinds))).ranks() == [2, 3, 1]
    assert play(gift("hyena", 0), burial(0), burial(0)).ranks() == [1, 2, 2]
    assert play(gift("boar", 0), gift("boar", 2)).ranks() == [1, 3, 1]


@pytest.mark.parametrize(
    ("players", "sizes"),
    [(2, [10, 10, 4]), (6, [10, 10, 4]), (7, [8, 8, 8]), (9, [7, 7, 7, 3]), (69, [1] * 24)],
)
def test_the_default_decks_give_these_hands(players, sizes):
    state = Savanna(players, {}).start(Deal(b"key"))
    while due := state.to_act():
        state.play(due[0], state.legal(due[0])[0])
    assert [event["cards"] for event in state.events(0) if event["type"] == "deal"] == sizes


@pytest.mark.parametrize(
    ("players", "rules", "complaint"),
    [
        (1, {}, "players: is 1"),
        (70, {}, "rules.food: 70 players need 71 cards"),
        (2, {"food": [1] * 29}, "rules.food: 2 players need 30 cards"),
        (6, {"hand_size": 11}, "rules.food: 6 players need 77 cards"),
        (7, {"food": [1] * 7}, "rules.food: 7 players need 8 cards"),
        (2, {"food": []}, "rules.food"),
        (2, {"food": [0] * 70}, "rules.food: holds 0"),
        (2, {"food": [1.5]}, r"rules.food\[0\]"),
        (2, {"food": "123"}, "rules.food"),
        (2, {"hand_size": 0}, "rules.hand_size"),
        (2, {"hand_size": True}, "rules.hand_size"),
        (2, {"handsize": 5}, "Did you mean hand_size"),
        (2, {"animals": NO_ANIMALS}, "rules.animals: the deck is empty"),
        (2, {"animals": {"boar": -1}}, "rules.animals.boar"),
        (2, {"animals": {"zebra": 1}}, "rules.animals.zebra: unknown key"),
    ],
)
def test_an_impossible_deck_is_refused_by_its_key(players, rules, complaint):
    with pytest.raises(InputError, match=complaint):
        load("savanna", players, rules)
