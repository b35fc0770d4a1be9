"""A match: from a plain spec to a plain result, with no access to the store."""

import time
from collections.abc import Callable, Sequence
from itertools import product

from attrs import evolve, frozen

from referee.games.loading.registry import GameSpec
from referee.play.leg import Listeners, play_leg
from referee.play.luck import packed_luck
from referee.play.packing import GamePacker
from referee.play.records import Forfeit, Played
from referee.play.rotation import seating
from referee.play.seat import Venue
from referee.play.tally import ForfeitTally
from referee.sandbox.interface import Running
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
    trusted: bool = False  # not to carry a deal to another leg, as in a contestant's own games
    legs: range | None = None  # only these, where cores share the match

    def travelling_light(self) -> "MatchSpec":
        """Without the game's code and files, for a process that has them already."""
        return evolve(self, game=GameSpec(self.game.name, self.game.players))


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


async def play_match(
    spec: MatchSpec,
    programs: Sequence[Program],
    venue: Venue,
    on_game: Callable[[], None] = lambda: None,
    on_start: Callable[[int, Running], None] = lambda *_: None,
) -> MatchResult:
    """In this process. `on_start` and the reports number the bots as `programs` does."""
    began, venue = time.monotonic(), evolve(venue, notes=spec.notes)
    packer, conduct = GamePacker(venue.game.worst_score is not None), [_Trail() for _ in programs]
    tally, metered, pinned = ForfeitTally(len(programs)), False, True
    legs, luck = spec.legs or range(len(programs)), list[bytes]()
    order_of_play = product(legs, spec.deals)

    async def play(leg: int, order: Sequence[int]) -> None:
        def started(seat: int, running: Running) -> None:
            nonlocal metered, pinned
            metered |= running.meter is not None  # a bot that exits at once leaves nothing to meter
            pinned &= running.pinned
            running.back_soon = leg != legs[-1]
            conduct[order[seat]].follow(running.pipes.log)
            on_start(order[seat], running)

        def faulted(deal: int, forfeit: Forfeit, explanation: str) -> None:
            move = forfeit.move if forfeit.asked else None
            conduct[order[forfeit.seat]].faults.append(FaultReport(leg, deal, move, explanation))

        def finished(game: Played) -> None:
            packer.add(game)
            tally.add(leg, game)
            if not spec.duplicate:  # now, while its shuffles are at hand
                luck.append(packed_luck(venue.game, spec.key, [next(order_of_play)]))
            on_game()

        seated, listeners = [programs[bot] for bot in order], Listeners(started, faulted, finished)
        await play_leg(venue, seated, spec.key, leg, spec.deals, spec.duplicate, listeners)

    # One after another: two legs that shared their deals and were alive together could tell each other.
    for leg in legs:
        await play(leg, seating(len(programs), leg))
    reports = [BotReport(*tally.of(bot), one.faults, one.log()) for bot, one in enumerate(conduct)]
    whole = b"".join(luck) if all(luck) else b""
    return MatchResult(*packer.finish(), reports, time.monotonic() - began, metered, pinned, whole)


class _Trail:
    """One bot's faults, and the stderr of all its processes."""

    def __init__(self) -> None:
        self.faults: list[FaultReport] = []
        self._whole, self._latest = Log(), Log()

    def follow(self, log: Log) -> None:
        """Its earlier process has ended."""
        if text := self._latest.text():
            self._whole.add(f"{text}\n".encode())
        self._latest = log

    def log(self) -> str:
        self.follow(Log())
        return self._whole.text()
