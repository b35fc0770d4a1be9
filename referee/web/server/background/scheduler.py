"""Decides what a server plays next: seasons that are due or have had a ruling, and then practice.

- Every due season is frozen before any is played, so that a long one cannot delay another's freeze.
- One season's failure never holds up another, or practice. It is reported once, and tried again after a
  pause that doubles, or as soon as anything changes.
- Between plays, and at most twice an hour, it removes the builds that are no longer needed.
- It holds a lock only while it plays: the results' for a season, and another one for practice.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import attrs
import trio

from referee.errors import RefereeError
from referee.ladder.file import Ladder
from referee.runners.interface import Runner
from referee.season.progress import Over, Owes
from referee.season.season import Season, require_usable
from referee.store.database import explained, sole_writer
from referee.tasks import race
from referee.teams.pending import deciding_uploads, holding_up
from referee.text import Notify
from referee.tournament.beginning import begin, continued_terms, find_season
from referee.tournament.brief import read_brief, terms_now
from referee.tournament.deadlines import due_seasons
from referee.tournament.drawing import review
from referee.tournament.driver import Driver, Options
from referee.tournament.freezing import ChecksPending
from referee.tournament.planner import untried
from referee.tournament.reading import state_of
from referee.upkeep.activity import Activity
from referee.upkeep.cleaning import clean, freed_text
from referee.upkeep.obstacles import needed_rulings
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
        self._clean_at = trio.current_time() + _CLEAN_SECONDS
        self._obstacles: dict[str | None, str] = {}  # by label, with None for practice
        self._over: dict[int, Season] = {}  # by number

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
        begun = [
            one
            for one in store.seasons()
            if one.label and (one.rulings or one.terms.deadline or one.terms.origin)
        ]
        labels = list(dict.fromkeys([*due, *store.unbegun(), *(one.label or "" for one in begun[::-1])]))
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
        store = self._contest.store
        with suppress(Exception):
            if label not in store.labels():
                require_usable(label, ladder.file.seed)
                brief = await read_brief(ladder, store, label, ladder.shelf, log.info, by_hand=False)
                begin(ladder, store, brief, self._options.sandbox or "docker", log.info)

    async def _play_season(self, ladder: Ladder, label: str) -> None:
        store = self._contest.store
        if (season := store.labelled(label)) and season.closed:
            return
        if season and season.doubt:  # in case a run was cut off just as the season before it ended
            review(ladder, store, log.info)
            season = store.season(label)
        # Planning a season that has nothing to play would only put it on the front page.
        if due := not season or self._owes(season) or terms_now(ladder, season) != season.terms:
            require_usable(label, ladder.file.seed)
            with sole_writer(ladder.folder), self._doing(f"season {label}"):
                await self._driver(label, log.info).play()
        season = store.season(label)
        if obstacles := needed_rulings(ladder, store, season):
            raise RefereeError("\n".join(map(str, obstacles)))
        if season.awaited:
            raise ChecksPending
        if due:
            log.info(f"Season {label} is played.")

    def _owes(self, season: Season) -> bool:
        """One that is over stays so until its record changes. Asking again would take a second for a large one."""
        if self._over.get(season.number) == season:
            return False
        if isinstance(state := state_of(self._contest.store, season), Over):
            self._over[season.number] = attrs.evolve(season)  # a copy, without its cached matches
        return isinstance(state, Owes)

    async def _practise(self, orders: tuple[Ladder, int, int, list[int]]) -> None:
        if await self._is_practised(ladder := orders[0]):
            return  # planning it again would also push the last season off the front page
        driver = self._driver(None, lambda message: log.info(f"Practice: {message}"))
        driver.ladder, driver.uploads = lambda: ladder, self._contest.teams.current

        async def await_new_orders() -> None:
            while self._orders() == orders:
                await trio.sleep(POLL_SECONDS)

        with sole_writer(ladder.practice_lock), self._doing("practice"):
            await race(driver.play, await_new_orders)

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

    def _driver(self, label: str | None, notify: Notify) -> Driver:
        def count_cores(runner: Runner) -> None:
            self._activity.cores = runner.cores

        contest, options = self._contest, attrs.evolve(self._options, label=label)
        return Driver(
            contest.ladder,
            contest.store,
            options,
            notify,
            self._activity.show_progress,
            on_runner=count_cores,
        )

    async def _is_practised(self, ladder: Ladder) -> bool:
        store = self._contest.store
        brief = await read_brief(ladder, store, None, ladder.shelf, log.info, by_hand=False)
        season = find_season(ladder, store, brief, self._options.sandbox or "docker")
        if not season.number:
            return not brief.entrants
        unchanged = season.terms == continued_terms(season, brief) and not untried(store, season, brief)
        return unchanged and not self._owes(season)
