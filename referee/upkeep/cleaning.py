"""Removes the builds of a competition's versions that will not play again. Sources and results always stay."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack

from referee.errors import InputError
from referee.ladder.file import Ladder
from referee.sandbox.building_cleanup import Freed, forget_builds
from referee.store.database import sole_writer
from referee.store.results import Store, open_store
from referee.store.teams import Teams, open_teams
from referee.text import Notify, counted

_KINDS = {"image": "image", "build": "build", "packages": "set of packages"}


async def clean(ladder: Ladder, dry_run: bool, notify: Notify) -> list[Freed]:
    """It takes both locks, since a match under way may use a version that has just been replaced."""
    if not ladder.folder.is_dir():
        raise InputError(f"There is nothing in {ladder.folder} to clean. Check the file, or give --data.")
    with ExitStack() as stack:
        for folder in () if dry_run else (ladder.folder, ladder.practice_lock):
            stack.enter_context(sole_writer(folder))
        # The sources are listed first, so that an upload which arrives meanwhile is not among them.
        known = {archive.name.removesuffix(".tar.gz") for archive in ladder.shelf.glob("*.tar.gz")}
        with open_store(ladder.folder) as store, open_teams(ladder.folder) as teams:
            spare = known - _needed(store, teams)
        return await forget_builds(spare, dry_run, notify)


def freed_text(freed: Sequence[Freed], dry_run: bool) -> str:
    if not freed:
        return "There is nothing to remove."
    counts = Counter(one.kind for one in freed)
    what = ", ".join(
        counted(count, _KINDS[kind], "sets of packages" * (kind == "packages"))
        for kind, count in counts.items()
    )
    return (
        f"{'Would remove' if dry_run else 'Removed'} {what}: {sum(one.bytes for one in freed) / 1e6:,.1f} MB."
    )


def _needed(store: Store, teams: Teams) -> set[str | None]:
    """The sources of each team's bot and unchecked uploads, of the open ladder, and of all seasons not closed."""
    seasons = [*(season for season in store.seasons() if season.label), store.last_open_ladder()]
    entries = [
        entry for season in seasons if season and not season.closed for entry in season.terms.lineup.entries
    ]
    uploads = [*teams.undecided(), *teams.current().values()]
    return {entry.source or entry.digest for entry in entries} | {upload.digest for upload in uploads}
