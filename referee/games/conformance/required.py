"""The tests that every game must pass, run on random play. They can show a fault, never its absence."""

import hashlib
import inspect
import math
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout

import attrs
import orjson
from attrs import frozen

from referee.games import Game, State
from referee.games.conformance.optional import optional_tests
from referee.games.conformance.samples import (
    BrokenPromise,
    SampleGame,
    Subject,
    a_few,
    brief,
    encoded,
    every_position,
    outlook,
    play_at_random,
    require_json,
    shown_to,
)
from referee.games.loading.plugins import failure_text
from referee.games.loading.registry import GameSpec, load_game, require_playable
from referee.games.luck import luck_of

_SEALED_STEPS_TRIED = 8  # in each game
_ACTION = re.compile(r"[ !#-\[\]-~]+")


@frozen
class ClaimResult:
    claim: str
    failure: str | None


def examine(spec: GameSpec, games: int) -> list[ClaimResult]:
    """Stops after the first test if that fails, because the others use its games."""
    game = load_game(spec)
    require_playable(spec, game)
    subject = Subject(attrs.evolve(spec, rules=game.rules), game, [])
    code_file = spec.name if spec.digest is not None else inspect.getfile(type(game))

    def judge(claim: str, test: Callable[[Subject], None]) -> ClaimResult:
        try:
            with redirect_stdout(sys.stderr):
                test(subject)
        except BrokenPromise as failure:
            return ClaimResult(claim, str(failure))
        except (Exception, SystemExit) as error:
            return ClaimResult(claim, failure_text(error, code_file))
        return ClaimResult(claim, None)

    first = judge(
        "random play ends", lambda _: subject.samples.extend(play_at_random(game, n) for n in range(games))
    )
    if first.failure:
        return [first]
    return [first, *(judge(*test) for test in (_TESTS | optional_tests(subject)).items())]


def _actions_are_plain(subject: Subject) -> None:
    for state in every_position(subject):
        for seat in state.to_act():
            legal = state.legal(seat)
            if not isinstance(legal, list | tuple):
                raise BrokenPromise(f"legal() gave {brief(legal)}. Give a list")
            for action in legal:
                if not (isinstance(action, str) and _ACTION.fullmatch(action)):
                    raise BrokenPromise(
                        f"{brief(action)} is not printable ASCII text with no quote or backslash"
                    )
            if len(set(legal)) < len(legal):
                raise BrokenPromise(f"{max(legal, key=legal.count)!r} is offered twice")


def _views_are_json(subject: Subject) -> None:
    for state in every_position(subject):
        for seat in range(subject.game.players):
            require_json(state.view(seat), f"the view of seat {seat}")
            require_json(state.events(seat)[-1:], f"an event of seat {seat}")
            if not state.to_act():
                require_json(state.events(seat), f"an event of seat {seat}")


def _events_only_grow(subject: Subject) -> None:
    for sample in subject.samples:
        told = [b"["] * subject.game.players
        for state in sample.positions(subject.game):
            for seat, before in enumerate(told):
                told[seat] = encoded(list(state.events(seat)))[:-1]
                if not told[seat].startswith(before):
                    raise BrokenPromise(
                        f"an event of seat {seat} was changed or dropped. Only append to the list"
                    )


def _scores_are_numbers(subject: Subject) -> None:
    players, worst = subject.game.players, subject.game.worst_score
    for state in every_position(subject):
        scores, ranks = list(state.scores()), list(state.ranks())
        if len(scores) != players or not all(type(s) in (int, float) and math.isfinite(s) for s in scores):
            raise BrokenPromise(f"scores() gave {brief(scores)}. Give one finite int or float for each seat")
        if len(ranks) != players or not all(type(rank) is int and 1 <= rank <= players for rank in ranks):
            raise BrokenPromise(f"ranks() gave {brief(ranks)}. Give each seat a place from 1 to {players}")
        if worst is not None and not state.to_act() and min(scores) < worst:
            raise BrokenPromise(
                f"a seat scored {min(scores)}, so it would gain by a forfeit, which scores {worst}"
            )


def _forfeits_cost_the_rival_nothing(subject: Subject) -> None:
    for sample in subject.samples if subject.game.worst_score is not None else ():
        *earlier, final = (list(state.scores()) for state in sample.positions(subject.game))
        for step, scores in enumerate(earlier):
            if cut := [seat for seat, score in enumerate(scores) if score < final[seat]]:
                seat = cut[0]
                raise BrokenPromise(
                    f"seat {seat} went on to score {final[seat]}, but would get {scores[seat]} if its rivals forfeited"
                    f" after {step} steps. Until the end, let scores() give each seat the best that it can still get"
                )


def _games_repeat(subject: Subject) -> None:
    game = subject.game
    for sample in subject.samples:
        for step, (one, other) in enumerate(zip(sample.positions(game), sample.positions(game), strict=True)):
            if (seen := outlook(one, game)) != outlook(other, game):
                raise BrokenPromise(
                    f"two plays of one deal differ after {step} steps."
                    " Draw all luck from the deal, and keep all that changes in the State"
                )
        with sample.before(game, len(sample.steps)) as unwatched:
            if outlook(unwatched, game) != seen:
                raise BrokenPromise("looking at a game changes it. Only play() may change the State")


def _games_repeat_elsewhere(subject: Subject) -> None:
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    other = subprocess.run(
        [sys.executable, "-P", "-c", f"from {__name__} import print_digest; print_digest()"],
        input=pickle.dumps((subject.spec, subject.samples)),
        capture_output=True,
        env={**os.environ, "PYTHONHASHSEED": hash_seed},
    )
    if other.returncode:
        last_words = other.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise BrokenPromise(f"it failed there, loaded with its own `rules`: {last_words}")
    if other.stdout.split()[-1].decode() != _digest(subject.game, subject.samples):
        raise BrokenPromise(
            "its games differ there. Sort a set before you use its order, and avoid hash() and id()"
        )


def print_digest() -> None:
    spec, samples = pickle.load(sys.stdin.buffer)
    print(f"\n{_digest(load_game(spec), samples)}")


def _sealed_moves_stay_hidden(subject: Subject) -> None:
    game = subject.game
    for sample in subject.samples:
        sealed = [number for number, step in enumerate(sample.steps) if len(step) > 1]
        for number in a_few(sealed, _SEALED_STEPS_TRIED):
            step = sample.steps[number]
            for place in range(len(step) - 1):
                with sample.before(game, number) as one, sample.before(game, number) as other:
                    _require_sealed(one, other, step[: place + 1], game.players)


def _require_sealed(one: State, other: State, moves: list[tuple[int, str]], players: int) -> None:
    """Plays the moves on both states, but on the second with another last one."""
    mover, action = moves[-1]
    alternative = next((each for each in one.legal(mover) if each != action), action)
    for state, last in ((one, action), (other, alternative)):
        for seat, move in (*moves[:-1], (mover, last)):
            state.play(seat, move)
    for seat in range(players):
        if seat != mover and shown_to(one, seat) != shown_to(other, seat):
            raise BrokenPromise(
                f"seat {seat} can tell whether seat {mover} chose {action!r} or {alternative!r}"
                " before all moves are in. Keep them aside until the last arrives"
            )


def _descriptions_are_text(subject: Subject) -> None:
    game = subject.game
    names = [f"bot{seat}" for seat in range(game.players)]
    for state in every_position(subject):
        for seat in range(game.players):
            texts = [game.describe_view(state.view(seat), names)]
            if not state.to_act():
                texts += [game.describe_event(event, names) for event in state.events(seat)]
            if wrong := [text for text in texts if not isinstance(text, str)]:
                raise BrokenPromise(f"describe_view() or describe_event() gave {brief(wrong[0])}")


_TESTS: dict[str, Callable[[Subject], None]] = {
    "actions are distinct, plain text": _actions_are_plain,
    "views and events are JSON": _views_are_json,
    "events are only ever added": _events_only_grow,
    "scores and ranks are sound at every move": _scores_are_numbers,
    "a forfeit cannot cut a rival's margin short": _forfeits_cost_the_rival_nothing,
    "the same deal and actions give the same game": _games_repeat,
    "another process plays the same game": _games_repeat_elsewhere,
    "a pending simultaneous move stays hidden": _sealed_moves_stay_hidden,
    "descriptions are text": _descriptions_are_text,
}


def _digest(game: Game, samples: Sequence[SampleGame]) -> str:
    digest = hashlib.sha256(encoded([game.name, game.version, game.worst_score]))
    digest.update(orjson.dumps(game.rules, option=orjson.OPT_SORT_KEYS))
    for sample in samples:
        digest.update(encoded(luck_of(game, sample.deal())))
        for state in sample.positions(game):
            digest.update(outlook(state, game))
    return digest.hexdigest()
