"""Decides what a server plays next: seasons that are due or have had a ruling, and then practice.

- Every due season is frozen before any is played, so that a long one cannot delay another's freeze.
- One season's failure never holds up another, or practice. It is reported once, and tried again after a
  pause that doubles, or as soon as anything changes.
- Between plays, and at most twice an hour, it removes the builds that are no longer needed.
- It holds a lock only while it plays: the results' for a season, and another one for practice.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial

import attrs
import trio

from referee.errors import RefereeError
from referee.ladder.file import Ladder
from referee.runners.interface import Runner
from referee.season.season import Season, require_usable
from referee.store.database import explained, sole_writer
from referee.teams.pending import deciding_uploads, holding_up
from referee.tournament.brief import Brief, find_season, resized, stored_brief
from referee.tournament.deadlines import due_seasons
from referee.tournament.driver import Options, open_runner, play_season
from referee.tournament.freezing import ChecksPending, freeze_of
from referee.tournament.reading import can_go_on, is_finished
from referee.upkeep.activity import Activity
from referee.upkeep.cleaning import clean, freed_text
from referee.upkeep.obstacles import awaited_teams, set_aside_obstacles
from referee.web.server.background.practice import practice_brief, practise
from referee.web.server.live_contest import POLL_SECONDS, LiveContest
from referee.web.server.log import log

_FIRST_PAUSE, _LONGEST_PAUSE = 5, 120
_CLEAN_SECONDS = 1800
_RESCAN_SECONDS = 30  # for changes to the bots that the ladder file names


class Scheduler:
    def __init__(self, contest: LiveContest, options: Options, activity: Activity) -> None:
        self._contest = contest
        self._options = options
        self._activity = activity
        self._practised: object = None
        self._clean_at = trio.current_time() + _CLEAN_SECONDS
        self._obstacles: dict[str | None, str] = {}  # by label, with None for practice

    async def run(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            seen = self._news()
            await self._catch_up()
            with trio.move_on_after(pause if self._obstacles else _RESCAN_SECONDS):
                while self._news() == seen:
                    await trio.sleep(POLL_SECONDS)
            pause = (
                min(2 * pause, _LONGEST_PAUSE) if self._obstacles and self._news() == seen else _FIRST_PAUSE
            )

    def _orders(self) -> tuple[Ladder, int, int, list[int]]:
        """Changes with the ladder file, at a deadline, at a ruling, and with each check that a deadline needs."""
        ladder, teams = self._contest.ladder(), self._contest.teams
        due = due_seasons(ladder)
        checks = [len(deciding_uploads(teams, one.due)) + len(holding_up(teams, one.due)) for one in due]
        return ladder, len(due), self._contest.results_revision(), list(filter(None, checks))

    def _news(self) -> object:
        """Also changes with a team's bot."""
        return self._orders(), self._contest.teams.current(), self._contest.refusal

    async def _catch_up(self) -> None:
        orders, store = self._orders(), self._contest.store
        ladder, reported, self._obstacles = orders[0], self._obstacles, {}
        due = [season.label for season in due_seasons(ladder)]
        ruled_on = [season.label for season in store.seasons() if season.label and season.rulings]
        labels = list(dict.fromkeys([*due, *self._contest.teams.frozen_deadlines(), *ruled_on]))
        over = bool(due) and len(due) == len(ladder.file.seasons)
        work: list[tuple[str | None, Callable[[], Awaitable[None]]]] = [
            *((label, partial(self._freeze, ladder, label)) for label in due),
            *((label, partial(self._play_season, ladder, label)) for label in labels),
        ]
        if ladder.file.server.practice and not over:
            work.append((None, partial(self._practise, orders)))
        if trio.current_time() > self._clean_at:
            work.append((None, partial(self._clean, ladder)))
        for label, step in work:
            await self._attempt(label, step, reported)
        general = "\n".join(filter(None, [self._contest.refusal, self._obstacles.get(None)]))
        self._activity.obstacles = {label: told for label, told in self._obstacles.items() if label} | {
            "": general
        }

    async def _attempt(
        self, label: str | None, step: Callable[[], Awaitable[None]], reported: dict[str | None, str]
    ) -> None:
        name = "Practice" if label is None else f"Season {label}"
        try:
            await step()
            return
        except ChecksPending:
            obstacle = f"{name} waits for the checks of uploads from before its deadline."
        except Exception as error:  # a bug too, since it may be met in this season alone
            obstacle = f"{name} is held up, and will be tried again. {explained(error)}"
        self._obstacles[label] = obstacle
        if reported.get(label) != obstacle:
            log.warning("%s", obstacle)

    async def _freeze(self, ladder: Ladder, label: str) -> None:
        """Whatever prevents it is met again, and reported, when the season is played."""
        with suppress(Exception):
            freeze_of(ladder, self._contest.store, label, log.info)

    async def _play_season(self, ladder: Ladder, label: str) -> None:
        store = self._contest.store
        season = store.labelled(label)
        if (
            season
            and is_finished(store, season)
            and (season.closed or resized(ladder, label, season.plan) == season.plan)
        ):
            return
        require_usable(label, ladder.file.seed)

        async def read_brief() -> Brief:
            now = self._contest.ladder()  # a ruling may have come with an edit
            freeze = freeze_of(now, store, label, log.info)
            if not (freeze or store.labelled(label)):
                raise RefereeError("Its freeze is void, and the ladder file no longer lists it.")
            return stored_brief(now, store, label, freeze)

        # Planning a season that only waits for a ruling would do nothing but put it on the front page.
        if not (season and self._waits_for_a_ruling(season)):
            with sole_writer(ladder.folder), self._doing(f"season {label}"):
                await play_season(
                    ladder, store, read_brief, self._open_runner, log.info, self._activity.show_progress
                )
        season = store.season(label)
        if awaited_teams(season):
            raise ChecksPending
        if season.set_aside:
            raise RefereeError("\n".join(map(str, set_aside_obstacles(ladder, season))))
        log.info(f"Season {label} is played.")

    def _waits_for_a_ruling(self, season: Season) -> bool:
        return bool(season.set_aside) and not can_go_on(self._contest.store, season)

    async def _practise(self, orders: tuple[Ladder, int, int, list[int]]) -> None:
        ladder, contest = orders[0], self._contest
        brief = await practice_brief(ladder, contest.store, contest.teams.current())
        if self._is_practised(ladder, brief):
            return  # planning it again would also push the last season off the front page

        def notify(message: str) -> None:
            log.info(f"Practice: {message}")

        with sole_writer(ladder.practice_lock), self._doing("practice"):
            async with self._open_runner(brief) as runner:
                played = await practise(
                    contest,
                    ladder,
                    runner,
                    lambda: self._orders() != orders,
                    notify,
                    self._activity.show_progress,
                )
        self._practised = ladder, played

    async def _clean(self, ladder: Ladder) -> None:
        self._clean_at = trio.current_time() + _CLEAN_SECONDS
        if freed := await clean(ladder, False, lambda _: None):
            log.info(freed_text(freed, dry_run=False))

    @contextmanager
    def _doing(self, what: str) -> Iterator[None]:
        self._activity.show_progress(0, 0)
        self._activity.doing = [what]
        try:
            yield
        finally:
            self._activity.doing = []

    @asynccontextmanager
    async def _open_runner(self, brief: Brief) -> AsyncIterator[Runner]:
        async with open_runner(self._options, log.info, brief) as runner:
            self._activity.cores = runner.cores
            yield runner

    def _is_practised(self, ladder: Ladder, brief: Brief) -> bool:
        store = self._contest.store
        season = find_season(brief, store, self._options.sandbox or "docker", ladder.file.seed)
        if not season.number:
            return not brief.field.entrants
        # The plan alone does not say which version of a bot it was that failed its trial.
        planned = attrs.evolve(season.plan, tables=(), stages=()) == brief.plan or self._practised == (
            ladder,
            brief.field,
        )
        return planned and not can_go_on(store, season)
