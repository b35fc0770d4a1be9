"""Finds what is broken or missing in a results folder, before a deadline or a restore finds it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from sqlite3 import Connection

from referee.bots.entrant import read_shelved, shelf_path
from referee.errors import RefereeError
from referee.store import results, results_schema, teams
from referee.store.database import open_database, require_sound, transaction
from referee.text import counted, printable

_MOST_NAMED = 20


@contextmanager
def sound_databases(folder: Path) -> Iterator[dict[str, Connection]]:
    """By file name, each as of one moment. Writes nothing, and raises RefereeError if either is damaged.

    The teams' moment is just after that of the results, so they have every upload that the results name.
    """
    with ExitStack() as stack:
        opened = {}
        for name, schema in ((results.FILE_NAME, results_schema.SCHEMA), (teams.FILE_NAME, teams.SCHEMA)):
            opened[name] = stack.enter_context(open_database(folder / name, schema, write=False))
            stack.enter_context(transaction(opened[name], write=False))
            require_sound(opened[name], folder / name)
        yield opened


def source_owners(store: results.Store, stored: teams.Teams) -> dict[str, str]:
    """By digest, whose source it is. The open ladder's are left out, since it takes them in again."""
    owners = {
        entry.source or entry.digest: f"{entry.bot} in the season {label}"
        for label, terms in store.terms_by_label().items()
        for entry in terms.entered.entries
    }
    return owners | {
        one.digest: f"version {one.version} of {one.team}" for one in stored.uploads() if one.digest
    }


def lost_sources(shelf: Path, owners: dict[str, str], unpack: bool = False) -> str | None:
    """Says which are missing. With `unpack`, which takes far longer, also which are damaged."""

    def is_whole(digest: str) -> bool:
        archive = shelf_path(shelf, digest)
        try:
            return bool(read_shelved(archive, digest) if unpack else archive.stat().st_size)
        except (OSError, RefereeError):
            return False

    lost = [
        f"\n  {printable(owner)}: {digest}.tar.gz" for digest, owner in owners.items() if not is_whole(digest)
    ]
    if not lost:
        return None
    return (
        f"The folder {shelf.name} lacks a whole copy of {counted(len(lost), 'source')}. Copy them from an earlier"
        f" backup, or delete a damaged one and have its team upload the same files again.{''.join(lost[:_MOST_NAMED])}"
    )
