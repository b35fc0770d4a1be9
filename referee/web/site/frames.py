"""A recorded game as the frames that the viewer draws: one before each step, and one at the end.

Each frame is stored as a line with its difference from the one before, and the lines are compressed.
"""

import base64
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import orjson

from referee.errors import GameError, RefereeError
from referee.games import Game, State
from referee.games.interface import own_method
from referee.games.loading.plugins import failure_text
from referee.play.records import Forfeit
from referee.play.umpire import Umpire
from referee.season.game_record import GameRecord
from referee.text import printable, printable_lines
from referee.web.site.conduct import CAUSES
from referee.web.site.patches import patch

Frame = dict[str, Any]

_UNPACKED_FACTOR = 16  # the browser holds the lines unpacked


def viewer_data(game: Game, record: GameRecord, drawn: bool, most_bytes: int) -> dict[str, Any]:
    """`drawn` is for a game with a viewer of its own. Raises Mismatch unless the rules give the recorded result.

    Once the frames fill `most_bytes`, the rest are left out but for the last.
    """
    # Isolates keep a name written right to left from reordering the sentence around it.
    names = [name if name.isascii() else f"\u2068{name}\u2069" for name in map(printable, record.bots)]
    framer, packer = _Framer(record, names, drawn), _FramePacker(most_bytes)
    for step, umpire in enumerate(record.steps(game)):
        if umpire.over or not packer.full:
            frame = framer.frame(step, umpire)
            if step > packer.frames:
                frame["lines"].insert(0, _skipping(packer.frames - 1))
            packer.add(frame)
        framer.passed(umpire)
    return {"names": names, "scores": record.scores, "ranks": record.ranks, "frames": packer.finish()}


def _skipping(step: int) -> str:
    return f"This game is too large for one page, so it skips from step {step} to the end. `referee replay` has it all."


class _FramePacker:
    def __init__(self, most_bytes: int) -> None:
        self.frames = 0
        self.full = False
        self._most = most_bytes * 3 // 4  # before base64
        self._unpacked = 0
        self._compressor, self._packed = zlib.compressobj(), bytearray()
        self._last: Frame = {}

    def add(self, frame: Frame) -> None:
        line = orjson.dumps(patch(self._last, frame)) + b"\n"
        if len(line) > self._most:
            raise GameError("One position of this game is too large for a page. Give it a smaller `board`.")
        self._packed += self._compressor.compress(line)
        self._unpacked += len(line)
        self.frames, self._last = self.frames + 1, frame
        self.full = len(self._packed) > self._most or self._unpacked > self._most * _UNPACKED_FACTOR

    def finish(self) -> str:
        return base64.b64encode(self._packed + self._compressor.flush()).decode()


class _Framer:
    """Knows what has happened since the step before."""

    def __init__(self, record: GameRecord, names: Sequence[str], drawn: bool) -> None:
        self._names = names
        self._drawn = drawn
        self._events_seen = [0] * len(names)
        self._played = 0
        self._movers: list[int] = []
        self._out: list[int] = []
        self._notes: dict[int, list[Frame]] = defaultdict(list)
        for note in record.notes:
            texts = {"note": printable_lines(note.note), "stderr": printable_lines(note.stderr)}
            times = {"used_ms": note.used_ms, "allowed_ms": note.allowed_ms}
            self._notes[note.move].append({"seat": note.seat} | times | texts)
        self._actions = record.actions

    def frame(self, step: int, umpire: Umpire) -> Frame:
        moves = dict(zip(self._movers, umpire.actions[self._played :], strict=False))
        coming = umpire.coming(self._actions)
        notes = self._notes.get(len(umpire.actions), [])
        fresh = [forfeit for seat, forfeit in umpire.forfeits.items() if seat not in self._out]
        frame = {
            "round": step,
            "over": umpire.over,
            "out": sorted(umpire.forfeits),
            "lines": _forfeit_lines(fresh, umpire, self._names),
            "moves": [moves.get(seat) for seat in range(len(self._names))],
            "notes": [note | {"move": coming.get(note["seat"])} for note in notes],
        }
        try:
            # Through JSON, since a game may go on to change what it has given us.
            copied: Frame = orjson.loads(orjson.dumps(frame | self._position(umpire.game, umpire.state)))
        except RefereeError:
            raise
        except Exception as error:
            raise GameError(
                f"The game failed to show step {step}: {failure_text(error)}. `referee test-game` helps."
            ) from error
        return copied

    def passed(self, umpire: Umpire) -> None:
        self._events_seen = [len(umpire.state.events(seat)) for seat in range(len(self._names))]
        self._played, self._movers, self._out = len(umpire.actions), list(umpire.legal), list(umpire.forfeits)

    def _position(self, game: Game, state: State) -> Frame:
        seats, names, own_board = range(game.players), self._names, own_method(type(state), "board")
        news = [state.events(seat)[self._events_seen[seat] :] for seat in seats]
        position: Frame = {
            "scores": list(state.scores()),
            "told": [[game.describe_event(event, names) for event in events] for events in news],
        }
        board = own_board(state) if own_board else None
        if self._drawn:
            views = [state.view(seat) for seat in seats] if board is None else board
            return position | {"board": views, "events": [list(events) for events in news]}
        if board is not None:
            position["board"] = board
        return position | {"views": [game.describe_view(state.view(seat), names) for seat in seats]}


def _forfeit_lines(forfeits: Sequence[Forfeit], umpire: Umpire, names: Sequence[str]) -> list[str]:
    lines = []
    for forfeit in forfeits:
        if forfeit.abandoned:
            deed = "had given up the leg after repeated faults"
        else:
            deed = CAUSES[forfeit.cause] + ("" if forfeit.asked else " before the game began")
        lines.append(f"{names[forfeit.seat]} forfeits ({forfeit.cause}): it {deed}.")
    if lines and len(names) - len(umpire.forfeits) < 2:
        lines.append("Too few bots are left to go on.")
    elif lines:
        chosen = own_method(type(umpire.state), "default")
        lines.append("The game moves for an empty seat." if chosen else "Random moves fill an empty seat.")
    return lines
