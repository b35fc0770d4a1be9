"""A recorded game as the frames that the viewer draws. The viewer knows no rules: all of it is decided here."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from attrs import frozen

from referee.games import Game
from referee.games.savanna import Savanna
from referee.ladder.game_record import GameRecord
from referee.play.records import Forfeit
from referee.play.resimulation import resimulate
from referee.text import printable
from referee.web.site.conduct import CAUSES

Frame = dict[str, Any]

MOST_FRAMES = 2000


@frozen
class Position:
    """A moment of the game, and what has happened since the one before."""

    views: list[Any]  # by seat, like the events
    events: list[Sequence[Any]]
    moves: dict[int, str]
    forfeits: list[Forfeit]
    out: list[int]  # every seat that has forfeited so far
    over: bool


def viewer_data(game: Game, record: GameRecord) -> dict[str, Any]:
    """Raises Mismatch unless the rules lead to the recorded result."""
    # Isolates keep a name written right to left from reordering the sentence around it.
    names = [name if name.isascii() else f"\u2068{name}\u2069" for name in map(printable, record.bots)]
    drawn = type(game) is Savanna
    frames = (_savanna_frames if drawn else _plain_frames)(game, _positions(game, record), names)
    return {
        "board": "savanna" if drawn else "plain",
        "names": names,
        "scores": record.scores,
        "ranks": record.ranks,
        "frames": list(_changes(frames)),
    }


def _positions(game: Game, record: GameRecord) -> Iterator[Position]:
    seats = range(game.players)
    seen, played = [0] * game.players, 0
    movers: list[int] = []
    out: list[int] = []
    for umpire in resimulate(game, bytes.fromhex(record.deal_key), record.played()):
        events = [umpire.state.events(seat) for seat in seats]
        yield Position(
            [umpire.state.view(seat) for seat in seats],
            [known[count:] for known, count in zip(events, seen, strict=True)],
            dict(zip(movers, umpire.actions[played:], strict=False)),
            [forfeit for seat, forfeit in umpire.forfeits.items() if seat not in out],
            sorted(umpire.forfeits),
            umpire.over,
        )
        seen, played = [len(known) for known in events], len(umpire.actions)
        movers, out = list(umpire.legal), list(umpire.forfeits)


def _changes(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Each frame without the keys that are as in the one before."""
    last: Frame = {}
    for frame in frames:
        yield {key: value for key, value in frame.items() if key not in last or last[key] != value}
        last = frame


def _forfeit_lines(position: Position, names: Sequence[str]) -> list[str]:
    lines = []
    for forfeit in position.forfeits:
        if forfeit.abandoned:
            deed = "had given up the leg after repeated faults"
        else:
            deed = CAUSES[forfeit.cause] + ("" if forfeit.asked else " before the game began")
        lines.append(f"{names[forfeit.seat]} forfeits ({forfeit.cause}): it {deed}.")
    if lines:
        stops = len(names) - len(position.out) < 2
        lines.append("Too few bots are left to go on." if stops else "Random moves fill an empty seat.")
    return lines


def _plain_frames(game: Game, positions: Iterable[Position], names: Sequence[str]) -> Iterator[Frame]:
    for number, position in enumerate(positions):
        if number >= MOST_FRAMES and not position.over:
            continue
        skipped = [f"The replay skips from step {MOST_FRAMES - 1} to the end."] * (number > MOST_FRAMES)
        yield {
            "round": number,
            "stage": "end" if position.over else "move",
            "out": position.out,
            "lines": skipped + _forfeit_lines(position, names),
            "moves": [position.moves.get(seat) for seat in range(game.players)],
            "views": [game.describe_view(view, names) for view in position.views],
            "events": [[game.describe_event(event, names) for event in news] for news in position.events],
        }


def _savanna_frames(game: Game, positions: Iterable[Position], names: Sequence[str]) -> Iterator[Frame]:
    """One step of the rules ends a round and opens the next, so it makes two frames."""
    frame: Frame = {}
    for position in positions:
        view = position.views[0]  # all but the hand is the same for every seat
        events = {event["type"]: event for event in position.events[0]}
        told = {kind: game.describe_event(event, names) for kind, event in events.items()}
        lines = _forfeit_lines(position, names)
        frame = frame | {key: view[key] for key in ("savannas", "graveyards", "scores")}
        frame |= {"out": position.out, "meal": None}
        if "reveal" in events:
            frame |= {"stage": "reveal", "reveal": _reveal(events["reveal"])}
            yield frame | {"lines": [*lines, told["reveal"]]}
            lines = []
        elif position.moves:
            (eater,) = position.moves
            meal = events.get("hunt") or events.get("scavenge")
            line = told[meal["type"]] if meal else f"The {frame['animal']} of {names[eater]} does not eat."
            yield frame | {"stage": "meal", "meal": meal, "lines": [*lines, line]}
            lines = []
        if position.over or view["phase"] == "bid":
            frame |= {key: view[key] for key in ("round", "active", "animal", "food", "need", "animals_left")}
            frame |= {"hands": [own["hand"] for own in position.views], "discards": view["discards"]}
            frame |= {"stage": "end" if position.over else "bid", "reveal": None}
            yield frame | {"lines": lines + ([told["deal"]] if "deal" in told else [])}


def _reveal(event: dict[str, Any]) -> Frame:
    bids = event["bids"]
    level = [seat for seat, bid in enumerate(bids) if bid == bids[event["seat"]]]
    outcome = {key: event[key] for key in ("bids", "alive", "seat")}
    return outcome | {"total": sum(bids), "tied": level if len(level) > 1 else []}
