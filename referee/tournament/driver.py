"""From a ladder file to a played season."""

import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path

import attrs
import trio

from referee.bots.files.intake import bot_name
from referee.ladder.entrants import find_bots, find_uploads, find_versions, read_field, require_enough
from referee.ladder.file import Ladder
from referee.notices import Notify
from referee.runners.interface import Runner
from referee.runners.local import local_runner
from referee.sandbox.spec import SandboxKind
from referee.season.progress import has_more_stages
from referee.season.season import require_usable
from referee.season.standings import Standings
from referee.store.database import sole_writer
from referee.store.results import Store, open_store
from referee.text import printable
from referee.tournament.brief import Brief, brief_from_file, stored_brief
from referee.tournament.freezing import freeze_of
from referee.tournament.planner import Planner
from referee.tournament.player import Progress, SeasonPlayer
from referee.tournament.reading import read_standings
from referee.tournament.rehearsal import rehearse


@attrs.frozen
class Options:
    label: str | None = None
    sandbox: SandboxKind | None = None
    jobs: int | None = None
    recheck: bool = False
    cluster: str | None = None


async def play_season(
    ladder: Ladder,
    store: Store,
    read_brief: Callable[[], Awaitable[Brief]],
    runner_for: Callable[[Brief], AbstractAsyncContextManager[Runner]],
    notify: Notify,
    progress: Progress,
    recheck: bool = False,
) -> int:
    """Plans and plays until nothing more can be played, and returns the number of games.

    The caller holds the lock. The brief is read again after each ruling.
    """
    played = 0
    while True:
        brief = await read_brief()
        async with runner_for(brief) as runner:
            planner = Planner(ladder, brief, store, runner, notify)
            season, recheck = await planner.prepare(recheck), False
            while True:
                player = SeasonPlayer(planner, season)
                await player.play(owed := player.announce(), progress)
                played += player.played
                if player.outdated or not (owed and has_more_stages(season)):
                    break
                before, season = season, await planner.plan_on(season)
                if season.plan.stages == before.plan.stages:  # it waits for matches that are set aside
                    break
        if not player.outdated:
            return played
        notify("The season has changed, so it is planned again.")


async def play_ladder(ladder: Ladder, options: Options, notify: Notify, progress: Progress) -> Standings:
    """The `ladder` command. It takes both locks, so that a server plays nothing meanwhile."""
    paths = _checked_paths(ladder, options, notify)
    with (
        sole_writer(ladder.folder),
        sole_writer(ladder.practice_lock),
        open_store(ladder.folder, write=True) as store,
    ):
        read_brief = partial(_brief, ladder, store, options, paths, ladder.shelf, notify)
        played = await play_season(
            ladder,
            store,
            read_brief,
            partial(open_runner, options, notify),
            notify,
            progress,
            options.recheck,
        )
        return attrs.evolve(read_standings(ladder, store, store.season(options.label)), played=played)


async def preview_ladder(ladder: Ladder, options: Options, notify: Notify) -> None:
    paths = _checked_paths(ladder, options, notify)
    with open_store(ladder.folder) as store, tempfile.TemporaryDirectory() as shelf:
        brief = await _brief(ladder, store, options, paths, Path(shelf), notify, save=False)
        async with open_runner(options, notify, brief) as runner:
            planner = Planner(ladder, brief, store, runner, notify)
            season = await planner.preview()
            for left in season.plan.excluded:
                notify(f"Left out: {printable(left.bot)}. {left.reason}")
            owed = SeasonPlayer(planner, season).announce()
            await rehearse(
                season,
                owed,
                [bot.pinned(store.builds.pins(bot, brief.setup.sandbox)) for bot in brief.field.entrants],
                runner,
                notify,
            )


def open_runner(options: Options, notify: Notify, brief: Brief) -> AbstractAsyncContextManager[Runner]:
    sandbox, entrants = brief.setup.sandbox, brief.field.entrants
    if options.cluster is None:
        return local_runner(sandbox, options.sandbox, entrants, options.jobs, notify)
    from referee.runners.cluster import cluster_runner

    return cluster_runner(options.cluster, sandbox, options.sandbox, entrants, options.jobs, notify)


async def _brief(
    ladder: Ladder,
    store: Store,
    options: Options,
    paths: dict[Path, bool],
    shelf: Path,
    notify: Notify,
    save: bool = True,
) -> Brief:
    if options.label and (freeze := freeze_of(ladder, store, options.label, notify, save)):
        return stored_brief(ladder, store, options.label, freeze, options.recheck)
    # In a thread, so that Ctrl-C need not wait for a large field.
    field = await trio.to_thread.run_sync(read_field, ladder, paths, shelf, abandon_on_cancel=True)
    return brief_from_file(ladder, store, options.label, field, options.recheck)


def _checked_paths(ladder: Ladder, options: Options, notify: Notify) -> dict[Path, bool]:
    ladder.setup.announce(notify)
    if options.label is not None:
        require_usable(options.label, ladder.file.seed)
    if ladder.listed(options.label):
        return {}  # its entries are those of its deadline
    paths = find_bots(ladder, notify)
    require_enough(
        ladder,
        [*map(bot_name, paths), *(bot.name for bot in find_versions(ladder)), *find_uploads(ladder)],
        notify,
    )
    return paths
