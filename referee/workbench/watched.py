"""A runner for someone who is debugging: one table at a time, in this very process."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count

from attrs import evolve

from referee.admission.trial import require_no_rival, try_out, try_starting
from referee.bots.entrant import Entrant
from referee.games.loading.registry import GameSpec
from referee.play.match import MatchResult, MatchSpec, play_match
from referee.play.seat import Venue
from referee.runners.interface import Runner
from referee.sandbox.interface import Running
from referee.sandbox.programs import Programs
from referee.sandbox.spec import Program
from referee.wire.limits import Limits


class WatchedRunner(Runner):
    """`cores` is what an unwatched run would have, so that a match is cut up in the same way, and replays."""

    def __init__(self, venue: Venue, cores: int, on_start: Callable[[int, Running], None]) -> None:
        self.kind, self.slots, self.cores = venue.sandbox.spec.kind, 1, cores
        self._venue = venue
        self._on_start = on_start
        self._programs = Programs(venue.sandbox)

    async def build(self, entrant: Entrant) -> Program:
        return evolve(await self._programs.build(entrant), kept_for=entrant.name)

    async def try_out(self, entrant: Entrant, game: GameSpec, limits: Limits) -> None:
        await require_no_rival(
            entrant, self._venue.sandbox.spec, partial(try_out, self._programs, self._venue)
        )
        program = await self.build(entrant)
        if self._venue.clocked:  # or else a trial start would trip someone's breakpoints
            await try_starting(program, self._venue)

    async def play(
        self, spec: MatchSpec, entrants: Sequence[Entrant], on_progress: Callable[[int], None]
    ) -> MatchResult:
        programs, games = [await self.build(entrant) for entrant in entrants], count(1)
        return await play_match(spec, programs, self._venue, lambda: on_progress(next(games)), self._on_start)
