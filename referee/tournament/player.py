"""Plays the matches that a planned season owes, and saves them.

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
from referee.errors import GameError, NoImage, Rejected
from referee.play.match import MatchResult
from referee.runners.blame import FailsAlone, Postponed, culprits, persevere_with_match
from referee.runners.fixtures import keep_busy
from referee.season.progress import Owed, Owes, progress
from referee.season.results import Part, Parts
from referee.season.season import Match, Season, SetAside
from referee.store.builds import Image
from referee.tasks import gather
from referee.text import Notify, counted, duration, printable
from referee.tournament.beginning import Outdated
from referee.tournament.planner import Planner
from referee.tournament.queue import FairQueue

Progress = Callable[[int, int], None]  # games played, games to play

# A game that fails this often before it has ever worked has no rare bug, and playing on would only waste time.
_MOST_FAILURES_FROM_THE_START = 10


class SeasonPlayer:
    """Raises Outdated as soon as it finds that the season must be read again."""

    def __init__(self, planner: Planner, season: Season, on_progress: Progress) -> None:
        self.season = season  # as last planned
        self.played = 0  # games saved
        self.queue = FairQueue()
        self.idle = trio.Event()
        self.idle.set()
        self._planner = planner
        self._store, self._runner, self._notify = planner.store, planner.runner, planner.notify
        self._bar = _Bar(on_progress)
        self._entrants: dict[str, Entrant] = {}
        self._unavailable: dict[str, str] = {}  # why each of these bots cannot play now
        self._built: set[object] = set()
        self._begun: set[str] = set()  # so that a match which is set aside is not tried again in this run
        self._game_failures = 0
        self._told_of_wall_clock = False

    def require_current(self) -> None:
        if not self._store.is_current(self.season):
            raise Outdated

    async def take_on(self, planner: Planner, teams: Sequence[str], tasks: trio.Nursery) -> bool:
        """Starts on what the season owes, in place of all that waits, and says whether there was anything.

        `teams` share the time, and have the oldest upload's first.
        """
        season, parts = self.season, self._store.parts(self.season)
        state = progress(season, parts)
        due = state.matches if isinstance(state, Owes) else []
        owed = [debt for debt in due if debt.match.id not in self._begun]
        if owed or not self._begun:
            announce(season, parts, self._runner.cores, self._notify)
        self._planner, self._unavailable = planner, dict(planner.postponed)
        entrants = planner.pinned_entrants()
        needed = sorted({bot for debt in owed for bot in debt.match.table.bots} - {*self._unavailable})
        await gather(self._build, [entrants[bot] for bot in needed], self._runner.slots)
        ready = [debt for debt in owed if debt.match.id not in self._begun and self._can_seat(debt.match)]
        self._entrants = entrants
        self.queue.refill(ready, teams)
        if ready:
            self._bar.start(sum(map(_games_in, ready)))
            if self.idle.is_set():
                self.idle = trio.Event()
                tasks.start_soon(self._play_all)
        return bool(owed) or not self.idle.is_set()

    async def _play_all(self) -> None:
        while self.queue:
            await keep_busy(self._runner, self.queue, self._play)
        self.idle.set()

    async def _build(self, entrant: Entrant) -> None:
        """It has passed its trial and may have played, so a failure now is no reason to leave it out."""
        name, version = printable(entrant.name), (entrant.digest, entrant.recipe.identity)
        if version in self._built:
            return
        try:
            program = await self._planner.persevere(
                partial(self._runner.build, entrant), f"the build of {name}"
            )
        except (Rejected, FailsAlone, NoImage, Postponed) as reason:
            self._unavailable[entrant.name] = f"It was built before, but not now. {reason}"
            return
        self._built.add(version)
        if substitutes := ", ".join(program.substitutes):
            self._notify(
                f"{name}: Debian has replaced packages that it was checked with. It now has {substitutes}."
            )
        if self._runner.kind == "docker":
            self._store.builds.save_image(
                self.season, Image(entrant.digest, program.location, program.built_on, substitutes)
            )

    def _can_seat(self, match: Match) -> bool:
        if absent := next((bot for bot in match.table.bots if bot in self._unavailable), None):
            self._set_aside(match, "host", f"{absent} cannot be built. {self._unavailable[absent]}")
        return absent is None

    async def _play(self, debt: Owed) -> None:
        match, began = debt.match, trio.current_time()
        self._begun.add(match.id)
        saved = await self._settle(debt, [self._entrants[bot] for bot in match.table.bots])
        self.queue.finish(debt, trio.current_time() - began)
        self._bar.settle(match.id, _games_in(debt), saved)

    async def _settle(self, debt: Owed, entrants: Sequence[Entrant]) -> bool:
        """Whether it was saved."""
        match, spec = debt.match, self.season.conditions.match_spec(debt.match.key, debt.deals)
        attempt = partial(self._runner.play, spec, entrants, partial(self._bar.count, match.id))
        try:
            result = await persevere_with_match(
                attempt, f"match {match.id}", self._runner, spec, self._notify
            )
            self._save(debt, result)
            return True
        except GameError as error:
            self._game_failures += 1
            if self._game_failures >= _MOST_FAILURES_FROM_THE_START and not self._store.parts(self.season):
                raise
            self._set_aside(match, "game", str(error))
        except (NoImage, Postponed) as error:
            self._set_aside(match, "host", str(error))
        except FailsAlone as error:
            found = await culprits(self._runner, spec, entrants)
            for culprit in found:
                self._notify(f"{printable(culprit.name)} makes its matches fail, and is left out. {error}")
                self._planner.leave_out(self.season, culprit, error)
            if found:
                raise Outdated from None
            self._set_aside(match, "host", str(error))
        return False

    def _save(self, debt: Owed, result: MatchResult) -> None:
        with self._store.alone():
            self.require_current()
            self._store.save_part(self.season, debt.match, debt.deals, result)
        self.played += _games_in(debt)
        if not (result.metered or self._told_of_wall_clock):
            self._told_of_wall_clock = True
            self._notify(
                "The kernel's CPU figures cannot be read here, so moves are timed by the wall clock."
            )

    def _set_aside(self, match: Match, cause: Literal["game", "host"], reason: str) -> None:
        self._begun.add(match.id)
        with self._store.alone():
            self.require_current()
            self._store.set_aside(self.season, SetAside(match.id, match.table.bots, cause, reason))


class _Bar:
    """It never runs backwards, and is full only once all is saved."""

    def __init__(self, show: Progress) -> None:
        self._show = show
        self._under_way: dict[str, int] = {}  # games, by match
        self._total = self._saved = self._shown = 0

    def start(self, games: int) -> None:
        self._total, self._saved, self._shown = games, 0, 0
        self._show(0, games)

    def count(self, match: str, games: int) -> None:
        self._under_way[match] = games
        self._update()

    def settle(self, match: str, games: int, saved: bool) -> None:
        self._under_way.pop(match, None)
        self._saved += games * saved
        self._total -= games * (not saved)
        self._update()

    def _update(self) -> None:
        reached = max(self._shown, self._saved + sum(self._under_way.values()))
        self._shown = min(reached, self._total - (self._saved < self._total))
        self._show(self._shown, self._total)


def announce(season: Season, parts: Parts, cores: int, notify: Notify) -> list[Owed]:
    """Says what is kept and what is to be played, and returns the latter."""
    players, anchor, state = season.conditions.game.players, season.terms.anchor, progress(season, parts)
    kept = [part for _, part in season.played(parts)]
    if len(season.entries) < players:
        notify(f"Only {counted(len(season.entries), 'bot')} can play, and a table seats {players}.")
    if anchor and all(entry.bot != anchor.bot for entry in season.entries):
        notify(f"The anchor {anchor.bot} is not playing, so the median rating is 1500.")
    summary = f"Keeping {counted(sum(len(part.deals) for part in kept) * players, 'game')}."
    if not (isinstance(state, Owes) and state.matches):
        notify(f"{summary} Nothing to play.")
        return []
    deals = [len(debt.deals) for debt in state.matches]
    size = f"{counted(sum(deals) * players, 'game')} in {counted(len(deals), 'match', 'matches')}"
    notify(f"{summary} To play: {size}{_at_the_pace_so_far(deals, kept, cores)}.")
    return state.matches


def _games_in(debt: Owed) -> int:
    return len(debt.deals) * len(debt.match.digests)


def _at_the_pace_so_far(deals: Sequence[int], past: Collection[Part], cores: int) -> str:
    """Words to add to a sentence, or none if nothing was played. `deals` has a number for each match to come."""
    if not past:
        return ""
    per_deal = sum(part.seconds for part in past) / sum(len(part.deals) for part in past)
    return f"; about {duration(per_deal * sum(deals) / max(1, min(cores, len(deals))))} at the pace so far"
