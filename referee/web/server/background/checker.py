"""Gives each waiting upload its verdict.

- Teams take turns, each with one upload at a time and its newest first. So a team's queue delays only itself.
- An upload that a passed deadline needs goes before all others.
- Only the bot's own failure is a verdict. After any other, the upload goes on waiting and is tried again.
- All state that matters is in the database, so the process may be killed at any moment.
"""

import itertools
from functools import partial

import trio

from referee.admission.check import Step, check_bot
from referee.admission.trial import try_out
from referee.bots.entrant import Entrant
from referee.errors import GameError, NoImage
from referee.ladder.entrants import from_shelf
from referee.ladder.file import Ladder
from referee.play.seat import Venue
from referee.play.setup import Setup
from referee.runners.blame import FailsAlone, Postponed, persevere_with_entry
from referee.sandbox.interface import Sandbox
from referee.sandbox.opening import choose_sandbox
from referee.sandbox.programs import Programs
from referee.season.terms import Entry
from referee.store.database import explained
from referee.store.teams import Upload, UploadState
from referee.tasks import task_group
from referee.teams.check_games import keep_check_games
from referee.teams.pending import POSTPONED, deciding_uploads
from referee.tournament.deadlines import due_seasons, season_after, withheld_labels
from referee.tournament.driver import Options
from referee.upkeep.activity import Activity
from referee.web.server.live_contest import POLL_SECONDS, LiveContest
from referee.web.server.log import log

_RETRY_SECONDS = 20
_LEAST_AT_ONCE = 2  # so that one slow build never holds up everybody


class Checker:
    def __init__(self, contest: LiveContest, options: Options, activity: Activity) -> None:
        self._contest = contest
        self._options = options
        self._activity = activity
        self._turns = itertools.count()
        self._last_turn: dict[str, int] = {}
        self._busy: set[str] = set()
        self._retry_at: dict[Upload, float] = {}

    async def run(self) -> None:
        while True:
            if self._next():
                await self._work_off(self._contest.ladder())
            await trio.sleep(POLL_SECONDS)

    def _next(self) -> Upload | None:
        undecided = self._contest.teams.undecided()
        for upload in self._retry_at.keys() - undecided:
            del self._retry_at[upload], self._activity.obstacles[_named(upload)]
        ready = [
            upload
            for upload in undecided
            if upload.team not in self._busy
            and self._retry_at.get(upload, float("-inf")) <= trio.current_time()
        ]
        if len(ready) < 2:
            return next(iter(ready), None)
        due = [season.due for season in due_seasons(self._contest.ladder()) if ready[0].received < season.due]
        needed = ({*deciding_uploads(self._contest.teams, time)} & {*ready} for time in due)
        ready = [*next(filter(None, needed), ready)]
        return min(ready, key=lambda one: (self._last_turn.get(one.team, -1), -one.version, one.received))

    async def _work_off(self, ladder: Ladder) -> None:
        """Until nothing waits, or the ladder file changes."""
        async with (
            choose_sandbox(ladder.setup.sandbox, self._options.sandbox, [], False, log.info) as sandbox,
            task_group() as tasks,
        ):
            cores = await sandbox.cores()
            at_once = max(_LEAST_AT_ONCE, self._options.jobs or len(cores))
            free = list(itertools.islice(itertools.cycle(cores), at_once))

            async def check(upload: Upload, core: int) -> None:
                self._activity.doing.append(_named(upload))
                try:
                    await self._check(ladder, upload, sandbox, core)
                except Exception as error:  # One upload must not stop the others', whatever went wrong.
                    self._put_off(upload, error)
                self._activity.doing.remove(_named(upload))
                self._busy.remove(upload.team)
                free.append(core)

            while self._contest.ladder() is ladder and ((upload := self._next()) or self._busy):
                if upload and free:
                    self._busy.add(upload.team)
                    self._last_turn[upload.team] = next(self._turns)
                    tasks.start_soon(check, upload, free.pop())
                else:
                    await trio.sleep(POLL_SECONDS / 2)

    def _put_off(self, upload: Upload, error: Exception) -> None:
        obstacle = (
            f"Could not check {_named(upload)}: {explained(error)}\n"
            "The bot is not blamed, and the check is tried again. `referee teams reject` ends it."
        )
        if upload not in self._retry_at:
            log.warning("%s", obstacle)
        self._activity.obstacles[_named(upload)] = obstacle
        self._retry_at[upload] = trio.current_time() + _RETRY_SECONDS

    async def _check(self, ladder: Ladder, upload: Upload, sandbox: Sandbox, core: int) -> None:
        assert upload.digest
        store, teams, setup = self._contest.store, self._contest.teams, _setup_for(ladder, upload)
        field = await trio.to_thread.run_sync(from_shelf, ladder, [Entry(upload.team, upload.digest)])
        steps = [Step("files", False, left.reason) for left in field.excluded]

        async def attempt(entrant: Entrant) -> None:
            steps.clear()
            checking = check_bot(
                entrant.pinned(store.builds.complete_pins(entrant, setup.sandbox)),
                *(setup.game_spec, setup.limits, sandbox, core, ladder.deals_of(None, 2)),
                on_built=lambda program: store.builds.save_pins(entrant, setup.sandbox, program.pins),
                on_fault=partial(keep_check_games, teams, setup, sandbox.spec.kind, upload),
            )
            async for step in checking:
                steps.append(step)
                teams.advance(upload, UploadState.WAITING, upload.digest, steps)

        control = partial(try_out, Programs(sandbox), Venue(setup.game, setup.limits, sandbox, core))
        try:
            for entrant in field.entrants:
                what = f"the check of {_named(upload)}"
                await persevere_with_entry(partial(attempt, entrant), what, control, log.info)
        except FailsAlone as error:
            steps.append(Step("sandbox", False, str(error)))
        except (NoImage, Postponed, GameError):
            teams.advance(upload, UploadState.WAITING, upload.digest, [*steps, POSTPONED])
            raise
        verdict = UploadState.PASSED if all(step.passed for step in steps) else UploadState.FAILED
        if verdict is UploadState.PASSED:
            teams.keep_entry_point(upload.digest, field.entrants[0].recipe.main)
        if self._contest.teams.advance(upload, verdict, upload.digest, steps):
            log.info("%s", f"Version {upload.version} of {upload.team} {verdict} its check.")


def _setup_for(ladder: Ladder, upload: Upload) -> Setup:
    """That of the season which it is for, unless a fault's message would show a hidden season's own rules.

    It has no private files, since the team is sent the games of a failed check.
    """
    season = season_after(ladder, upload.received)
    label = season.label if season and season.label not in withheld_labels(ladder) else None
    return ladder.setup_of(label).published()


def _named(upload: Upload) -> str:
    return f"version {upload.version} of {upload.team}"
