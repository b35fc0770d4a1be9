"""Reads the tar in which a build hands back the bot's folder. The build wrote it, so it may hold anything."""

import io
import posixpath
from itertools import islice

from referee.bots.files.limits import MIB
from referee.bots.files.listing import ListedFile, list_tar
from referee.bots.files.source import Source, folders_of
from referee.errors import Rejected
from referee.text import printable, shortened

MOST_BUILT_FILES = 20_000  # and as many folders
_MOST_PATH_BYTES = 1000
# Layered file systems mark a deleted file by this prefix, and some keep room for it in every name.
_WHITEOUT = ".wh."
_MOST_NAME_BYTES = 255 - len(_WHITEOUT)


def read_product(archive: bytes, most_mb: int) -> Source:
    """The plain files in it. Raises only Rejected."""
    try:
        entries = {
            posixpath.normpath(entry.name): entry
            for entry in list_tar(io.BytesIO(archive), most_mb, exact_names=True)
            if entry.kind != "special"
        }
        return Source(_contents(entries, most_mb))
    except MemoryError:
        raise
    except Exception as error:  # Bad bytes make tarfile raise almost anything.
        raise Rejected(
            f"The build left files that cannot be used.\n  {printable(shortened(str(error), 200))}\n"
            "Leave only the program and its data in the bot's folder, and the rest in $TMPDIR."
        ) from None


def require_storable(source: Source) -> None:
    """Raises Rejected for a name that a Docker engine may refuse to keep in an image."""
    for path in [*source.files, *folders_of(source.files)]:
        name = posixpath.basename(path)
        if name.startswith(_WHITEOUT) or len(name.encode()) > _MOST_NAME_BYTES:
            raise Rejected(
                f"It has a file whose name Docker cannot store.\n  {printable(shortened(path, 200))}\n"
                f"Use names of at most {_MOST_NAME_BYTES} bytes that do not start with {_WHITEOUT}"
            )


def _contents(entries: dict[str, ListedFile], most_mb: int) -> dict[str, bytes]:
    for path in entries:
        if path.split("/")[0] in ("", ".", "..") or "\0" in path or len(path.encode()) > _MOST_PATH_BYTES:
            raise ValueError(f"bad file name {path}")
    folders = set(islice(folders_of(entries), MOST_BUILT_FILES + 1))
    if max(len(entries), len(folders)) > MOST_BUILT_FILES:
        raise ValueError(f"over {MOST_BUILT_FILES:,} files or folders")
    if folders & entries.keys():
        raise ValueError("one name is both a file and a folder")
    origins = {path: _origin(path, entries) for path in entries}
    if sum(entry.size for entry in origins.values()) > most_mb * MIB:
        raise ValueError(f"over {most_mb} MiB")
    return {path: entry.read() for path, entry in origins.items()}


def _origin(path: str, entries: dict[str, ListedFile]) -> ListedFile:
    """A file's second name becomes a copy."""
    if entries[path].kind == "file":
        return entries[path]
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), entries[path].read().decode()))
    if target not in entries or entries[target].kind != "file":
        raise ValueError(f"the link {path} leads to no file")
    return entries[target]
