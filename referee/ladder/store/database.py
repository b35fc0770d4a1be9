"""Opens a versioned SQLite file, and turns its failures into advice."""

import fcntl
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from attrs import frozen

from referee.errors import InputError, RefereeError


@frozen
class Schema:
    application_id: int
    # Script N takes a file from version N to N + 1. Released scripts never change.
    migrations: tuple[str, ...]


@contextmanager
def open_database(path: Path, schema: Schema, write: bool) -> Iterator[sqlite3.Connection]:
    """Reading a file that is not there gives an empty database, and creates nothing."""
    with _explaining(path):
        if write:
            make_folder(path.parent)
        elif path.exists():
            with closing(_connect(f"{path.absolute().as_uri()}?mode=ro")) as reader:
                version = _version(reader, path, schema)
                if version == len(schema.migrations):
                    yield reader
                    return
            write = version > 0  # an older file is brought up to date first
        with closing(_connect(path.absolute().as_uri() if write else ":memory:")) as connection:
            _version(connection, path, schema)
            if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict.splitlines()[-1])
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = FULL")
            _migrate(connection, path, schema)
            yield connection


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
        lock = (folder / "lock").open("a")
    except OSError as error:
        raise RefereeError(
            f"Cannot write in {folder}: {error.strerror}. Choose another with --data."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RefereeError(
                f"Another run is writing to {folder}. Wait for it to end, or choose another folder with --data."
            ) from None
        yield


def make_folder(folder: Path) -> None:
    """Private, since it holds the secrets and everyone's source."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot keep results in {folder}: {error.strerror}. Choose a folder with --data."
        ) from None


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None)


def _version(connection: sqlite3.Connection, path: Path, schema: Schema) -> int:
    owner, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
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
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            advice = "The disk is full or failing. All that was saved is safe: make room and run again."
        elif code.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")):
            advice = "Check that this user may write in its folder, and that the disk has room."
        elif code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            advice = "Another program has it locked. Close that and run again."
        else:
            advice = "It is damaged, and was left as it is. Restore a backup, or start afresh with --data."
        raise RefereeError(f"Cannot use {path}: {error}. {advice}") from None
