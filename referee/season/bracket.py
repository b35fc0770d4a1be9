"""A knock-out's bracket, as it follows from the seeds, the rulings and the results so far.

- The top seeds get the byes, and meet as late as they can.
- A tie is one match, decided on its plain results. If that is level or void, a second is played and added to
  it. If that settles nothing either, the higher seed goes through.
- A bot that is disqualified or left out was never there: its opponents get byes.
- A pair's matches are numbered in the order in which they meet. So if a ruling moves their tie to another
  round, what they have played still stands.
"""

import math
from collections import Counter
from collections.abc import Sequence
from enum import Enum

import numpy as np
from attrs import frozen

from referee.play.packing import RANK_TYPE
from referee.play.rotation import by_place
from referee.season.game_arrays import settled_scores
from referee.season.plan import Table
from referee.season.results import Part, Parts
from referee.season.season import Season
from referee.season.terms import Knockout

_MATCHES_IN_A_TIE = 2  # at most
_LAST_ROUNDS = {1: "Final", 2: "Semi-final", 4: "Quarter-final"}  # by their number of ties


@frozen
class Tie:
    round: int  # from 1. A tie depends only on those of earlier rounds
    title: str
    bots: tuple[str | None, ...]  # the higher seed first; None while it is not known who
    points: tuple[float, ...] = (0, 0)
    winner: str | None = None
    matches: tuple[str, ...] = ()


@frozen
class Bracket:
    ties: tuple[Tie, ...]  # by round, without the byes
    tables: tuple[Table, ...]  # all that are due so far
    ranks: dict[str, int | None]  # the best first; None for a bot that is still in


class _Gap(Enum):
    BYE = "nobody will come"
    OPEN = "an earlier tie is not decided"


_Slot = str | _Gap


def bracket_of(season: Season, format: Knockout, parts: Parts) -> Bracket:
    present = {*season.awaited, *(entry.bot for entry in season.entries)}
    seeds = {bot: number for number, bot in enumerate(format.seeds) if bot in present}
    by_number = {number: bot for bot, number in seeds.items()}
    slots: list[_Slot] = [by_number.get(number, _Gap.BYE) for number in _seeding(len(format.seeds))]
    draw = _Draw(season, parts, seeds)
    champion = draw.single(slots) if format.kind == "knockout" else draw.double(slots)
    lasted = {bot: draw.out_after.get(bot, math.inf) for bot in seeds}
    ranks = {
        bot: 1 + sum(other > lasted[bot] for other in lasted.values())
        if bot in draw.out_after or bot == champion
        else None
        for bot in sorted(seeds, key=lambda bot: -lasted[bot])
    }
    return Bracket(tuple(sorted(draw.ties, key=lambda tie: tie.round)), tuple(draw.tables), ranks)


def _seeding(entrants: int) -> list[int]:
    """The seeds from the top of the bracket to its bottom, counted from 0, with as many more as fill it."""
    order = [0, 1]
    while len(order) < entrants:
        order = [one for seed in order for one in (seed, 2 * len(order) - 1 - seed)]
    return order


class _Draw:
    def __init__(self, season: Season, parts: Parts, seeds: dict[str, int]) -> None:
        self.ties: list[Tie] = []
        self.tables: list[Table] = []
        self.out_after: dict[_Slot, float] = {}  # the round
        self._season, self._parts, self._seeds = season, parts, seeds
        self._meetings: Counter[tuple[str, ...]] = Counter()

    def single(self, slots: list[_Slot]) -> _Slot:
        number, losers = 1, list[_Slot]()
        while len(slots) > 2:
            slots, losers = self._round(number, _LAST_ROUNDS.get(len(slots) // 2, f"Round {number}"), slots)
            self._eliminate(number, losers if len(slots) > 2 else [])
            number += 1
        if losers:
            third, fourth = self._round(number, "Third place", losers)
            self._eliminate(number, fourth)
            self._eliminate(number + 0.5, third)
            number += 1
        return self._knock_out(number, "Final", slots)[0]

    def double(self, slots: list[_Slot]) -> _Slot:
        upper, lower = self._round(1, "Winners' round 1", slots)
        number = 1
        while len(upper) > 1:
            lower = self._knock_out(number + 1, f"Losers' round {number}", lower)
            upper, dropped = self._round(number + 1, f"Winners' round {(number + 3) // 2}", upper)
            # Every other time they drop to the far side, which puts off a second meeting of the same pair.
            dropped = dropped[::-1] if number % 4 == 1 else dropped
            pairs = [slot for pair in zip(dropped, lower, strict=True) for slot in pair]
            lower = self._knock_out(number + 2, f"Losers' round {number + 1}", pairs)
            number += 2
        winner, loser = self._round(number + 1, "Final", upper + lower)
        if winner == upper or _Gap.BYE in loser:
            self._eliminate(number + 1, loser)
            return winner[0]
        if _Gap.OPEN in winner:
            return _Gap.OPEN
        return self._knock_out(number + 2, "Second final", winner + loser)[0]

    def _knock_out(self, number: int, title: str, slots: Sequence[_Slot]) -> list[_Slot]:
        winners, losers = self._round(number, title, slots)
        self._eliminate(number, losers)
        return winners

    def _eliminate(self, number: float, slots: Sequence[_Slot]) -> None:
        self.out_after |= dict.fromkeys(slots, number)

    def _round(self, number: int, title: str, slots: Sequence[_Slot]) -> tuple[list[_Slot], list[_Slot]]:
        """The winners and the losers, where each slot meets its neighbour."""
        results = [self._tie(number, title, slots[at : at + 2]) for at in range(0, len(slots), 2)]
        return [winner for winner, _ in results], [loser for _, loser in results]

    def _tie(self, number: int, title: str, pair: Sequence[_Slot]) -> tuple[_Slot, _Slot]:
        if _Gap.BYE in pair:
            return pair[pair[0] is _Gap.BYE], _Gap.BYE
        bots = tuple(sorted((slot for slot in pair if isinstance(slot, str)), key=self._seeds.__getitem__))
        if len(bots) < 2 or any(bot in self._season.awaited for bot in bots):
            self.ties.append(Tie(number, title, (*bots, None, None)[:2]))
            return _Gap.OPEN, _Gap.OPEN
        points, matches, decided = self._play(bots)
        winner, loser = bots[::-1] if points[1] > points[0] else bots
        self.ties.append(Tie(number, title, bots, points, winner if decided else None, matches))
        return (winner, loser) if decided else (_Gap.OPEN, _Gap.OPEN)

    def _play(self, bots: tuple[str, ...]) -> tuple[tuple[float, ...], tuple[str, ...], bool]:
        """The points, the matches, and whether the tie is over."""
        season, played, ids, points = self._season, list[Part](), list[str](), (0.0, 0.0)
        for _ in range(_MATCHES_IN_A_TIE):
            self.tables.append(Table(bots, self._meetings[bots]))
            self._meetings[bots] += 1
            for match in season.matches_at(self.tables[-1:], season.entries):
                ids.append(match.id)
                parts = self._parts.get(match.id, ())
                if not parts or parts[-1].deals.stop < season.terms.deals:
                    return points, tuple(ids), False
                played += parts
                first, second = game_points(played, season.terms.rank_by).sum(axis=0).round(9).tolist()
                points = first, second
            if points[0] != points[1]:
                break
        return points, tuple(ids), True


def game_points(parts: Sequence[Part], rank_by: str) -> np.ndarray:
    """By game and bot of a tie: its score, or else 1 for a win and a half for a game that is level."""
    if rank_by == "score":
        scores = settled_scores(b"".join(part.scores for part in parts))
        ends = np.cumsum([4 * len(part.deals) for part in parts])
        return np.concatenate([by_place(some, 2).reshape(-1, 2) for some in np.split(scores, ends[:-1])])
    ranks = np.concatenate(
        [by_place(np.frombuffer(part.ranks, RANK_TYPE), 2).reshape(-1, 2) for part in parts]
    )
    return np.asarray((ranks < ranks[:, ::-1]) + (ranks == ranks[:, ::-1]) / 2)
