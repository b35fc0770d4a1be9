"""Steps through one game under the fault rules, with no I/O. Live play and resimulation both use it."""

import math
import traceback
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from referee.errors import GameError
from referee.games import Chance, Deal, Game
from referee.games.chance import derive
from referee.games.interface import own_method, rank_by
from referee.games.loading.folder import as_written, described
from referee.games.loading.open_actions import IllegalAction, OpenActions, copy_of
from referee.play.records import Forfeit, MoveNote, Played
from referee.wire import messages
from referee.wire.replies import parse_action, parse_note, parse_open_action

MOST_ACTIONS = 1_000_000
_STDERR_BYTES_A_MOVE = 2000
_STDERR_BYTES_A_GAME = 256 * 1024  # for each seat


class Umpire:
    """Ask every seat in `due` with `request` and `read_action`, report failures to `forfeit`, then `advance`."""

    def __init__(self, game: Game, deal_key: bytes, absent: Sequence[Forfeit] = ()) -> None:
        self.game = game
        self.actions: list[Any] = []
        self.forfeits = {forfeit.seat: forfeit for forfeit in absent}
        self.legal: dict[int, list[str]] = {}  # for every seat in this step, forfeited or not
        self._deal_key = deal_key
        self._events_sent = [0] * game.players
        self._time_offered: list[int | None] = [None] * game.players
        self._time_left: list[tuple[int, int, int]] = []
        self._notes: list[MoveNote] = []
        self._stderr_kept = [0] * game.players
        try:
            self.state = game.start(Deal(deal_key))
            check, stop = own_method(type(self.state), "check"), own_method(type(self.state), "stop_engine")
            self._open_actions = OpenActions(check, game.players) if check else None
            # Also when nobody calls `close`, since an engine must never outlive its game.
            self._stop_engine = weakref.finalize(self, stop, self.state) if stop else None
            self._open_step()
        except Exception as error:
            raise self._blame_game(error) from error

    @property
    def over(self) -> bool:
        return not self.legal

    @property
    def due(self) -> list[int]:
        return [seat for seat in self.legal if seat not in self.forfeits]

    def coming(self, actions: Sequence[Any]) -> dict[int, Any]:
        """By seat, this step's part of a whole game's recorded actions."""
        move = len(self.actions)
        return dict(zip(self.legal, actions[move : move + len(self.legal)], strict=False))

    def request(self, seat: int, request_id: int, time_ms: int) -> bytes:
        if time_ms != self._time_offered[seat]:
            if self._time_offered[seat] is not None:
                self._time_left.append((seat, len(self.actions), time_ms))
            self._time_offered[seat] = time_ms
        try:
            events, view = self._news(seat), self.state.view(seat)
        except Exception as error:
            raise self._blame_game(error) from error
        return messages.act(request_id, seat, time_ms, events, view, self.legal[seat])

    def read_action(self, seat: int, line: bytes, request_id: int) -> Any:
        """The action in a seat's reply. Raises BadReply or IllegalAction."""
        action = (parse_open_action if self._open_actions else parse_action)(line, request_id)
        if action not in self.legal[seat]:
            self.admit(seat, action)
        return action

    def admit(self, seat: int, action: Any) -> None:
        """Raises IllegalAction unless the seat may play this. Call it once for each action."""
        if action not in self.legal[seat]:
            if self._open_actions is None:
                raise IllegalAction
            self._open_actions.admit(self.state, seat, action)

    @property
    def takes_open_actions(self) -> bool:
        return self._open_actions is not None

    def note(self, seat: int, line: bytes, used: float, allowed_ms: int, stderr: bytes) -> None:
        """Keeps how the seat made this step's move. `used` is in seconds."""
        room = min(_STDERR_BYTES_A_MOVE, _STDERR_BYTES_A_GAME - self._stderr_kept[seat])
        if cut := len(stderr) > room:
            stderr = stderr[len(stderr) - room :]
        self._stderr_kept[seat] += len(stderr)
        written = "[...]" * cut + stderr.decode(errors="replace")
        used_ms = round(used * 1000, 3)
        self._notes.append(MoveNote(len(self.actions), seat, used_ms, allowed_ms, parse_note(line), written))

    def forfeit(self, forfeit: Forfeit) -> None:
        self.forfeits[forfeit.seat] = forfeit

    def advance(self, answers: Mapping[int, Any]) -> None:
        """Plays the step. `answers` holds an admitted action for each seat that is still due."""
        try:
            if not (self.forfeits and self._deserted()):
                if self.forfeits:
                    answers = {**answers, **self._fillers()}
                for seat in self.legal:
                    action = answers[seat]
                    self.state.play(seat, copy_of(action) if self._open_actions else action)
                    self.actions.append(action)
            self._open_step()
        except Exception as error:
            raise self._blame_game(error) from error

    def result(self) -> Played:
        try:
            scores, ranks = list(self.state.scores()), list(self.state.ranks())
            if not len(scores) == len(ranks) == self.game.players or not all(map(math.isfinite, scores)):
                raise ValueError("scores and ranks must hold one finite number for each seat")
        except Exception as error:
            raise self._blame_game(error) from error
        if self.game.worst_score is not None:
            for seat in self.forfeits:
                scores[seat] = self.game.worst_score
        ranks = rank_by([-math.inf if seat in self.forfeits else -rank for seat, rank in enumerate(ranks)])
        forfeits = [self.forfeits[seat] for seat in sorted(self.forfeits)]
        return Played(self.actions, scores, ranks, forfeits, self._time_left, self._notes)

    def farewell(self, seat: int, result: Played) -> bytes:
        try:
            events = self._news(seat)
        except Exception as error:
            raise self._blame_game(error) from error
        return messages.game_over(seat, events, result.scores, result.ranks, sorted(self.forfeits))

    def close(self) -> None:
        """Stops the game's engine, if it has one. The state cannot be asked anything afterwards."""
        try:
            try:
                if self._open_actions and self._open_actions.check_failed and self.over:
                    # A game that stopped at that forfeit has yet to show that its engine was alive.
                    for seat in list(self.state.to_act()):
                        self.state.play(seat, self.state.legal(seat)[0])
            finally:
                if self._stop_engine:
                    self._stop_engine()
        except Exception as error:
            raise self._blame_game(error) from error

    def _open_step(self) -> None:
        state = self.state
        self.legal = legal = {}
        if self.forfeits and self._deserted():
            return
        for seat in state.to_act():
            legal[seat] = actions = state.legal(seat)
            if not actions:
                raise ValueError(f"seat {seat} owes a move but has no legal action")
        if len(self.actions) > MOST_ACTIONS:
            raise ValueError(f"the game has not ended after {MOST_ACTIONS:,} moves")

    def _deserted(self) -> bool:
        return self.game.players - len(self.forfeits) < 2

    def _fillers(self) -> dict[int, Any]:
        """The actions of this step's empty seats: the game's default if it allows that, or else random."""
        state, judge = self.state, self._open_actions
        default, fillers = own_method(type(state), "default"), {}
        for move, (seat, legal) in enumerate(self.legal.items(), len(self.actions)):
            if seat not in self.forfeits:
                continue
            action = default(state, seat) if default else None
            if action is not None and (action in legal or (judge and judge.accepts(state, seat, action))):
                fillers[seat] = copy_of(action)
            else:
                fillers[seat] = Chance(derive(self._deal_key, "filler", move)).choice(legal)
        return fillers

    def _news(self, seat: int) -> Sequence[Any]:
        events = self.state.events(seat)
        news = events[self._events_sent[seat] :]
        self._events_sent[seat] = len(events)
        return news

    def _blame_game(self, error: Exception) -> GameError:
        place = traceback.extract_tb(error.__traceback__)[-1]
        file = as_written(place.filename) or place.filename
        where = "" if place.filename == __file__ else f" in {file}, line {place.lineno}"
        return GameError(
            f"The game {self.game.name} failed after {len(self.actions)} moves{where}:"
            f" {described(error)}. No bot is blamed. Fix the game; `referee test-game` helps."
        )
