"""The exact lines that one seat's process was sent, rebuilt from the records."""

from collections.abc import Iterator
from itertools import count

from referee.errors import InputError
from referee.games import Game
from referee.replay.find import Found
from referee.season.game_record import GameRecord, game_id, parse_record
from referee.text import printable
from referee.wire import messages


def seat_named(record: GameRecord, seat: str) -> int:
    """By its number, or by the name of its bot."""
    for names in ([str(number) for number in range(len(record.bots))], record.bots):
        if seat in names:
            return names.index(seat)
    seats = ", ".join(f"{number} ({printable(bot)})" for number, bot in enumerate(record.bots))
    raise InputError(f"--input: this game has no seat {printable(seat)}. Its seats are {seats}.")


def seat_input(game: Game, found: Found, seat: int) -> list[bytes]:
    """From hello, through the process's earlier games, to its fault or the end of this game."""
    record = found.record
    if any(forfeit.seat == seat and forfeit.abandoned for forfeit in record.forfeited):
        raise InputError(
            f"--input: seat {seat} was not started for this game, because of its earlier faults."
            " Choose an earlier deal of this leg."
        )
    lines, ids = [messages.hello(game, record.limits, record.seeds[seat])], count(1)
    for deal in range(record.started_at[seat], record.deal_number):
        if deal not in found.earlier:
            raise InputError(
                f"--input: the same process had played game {printable(game_id(record.match, deal, record.leg))},"
                " which is not in this file. Use an export of the whole match."
            )
        lines += _game_input(game, parse_record(found.earlier[deal]), seat, ids)
    return [*lines, *_game_input(game, record, seat, ids)]


def _game_input(game: Game, record: GameRecord, seat: int, ids: Iterator[int]) -> Iterator[bytes]:
    time_ms = record.limits.move_ms + record.limits.bank_ms
    changes = {move: left for whose, move, left in record.time_left if whose == seat}
    for umpire in record.steps(game):
        if seat in umpire.due:
            time_ms = changes.get(len(umpire.actions), time_ms)
            yield umpire.request(seat, next(ids), time_ms)
        elif umpire.over and seat not in umpire.forfeits:
            yield umpire.farewell(seat, umpire.result())
