"""A match: from a plain spec to a plain result, with no access to the store."""

import time
from collections.abc import Callable, Sequence

from attrs import evolve, frozen

from referee.games.loading.registry import GameSpec
from referee.play.leg import Listeners, play_leg
from referee.play.luck import packed_luck
from referee.play.packing import GamePacker
from referee.play.records import Forfeit, Played
from referee.play.rotation import seating
from referee.play.seat import Venue
from referee.play.tally import ForfeitTally
from referee.sandbox.interface import Reuse, Running
from referee.sandbox.log import Log
from referee.sandbox.spec import Program
from referee.wire.limits import Limits


@frozen
class MatchSpec:
    game: GameSpec
    limits: Limits
    key: bytes
    deals: range
    notes: bool = False  # whether to keep each move's note, time and stderr
    duplicate: bool = True  # whether the legs share their deals


@frozen
class FaultReport:
    leg: int
    deal: int
    move: int | None  # None: at hello
    explanation: str


@frozen
class BotReport:
    forfeits: dict[str, int]  # by cause
    abandoned_legs: int
    faults: list[FaultReport]
    log: str


@frozen
class MatchResult:
    games: bytes  # see `packing`
    ranks: bytes
    scores: bytes
    bots: list[BotReport]
    seconds: float
    metered: bool  # False if the bots were timed by the wall clock alone
    pinned: bool = True  # False if the engine could not keep the bots on their table's core
    luck: bytes = b""  # see `luck`


class MatchInPlay:
    """Play each of its `legs` in order, then take the `result`.

    `on_start` and the reports number the bots as `programs` does.
    """

    def __init__(
        self,
        spec: MatchSpec,
        programs: Sequence[Program],
        venue: Venue,
        on_game: Callable[[], None] | None = None,
        on_start: Callable[[int, Running], None] | None = None,
    ) -> None:
        self.spec = spec
        self.legs = len(programs)
        self._programs = programs
        self._venue = evolve(venue, notes=spec.notes)
        self._on_game = on_game
        self._on_start = on_start
        self._packer = GamePacker(venue.game.worst_score is not None)
        self._tally = ForfeitTally(len(programs))
        self._faults: list[list[FaultReport]] = [[] for _ in programs]
        self._logs = [Log() for _ in programs]
        self._latest_logs: dict[int, Log] = {}
        self._seconds = 0.0
        self._metered = False
        self._pinned = True

    async def play_leg(self, leg: int, reuse: Reuse | None = None) -> None:
        began, order = time.monotonic(), seating(self.legs, leg)

        def started(seat: int, running: Running) -> None:
            # A bot that exits at once leaves nothing to meter.
            self._metered |= running.meter is not None and running.meter.sees_waiting
            self._pinned &= running.pinned
            self._keep_log(order[seat])
            self._latest_logs[order[seat]] = running.pipes.log
            if self._on_start:
                self._on_start(order[seat], running)

        def faulted(deal: int, forfeit: Forfeit, explanation: str) -> None:
            move = forfeit.move if forfeit.asked else None
            self._faults[order[forfeit.seat]].append(FaultReport(leg, deal, move, explanation))

        def finished(game: Played) -> None:
            self._packer.add(game)
            self._tally.add(leg, game)
            if self._on_game:
                self._on_game()

        venue, programs = evolve(self._venue, reuse=reuse), [self._programs[bot] for bot in order]
        listeners = Listeners(started, faulted, finished)
        await play_leg(venue, programs, self.spec.key, leg, self.spec.deals, self.spec.duplicate, listeners)
        self._seconds += time.monotonic() - began

    def result(self) -> MatchResult:
        reports = []
        for bot in range(self.legs):
            self._keep_log(bot)
            reports.append(BotReport(*self._tally.of(bot), self._faults[bot], self._logs[bot].text()))
        luck = b"" if self.spec.duplicate else packed_luck(self._venue.game, self.spec.key, self.spec.deals)
        return MatchResult(*self._packer.finish(), reports, self._seconds, self._metered, self._pinned, luck)

    def _keep_log(self, bot: int) -> None:
        if (ended := self._latest_logs.pop(bot, None)) and (text := ended.text()):
            self._logs[bot].add(f"{text}\n".encode())


async def play_match(
    spec: MatchSpec,
    programs: Sequence[Program],
    venue: Venue,
    on_game: Callable[[], None] | None = None,
    on_start: Callable[[int, Running], None] | None = None,
) -> MatchResult:
    """One match, in this process."""
    match = MatchInPlay(spec, programs, venue, on_game, on_start)
    # One after another: legs share their deals, so two that were alive together could tell each other.
    for leg in range(match.legs):
        await match.play_leg(leg)
    return match.result()
