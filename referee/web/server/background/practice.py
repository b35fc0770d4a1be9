"""The practice ladder: the open ladder, planned again at each new upload and shared out among the teams."""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Sequence

import trio

from referee.ladder.entrants import Field, find_bots, read_field
from referee.ladder.file import Ladder
from referee.notices import Notify
from referee.runners.interface import Runner
from referee.season.progress import Owed, has_more_stages
from referee.store.results import Store
from referee.store.teams import Upload
from referee.tasks import task_group
from referee.tournament.brief import Brief, brief_from_file
from referee.tournament.planner import Planner
from referee.tournament.player import Progress, SeasonPlayer
from referee.web.server.live_contest import POLL_SECONDS, LiveContest

HOUSE = ""  # pays for the matches with no upload in them; no team has this name


class FairQueue:
    """A match is charged to its newest upload's team, and the team that has had least time goes next.

    So uploading often, or thinking slowly, delays only a team's own matches.
    """

    def __init__(self) -> None:
        self._waiting: dict[str, deque[Owed]] = {}
        self._playing: dict[str, str] = {}  # the payer, by match
        self._seconds: dict[str, float] = {}

    @property
    def idle(self) -> bool:
        return not (self._waiting or self._playing)

    def refill(self, owed: Iterable[Owed], teams: Sequence[str]) -> None:
        """Replaces all that waits. `teams` has the oldest upload's first."""
        age = {team: number for number, team in enumerate([HOUSE, *teams])}
        # A team cannot save up time while it has nothing to play.
        level = min((self._seconds[team] for team in [*self._waiting, *self._playing.values()]), default=None)
        if level is None:
            self._seconds.clear()
        self._waiting = {}
        for debt in owed:
            if debt.match.id not in self._playing:
                payer = max(age.keys() & {HOUSE, *debt.match.table.bots}, key=age.__getitem__)
                self._waiting.setdefault(payer, deque()).append(debt)
                self._seconds[payer] = max(self._seconds.get(payer, 0), level or 0)

    def cancel(self, bots: Collection[str]) -> None:
        kept = {
            team: deque(debt for debt in debts if not any(bot in bots for bot in debt.match.table.bots))
            for team, debts in self._waiting.items()
        }
        self._waiting = {team: debts for team, debts in kept.items() if debts}

    def take(self) -> Owed | None:
        if not self._waiting:
            return None
        tables = Counter(self._playing.values())
        payer = min(self._waiting, key=lambda team: (tables[team], self._seconds[team]))
        debt = self._waiting[payer].popleft()
        if not self._waiting[payer]:
            del self._waiting[payer]
        self._playing[debt.match.id] = payer
        return debt

    def finish(self, debt: Owed, seconds: float) -> None:
        self._seconds[self._playing.pop(debt.match.id)] += seconds


async def practice_brief(ladder: Ladder, store: Store, uploads: dict[str, Upload]) -> Brief:
    field = await trio.to_thread.run_sync(
        lambda: read_field(ladder, find_bots(ladder, lambda _: None), ladder.shelf, uploads)
    )
    return brief_from_file(ladder, store, None, field)


async def practise(
    contest: LiveContest,
    ladder: Ladder,
    runner: Runner,
    must_stop: Callable[[], bool],
    notify: Notify,
    progress: Progress,
) -> Field | None:
    """Returns the field once nothing is owed to it, or None if it was cut short or a trial must be held again."""
    queue = FairQueue()
    player: SeasonPlayer | None = None
    owed: list[Owed] = []

    staged = False  # whether a budget has another stage to draw

    def needs_planning() -> bool:
        return player is not None and (player.outdated or (staged and bool(owed) and queue.idle))

    async def keep_a_table() -> None:
        while True:
            if player is None or (debt := queue.take()) is None:
                await trio.sleep(POLL_SECONDS)
                continue
            began = trio.current_time()
            await player.play([debt], lambda *_: None)
            queue.finish(debt, trio.current_time() - began)

    uploads, prepared = contest.teams.current(), None

    async def follow_uploads() -> None:
        """Apart from planning, which may be waiting for a slow build."""
        nonlocal uploads
        while not must_stop():
            if (latest := contest.teams.current()) != uploads:
                queue.cancel(_replaced(uploads, latest))
                uploads = latest
            await trio.sleep(POLL_SECONDS)
        tasks.cancel_scope.cancel()

    async with task_group() as tasks:
        tasks.start_soon(follow_uploads)
        for _ in range(runner.slots):
            tasks.start_soon(keep_a_table)
        while (stale := prepared != uploads or needs_planning()) or not queue.idle:
            if stale:
                prepared = uploads
                brief = await practice_brief(ladder, contest.store, prepared)
                planner = Planner(ladder, brief, contest.store, runner, notify)
                season = await planner.prepare()
                player, staged = SeasonPlayer(planner, season), has_more_stages(season)
                queue.refill(owed := player.announce(), list(prepared))
                if outdated := _replaced(prepared, uploads):
                    queue.cancel(outdated)
            if player and owed:
                progress(player.played, len(owed) * len(owed[0].deals) * len(owed[0].match.digests))
            await trio.sleep(POLL_SECONDS)
        tasks.cancel_scope.cancel()
        return None if planner.postponed else brief.field
    return None


def _replaced(old: dict[str, Upload], new: dict[str, Upload]) -> set[str]:
    return {team for team, upload in old.items() if team not in new or new[team].digest != upload.digest}
