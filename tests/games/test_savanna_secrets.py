"""Worlds that differ only in what a seat must not know send that seat the same bytes."""

from copy import deepcopy
from random import Random

import pytest

from referee.games.savanna import Savanna
from referee.games.savanna.state import SavannaState
from referee.play.umpire import Umpire


def shown(umpire, seat, rng):
    """What `seat` is sent once all the others have made their sealed bids, and if the game ends there."""
    for other in umpire.due:
        if other != seat:
            umpire.state.play(other, rng.choice(umpire.state.legal(other)))
    parting = deepcopy(umpire)
    return umpire.request(seat, 1, 1100), parting.farewell(seat, parting.result())


def reshuffle_secrets(state, seat, rng):
    others = [other for other in range(state.players) if other != seat]
    unseen = state.food_pile + [card for other in others for card in state.hands[other]]
    rng.shuffle(unseen)
    for other in others:
        state.hands[other] = sorted(unseen.pop() for _ in state.hands[other])
    state.food_pile = unseen
    rng.shuffle(state.animal_pile)


def leaks(players):
    """Whether any step of a random game shows a seat something that depends on a secret."""
    rng = Random(players)
    umpire = Umpire(Savanna(players, {}), rng.randbytes(32))
    while not umpire.over:
        seat = rng.choice(umpire.due)
        real, other = deepcopy(umpire), deepcopy(umpire)
        reshuffle_secrets(other.state, seat, rng)
        other.legal = {due: other.state.legal(due) for due in other.due}
        if shown(real, seat, rng) != shown(other, seat, rng):
            return True
        umpire.advance({due: rng.choice(legal) for due, legal in umpire.legal.items()})
    return False


@pytest.mark.parametrize("players", [2, 3, 4, 7, 12])
def test_a_seat_learns_nothing_of_other_hands_the_piles_or_pending_bids(players):
    assert not leaks(players)


@pytest.mark.parametrize("secret", ["hands", "food_pile", "animal_pile", "_bids"])
def test_a_leak_of_any_secret_would_be_noticed(secret, monkeypatch):
    view = SavannaState.view
    monkeypatch.setattr(SavannaState, "view", lambda state, seat: [view(state, seat), getattr(state, secret)])
    assert leaks(3)
