"""Fifty small Savanna bots for the study of the ratings, and two ways to play them in this process.

`play_by_umpire` uses the referee's own game. `play_in_bulk` plays the default rules on arrays, many
times faster. Given the same luck they must give the same ranks, which the study checks.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from referee.games import Deal
from referee.games.savanna import Savanna
from referee.play.umpire import Umpire

Array = NDArray[Any]

KINDS = ("boar", "hyena", "lion")
BOAR, HYENA, LION = range(3)
ANIMALS = [BOAR] * 12 + [HYENA] * 6 + [LION] * 6
FOOD = [value for value in range(1, 11) for _ in range(7)]
HAND_SIZES = {0: 10, 10: 10, 20: 4}  # by the round in which the hands are dealt

# From the animal and the food card, a style names a place in the hand: 0 is the lowest card, 1 the highest.
STYLES: dict[str, Callable[[int, int], float]] = {
    "eager": lambda animal, food: 1,
    "follower": lambda animal, food: food / 10,
    "hunter": lambda animal, food: 0.3 if animal == BOAR else 1,
    "bargain": lambda animal, food: 1 - food / 10,
    "planner": lambda animal, food: 1 if animal != BOAR and food < 8 else (food > 6) / 2,
}
# A bot is a style and the percentage of bids that it makes at random instead. It always eats when it can.
_BOTS = [(style, percent) for percent in (0, 25, 50) for style in STYLES] + [("eager", 100)]
_BOTS += [(style, percent) for percent in (8, 16, 35, 42, 60, 70, 85) for style in STYLES][:34]
NAMES = tuple(f"{style}-{percent}" for style, percent in _BOTS)
_CARELESS = np.array([percent / 100 for _, percent in _BOTS])
_PLACES = np.array(
    [[[STYLES[style](animal, food) for food in range(11)] for animal in range(3)] for style, _ in _BOTS]
)


def random_cards(rng: np.random.Generator, deals: int) -> tuple[Array, Array]:
    """The animal piles [deals, 24] and the three shuffles of the food [deals, 3, 70]."""
    animals = rng.permuted(np.tile(ANIMALS, (deals, 1)), axis=1)
    food = rng.permuted(np.tile(FOOD, (deals, len(HAND_SIZES), 1)), axis=2)
    return animals.astype(np.int8), food.astype(np.int8)


def cards_of(keys: Sequence[bytes]) -> tuple[Array, Array]:
    """Like `random_cards`, but the cards that the referee deals for these keys."""
    deals = [Deal(key) for key in keys]
    animals = [deal.chance("animals").shuffled(ANIMALS) for deal in deals]
    food = [[deal.chance("food", start).shuffled(FOOD) for start in HAND_SIZES] for deal in deals]
    return np.array(animals, np.int8), np.array(food, np.int8)


def luck_in_bulk(food: Array, players: int) -> Array:
    """`Savanna.luck`, by game and seat."""
    hands = [
        food[:, n, : players * size].reshape(-1, players, size) for n, size in enumerate(HAND_SIZES.values())
    ]
    luck: Array = (np.concatenate(hands, axis=2).astype(float) ** 2).sum(axis=2)
    return luck


def random_whims(rng: np.random.Generator, games: int, players: int) -> Array:
    """The bots' own randomness, [rounds, games, seats + 1]: for each seat's bid, and for a lion's prey."""
    return rng.random((len(ANIMALS), games, players + 1))


def _card_places(bots: Array, animal: Any, food: Any, cards: int, whims: Array) -> Array:
    careless = _CARELESS[bots]
    at_random = whims / np.maximum(careless, 0.01) * cards
    by_style = _PLACES[bots, animal, food] * (cards - 1) + 0.5
    places: Array = np.where(whims < careless, at_random, by_style).astype(np.intp)
    return places


def play_by_umpire(bots: Array, key: bytes, whims: Array) -> list[int]:
    """The ranks of one game. `whims` is [rounds, seats + 1]."""
    umpire = Umpire(Savanna(len(bots), {}), key)
    while not umpire.over:
        views = [umpire.state.view(seat) for seat in umpire.due]
        view = views[0]
        whim = whims[view["round"]]
        if view["phase"] == "bid":
            places = _card_places(
                bots, KINDS.index(view["animal"]), view["food"], len(view["hand"]), whim[:-1]
            )
            umpire.advance({seat: f"bid {views[seat]['hand'][place]}" for seat, place in enumerate(places)})
        else:
            umpire.advance(
                {seat: legal[int(whim[-1] * (len(legal) - 1))] for seat, legal in umpire.legal.items()}
            )
    return list(umpire.result().ranks)


def _styled_places(bots: Array, number: int, animal: Array, food: Array, hands: Array, whims: Array) -> Array:
    return _card_places(bots, animal, food, hands.shape[2], whims)


def play_in_bulk(bots: Array, animals: Array, food: Array, whims: Array) -> Array:
    """The ranks [games, seats] of many games."""
    merits = merits_in_bulk(bots, animals, food, whims)
    ranks: Array = 1 + (merits[:, None, :] > merits[:, :, None]).sum(axis=2)
    return ranks


def score_in_bulk(bots: Array, animals: Array, food: Array, whims: Array) -> Array:
    return merits_in_bulk(bots, animals, food, whims) // 32**3


def merits_in_bulk(
    bots: Array, animals: Array, food: Array, whims: Array, bid: Callable[..., Array] = _styled_places
) -> Array:
    """Each seat's score, with its tie-breaks in the lower digits. `bid` gives each seat's place in its hand."""
    count, players = bots.shape
    games = np.arange(count)
    living, dead = np.zeros((count, players, 3), np.int8), np.zeros((count, players), np.int8)
    for shuffle, (start, size) in enumerate(HAND_SIZES.items()):
        hands = np.sort(food[:, shuffle, : players * size].reshape(count, players, size))
        for turn in range(size):
            number, cards = start + turn, size - turn
            animal, card = animals[:, -1 - number], food[:, shuffle, -1 - turn]
            places = bid(bots, number, animal[:, None], card[:, None], hands, whims[number, :, :-1])[
                ..., None
            ]
            bids = np.take_along_axis(hands, places, 2)[..., 0].astype(np.int16)
            hands = np.where(np.arange(cards - 1) < places, hands[..., :-1], hands[..., 1:])
            standing = bids * players - (number - np.arange(players)) % players
            alive = bids.sum(axis=1) >= card * players
            taker = np.where(alive, standing.argmax(axis=1), standing.argmin(axis=1))
            scavenges = alive & (animal == HYENA) & (dead[games, taker] > 0)
            dead[games, taker] += (~alive).astype(np.int8) - scavenges
            _hunt(living, np.flatnonzero(alive & (animal == LION)), taker, whims[number, :, -1])
            living[games, taker, animal] += alive
    merits: Array = (2 * living.sum(axis=2) - dead) * 32**3 + living @ np.array([32**2, 1, 32])
    return merits


def _hunt(living: Array, games: Array, taker: Array, whims: Array) -> None:
    prey = living[games] > 0
    prey[np.arange(len(games)), taker[games]] = False
    so_far = prey.reshape(len(games), living[0].size).cumsum(axis=1)
    choices = so_far[:, -1]
    victim, kind = np.divmod((so_far > (whims[games] * choices)[:, None]).argmax(axis=1), 3)
    living[games, victim, kind] -= choices > 0
