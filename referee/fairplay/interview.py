"""Shows a bot recorded games from one seat, in the sandbox and under the clock, and notes what it would play.

The recorded move is played whatever it answers. A failure only ends its answers in that game.
"""

from collections.abc import Iterable, Iterator, Sequence

import orjson
from attrs import frozen

from referee.games import Game
from referee.play.leg import MOST_FORFEITS_IN_A_ROW
from referee.play.seat import Faulted, Seat, Venue
from referee.play.umpire import Umpire
from referee.sandbox.spec import Program
from referee.season.game_record import GameRecord
from referee.tasks import task_group

_LEAST_GAMES = 4
_OPEN_CHOICES = 100  # stands for the number of actions where they cannot be listed


@frozen
class Viewing:
    record: GameRecord
    seat: int
    first: int  # the moves before this one are left out, with their events
    choices: list[int]  # for each position that offers the seat a choice, like the next
    recorded: list[bytes]

    def repeated_in(self, answers: Sequence[bytes]) -> list[bool]:
        return [answer == move for answer, move in zip(answers, self.recorded, strict=False)]


def viewings(
    game: Game, seated: Iterable[tuple[GameRecord, int]], wanted: int, cut: float = 0
) -> list[Viewing]:
    """Games up to so many positions with a choice, each without the share `cut` of its moves at the start."""
    found: list[Viewing] = []
    for record, seat in seated:
        if all(forfeit.seat != seat for forfeit in record.forfeited):
            found.append(one := Viewing(record, seat, int(len(record.actions) * cut), [], []))
            for umpire in _steps(game, one):
                move = len(umpire.actions) + [*umpire.legal, seat].index(seat)
                if (choices := _choices(umpire, seat)) > 1 and move < len(record.actions):
                    one.choices.append(choices)
                    one.recorded.append(_canonical(record.actions[move]))
            if (wanted := wanted - len(one.choices)) <= 0 and len(found) >= _LEAST_GAMES:
                break
    return found


async def interview(venue: Venue, program: Program, shown: Sequence[Viewing], seed: int) -> list[list[bytes]]:
    """For each viewing, the bot's answers as far as it got."""
    answers: list[list[bytes]] = [[] for _ in shown]
    failures = 0
    async with task_group() as tasks:
        seat = Seat(venue, program, tasks)
        for number, viewing in enumerate(shown):
            try:
                if not seat.alive:
                    await seat.start(seed + number, timed=False)
                seat.begin_game()
                for umpire in _steps(venue.game, viewing):
                    if umpire.over:
                        seat.tell(umpire.farewell(viewing.seat, viewing.record.played()))
                    elif choices := _choices(umpire, viewing.seat):
                        answers[number] += [_canonical(await seat.act(umpire, viewing.seat))] * (choices > 1)
                failures = 0
            except Faulted:
                if (failures := failures + 1) == MOST_FORFEITS_IN_A_ROW:
                    break
        await seat.stop()
    return [given[: len(viewing.choices)] for given, viewing in zip(answers, shown, strict=True)]


def _steps(game: Game, viewing: Viewing) -> Iterator[Umpire]:
    for umpire in viewing.record.steps(game):
        if len(umpire.actions) >= viewing.first:
            yield umpire
        elif viewing.seat in umpire.legal:
            umpire.request(viewing.seat, 0, 0)  # never sent, but it uses up the events


def _choices(umpire: Umpire, seat: int) -> int:
    if seat not in umpire.legal:
        return 0
    return _OPEN_CHOICES if umpire.takes_open_actions else len(umpire.legal[seat])


def _canonical(action: object) -> bytes:
    return orjson.dumps(action, option=orjson.OPT_SORT_KEYS)
