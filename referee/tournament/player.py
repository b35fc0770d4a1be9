"""Plays what a planned season is owed. `ladder`, a server's seasons and its practice all come through here.

The rules that it obeys:

- A match is saved whole, once, as soon as it ends. So a run may stop at any moment, and be run again.
- An error is never scored. The work is tried again, and if it keeps failing, `blame` finds out whose it is.
- Only a failing host stops the run. A failing entry is left out, and a failing match is set aside: it stays
  owed, the table says so, and all the others are played.
- A ruling stops play at once, since what is under way may no longer count. Nothing is saved after one.
- The caller holds the season's lock. Rulings need none.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Literal

import trio

from referee.bots.entrant import Entrant
from referee.errors import GameError, HostError, NoImage, Rejected
from referee.play.match import MatchResult, MatchSpec
from referee.runners.blame import FailsAlone, Postponed, culprits, persevere_with_match
from referee.runners.fixtures import play_fixtures
from referee.runners.interface import Fixture
from referee.season.progress import Owed, playable, still_owed
from referee.season.results import Part
from referee.season.season import Match, Season, SetAside
from referee.store.builds import Image
from referee.tasks import gather, task_group
from referee.text import counted, duration, printable
from referee.tournament.planner import Planner

Progress = Callable[[int, int], None]  # games played, games to play

_RULING_POLL_SECONDS = 0.5
# A game that fails this often before it has ever worked has no rare bug, and playing on would only waste time.
_MOST_FAILURES_FROM_THE_START = 10


class SeasonPlayer:
    def __init__(self, planner: Planner, season: Season) -> None:
        self.played = 0  # games saved
        self.outdated = (
            False  # by a ruling, or by an entry's being left out: the season must be planned again
        )
        self._planner = planner
        self._season = season
        self._store, self._runner, self._notify = planner.store, planner.runner, planner.notify
        self._entrants = {
            bot.name: bot.pinned(self._store.builds.pins(bot, planner.brief.setup.sandbox))
            for bot in planner.brief.field.entrants
        }
        self._unavailable = dict(planner.postponed)  # why each of these bots cannot play now
        self._game_failures = 0
        self._told_of_wall_clock = False

    def announce(self) -> list[Owed]:
        """Says what is kept and what is to be played, and returns the latter."""
        season, players = self._season, self._season.conditions.game.players
        parts, matches = self._store.parts(season), list(season.matches())
        kept = [part for match in matches for part in parts.get(match.id, ())]
        owed = playable(season, still_owed(matches, parts, season.plan.deals))
        if len(season.plan.entries) < players:
            self._notify(
                f"Only {counted(len(season.plan.entries), 'bot')} can play, and a table seats {players}."
            )
        anchor = self._planner.ladder.file.anchor
        if anchor and all(entry.bot != anchor.bot for entry in season.plan.entries):
            self._notify(f"The anchor {anchor.bot} is not playing, so the median rating is 1500.")
        summary = f"Keeping {counted(sum(len(part.deals) for part in kept) * players, 'game')}."
        if not owed:
            self._notify(f"{summary} Nothing to play.")
            return owed
        deals = [len(debt.deals) for debt in owed]
        size = f"{counted(sum(deals) * players, 'game')} in {counted(len(owed), 'match', 'matches')}"
        self._notify(f"{summary} To play: {size}{_at_the_pace_so_far(deals, kept, self._runner.cores)}.")
        return owed

    async def play(self, owed: Sequence[Owed], progress: Progress) -> None:
        """Returns once each is saved or set aside, or as soon as the plan is `outdated`."""

        async def stop_once_outdated() -> None:
            while self._is_current():
                await trio.sleep(_RULING_POLL_SECONDS)
            tasks.cancel_scope.cancel()

        async with task_group() as tasks:
            tasks.start_soon(stop_once_outdated)
            needed = sorted({bot for debt in owed for bot in debt.match.table.bots} - {*self._unavailable})
            await gather(self._build, [self._entrants[bot] for bot in needed], self._runner.slots)
            await self._play_matches([debt for debt in owed if self._can_seat(debt.match)], progress)
            tasks.cancel_scope.cancel()

    def _is_current(self) -> bool:
        self.outdated |= self._store.revision(self._season) != (len(self._season.rulings), False)
        return not self.outdated

    async def _build(self, entrant: Entrant) -> None:
        """It has passed its trial and may have played, so a failure now is no reason to leave it out."""
        name = printable(entrant.name)
        try:
            program = await self._planner.persevere(
                partial(self._runner.build, entrant), f"the build of {name}"
            )
        except (Rejected, FailsAlone, NoImage, Postponed) as reason:
            self._unavailable[entrant.name] = f"It was built before, but not now. {reason}"
            return
        if self._runner.kind == "docker":
            self._store.builds.save_image(
                self._season, Image(entrant.digest, program.location, program.built_on)
            )

    def _can_seat(self, match: Match) -> bool:
        if absent := next((bot for bot in match.table.bots if bot in self._unavailable), None):
            self._set_aside(match, "host", f"{absent} cannot be built. {self._unavailable[absent]}")
        return absent is None

    async def _play_matches(self, owed: Sequence[Owed], progress: Progress) -> None:
        game, limits = self._season.conditions.game, self._season.conditions.limits
        fixtures = [
            Fixture(
                MatchSpec(
                    game, limits, debt.match.key, debt.deals, duplicate=self._season.conditions.duplicate
                ),
                [self._entrants[bot] for bot in debt.match.table.bots],
            )
            for debt in owed
        ]
        total, saved, shown = sum(fixture.games for fixture in fixtures), 0, 0

        def show(under_way: int) -> None:
            nonlocal shown
            # It never runs backwards, and is full only once all is saved.
            shown = min(max(shown, saved + under_way), total - (saved < total))
            progress(shown, total)

        async def settle(number: int, outcome: MatchResult | GameError | HostError) -> None:
            nonlocal saved, total
            if await self._settle(owed[number], fixtures[number], outcome):
                saved += fixtures[number].games
            else:
                total -= fixtures[number].games
            show(0)

        if fixtures:
            show(0)
            await play_fixtures(self._runner, fixtures, settle, show)

    async def _settle(
        self, debt: Owed, fixture: Fixture, outcome: MatchResult | GameError | HostError
    ) -> bool:
        """Whether it was saved. After a host's error it is tried again alone."""
        match, spec, entrants, first_try = debt.match, fixture.spec, fixture.entrants, [outcome]

        async def attempt() -> MatchResult:
            result = first_try.pop() if first_try else await self._runner.play(spec, entrants, lambda _: None)
            if isinstance(result, Exception):
                raise result
            return result

        try:
            return self._save(
                debt,
                await persevere_with_match(attempt, f"match {match.id}", self._runner, spec, self._notify),
            )
        except GameError as error:
            self._game_failures += 1
            if self._game_failures >= _MOST_FAILURES_FROM_THE_START and not self._store.parts(self._season):
                raise
            self._set_aside(match, "game", str(error))
        except (NoImage, Postponed) as error:
            self._set_aside(match, "host", str(error))
        except FailsAlone as error:
            found = await culprits(self._runner, spec, entrants)
            for culprit in found:
                self._notify(f"{printable(culprit.name)} makes its matches fail, and is left out. {error}")
                self._planner.leave_out(self._season, culprit, error)
                self.outdated = True
            if not found:
                self._set_aside(match, "host", str(error))
        return False

    def _save(self, debt: Owed, result: MatchResult) -> bool:
        with self._store.alone():
            if not self._is_current():
                return False
            self._store.save_part(self._season, debt.match, debt.deals, result)
        self.played += len(debt.deals) * self._season.conditions.game.players
        if not (result.metered or self._told_of_wall_clock):
            self._told_of_wall_clock = True
            self._notify(
                "The kernel's CPU figures cannot be read here, so moves are timed by the wall clock."
            )
        return True

    def _set_aside(self, match: Match, cause: Literal["game", "host"], reason: str) -> None:
        with self._store.alone():
            if self._is_current():
                self._store.set_aside(self._season, SetAside(match.id, match.table.bots, cause, reason))


def _at_the_pace_so_far(deals: Sequence[int], past: Collection[Part], cores: int) -> str:
    """Words to add to a sentence, or none if nothing was played. `deals` has a number for each match to come."""
    if not past:
        return ""
    per_deal = sum(part.seconds for part in past) / sum(len(part.deals) for part in past)
    return f"; about {duration(per_deal * sum(deals) / max(1, min(cores, len(deals))))} at the pace so far"
