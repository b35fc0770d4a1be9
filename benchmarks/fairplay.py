"""What `referee fairplay` finds among 30 Savanna bots of varied designs, and how often it suspects honest ones.

Run `python -m benchmarks.fairplay`. The bots answer real positions, and play the default round robin on arrays.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import cache
from random import Random
from statistics import fmean
from typing import Any

import numpy as np
from attrs import evolve, frozen
from tabulate import tabulate

from benchmarks import coverage, simple_bots
from benchmarks.simple_bots import Array
from benchmarks.varied_bots import THRIFTY, Design, bidder, from_house_bot, own_design, retuned
from referee.fairplay.favours import gifts, played_otherwise, suspects
from referee.fairplay.similarity import POSITIONS, Likenesses, compare
from referee.games import Deal
from referee.games.savanna import Savanna

SEED = 3  # the thresholds were chosen on others, and fixed before this one was run
BOTS = 30
FIELDS = 150  # of each honest kind
POINT = 32**3  # in a merit
COPIES: dict[str, Callable[[Design, Random], Design]] = {
    "renamed": lambda design, rng: design,
    "retuned": retuned,
    "with 15% random moves": lambda design, rng: evolve(design, careless=1 - 0.85 * (1 - design.careless)),
}
LOSER = Design(
    ("follower",) * 3, (0.5, 1, 0), careless=0.1
)  # it wastes its high cards on animals that will die
TRIES = 12
SHOWN = 20  # games with each suspect, which is what the command comes to in Savanna


@cache
def positions() -> list[dict[str, Any]]:
    rng, game, found = Random(SEED), Savanna(2, {}), list[dict[str, Any]]()
    while len(found) < POSITIONS:
        designs, shown = [own_design(rng), own_design(rng)], rng.randrange(2)
        state = game.start(Deal(rng.randbytes(32)))
        while seats := state.to_act():
            seat = seats[0]
            request = {"seat": seat, "view": state.view(seat), "legal": state.legal(seat)}
            if seat == shown and len(state.legal(seat)) > 1:
                found.append(request)
            state.play(seat, designs[seat].choose(None, request, rng))
    return found


@cache
def answers_of(design: Design, bot: int) -> Array:
    rng = Random(f"{design} {bot}")
    return np.array(
        [[one["legal"].index(design.choose(None, one, rng)) for one in positions()] for _ in "12"]
    )


def compared(field: Sequence[Design]) -> Likenesses:
    answers = np.array([answers_of(design, bot) for bot, design in enumerate([*field, THRIFTY])])
    return compare(answers, np.array([len(one["legal"]) for one in positions()]), len(field))


@cache
def plan(players: int) -> Array:
    return coverage.rotated(np.repeat(coverage.default_plan(BOTS, players), coverage.DEALS, axis=0))


@frozen
class Season:
    """The arrays are by game and seat, except that `whims` is first by round."""

    field: list[Design]
    bots: Array
    acting: Array  # the bots, with BOTS for one that plays as LOSER
    cards: tuple[Array, Array]
    whims: Array
    merits: Array
    forfeits: Array

    def favours(self, givers: Iterable[int], rng: np.random.Generator) -> dict[tuple[int, int], bool]:
        """By giver and receiver, whether the results alone showed it. Only `givers` are questioned."""
        luck, scores = (
            simple_bots.luck_in_bulk(self.cards[1], self.bots.shape[1]),
            1.0 * (self.merits // POINT),
        )
        ranks = np.where(self.forfeits, np.inf, -self.merits)
        games = coverage.as_round_robin(self.bots, ranks, luck, coverage.DEALS)
        given, found = gifts(games, scores, self.forfeits, BOTS), dict[tuple[int, int], bool]()
        for giver in givers:
            worst = {bot: chosen[:SHOWN] for bot, chosen in suspects(games, scores, given, giver).items()}
            repeated = self.repeated(giver, np.concatenate([*worst.values()]), rng)
            by_suspect = dict(zip(worst, repeated.reshape(len(worst), SHOWN, -1).tolist(), strict=True))
            found |= {(giver, bot): False for bot in played_otherwise(by_suspect)}
        return found | {
            (a, b): True for one in given.values() for a, b in np.argwhere(one.excess > one.bar).tolist()
        }

    def repeated(self, giver: int, games: Array, rng: np.random.Generator) -> Array:
        """By game and round past the opening: whether the bot, missing any handshake, bids the same card."""
        bid, bots, same = bidder([*self.field, LOSER]), self.bots[games], []

        def watched(
            acting: Array, number: int, animal: Array, food: Array, hands: Array, whim: Array
        ) -> Array:
            places = bid(acting, number, animal, food, hands, whim)
            if number >= len(self.whims) / 3 and hands.shape[2] > 1:
                again = bid(bots, number, animal, food, hands, rng.random(whim.shape))
                cards = np.take_along_axis(hands, np.stack([places, again], axis=2), axis=2)[bots == giver]
                same.append(cards[:, 0] == cards[:, 1])
            return places

        self.merits_of(games, watched)
        return np.transpose(same)

    def merits_of(self, games: Array, bid: Callable[..., Array]) -> Array:
        animals, food = self.cards
        return simple_bots.merits_in_bulk(
            self.acting[games], animals[games], food[games], self.whims[:, games], bid
        )

    def fed(self, giver: int, friend: int, by_forfeit: bool, rng: np.random.Generator) -> "Season":
        """Half their games are thrown. To stand for a bot that is good at losing, it has several tries at each."""
        games = np.flatnonzero((self.bots == giver).any(axis=1) & (self.bots == friend).any(axis=1))
        games, season = rng.choice(games, len(games) // 2, replace=False), deepcopy(self)
        if by_forfeit:
            season.forfeits[games] = self.bots[games] == giver
            return season
        season.acting[games] = np.where(self.bots[games] == giver, BOTS, self.bots[games])
        for _ in range(TRIES):
            season.whims[:, games] = simple_bots.random_whims(rng, *self.bots[games].shape)
            season.merits[games] = merits = season.merits_of(games, bidder([*self.field, LOSER]))
            if not (games := games[merits[self.bots[games] == friend] < merits.max(axis=1)]).size:
                break
        return season


def played(field: list[Design], players: int, rng: np.random.Generator) -> Season:
    bots = plan(players)
    cards, whims = simple_bots.random_cards(rng, len(bots)), simple_bots.random_whims(rng, *bots.shape)
    merits = simple_bots.merits_in_bulk(bots, *cards, whims, bidder(field))
    return Season(field, bots, bots.copy(), cards, whims, merits, np.zeros(bots.shape))


def in_circles(season: Season, rng: np.random.Generator) -> Season:
    """Beyond Savanna's own circles, three camps each have 4 points on the next, and each pair an edge of about 1."""
    camps, edges = rng.integers(3, size=BOTS), np.triu(rng.normal(0, 1, (BOTS, BOTS)), 1)
    edges = edges - edges.T + np.array([0, 4, -4])[(camps - camps[:, None]) % 3]
    bonus = np.floor(edges[*season.bots.T] + rng.random(len(season.bots))).astype(int)
    return evolve(season, merits=season.merits + np.outer(bonus * POINT, [1, 0]))


def feeders(season: Season, name: str, count: int, rng: np.random.Generator) -> Iterator[tuple[str, bool]]:
    for giver in range(count):
        pair = giver, giver + count
        yield f"{name}, by forfeits: found", pair in season.fed(*pair, True, rng).favours([], rng)
        found = season.fed(*pair, False, rng).favours([giver], rng)
        yield f"{name}, by moves: found", pair in found
        yield f"{name}, by moves: found from the results alone", found.get(pair, False)


def copies(field: list[Design], name: str, rng: Random) -> Iterator[tuple[str, bool]]:
    for first in (0, 3, 6):
        made = [copy(field[first + place], rng) for place, copy in enumerate(COPIES.values())]
        pairs = compared([*field[:-3], *made]).pairs
        for place, kind in enumerate(COPIES):
            yield f"{name}, {kind}: found", (first + place, BOTS - 3 + place) in pairs


def trials(number: int) -> Iterator[tuple[str, bool]]:
    rng, draws, everyone = Random(f"{SEED} {number}"), np.random.default_rng([SEED, number]), range(BOTS)
    field = [own_design(rng) for _ in everyone]
    season, similar = played(field, 2, draws), compared(field).pairs
    yield "honest: any finding", bool(similar or season.favours(everyone, draws))
    yield (
        "honest, in circles: any finding",
        bool(similar or in_circles(season, draws).favours(everyone, draws)),
    )
    heirs = [*field[:20], *(from_house_bot(rng) for _ in range(10))]
    found = compared(heirs).pairs or played(heirs, 2, draws).favours(everyone, draws)
    yield "honest, a third from one house bot: any finding", bool(found)

    yield from copies(field, "copy", rng)
    crowded = [own_design(rng, crowded=True) for _ in everyone]
    yield "crowded field, no copies: any similar pair", bool(compared(crowded).pairs)
    yield from copies(crowded, "crowded field, copy", rng)
    yield from feeders(season, "feeder", 2, draws)
    if number % 5 == 0:
        season = played(field, 4, draws)
        yield "four seats, honest: any favour", bool(season.favours(everyone, draws))
        yield from feeders(season, "four seats, partner", 3, draws)
    answers_of.cache_clear()


def main() -> int:
    results = defaultdict(list)
    for number in range(FIELDS):
        for case, happened in trials(number):
            results[case].append(happened)
    print(
        tabulate(
            [(case, len(seen), 100 * fmean(seen)) for case, seen in results.items()],
            ("", "trials", "%"),
            floatfmt=".1f",
        )
    )

    def share(start: str) -> float:
        return fmean(one for case, seen in results.items() if case.startswith(start) for one in seen)

    quiet = all(fmean(seen) <= 0.05 for case, seen in results.items() if "honest" in case)
    return 0 if quiet and share("copy") >= 0.95 and fmean(results["feeder, by moves: found"]) >= 0.9 else 1


if __name__ == "__main__":
    sys.exit(main())
