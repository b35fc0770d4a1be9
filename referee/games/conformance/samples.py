"""Games of random play, which the tests of a game walk through, and what those tests share."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson
from attrs import frozen

from referee.games import Chance, Deal, Game, State
from referee.games.chance import derive
from referee.games.interface import own_method
from referee.games.loading.registry import GameSpec
from referee.text import shortened

MOST_MOVES = 100_000


class BrokenPromise(Exception):
    """The game does not keep a promise of the interface."""


@frozen
class SampleGame:
    number: int
    steps: list[list[tuple[int, str]]]  # the seats and actions of each step

    def deal(self) -> Deal:
        return Deal(derive(b"conformance", self.number))

    def positions(self, game: Game) -> Iterator[State]:
        """The same state before each step, and at the end."""
        with self.before(game, 0) as state:
            yield state
            for step in self.steps:
                for seat, action in step:
                    if seat not in state.to_act() or action not in state.legal(seat):
                        raise BrokenPromise(
                            f"seat {seat} could play {action!r}, but not when the game was played again"
                        )
                    state.play(seat, action)
                yield state

    @contextmanager
    def before(self, game: Game, step: int) -> Iterator[State]:
        state = game.start(self.deal())
        try:
            for moves in self.steps[:step]:
                for seat, action in moves:
                    state.play(seat, action)
            yield state
        finally:
            if stop := own_method(type(state), "stop_engine"):
                stop(state)


@frozen
class Subject:
    spec: GameSpec  # with every rule filled in, as a worker gets it
    game: Game
    samples: list[SampleGame]


def play_at_random(game: Game, number: int) -> SampleGame:
    sample, chance, moves = SampleGame(number, []), Chance(derive(b"conformance", number, "play")), 0
    with sample.before(game, 0) as state:
        while seats := list(state.to_act()):
            if len(set(seats)) < len(seats) or not all(
                type(s) is int and 0 <= s < game.players for s in seats
            ):
                raise BrokenPromise(
                    f"to_act() gave {brief(seats)}. Give different seats from 0 to {game.players - 1}"
                )
            step = []
            for seat in seats:
                if not (legal := state.legal(seat)):
                    raise BrokenPromise(f"seat {seat} owes move {moves} but has no legal action")
                step.append((seat, chance.choice(list(legal))))
            for seat, action in step:
                state.play(seat, action)
            sample.steps.append(step)
            if (moves := moves + len(step)) > MOST_MOVES:
                raise BrokenPromise(
                    f"a game was still going after {MOST_MOVES:,} moves. Give it a move limit"
                )
    return sample


def every_position(subject: Subject) -> Iterator[State]:
    for sample in subject.samples:
        yield from sample.positions(subject.game)


def shown_to(state: State, seat: int) -> bytes:
    legal = state.legal(seat) if seat in state.to_act() else None
    return encoded([state.view(seat), list(state.events(seat)), legal])


def outlook(state: State, game: Game) -> bytes:
    shown = b"".join(shown_to(state, seat) for seat in range(game.players))
    return shown + encoded([list(state.to_act()), list(state.scores()), list(state.ranks())])


def encoded(value: Any) -> bytes:
    """Lenient, so that data that is not JSON fails only its own test."""
    return orjson.dumps(value, lambda other: type(other).__name__, orjson.OPT_NON_STR_KEYS)


def require_json(value: Any, what: str) -> None:
    try:
        text = orjson.dumps(value)
    except TypeError as error:
        raise BrokenPromise(f"{what} is not JSON ({error}): {brief(value)}") from None
    if b"null" in text and _holds_non_finite(value):
        raise BrokenPromise(f"{what} holds NaN or infinity, which a bot would get as null: {brief(value)}")


def _holds_non_finite(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_non_finite, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and not math.isfinite(value)


def brief(value: Any) -> str:
    return shortened(repr(value), 200)


def a_few(steps: list[int], most: int) -> list[int]:
    """Evenly spread. For a test that must play the game again up to each step that it tries."""
    return steps[:: max(1, math.ceil(len(steps) / most))]
