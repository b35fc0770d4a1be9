"""Games outside any ladder: a quick match, and a game with a person at the table."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise

from attrs import evolve, frozen

from referee.admission.trial import require_no_rival, try_out
from referee.bots.entrant import Entrant
from referee.errors import Rejected
from referee.games.chance import derive
from referee.play import keys
from referee.play.game import Player, play_game
from referee.play.match import BotReport, MatchResult, MatchSpec
from referee.play.seat import Faulted, Seat, Venue
from referee.play.setup import Setup
from referee.play.umpire import Umpire
from referee.runners.interface import Runner
from referee.sandbox.programs import Programs
from referee.season.conditions import Conditions, conditions_of
from referee.season.game_record import GameRecord, match_records
from referee.season.plan import Table
from referee.season.season import Match
from referee.season.terms import entry_of
from referee.tasks import gather, task_group
from referee.workbench.setup import naming_failure, prepare_all

_LEAST_DEALS = 20  # in a stretch, since each one starts its bots afresh


@frozen
class Friendly:
    conditions: Conditions
    match: Match
    deals: range
    result: MatchResult
    stretches: Sequence["Friendly"] = ()  # if its deals were shared out, which shows in the bots' seeds

    def records(self) -> Iterator[GameRecord]:
        if self.stretches:
            return chain.from_iterable(stretch.records() for stretch in self.stretches)
        return match_records(self.conditions, self.match, self.deals, self.result.games)


def match_between(entrants: Sequence[Entrant], key: bytes) -> Match:
    names, digests = tuple(bot.name for bot in entrants), tuple(entry_of(bot).digest for bot in entrants)
    return Match(derive(key, "id", *names, *digests)[:8].hex(), Table(names, 0), digests, 0, key)


def stretches_of(deals: int, players: int, cores: int) -> list[range]:
    """Each leg has a core. Its deals are cut only to fill the cores that are left over."""
    count = max(min(math.ceil(cores / players), deals // _LEAST_DEALS), 1)
    return [range(*ends) for ends in pairwise(deals * number // count for number in range(count + 1))]


async def play_friendly(
    setup: Setup,
    entrants: Sequence[Entrant],
    runner: Runner,
    key: bytes,
    deals: int,
    on_progress: Callable[[int, int], None],
) -> Friendly:
    await prepare_all(entrants, setup, runner)
    players, played = len(entrants), Counter[tuple[int, range]]()
    stretches, total = stretches_of(deals, players, runner.cores), deals * players

    async def play(piece: tuple[int, range]) -> MatchResult:
        def count(games: int) -> None:
            played[piece] = games
            on_progress(played.total(), total)

        leg, stretch = piece
        spec = MatchSpec(
            setup.game_spec, setup.limits, key, stretch, notes=True, trusted=True, legs=range(leg, leg + 1)
        )
        result = await runner.play(spec, entrants, count)
        count(len(stretch))
        return result

    on_progress(0, total)
    pieces = await gather(play, [(leg, each) for leg in range(players) for each in stretches], runner.slots)
    whole = Friendly(
        conditions_of(setup, runner.kind), match_between(entrants, key), range(deals), _joined(pieces)
    )
    if len(stretches) == 1:
        return whole
    parts = [
        evolve(whole, deals=stretch, result=_joined(pieces[number :: len(stretches)]))
        for number, stretch in enumerate(stretches)
    ]
    return evolve(whole, stretches=parts)


def _joined(pieces: Sequence[MatchResult]) -> MatchResult:
    packer = zlib.compressobj(1)
    games = b"".join([*(packer.compress(zlib.decompress(piece.games)) for piece in pieces), packer.flush()])
    bots = [
        BotReport(
            dict(sum((Counter(report.forfeits) for report in reports), Counter())),
            sum(report.abandoned_legs for report in reports),
            [fault for report in reports for fault in report.faults],
            "\n".join(report.log for report in reports),
        )
        for reports in zip(*(piece.bots for piece in pieces), strict=True)
    ]
    ranks, scores = b"".join(piece.ranks for piece in pieces), b"".join(piece.scores for piece in pieces)
    return evolve(pieces[0], games=games, ranks=ranks, scores=scores, bots=bots)


async def play_with_guest(
    setup: Setup, entrants: Sequence[Entrant], venue: Venue, key: bytes, guest: Player, guest_seat: int
) -> dict[int, str]:
    """Explanations of faults by seat. They quote a bot's hand, so they must wait for the end."""
    builder, seats = Programs(venue.sandbox), list[Seat]()
    faults: dict[int, str] = {}
    async with task_group() as tasks:
        for place, entrant in enumerate(entrants):
            with naming_failure(entrant, setup):
                await require_no_rival(entrant, venue.sandbox.spec, partial(try_out, builder, venue))
                seats.append(Seat(venue, await builder.build(entrant), tasks))
                try:
                    await seats[-1].start(keys.bot_seed(key, 0, place, 0))
                except Faulted as fault:
                    raise Rejected(f"It did not answer hello: {fault}") from None
        await play_game(
            Umpire(venue.game, keys.deal_key(key, 0, 0, duplicate=True)),
            [*seats[:guest_seat], guest, *seats[guest_seat:]],
            lambda forfeit, explanation: faults.update({forfeit.seat: explanation}),
        )
        await gather(Seat.stop, seats, len(seats))
    return faults
