"""A recorded game, step by step, as text that is safe to print."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

import orjson

from referee.errors import GameError
from referee.games import Game
from referee.games.interface import own_method
from referee.play.records import Cause, Forfeit, MoveNote
from referee.play.umpire import Umpire
from referee.season.game_record import GameRecord
from referee.text import printable, printable_lines


def narrate(game: Game, record: GameRecord) -> str:
    """Raises Mismatch if the record does not follow from its deal."""
    names = [printable(bot) for bot in record.bots]
    seats = ", ".join(f"{name} in seat {seat}" for seat, name in enumerate(names))
    lines = [f"Game {printable(record.id)} of {printable(record.game)}: {seats}."]
    lines += [_forfeit(forfeit, names) for forfeit in record.forfeited if not forfeit.asked]
    told = [0] * len(names)
    notes = {(note.move, note.seat): note for note in record.notes}
    for umpire in record.steps(game):
        lines += _news(umpire, told, names)
        if not umpire.over:
            lines += ["", *_step(umpire, record, notes, names)]
    lines += ["", final_places(names, record.scores, record.ranks, [each.seat for each in record.forfeited])]
    return "\n".join(lines)


def described(describe: Callable[[Any, Sequence[str]], str], subject: Any, names: Sequence[str]) -> str:
    """Calls a game's `describe_view` or `describe_event`."""
    try:
        return printable_lines(describe(subject, names))
    except Exception as error:
        raise GameError(
            f"The game failed to describe a view or an event: {type(error).__name__}: {error}."
            " Fix the game; `referee test-game` helps."
        ) from error


def final_places(
    names: Sequence[str], scores: Sequence[float], ranks: Sequence[int], forfeited: Collection[int]
) -> str:
    places = (
        f"  {ranks[seat]}. {names[seat]} scores {scores[seat]:.10g}{' and forfeits' * (seat in forfeited)}"
        for seat in sorted(range(len(names)), key=ranks.__getitem__)
    )
    return "\n".join(["Result:", *places])


def _news(umpire: Umpire, told: list[int], names: Sequence[str]) -> Iterator[str]:
    """Each new event once, with those who saw it unless all did."""
    witnesses: dict[tuple[str, int], list[str]] = {}
    position: dict[tuple[str, int], int] = {}
    for seat, name in enumerate(names):
        events = umpire.state.events(seat)
        repeats: Counter[str] = Counter()
        for place, event in enumerate(events[told[seat] :]):
            text = described(umpire.game.describe_event, event, names)
            repeats[text] += 1
            key = text, repeats[text]
            witnesses.setdefault(key, []).append(name)
            position[key] = max(position.get(key, 0), place)
        told[seat] = len(events)
    for key in sorted(position, key=position.__getitem__):
        yield (
            key[0] if len(witnesses[key]) == len(names) else f"Only to {', '.join(witnesses[key])}: {key[0]}"
        )


def _step(
    umpire: Umpire, record: GameRecord, notes: Mapping[tuple[int, int], MoveNote], names: Sequence[str]
) -> Iterator[str]:
    """What the seats' views have in common, and then each seat's own part and its move."""
    move = len(umpire.actions)
    views = {
        seat: described(umpire.game.describe_view, umpire.state.view(seat), names).split("\n")
        for seat in umpire.legal
    }
    side_by_side = zip(*views.values(), strict=False)
    common = [lines[0] for lines in takewhile(lambda lines: len(set(lines)) == 1, side_by_side)]
    yield from common
    actions = umpire.coming(record.actions)
    forfeits = {each.seat: each for each in record.forfeited if each.asked and each.move == move}
    for seat, view in views.items():
        if own := view[len(common) :]:
            shown = [own[0].strip()] if len(own) == 1 else ["", *own]
            yield f"  {names[seat]} sees: " + "\n    ".join(shown)
        if seat in forfeits:
            yield f"  {_forfeit(forfeits[seat], names)}"
        if seat in actions:
            filled = seat in forfeits or seat in umpire.forfeits
            kind = "the game's move" if own_method(type(umpire.state), "default") else "a random move"
            yield f"  {names[seat]} plays: {_action_text(actions[seat])}{f' ({kind} for the empty seat)' * filled}"
        if note := notes.get((move, seat)):
            yield from _note_lines(note)


def _action_text(action: Any) -> str:
    return printable(action if isinstance(action, str) else orjson.dumps(action).decode())


def _note_lines(note: MoveNote) -> Iterator[str]:
    yield f"    Time: {note.used_ms:.1f} ms of {note.allowed_ms}"
    if note.note:
        yield f"    Note: {printable(note.note)}"
    if note.stderr:
        yield from (f"    Stderr: {line}" for line in printable_lines(note.stderr.rstrip("\n")).split("\n"))


def _forfeit(forfeit: Forfeit, names: Sequence[str]) -> str:
    when = f"at move {forfeit.move}" if forfeit.asked else "unplayed" if forfeit.abandoned else "at its start"
    timed = forfeit.cause in (Cause.TIMEOUT, Cause.CPU) and not forfeit.abandoned
    times = f" ({forfeit.used_ms} ms used of {forfeit.allowed_ms})" if timed else ""
    return f"{names[forfeit.seat]} forfeits {when}: {forfeit.cause}{times}."
