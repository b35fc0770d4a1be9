"""The tests that every game must pass, run on random play. They can show a fault, never its absence."""

import hashlib
import inspect
import math
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from typing import Any

import attrs
import orjson
from attrs import frozen

from referee.games import Chance, Deal, Game, State
from referee.games.chance import derive
from referee.games.plugins import failure_text
from referee.games.registry import GameSpec, load_game, require_rankable
from referee.text import shortened

MOST_MOVES = 100_000
_SEALED_STEPS_TRIED = 8  # in each game; every try replays the game up to that step
_ACTION = re.compile(r"[ !#-\[\]-~]+")


@frozen
class ClaimResult:
    claim: str
    failure: str | None


class _Broken(Exception):
    """The game does not keep a promise of the interface."""


@frozen
class _Sample:
    """One game of random play."""

    number: int
    steps: list[list[tuple[int, str]]]  # the seats and actions of each step

    def start(self, game: Game) -> State:
        return game.start(Deal(derive(b"conformance", self.number)))

    def positions(self, game: Game) -> Iterator[State]:
        """The same state before each step, and at the end."""
        state = self.start(game)
        yield state
        for step in self.steps:
            for seat, action in step:
                if seat not in state.to_act() or action not in state.legal(seat):
                    raise _Broken(
                        f"seat {seat} could play {action!r}, but not when the game was played again"
                    )
                state.play(seat, action)
            yield state

    def before(self, game: Game, step: int) -> State:
        state = self.start(game)
        for moves in self.steps[:step]:
            for seat, action in moves:
                state.play(seat, action)
        return state


@frozen
class _Subject:
    spec: GameSpec  # with every rule filled in, as a worker gets it
    game: Game
    samples: list[_Sample]


def examine(spec: GameSpec, games: int) -> list[ClaimResult]:
    """Stops after the first test if that fails, because the others use its games."""
    game = load_game(spec)
    require_rankable(spec)
    subject = _Subject(attrs.evolve(spec, rules=game.rules), game, [])
    code_file = spec.name if spec.source is not None else inspect.getfile(type(game))

    def judge(claim: str, test: Callable[[_Subject], None]) -> ClaimResult:
        try:
            with redirect_stdout(sys.stderr):
                test(subject)
        except _Broken as failure:
            return ClaimResult(claim, str(failure))
        except (Exception, SystemExit) as error:
            return ClaimResult(claim, failure_text(error, code_file))
        return ClaimResult(claim, None)

    first = judge(
        "random play ends", lambda _: subject.samples.extend(_play_at_random(game, n) for n in range(games))
    )
    return [first] if first.failure else [first, *(judge(*test) for test in _TESTS.items())]


def _play_at_random(game: Game, number: int) -> _Sample:
    sample, chance, moves = _Sample(number, []), Chance(derive(b"conformance", number, "play")), 0
    state = sample.start(game)
    while seats := list(state.to_act()):
        if len(set(seats)) < len(seats) or not all(type(s) is int and 0 <= s < game.players for s in seats):
            raise _Broken(f"to_act() gave {_shown(seats)}. Give different seats from 0 to {game.players - 1}")
        step = []
        for seat in seats:
            if not (legal := state.legal(seat)):
                raise _Broken(f"seat {seat} owes move {moves} but has no legal action")
            step.append((seat, chance.choice(list(legal))))
        for seat, action in step:
            state.play(seat, action)
        sample.steps.append(step)
        if (moves := moves + len(step)) > MOST_MOVES:
            raise _Broken(f"a game was still going after {MOST_MOVES:,} moves. Give it a move limit")
    return sample


def _actions_are_plain(subject: _Subject) -> None:
    for state in _every_position(subject):
        for seat in state.to_act():
            legal = state.legal(seat)
            if not isinstance(legal, list | tuple):
                raise _Broken(f"legal() gave {_shown(legal)}. Give a list")
            for action in legal:
                if not (isinstance(action, str) and _ACTION.fullmatch(action)):
                    raise _Broken(f"{_shown(action)} is not printable ASCII text with no quote or backslash")
            if len(set(legal)) < len(legal):
                raise _Broken(f"{max(legal, key=legal.count)!r} is offered twice")


def _views_are_json(subject: _Subject) -> None:
    for state in _every_position(subject):
        for seat in range(subject.game.players):
            _require_json(state.view(seat), f"the view of seat {seat}")
            _require_json(state.events(seat)[-1:], f"an event of seat {seat}")
            if not state.to_act():
                _require_json(state.events(seat), f"an event of seat {seat}")


def _events_only_grow(subject: _Subject) -> None:
    for sample in subject.samples:
        told = [b"["] * subject.game.players
        for state in sample.positions(subject.game):
            for seat, before in enumerate(told):
                told[seat] = _encoded(list(state.events(seat)))[:-1]
                if not told[seat].startswith(before):
                    raise _Broken(f"an event of seat {seat} was changed or dropped. Only append to the list")


def _scores_are_numbers(subject: _Subject) -> None:
    players, worst = subject.game.players, subject.game.worst_score
    for state in _every_position(subject):
        scores, ranks = list(state.scores()), list(state.ranks())
        if len(scores) != players or not all(type(s) in (int, float) and math.isfinite(s) for s in scores):
            raise _Broken(f"scores() gave {_shown(scores)}. Give one finite int or float for each seat")
        if len(ranks) != players or not all(type(rank) is int and 1 <= rank <= players for rank in ranks):
            raise _Broken(f"ranks() gave {_shown(ranks)}. Give each seat a place from 1 to {players}")
        if worst is not None and not state.to_act() and min(scores) < worst:
            raise _Broken(f"a seat scored {min(scores)}, so it would gain by a forfeit, which scores {worst}")


def _games_repeat(subject: _Subject) -> None:
    for sample in subject.samples:
        for step, (one, other) in enumerate(
            zip(sample.positions(subject.game), sample.positions(subject.game), strict=True)
        ):
            if _outlook(one, subject.game) != _outlook(other, subject.game):
                raise _Broken(
                    f"two plays of one deal differ after {step} steps."
                    " Draw all luck from the deal, and keep all that changes in the State"
                )
        # This one is never looked at on the way.
        if _outlook(one, subject.game) != _outlook(sample.before(subject.game, step), subject.game):
            raise _Broken("looking at a game changes it. Only play() may change the State")


def _games_repeat_elsewhere(subject: _Subject) -> None:
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    other = subprocess.run(
        [sys.executable, "-P", "-c", f"from {__name__} import print_digest; print_digest()"],
        input=pickle.dumps((subject.spec, subject.samples)),
        capture_output=True,
        env={**os.environ, "PYTHONHASHSEED": hash_seed},
    )
    if other.returncode:
        last_words = other.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise _Broken(f"it failed there, loaded with its own `rules`: {last_words}")
    if other.stdout.split()[-1].decode() != _digest(subject.game, subject.samples):
        raise _Broken(
            "its games differ there. Sort a set before you use its order, and avoid hash() and id()"
        )


def print_digest() -> None:
    spec, samples = pickle.load(sys.stdin.buffer)
    print(f"\n{_digest(load_game(spec), samples)}")


def _sealed_moves_stay_hidden(subject: _Subject) -> None:
    game = subject.game
    for sample in subject.samples:
        sealed = [number for number, step in enumerate(sample.steps) if len(step) > 1]
        for number in sealed[:: max(1, math.ceil(len(sealed) / _SEALED_STEPS_TRIED))]:
            step = sample.steps[number]
            for place, (mover, action) in enumerate(step[:-1]):
                one, other = sample.before(game, number), sample.before(game, number)
                alternative = next((each for each in one.legal(mover) if each != action), action)
                for state, last in ((one, action), (other, alternative)):
                    for seat, move in (*step[:place], (mover, last)):
                        state.play(seat, move)
                for seat in range(game.players):
                    if seat != mover and _shown_to(one, seat) != _shown_to(other, seat):
                        raise _Broken(
                            f"seat {seat} can tell whether seat {mover} chose {action!r} or {alternative!r}"
                            " before all moves are in. Keep them aside until the last arrives"
                        )


def _descriptions_are_text(subject: _Subject) -> None:
    game = subject.game
    names = [f"bot{seat}" for seat in range(game.players)]
    for state in _every_position(subject):
        for seat in range(game.players):
            texts = [game.describe_view(state.view(seat), names)]
            if not state.to_act():
                texts += [game.describe_event(event, names) for event in state.events(seat)]
            if wrong := [text for text in texts if not isinstance(text, str)]:
                raise _Broken(f"describe_view() or describe_event() gave {_shown(wrong[0])}")


_TESTS: dict[str, Callable[[_Subject], None]] = {
    "actions are distinct, plain text": _actions_are_plain,
    "views and events are JSON": _views_are_json,
    "events are only ever added": _events_only_grow,
    "scores and ranks are sound at every move": _scores_are_numbers,
    "the same deal and actions give the same game": _games_repeat,
    "another process plays the same game": _games_repeat_elsewhere,
    "a pending simultaneous move stays hidden": _sealed_moves_stay_hidden,
    "descriptions are text": _descriptions_are_text,
}


def _every_position(subject: _Subject) -> Iterator[State]:
    for sample in subject.samples:
        yield from sample.positions(subject.game)


def _shown_to(state: State, seat: int) -> bytes:
    legal = state.legal(seat) if seat in state.to_act() else None
    return _encoded([state.view(seat), list(state.events(seat)), legal])


def _outlook(state: State, game: Game) -> bytes:
    shown = b"".join(_shown_to(state, seat) for seat in range(game.players))
    return shown + _encoded([list(state.to_act()), list(state.scores()), list(state.ranks())])


def _digest(game: Game, samples: Sequence[_Sample]) -> str:
    digest = hashlib.sha256(_encoded([game.name, game.version, game.worst_score]))
    digest.update(orjson.dumps(game.rules, option=orjson.OPT_SORT_KEYS))
    for sample in samples:
        for state in sample.positions(game):
            digest.update(_outlook(state, game))
    return digest.hexdigest()


def _encoded(value: Any) -> bytes:
    """Lenient, so that data that is not JSON fails only its own test."""
    return orjson.dumps(value, lambda other: type(other).__name__, orjson.OPT_NON_STR_KEYS)


def _require_json(value: Any, what: str) -> None:
    try:
        encoded = orjson.dumps(value)
    except TypeError as error:
        raise _Broken(f"{what} is not JSON ({error}): {_shown(value)}") from None
    if b"null" in encoded and _holds_non_finite(value):
        raise _Broken(f"{what} holds NaN or infinity, which a bot would get as null: {_shown(value)}")


def _holds_non_finite(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_non_finite, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and not math.isfinite(value)


def _shown(value: Any) -> str:
    return shortened(repr(value), 200)
