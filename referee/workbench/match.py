"""Games outside any ladder: a quick match, and a game with a person at the table."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count

from attrs import evolve, frozen

from referee.bots.entrant import Entrant
from referee.errors import Rejected
from referee.games.chance import derive
from referee.play import keys
from referee.play.game import Player, play_game
from referee.play.match import MatchInPlay, MatchResult, MatchSpec
from referee.play.seat import Faulted, Seat, Venue
from referee.play.setup import Setup
from referee.play.umpire import Umpire
from referee.sandbox.interface import Running
from referee.season.conditions import Conditions, conditions_of
from referee.season.game_record import GameRecord, match_records
from referee.season.plan import Table, entry_of
from referee.season.season import Match
from referee.tasks import gather, task_group
from referee.workbench.setup import build_all, naming_failure


@frozen
class Friendly:
    conditions: Conditions
    match: Match
    deals: range
    result: MatchResult

    def records(self) -> Iterator[GameRecord]:
        return match_records(self.conditions, self.match, self.deals, self.result.games)


def match_between(entrants: Sequence[Entrant], key: bytes) -> Match:
    names, digests = tuple(bot.name for bot in entrants), tuple(entry_of(bot).digest for bot in entrants)
    return Match(derive(key, "id", *names, *digests)[:8].hex(), Table(names, 0), digests, 0, key)


async def play_friendly(
    setup: Setup,
    entrants: Sequence[Entrant],
    venue: Venue,
    key: bytes,
    deals: range,
    on_progress: Callable[[int, int], None],
    on_start: Callable[[int, Running], None],
) -> Friendly:
    match, games, total = match_between(entrants, key), count(1), len(deals) * len(entrants)
    spec = MatchSpec(setup.game_spec, venue.limits, key, deals, notes=True)
    reuse = venue.sandbox.reuse()  # a trial start meets no deal, so its container can serve the first leg
    try:
        # Without a clock someone is debugging, and a trial start would trip their breakpoints.
        programs = await build_all(entrants, setup, evolve(venue, reuse=reuse), trial=venue.clocked)
        playing = MatchInPlay(spec, programs, venue, lambda: on_progress(next(games), total), on_start)
        on_progress(0, total)
        reuse.keeping = False
        await playing.play_leg(0, reuse)
    finally:
        await reuse.clear()
    for leg in range(1, playing.legs):
        await playing.play_leg(leg)
    result = playing.result()
    return Friendly(conditions_of(setup, venue.sandbox.spec.kind), match, deals, result)


async def play_with_guest(
    setup: Setup, entrants: Sequence[Entrant], venue: Venue, key: bytes, guest: Player, guest_seat: int
) -> dict[int, str]:
    """Explanations of faults by seat. They quote a bot's hand, so they must wait for the end."""
    programs = await build_all(entrants, setup, venue, trial=False)
    faults: dict[int, str] = {}
    async with task_group() as tasks:
        seats = [Seat(venue, program, tasks) for program in programs]
        for place, (entrant, seat) in enumerate(zip(entrants, seats, strict=True)):
            with naming_failure(entrant, setup):
                try:
                    await seat.start(keys.bot_seed(key, 0, place, 0))
                except Faulted as fault:
                    raise Rejected(f"It did not answer hello: {fault}") from None
        await play_game(
            Umpire(venue.game, keys.deal_key(key, 0, 0, duplicate=True)),
            [*seats[:guest_seat], guest, *seats[guest_seat:]],
            lambda forfeit, explanation: faults.update({forfeit.seat: explanation}),
        )
        await gather(Seat.stop, seats, len(seats))
    return faults
