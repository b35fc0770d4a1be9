"""Plays what a season is owed. `ladder`, a server's seasons and its practice all come through here."""

import tempfile
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

import attrs
import trio

from referee.extras import require_extra
from referee.ladder.entrants import require_enough
from referee.ladder.file import Ladder
from referee.runners.interface import Runner
from referee.runners.local import local_runner
from referee.sandbox.spec import SandboxKind
from referee.season.season import Season, require_usable
from referee.season.standings import Standings
from referee.store.database import sole_writer
from referee.store.results import Store, open_store
from referee.store.teams import Upload
from referee.tasks import alongside
from referee.text import Notify, printable
from referee.tournament.beginning import Outdated, begin, continued_terms, find_season
from referee.tournament.brief import Brief, read_brief
from referee.tournament.drawing import adopt_older, review
from referee.tournament.planner import Planner
from referee.tournament.player import Progress, SeasonPlayer, announce
from referee.tournament.reading import read_standings
from referee.tournament.rehearsal import rehearse

_POLL_SECONDS = 0.2


@attrs.frozen
class Options:
    label: str | None = None
    sandbox: SandboxKind | None = None
    jobs: int | None = None
    recheck: bool = False
    cluster: str | None = None


@attrs.define
class Driver:
    """The caller holds the lock."""

    ladder: Callable[[], Ladder]  # the file in force
    store: Store
    options: Options
    notify: Notify
    progress: Progress
    by_hand: bool = False
    uploads: Callable[[], dict[str, Upload]] = dict  # for practice, which is planned again when they change
    on_runner: Callable[[Runner], None] = lambda _: None
    played: int = 0  # games

    async def play(self) -> None:
        """Returns once nothing more can be played. After a ruling it reads the season again."""
        adopt_older(self.ladder(), self.store)
        while True:
            review(self.ladder(), self.store, self.notify)
            uploads, brief = self.uploads(), await self._brief()
            with suppress(Outdated):
                async with open_runner(self.options, self.store, brief, self.notify) as runner:
                    self.on_runner(runner)
                    await self._play_on(runner, brief, uploads)
                break
            self.notify("The season has changed, so it is planned again.")
        review(self.ladder(), self.store, self.notify)

    async def _brief(self) -> Brief:
        ladder, options = self.ladder(), self.options
        return await read_brief(
            ladder, self.store, options.label, ladder.shelf, self.notify, self.by_hand, options.recheck
        )

    async def _play_on(self, runner: Runner, brief: Brief, uploads: dict[str, Upload]) -> None:
        planner = Planner(self.ladder(), brief, self.store, runner, self.notify)
        player = SeasonPlayer(planner, self._begin(planner), self.progress)
        if player.season.secret_hash:
            self.notify(f"Season {brief.label}. The SHA-256 of its secret is {player.season.secret_hash}")

        async def watch() -> None:
            """Apart from planning, which may be waiting for a slow build."""
            while True:
                await trio.sleep(_POLL_SECONDS)
                player.require_current()
                player.queue.replaced = _replaced(queued, self.uploads())

        queued = uploads
        try:
            async with alongside(watch) as tasks:
                player.season = await planner.prepare(player.season, self.options.recheck)
                self.options = attrs.evolve(self.options, recheck=False)
                while True:
                    more = await player.take_on(planner, list(uploads), tasks)
                    queued = uploads
                    player.queue.replaced = _replaced(queued, self.uploads())
                    while not player.idle.is_set() and self.uploads() == uploads:
                        with trio.move_on_after(_POLL_SECONDS):
                            await player.idle.wait()
                    if self.uploads() != uploads:
                        uploads, brief = self.uploads(), await self._brief()
                        planner = Planner(self.ladder(), brief, self.store, runner, self.notify)
                        player.season = await planner.prepare(self._begin(planner))
                    elif more:
                        player.season = await planner.plan_on(player.season)
                    else:
                        break
        finally:
            self.played += player.played

    def _begin(self, planner: Planner) -> Season:
        return begin(planner.ladder, self.store, planner.brief, planner.runner.kind, self.notify)


async def play_ladder(ladder: Ladder, options: Options, notify: Notify, progress: Progress) -> Standings:
    """The `ladder` command. It takes both locks, so that a server plays nothing meanwhile."""
    _require_sound(ladder, options, notify)
    with (
        sole_writer(ladder.folder),
        sole_writer(ladder.practice_lock),
        open_store(ladder.folder, write=True) as store,
    ):
        driver = Driver(lambda: ladder, store, options, notify, progress, by_hand=True)
        await driver.play()
        season = store.season(options.label)
        return attrs.evolve(read_standings(ladder, store, season), played=driver.played)


async def preview_ladder(ladder: Ladder, options: Options, notify: Notify) -> None:
    """As if every new bot passed its trial. It saves nothing."""
    _require_sound(ladder, options, notify)
    with open_store(ladder.folder) as store, tempfile.TemporaryDirectory() as shelf:
        brief = await read_brief(ladder, store, options.label, Path(shelf), notify, True, options.recheck)
        async with open_runner(options, store, brief, notify) as runner:
            season = find_season(ladder, store, brief, runner.kind)
            planner = Planner(ladder, brief, store, runner, notify)
            season = await planner.planned(attrs.evolve(season, terms=continued_terms(season, brief)))
            for left in season.excluded:
                notify(f"Left out: {printable(left.bot)}. {left.reason}")
            owed = announce(season, store.parts(season), runner.cores, notify)
            await rehearse(season, owed, list(planner.pinned_entrants().values()), runner, notify)


def open_runner(
    options: Options, store: Store, brief: Brief, notify: Notify
) -> AbstractAsyncContextManager[Runner]:
    """Results that were played in Docker never fall back to plain processes."""
    before = brief.season if brief.label else store.last_open_ladder()
    kind = options.sandbox or ("docker" if before and before.conditions.sandbox == "docker" else None)
    if options.cluster is None:
        return local_runner(brief.setup.sandbox, kind, brief.entrants, options.jobs, notify)
    require_extra("cluster", "--cluster")
    from referee.runners.cluster.coordinator import open_cluster

    return open_cluster(options.cluster, brief.setup.sandbox, kind, brief.entrants, options.jobs, notify)


def _replaced(old: dict[str, Upload], new: dict[str, Upload]) -> set[str]:
    return {team for team, upload in old.items() if team not in new or new[team].digest != upload.digest}


def _require_sound(ladder: Ladder, options: Options, notify: Notify) -> None:
    ladder.setup.announce(notify)
    if options.label is not None:
        require_usable(options.label, ladder.file.seed)
    if not ladder.listed(options.label):  # whose entries are those of its deadline
        require_enough(ladder, notify)
