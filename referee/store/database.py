"""Opens a versioned SQLite file, and turns its failures into advice."""

import os
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from attrs import frozen
from filelock import FileLock, Timeout

from referee.errors import InputError, RefereeError, os_errors_as
from referee.files import drafting, is_held


@frozen
class Schema:
    application_id: int
    # Script N takes a file from version N to N + 1. Released scripts never change.
    migrations: tuple[str, ...]


class Damaged(sqlite3.DatabaseError):
    """The file's content is broken, though SQLite raised no error itself."""


_OLDEST_SQLITE = (3, 26)
_checked: set[Path] = set()  # the files that this process has found sound


@contextmanager
def open_database(path: Path, schema: Schema, write: bool) -> Iterator[sqlite3.Connection]:
    """Reading changes and creates nothing: a missing file reads as empty, and an older one is upgraded in a copy."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise RefereeError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and referee needs 3.26 or later."
            " Install referee with another Python, such as one from `uv python install`."
        )
    with _explaining(path), closing((_for_writing if write else _for_reading)(path, schema)) as connection:
        yield connection


def _for_writing(path: Path, schema: Schema) -> sqlite3.Connection:
    make_folder(path.parent)
    if not _exists(path):
        _create(path, schema)
    with _closed_on_error(_connect(path.absolute().as_uri())) as connection:
        _version(connection, path, schema)
        if path not in _checked:
            require_sound(connection, path)
            _make_private(path)
            _checked.add(path)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        _migrate(connection, path, schema)
        return connection


def _for_reading(path: Path, schema: Schema) -> sqlite3.Connection:
    with _closed_on_error(_connect("")) as copy:  # a temporary database, which costs nothing until it is used
        if _exists(path):
            # SQLite needs to write beside a file in WAL mode even to read it, unless told that nobody else can.
            still = not os.access(path.parent, os.W_OK) and not os.path.exists(f"{path}-wal")
            uri = f"{path.absolute().as_uri()}?mode=ro&immutable={still:d}"
            with _closed_on_error(_connect(uri)) as reader:
                if _version(reader, path, schema) == len(schema.migrations):
                    copy.close()
                    return reader
                reader.backup(copy)
            reader.close()
        _migrate(copy, path, schema)
        return copy


def require_sound(connection: sqlite3.Connection, path: Path) -> None:
    """Reads the whole file. Raises Damaged."""
    if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise Damaged(verdict.splitlines()[-1])
    # SQLite takes the missing end of a page for zeros.
    if _exists(path) and path.stat().st_size % connection.execute("PRAGMA page_size").fetchone()[0]:
        raise Damaged("the file is cut short")


def _exists(path: Path) -> bool:
    try:
        size = path.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        raise RefereeError(f"Cannot read {path}: {error.strerror}. Check the folder's permissions.") from None
    if not size:
        raise RefereeError(
            f"{path} has been cut to 0 bytes. Restore a backup, or delete it to start with no results."
        )
    return True


def _create(path: Path, schema: Schema) -> None:
    """Whole or not at all, so that an empty file is always a loss and never a new start."""
    creating = os_errors_as(RefereeError, f"Cannot create {path}", "Choose another folder with --data.")
    with creating, FileLock(path.with_name(".creating")):
        if not _exists(path):
            with drafting(path) as draft, closing(_connect(draft.absolute().as_uri())) as connection:
                draft.chmod(0o600)
                _migrate(connection, path, schema)
                connection.execute("PRAGMA journal_mode = WAL")


def _make_private(path: Path) -> None:
    """The folder may have been there before, and be open to everyone."""
    for file in (path, Path(f"{path}-wal"), Path(f"{path}-shm"), path.with_name("sources")):
        with suppress(OSError):
            file.chmod(file.stat().st_mode & 0o770)


@contextmanager
def _closed_on_error(connection: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    try:
        yield connection
    except BaseException:
        connection.close()
        raise


@contextmanager
def transaction(connection: sqlite3.Connection, write: bool = True) -> Iterator[None]:
    """All or nothing. A reader sees one moment throughout."""
    if connection.in_transaction:
        yield
        return
    connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    with connection:
        yield


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Held by whoever plays or closes a season. The lock goes with its process, however that ends."""
    make_folder(folder)
    try:
        # `is_locked` holds it for an instant, and that must not turn a writer away.
        held = FileLock(folder / "lock", thread_local=False).acquire(timeout=0.5, poll_interval=0.01)
    except Timeout:
        raise RefereeError(
            f"Another run is writing to {folder}. Wait for it to end, or choose another folder with --data."
        ) from None
    except OSError as error:
        raise RefereeError(
            f"Cannot write in {folder}: {error.strerror}. Choose another with --data."
        ) from None
    with held:
        yield


def is_locked(folder: Path) -> bool:
    """Whether anyone holds `sole_writer` on this folder just now."""
    return is_held(folder, "lock")


def make_folder(folder: Path) -> None:
    """Private, since it holds the secrets and everyone's source."""
    with os_errors_as(InputError, f"Cannot keep results in {folder}", "Choose a folder with --data."):
        folder.mkdir(0o700, parents=True, exist_ok=True)


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None)


def _version(connection: sqlite3.Connection, path: Path, schema: Schema) -> int:
    owner, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and owner != schema.application_id:
        raise RefereeError(f"{path} is some other program's database. Choose another folder with --data.")
    if version > len(schema.migrations):
        raise RefereeError(
            f"{path} was written by a newer referee (format {version}). Upgrade referee to open it."
        )
    return int(version)


def _migrate(connection: sqlite3.Connection, path: Path, schema: Schema) -> None:
    while _version(connection, path, schema) < len(schema.migrations):
        with transaction(connection):
            # Read again under the lock, since another process may have got here first.
            if (version := _version(connection, path, schema)) < len(schema.migrations):
                for statement in schema.migrations[version].split(";"):
                    connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {schema.application_id}")
                connection.execute(f"PRAGMA user_version = {version + 1}")


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, zlib.error) as error:
        raise RefereeError(f"Cannot use {path}: {explained(error)}") from None


def explained(error: Exception) -> str:
    """Any exception for a person, with advice if it came from a database."""
    if not isinstance(error, sqlite3.DatabaseError | zlib.error):
        return str(error) if isinstance(error, RefereeError) else repr(error)
    code = getattr(error, "sqlite_errorname", "")
    if re.match("SQLITE_(IOERR_(SHMOPEN|SHMMAP|SHMLOCK|LOCK)|PROTOCOL)", code):
        advice = (
            "Its folder cannot share memory and locks, as on a network drive or WSL's /mnt/c."
            " Keep the results on a local disk, with --data."
        )
    elif code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        advice = "The disk is full or failing. All that was saved is safe: make room and run again."
    elif code.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")):
        advice = "Check that this user may write in its folder, and that the disk has room."
    elif code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        advice = "Another program has it locked. Close that and run again."
    elif code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or isinstance(error, Damaged | zlib.error):
        advice = "It is damaged, and was left as it is. Restore a backup, or start afresh with --data."
    else:
        advice = f"SQLite {sqlite3.sqlite_version} refused a request. The file is unharmed: try again."
    return f"{error}. {advice}"
