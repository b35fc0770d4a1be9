"""The tests of the parts that a game may leave out: `check`, `default`, `board`, `copy`, `luck` and private files."""

from collections.abc import Callable, Iterator
from random import Random
from typing import Any

from referee.errors import RefereeError
from referee.games import State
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
)
from referee.games.interface import own_method
from referee.games.loading.open_actions import copy_of
from referee.games.loading.plugins import failure_text
from referee.games.loading.registry import load_game
from referee.games.luck import has_luck, luck_of

_STEPS_TRIED = 3  # in each game
_INVENTED = 150  # actions at each of those steps
_MOST_PLAYED = 4  # of those that are accepted
_ODD: list[Any] = [None, True, False, 0, 1, -1, 1.5, 2**63, 1e308, "", "0", "é\0", "x" * 5000, [], {}, [[]]]


def optional_tests(subject: Subject) -> dict[str, Callable[[Subject], None]]:
    """Those that apply to this game, by their claims."""
    with subject.samples[0].before(subject.game, 0) as state:
        has = {name for name in ("check", "default", "board", "copy") if own_method(type(state), name)}
    tests = {
        "check() withstands malformed actions": ("check" in has, _check_is_sound),
        "default() is an accepted action": ("default" in has, _default_is_accepted),
        "board() is JSON": ("board" in has, _board_is_json),
        "a copy plays on by itself": ("copy" in has, _copies_are_separate),
        "luck() depends on the deal alone": (has_luck(subject.game), _luck_is_the_deals),
        "it plays without private/, as contestants get it": (subject.spec.private_files, _plays_in_public),
    }
    return {claim: test for claim, (applies, test) in tests.items() if applies}


def _some_steps(subject: Subject) -> Iterator[tuple[SampleGame, int]]:
    for sample in subject.samples:
        yield from ((sample, step) for step in a_few(list(range(len(sample.steps))), _STEPS_TRIED))


def _check_is_sound(subject: Subject) -> None:
    game, rng = subject.game, Random(0)
    for sample, step in _some_steps(subject):
        with sample.before(game, step) as state:
            seat, seen = rng.choice(sample.steps[step])[0], outlook(state, game)
            tried = {encoded(action): action for action in _invented(state, seat, rng)}.values()
            accepted = [action for action in tried if _refusal(state, seat, action) is None]
            if outlook(state, game) != seen:
                raise BrokenPromise("check() changed the game. Only play() may change the State")
        for action in rng.sample(accepted, min(len(accepted), _MOST_PLAYED)):
            _require_playable(subject, sample, step, seat, action)


def _invented(state: State, seat: int, rng: Random) -> Iterator[Any]:
    """Odd values, and values made of what the seat is shown, which get further into a check."""
    default = own_method(type(state), "default")
    model = copy_of(default(state, seat)) if default else None
    known = list(_leaves(copy_of([state.view(seat), list(state.legal(seat)), model])))

    def value(depth: int) -> Any:
        shape = rng.randrange(3) if depth else 0
        if shape == 0:
            return rng.choice(known if rng.random() < 0.6 else _ODD)
        if shape == 1:
            return [value(depth - 1) for _ in range(rng.randint(1, 4))]
        return {str(rng.choice(known)): value(depth - 1) for _ in range(rng.randint(1, 2))}

    def spoiled(sound: Any) -> Any:
        if not isinstance(sound, list | dict) or not sound:
            return value(1)
        changed: Any = sound.copy()
        key = rng.choice(list(sound) if isinstance(sound, dict) else range(len(sound)))
        changed[key] = spoiled(changed[key])
        return changed

    yield from _ODD
    for _ in range(_INVENTED // 3):
        yield from (value(1), value(3), spoiled(model))


def _leaves(data: Any) -> Iterator[Any]:
    if isinstance(data, dict):
        data = [*data, *data.values()]
    if isinstance(data, list):
        for item in data:
            yield from _leaves(item)
    else:
        yield data


def _refusal(state: State, seat: int, action: Any) -> str | None:
    if action in state.legal(seat):
        return None
    if (check := own_method(type(state), "check")) is None:
        return "it is not in legal()"
    try:
        verdict = check(state, seat, copy_of(action))
    except Exception as error:
        raise BrokenPromise(
            f"check() failed on {brief(action)}: {failure_text(error)}. Test its types, and return a sentence"
        ) from None
    if verdict is not None and not (isinstance(verdict, str) and verdict):
        raise BrokenPromise(f"check() gave {brief(verdict)}. Return None to accept, or a sentence to refuse")
    return verdict


def _require_playable(subject: Subject, sample: SampleGame, step: int, mover: int, action: Any) -> None:
    with sample.before(subject.game, step) as state:
        try:
            for seat, usual in sample.steps[step]:
                state.play(seat, copy_of(action) if seat == mover else usual)
            for seat in range(subject.game.players):
                require_json(
                    [state.view(seat), list(state.events(seat)), list(state.scores())], "what follows"
                )
        except Exception as error:
            cause = error if isinstance(error, BrokenPromise) else failure_text(error)
            raise BrokenPromise(f"{brief(action)} was accepted, but cannot be played: {cause}") from None


def _default_is_accepted(subject: Subject) -> None:
    for sample, step in _some_steps(subject):
        for seat, _ in sample.steps[step]:
            with sample.before(subject.game, step) as state:
                if (action := state.default(seat)) is None:
                    continue
                require_json(action, "default()")
                if reason := _refusal(state, seat, copy_of(action)):
                    raise BrokenPromise(f"default() gave {brief(action)}, which is refused: {reason}")
            _require_playable(subject, sample, step, seat, action)


def _board_is_json(subject: Subject) -> None:
    for state in every_position(subject):
        require_json(state.board(), "board()")


def _copies_are_separate(subject: Subject) -> None:
    game = subject.game
    for sample, step in _some_steps(subject):
        with sample.before(game, step) as state:
            seen, twin, ends = outlook(state, game), state.copy(), []
            for each in (twin, state):
                if outlook(each, game) != seen:
                    raise BrokenPromise("a copy differs from its state, or playing on it changes that state")
                for moves in sample.steps[step:]:
                    for seat, action in moves:
                        each.play(seat, action)
                ends.append(outlook(each, game))
            if ends[0] != ends[1]:
                raise BrokenPromise("a copy and its state end differently after the same moves")


def _luck_is_the_deals(subject: Subject) -> None:
    unplayed = load_game(subject.spec)
    for sample in subject.samples[::-1]:
        with sample.before(subject.game, len(sample.steps)):
            if luck_of(subject.game, sample.deal()) != luck_of(unplayed, sample.deal()):
                raise BrokenPromise("one deal got two answers. Use only `deal` and the rules")


def _plays_in_public(subject: Subject) -> None:
    try:
        play_at_random(load_game(subject.spec.published()), 0)
    except RefereeError as error:
        raise BrokenPromise(str(error)) from None
