"""From a ladder file to its standings."""

import tempfile
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from pathlib import Path

import attrs
import trio

from referee.bots.entrant import Entrant
from referee.bots.intake import bot_name
from referee.ladder.deadlines import frozen_field
from referee.ladder.entrants import Field, find_bots, find_uploads, read_field, require_enough
from referee.ladder.file import Ladder
from referee.ladder.season import require_usable
from referee.ladder.season_player import Progress, SeasonPlayer
from referee.ladder.standings import Standings, read_standings
from referee.ladder.store.database import sole_writer
from referee.ladder.store.results import open_store
from referee.notices import Notify
from referee.runners.interface import Runner
from referee.runners.local import local_runner
from referee.sandbox.spec import SandboxKind


@attrs.frozen
class Options:
    label: str | None = None
    sandbox: SandboxKind | None = None
    jobs: int | None = None
    recheck: bool = False
    cluster: str | None = None


async def play_ladder(ladder: Ladder, options: Options, notify: Notify, progress: Progress) -> Standings:
    paths = _checked_paths(ladder, options, notify)
    with sole_writer(ladder.folder), _not_practising(ladder), open_store(ladder.folder, write=True) as store:
        field = frozen_field(ladder, store, options.label, notify) or await _read(ladder, paths, ladder.shelf)
        async with open_runner(ladder, options, field.entrants, notify) as runner:
            run = SeasonPlayer(ladder, field, store, runner, notify)
            season = await run.prepare(options.label, options.recheck)
            played = await run.play(season, run.announce(season), progress)
        # Read again, for any ruling made meanwhile.
        return attrs.evolve(read_standings(ladder, store, store.season(options.label)), played=played)


async def preview_ladder(ladder: Ladder, options: Options, notify: Notify) -> None:
    paths = _checked_paths(ladder, options, notify)
    with open_store(ladder.folder) as store, tempfile.TemporaryDirectory() as shelf:
        frozen = frozen_field(ladder, store, options.label, notify, save=False)
        field = frozen or await _read(ladder, paths, Path(shelf))
        async with open_runner(ladder, options, field.entrants, notify) as runner:
            await SeasonPlayer(ladder, field, store, runner, notify).preview(options.label)


def open_runner(
    ladder: Ladder, options: Options, entrants: Sequence[Entrant], notify: Notify
) -> AbstractAsyncContextManager[Runner]:
    if options.cluster is None:
        return local_runner(ladder.setup.sandbox, options.sandbox, entrants, options.jobs, notify)
    from referee.runners.cluster import cluster_runner

    return cluster_runner(
        options.cluster, ladder.setup.sandbox, options.sandbox, entrants, options.jobs, notify
    )


async def _read(ladder: Ladder, paths: dict[Path, bool], shelf: Path) -> Field:
    """In a thread, so that Ctrl-C need not wait for a large field."""
    return await trio.to_thread.run_sync(read_field, ladder, paths, shelf, abandon_on_cancel=True)


def _checked_paths(ladder: Ladder, options: Options, notify: Notify) -> dict[Path, bool]:
    if options.label is not None:
        require_usable(options.label, ladder.file.seed)
    if ladder.listed(options.label):
        return {}  # its entries are those of its deadline
    paths = find_bots(ladder, notify)
    require_enough(ladder, [*map(bot_name, paths), *find_uploads(ladder)], notify)
    return paths


def _not_practising(ladder: Ladder) -> AbstractContextManager[None]:
    return sole_writer(ladder.practice_lock) if ladder.practice_lock.exists() else nullcontext()
