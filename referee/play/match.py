"""A match: from a plain spec to a plain result, with no access to the store."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from attrs import frozen

from referee.games.registry import GameSpec
from referee.play.leg import Listeners, play_leg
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
    scores: bytes  # empty unless the margin counts
    bots: list[BotReport]
    seconds: float
    metered: bool  # False if the bots were timed by the wall clock alone


async def play_match(
    spec: MatchSpec,
    programs: Sequence[Program],
    venue: Venue,
    on_game: Callable[[], None] | None = None,
    on_start: Callable[[int, Running], None] | None = None,
) -> MatchResult:
    """`on_start` and the reports number the bots as `programs` does."""
    began, packer = time.monotonic(), GamePacker(venue.game.worst_score is not None)
    tally = ForfeitTally(len(programs))
    faults: list[list[FaultReport]] = [[] for _ in programs]
    logs = [Log() for _ in programs]
    latest: dict[int, Running] = {}
    metered = False

    def keep_log(bot: int) -> None:
        if (ended := latest.pop(bot, None)) and (text := ended.pipes.log.text()):
            logs[bot].add(f"{text}\n".encode())

    def started(order: list[int], seat: int, running: Running) -> None:
        nonlocal metered
        metered |= running.meter is not None  # a bot that exits at once leaves nothing to meter
        keep_log(order[seat])
        latest[order[seat]] = running
        if on_start:
            on_start(order[seat], running)

    def faulted(order: list[int], leg: int, deal: int, forfeit: Forfeit, explanation: str) -> None:
        move = forfeit.move if forfeit.asked else None
        faults[order[forfeit.seat]].append(FaultReport(leg, deal, move, explanation))

    def finished(leg: int, game: Played) -> None:
        packer.add(game)
        tally.add(leg, game)
        if on_game:
            on_game()

    # One after another: legs share their deals, so two that were alive together could tell each other.
    for leg in range(len(programs)):
        order = seating(len(programs), leg)
        listeners = Listeners(partial(started, order), partial(faulted, order, leg), partial(finished, leg))
        await play_leg(venue, [programs[bot] for bot in order], spec.key, leg, spec.deals, listeners)
    reports = []
    for bot in range(len(programs)):
        keep_log(bot)
        reports.append(BotReport(*tally.of(bot), faults[bot], logs[bot].text()))
    return MatchResult(*packer.finish(), reports, time.monotonic() - began, metered)
