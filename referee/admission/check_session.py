"""One process of a bot against random opponents, watched from its start to its exit."""

import math
import secrets
from typing import Any

import trio
from attrs import define, field, frozen

from referee.games.chance import KEY_BYTES
from referee.play.game import play_game
from referee.play.records import Played
from referee.play.seat import Faulted, Seat, Venue
from referee.play.umpire import Umpire
from referee.sandbox.interface import Ending
from referee.sandbox.spec import Program
from referee.tasks import alongside
from referee.wire.messages import SEED_RANGE

EXIT_SECONDS = 2
_MOST_GAMES = 50
# A quick bot plays on for this long, which finds rare faults. A slow one plays only the fewest games.
_EXTRA_SECONDS = 0.5
# A heap that is only warming up looks like a leak at first, so a bot that seems to leak plays on for a while.
_LEAK_SECONDS = 5
_LEAK_SHARE = 0.6  # of its memory, well before it would fail


@define
class Session:
    """Times are in seconds."""

    start: float | None = None  # None if it did not answer hello
    games: int = 0  # finished without a fault
    moves: int = 0
    thinking: float = 0.0
    slowest: float = 0.0
    most_bank: float = 0.0  # in one game
    memory_mb: list[float] = field(factory=list)  # its peak after each game, where that can be measured
    fault: str | None = None
    ending: Ending | None = None
    seed: int = field(factory=lambda: secrets.randbelow(SEED_RANGE))
    seat: int = 0
    deal_keys: list[bytes] = field(factory=list)
    played: list[Played] = field(factory=list)

    @property
    def growth_mb(self) -> float:
        """For each game, over the later half of them."""
        later = self.memory_mb[(len(self.memory_mb) - 1) // 2 :]
        return (later[-1] - later[0]) / (len(later) - 1) if len(later) > 1 else 0.0

    def runs_out_in(self, limit_mb: int) -> float:
        """The number of the game in which its memory will pass the limit, if it goes on growing."""
        if self.growth_mb <= 0:
            return math.inf
        return self.games + math.ceil((limit_mb - self.memory_mb[-1]) / self.growth_mb)


@frozen
class FaultedGames:
    """Every game of a process that failed, in order. The last has the fault."""

    seat: int
    seed: int  # from hello
    deal_keys: list[bytes]
    played: list[Played]


class _RandomPlayer:
    def begin_game(self) -> None:
        pass

    async def act(self, umpire: Umpire, seat: int) -> Any:
        return secrets.choice(umpire.legal[seat])

    def tell(self, message: bytes) -> None:
        pass


class _TimedPlayer:
    def __init__(self, seat: Seat, session: Session, move_seconds: float) -> None:
        self._seat = seat
        self._session = session
        self._move_seconds = move_seconds
        self._bank = 0.0

    def begin_game(self) -> None:
        self._bank = 0.0
        self._seat.begin_game()

    async def act(self, umpire: Umpire, seat: int) -> Any:
        action = await self._seat.act(umpire, seat)
        session, used = self._session, self._seat.clock.used
        self._bank += max(used - self._move_seconds, 0.0)
        session.moves += 1
        session.thinking += used
        session.slowest = max(session.slowest, used)
        session.most_bank = max(session.most_bank, self._bank)
        return action

    def tell(self, message: bytes) -> None:
        self._seat.tell(message)


async def play_session(program: Program, venue: Venue, fewest_games: int, deals: int = 0) -> Session:
    """Stops at the first fault. As on a ladder, the process keeps one seat, and must last `deals` games."""
    session = Session()
    async with alongside() as tasks:
        seat = Seat(venue, program, tasks)
        try:
            await seat.start(session.seed)
        except Faulted as fault:
            session.fault = str(fault)
            return session
        session.start = seat.clock.used
        await _play_games(seat, venue, fewest_games, deals, session)
        if seat.alive:
            session.ending = await _await_exit(seat)
    return session


async def _play_games(seat: Seat, venue: Venue, fewest: int, deals: int, session: Session) -> None:
    timed = _TimedPlayer(seat, session, venue.limits.move_ms / 1000)
    session.seat = place = secrets.randbelow(venue.game.players)
    players = [timed if number == place else _RandomPlayer() for number in range(venue.game.players)]
    faults: list[str] = []
    began, limit = trio.current_time(), venue.limits.memory_mb

    def plays_on() -> bool:
        seconds, last = trio.current_time() - began, session.runs_out_in(limit)
        if session.games < fewest:
            return True
        would_fail = last <= max(deals, _MOST_GAMES)
        if would_fail and session.memory_mb[-1] + session.growth_mb > _LEAK_SHARE * limit:
            return False
        if last <= deals:
            return seconds < _LEAK_SECONDS
        return session.games < _MOST_GAMES and seconds < _EXTRA_SECONDS

    while plays_on():
        session.deal_keys.append(key := secrets.token_bytes(KEY_BYTES))
        played = await play_game(Umpire(venue.game, key), players, lambda _, told: faults.append(told))
        session.played.append(played)
        if faults:
            session.fault = faults[0]
            return
        session.games += 1
        if used := await seat.running.memory_mb():
            session.memory_mb.append(used)


async def _await_exit(seat: Seat) -> Ending:
    running = seat.running
    await running.thaw()
    with trio.move_on_after(EXIT_SECONDS):
        await running.pipes.flush()
    running.pipes.close_input()
    return await running.end(EXIT_SECONDS)
