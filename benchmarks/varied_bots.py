"""Savanna bots as different teams might write them, for the study of fair play.

A team picks a style for each animal and its constants, adds a few special cases, and may make some bids at random. That
comes to a table of bids, which plays one position of the real game, or many games at once on arrays.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random
from typing import Any

import numpy as np
from attrs import evolve, frozen

from benchmarks.simple_bots import BOAR, HYENA, KINDS, LION, Array

LATE = 4  # cards in the hand
_ANIMAL, _FOOD, _ACTIVE, _LATE = np.indices((3, 11, 2, 2))

# From three constants between 0 and 1 to an aim. Up to 1, an aim is a place in the hand, with 0 the lowest
# card. Above that it is a value, and the nearest card is bid.
STYLES: dict[str, Callable[[float, float, float], Any]] = {
    "bargain": lambda a, b, c: np.clip(0.3 + 0.4 * a + (0.5 + b) * (5.5 - _FOOD) / 10, 0, 1),
    "follower": lambda a, b, c: np.clip(0.3 + 0.4 * a + b * (_FOOD - 5.5) / 10, 0, 1),
    "cut-off": lambda a, b, c: np.where(3 + 5 * a >= _FOOD, 0.6 + 0.4 * b, 0.4 * c),
    "hunter": lambda a, b, c: np.where(
        _ANIMAL == BOAR, 0.5 * a, np.where(_ANIMAL == LION, 1 - b / 2, 1 - c / 2)
    ),
    "topper": lambda a, b, c: np.where(4 + 5 * a >= _FOOD, _FOOD + 1 + 4 * b, 0.5 * c),
    "sharer": lambda a, b, c: np.maximum((0.5 + a / 2) * _FOOD + 4 * b, 1.1),
    "turn-taker": lambda a, b, c: np.where(_ACTIVE, 0.5 + a / 2, b / 2),
    # With every constant at a half, this is the house bot `thrifty`.
    "thrifty": lambda a, b, c: np.clip(0.5 + 0.4 * (a - 0.5) + (0.5 + b) * (5 - _FOOD) / 10, 0, 1),
}
_CASES = [
    *((kind == _ANIMAL) & part for kind in (BOAR, HYENA, LION) for part in (_FOOD <= 5, _FOOD > 5)),
    *(kind == _ANIMAL for kind in (HYENA, LION)),
    *((low <= _FOOD) & (low + 1 >= _FOOD) for low in range(1, 10)),
    *((active == _ACTIVE) & part for active in (0, 1) for part in (_FOOD <= 4, _FOOD >= 7)),
    _LATE == 1,
]


@frozen(slots=False)
class Design:
    styles: tuple[str, ...]  # by animal
    constants: tuple[float, ...]  # the styles' three, and then the aim of each special case
    cases: tuple[int, ...] = ()
    careless: float = 0.0  # the share of its moves that are random

    @cached_property
    def aims(self) -> Array:
        aims: Array = np.choose(_ANIMAL, [STYLES[style](*self.constants[:3]) for style in self.styles])
        for case, aim in zip(self.cases, self.constants[3:], strict=True):
            aims = np.where(_CASES[case], aim, aims)
        return aims

    def choose(self, hello: Any, request: dict[str, Any], rng: Random) -> str:
        """As a house bot's `choose`."""
        view, legal = request["view"], request["legal"]
        if view["phase"] != "bid":
            return str(rng.choice(legal[:-1]))
        hand = view["hand"]
        if rng.random() < self.careless:
            return f"bid {rng.choice(hand)}"
        active, late = view["active"] == request["seat"], len(hand) <= LATE
        aim = float(self.aims[KINDS.index(view["animal"]), view["food"], int(active), int(late)])
        if aim > 1:
            return f"bid {min(hand, key=lambda card: abs(card - aim))}"
        return f"bid {hand[min(int(aim * len(hand) + 1e-9), len(hand) - 1)]}"


THRIFTY = Design(("thrifty",) * 3, (0.5, 0.5, 0.5))


def own_design(rng: Random, crowded: bool = False) -> Design:
    """A crowded field has one style for all animals, so some teams arrive at nearly the same bot."""
    styles = rng.choices([*STYLES][:-1], k=3)
    cases = tuple(rng.sample(range(len(_CASES)), rng.randint(2, 4)))
    constants = tuple(rng.random() for _ in range(3 + len(cases)))
    return Design(
        tuple(styles[:1] * 3 if crowded else styles), constants, cases, rng.choice([0, 0, 0, 0.1, 0.2, 0.4])
    )


def from_house_bot(rng: Random) -> Design:
    """`thrifty` with up to three special cases, and half the time retuned."""
    cases = tuple(rng.sample(range(len(_CASES)), rng.randint(0, 3)))
    design = Design(THRIFTY.styles, (*THRIFTY.constants, *(rng.random() for _ in cases)), cases)
    return retuned(design, rng) if rng.random() < 0.5 else design


def retuned(design: Design, rng: Random) -> Design:
    """Two constants move by 10% to 30% of their range."""
    constants = list(design.constants)
    for which in rng.sample(range(len(constants)), 2):
        step = rng.choice([-1, 1]) * rng.uniform(0.1, 0.3)
        constants[which] += step if 0 <= constants[which] + step <= 1 else -step
    return evolve(design, constants=tuple(constants))


def bidder(designs: Sequence[Design]) -> Callable[..., Array]:
    """For `merits_in_bulk`, among bots that are numbers of designs."""
    aims, shares = (
        np.array([design.aims for design in designs]),
        np.array([design.careless for design in designs]),
    )

    def bid(bots: Array, number: int, animal: Array, food: Array, hands: Array, whim: Array) -> Array:
        size, careless, seats = hands.shape[2], shares[bots], np.arange(bots.shape[1])
        aim = aims[bots, animal, food, (seats == number % len(seats)).astype(int), int(size <= LATE)]
        places = np.minimum((aim * size + 1e-9).astype(np.intp), size - 1)
        places[aim > 1] = np.abs(hands[aim > 1] - aim[aim > 1, None]).argmin(axis=1)
        np.copyto(places, (whim / np.maximum(careless, 0.01) * size).astype(np.intp), where=whim < careless)
        return np.asarray(places)

    return bid
