"""A series of games in one seating, played by freshly started bots."""

from collections.abc import Callable, Sequence
from functools import partial

import attrs

from referee.play import keys
from referee.play.game import play_game
from referee.play.records import Forfeit, Played
from referee.play.seat import Faulted, Seat, Venue, introduce
from referee.play.umpire import Umpire
from referee.sandbox.interface import Running
from referee.sandbox.spec import Program
from referee.tasks import gather, task_group

MOST_FORFEITS_IN_A_ROW = 3
RESTART_BUDGET = 3  # times start_ms


@attrs.frozen
class Listeners:
    on_start: Callable[[int, Running], None]  # seat
    on_fault: Callable[[int, Forfeit, str], None]  # deal, and the explanation
    on_game: Callable[[Played], None]


@attrs.define
class _FaultHistory:
    last_forfeit: Forfeit | None = None
    in_a_row: int = 0
    restart_ms: float = 0.0


async def play_leg(
    venue: Venue,
    programs: Sequence[Program],
    match_key: bytes,
    leg: int,
    deals: range,
    duplicate: bool,
    listeners: Listeners,
) -> None:
    """`programs` is by seat. Returns only when no process of any bot is left."""
    conduct = [_FaultHistory() for _ in programs]

    async def bring_to_table(deal: int, number: int) -> Forfeit | None:
        seat, record = seats[number], conduct[number]
        if record.last_forfeit and (
            record.in_a_row >= MOST_FORFEITS_IN_A_ROW
            or record.restart_ms >= RESTART_BUDGET * venue.limits.start_ms
        ):
            return Forfeit(number, 0, record.last_forfeit.cause, 0, 0, asked=False, abandoned=True)
        forfeit = None
        try:
            await seat.start(keys.bot_seed(match_key, leg, number, deal), timed=bool(record.last_forfeit))
        except Faulted as fault:
            forfeit = Forfeit(number, 0, fault.cause, fault.allowed_ms, fault.used_ms, asked=False)
            listeners.on_fault(deal, forfeit, str(fault))
        if record.last_forfeit:
            record.restart_ms += seat.clock.used * 1000
        return forfeit

    async with task_group() as tasks:
        seats = [
            Seat(venue, program, tasks, partial(listeners.on_start, number))
            for number, program in enumerate(programs)
        ]
        introduce(seats)
        for deal in deals:
            absent = []
            if empty := [number for number, seat in enumerate(seats) if not seat.alive]:
                # On one core, starting together gains only where there is waiting, and otherwise costs more.
                ready = all(venue.sandbox.is_ready_for(programs[number]) for number in empty)
                starts = await gather(partial(bring_to_table, deal), empty, 1 if ready else len(empty))
                absent = list(filter(None, starts))
            umpire = Umpire(venue.game, keys.deal_key(match_key, deal, leg, duplicate), absent)
            listeners.on_game(await play_game(umpire, seats, partial(listeners.on_fault, deal)))
            for number, record in enumerate(conduct):
                forfeit = umpire.forfeits.get(number)
                record.last_forfeit = forfeit or record.last_forfeit
                record.in_a_row = record.in_a_row + 1 if forfeit else 0
        await gather(Seat.stop, seats, len(seats))
