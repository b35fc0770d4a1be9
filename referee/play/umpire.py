"""Steps through one game under the fault rules, with no I/O. Live play and replays both use it."""

import math
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

from referee.errors import GameError
from referee.games import Chance, Deal, Game
from referee.games.chance import derive
from referee.games.interface import rank_by
from referee.play.records import Forfeit, Played
from referee.wire import messages

MOST_ACTIONS = 1_000_000


class Umpire:
    """Ask every seat in `due` with `request`, report failures to `forfeit`, then `advance`."""

    def __init__(self, game: Game, deal_key: bytes, absent: Sequence[Forfeit] = ()) -> None:
        self.game = game
        self.actions: list[str] = []
        self.forfeits = {forfeit.seat: forfeit for forfeit in absent}
        self.legal: dict[int, list[str]] = {}  # for every seat in this step, forfeited or not
        self._deal_key = deal_key
        self._events_sent = [0] * game.players
        self._time_offered: list[int | None] = [None] * game.players
        self._time_left: list[tuple[int, int, int]] = []
        try:
            self.state = game.start(Deal(deal_key))
            self._open_step()
        except Exception as error:
            raise self._blame_game(error) from error

    @property
    def over(self) -> bool:
        return not self.legal

    @property
    def due(self) -> list[int]:
        return [seat for seat in self.legal if seat not in self.forfeits]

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

    def forfeit(self, forfeit: Forfeit) -> None:
        self.forfeits[forfeit.seat] = forfeit

    def advance(self, answers: Mapping[int, str]) -> None:
        """Plays the step. `answers` holds a legal action for each seat that is still due."""
        try:
            if not (self.forfeits and self._deserted()):
                for seat in self.legal:
                    action = self._filler(seat) if seat in self.forfeits else answers[seat]
                    self.state.play(seat, action)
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
        return Played(self.actions, scores, ranks, forfeits, self._time_left)

    def farewell(self, seat: int, result: Played) -> bytes:
        try:
            events = self._news(seat)
        except Exception as error:
            raise self._blame_game(error) from error
        return messages.game_over(seat, events, result.scores, result.ranks, sorted(self.forfeits))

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

    def _filler(self, seat: int) -> str:
        return Chance(derive(self._deal_key, "filler", len(self.actions))).choice(self.legal[seat])

    def _news(self, seat: int) -> Sequence[Any]:
        events = self.state.events(seat)
        news = events[self._events_sent[seat] :]
        self._events_sent[seat] = len(events)
        return news

    def _blame_game(self, error: Exception) -> GameError:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = "" if place.filename == __file__ else f" in {place.filename}, line {place.lineno}"
        return GameError(
            f"The game {self.game.name} failed after {len(self.actions)} moves{where}:"
            f" {type(error).__name__}: {error}. No bot is blamed. Fix the game; `referee test-game` helps."
        )
