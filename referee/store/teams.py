"""Teams and their uploads. Unlike the results, these change during a run."""

import sqlite3
import time
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

import orjson
from attrs import frozen

from referee.admission.check import Step
from referee.errors import InputError
from referee.season.older import Freeze
from referee.settings import restore, suggestion, to_json
from referee.store.database import Schema, open_database, timestamp, transaction
from referee.store.teams_access import Credentials
from referee.text import printable

FILE_NAME = "teams.sqlite"
SCHEMA = Schema(
    application_id=0x52454654,
    migrations=(
        """
        CREATE TABLE teams (name TEXT PRIMARY KEY, token_hash BLOB UNIQUE, added TEXT NOT NULL);
        CREATE TABLE sessions (hash BLOB PRIMARY KEY, team TEXT NOT NULL, expires REAL NOT NULL);
        CREATE TABLE uploads (
            team TEXT NOT NULL, version INTEGER NOT NULL, received REAL NOT NULL, digest TEXT,
            state TEXT NOT NULL, steps BLOB NOT NULL, PRIMARY KEY (team, version)
        );
        CREATE INDEX uploads_by_state ON uploads (state, team, version, received, digest);
        CREATE TABLE freezes (label TEXT PRIMARY KEY, hidden INTEGER NOT NULL, field BLOB NOT NULL);
        CREATE TABLE releases (label TEXT PRIMARY KEY, time TEXT NOT NULL)
        """,
        """
        ALTER TABLE teams ADD COLUMN signed_up REAL;
        CREATE TABLE former_names (name TEXT PRIMARY KEY, team TEXT NOT NULL);
        CREATE TABLE organiser (token_hash BLOB NOT NULL);
        CREATE TABLE check_games (
            team TEXT NOT NULL, version INTEGER NOT NULL, games BLOB NOT NULL, PRIMARY KEY (team, version)
        )
        """,
        """
        CREATE TABLE entry_points (digest TEXT PRIMARY KEY, main TEXT NOT NULL);
        -- Until now, only the first line of a check said it. Cargo built what Cargo.toml said, regardless.
        INSERT OR IGNORE INTO entry_points SELECT digest, main FROM (
            SELECT digest, substr(rest, 1, instr(rest, '\\n') - 1) AS main FROM (
                SELECT digest, substr(CAST(steps AS TEXT), instr(CAST(steps AS TEXT), ', starting from ') + 16) AS rest
                FROM uploads WHERE state = 'passed' AND instr(CAST(steps AS TEXT), ', starting from ')
            )
        ) WHERE main NOT LIKE '%src/%.rs';
        DELETE FROM uploads WHERE state = 'unpacking'
        """,
    ),
)
_UPLOADS = "SELECT team, version, received, digest, state FROM uploads JOIN teams ON name = team"
# Its team may have been renamed since it was read, or removed and its name given to another.
_THIS_UPLOAD = (
    "team = coalesce((SELECT team FROM former_names WHERE name = ?), ?) AND version = ? AND received = ?"
)
_TABLES_BY_TEAM = ("uploads", "check_games", "sessions", "former_names")


class UploadState(StrEnum):
    WAITING = "waiting"
    PASSED = "passed"
    FAILED = "failed"


@frozen
class Team:
    name: str
    revoked: bool


@frozen
class Upload:
    team: str
    version: int  # counts from 1 for each team
    received: datetime
    digest: str | None  # None if it could not be unpacked
    state: UploadState


class Teams(Credentials):
    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        super().__init__(connection)
        self.folder = folder

    def alone(self) -> AbstractContextManager[None]:
        """Within it nobody else writes, and all is saved or nothing."""
        return transaction(self._db)

    def all(self) -> list[Team]:
        rows = self._db.execute("SELECT name, token_hash IS NULL FROM teams ORDER BY name")
        return [Team(name, bool(revoked)) for name, revoked in rows]

    def add(self, name: str, signed_up: bool = False) -> str:
        """Returns its token, which is not kept."""
        self._db.execute(
            "INSERT INTO teams (name, added, signed_up) VALUES (?, ?, ?)",
            (name, timestamp(), time.time() if signed_up else None),
        )
        return self.reissue(name)

    def sign_up_times(self) -> list[datetime]:
        """Of the teams that added themselves, newest first."""
        rows = self._db.execute("SELECT signed_up FROM teams WHERE signed_up NOT NULL ORDER BY 1 DESC")
        return [datetime.fromtimestamp(moment, UTC) for (moment,) in rows]

    def named(self, name: str) -> str:
        """The name as stored. Raises InputError for an unknown team."""
        names = {name_key(team.name): team.name for team in self.all()}
        if name_key(name) not in names:
            hint = suggestion(name, names.values()) if names else "`referee teams add` adds one."
            raise InputError(f"No team is called {printable(name)}. {hint}")
        return names[name_key(name)]

    def rename(self, old: str, new: str) -> None:
        """The seasons that it has entered keep the old name."""
        with self.alone():
            self._db.execute("UPDATE teams SET name = ? WHERE name = ?", (new, old))
            for table in _TABLES_BY_TEAM:
                self._db.execute(f"UPDATE {table} SET team = ? WHERE team = ?", (new, old))
            self._db.execute("INSERT INTO former_names VALUES (?, ?)", (old, new))
            self._db.execute("DELETE FROM former_names WHERE name = ?", (new,))

    def renamed(self) -> dict[str, str]:
        """For each name that a team has given up, that team's name now."""
        return dict(self._db.execute("SELECT name, team FROM former_names ORDER BY rowid"))

    def names_of(self, team: str) -> list[str]:
        """Its name now, and then its former ones."""
        return [team, *(former for former, now in self.renamed().items() if now == team)]

    def remove(self, name: str) -> None:
        with self.alone():
            self._db.execute("DELETE FROM teams WHERE name = ?", (name,))
            for table in _TABLES_BY_TEAM:
                self._db.execute(f"DELETE FROM {table} WHERE team = ?", (name,))

    def receive(
        self,
        team: str,
        digest: str | None = None,
        steps: Sequence[Step] = (),
        received: datetime | None = None,
    ) -> Upload:
        """The team's next version. It has failed at once if its files are not on the shelf, under `digest`."""
        moment, state = received or datetime.now(UTC), UploadState.WAITING if digest else UploadState.FAILED
        added = self._db.execute(
            "INSERT INTO uploads SELECT ?, coalesce(max(version), 0) + 1, ?, ?, ?, ? FROM uploads WHERE team = ?",
            (team, moment.timestamp(), digest, state, to_json(list(steps)), team),
        )
        return self._uploads("uploads.rowid = ?", added.lastrowid)[0]

    def advance(self, upload: Upload, state: UploadState, digest: str | None, steps: Sequence[Step]) -> bool:
        """False if someone else moved it on from `upload.state` first."""
        changed = self._db.execute(
            f"UPDATE uploads SET state = ?, digest = ?, steps = ? WHERE {_THIS_UPLOAD} AND state = ?",
            (state, digest, to_json(list(steps)), *_identity(upload), upload.state),
        )
        return bool(changed.rowcount)

    def keep_entry_point(self, digest: str, main: str) -> None:
        """Of a version that has passed its check, so that no later rule can make another program of it."""
        self._db.execute("INSERT OR IGNORE INTO entry_points VALUES (?, ?)", (digest, main))

    def entry_points(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT digest, main FROM entry_points"))

    def uploads(self) -> list[Upload]:
        return self._uploads("true")

    def uploads_of(self, team: str) -> list[Upload]:
        """Newest first."""
        return self._uploads("team = ?", team)[::-1]

    def versions_of(self, team: str) -> dict[str, int]:
        """By digest, the team's last upload of those files."""
        query = "SELECT digest, version FROM uploads WHERE team = ? AND digest NOT NULL ORDER BY version"
        return dict(self._db.execute(query, (team,)))

    def upload_times(self, team: str, most: int) -> list[datetime]:
        """Of its last uploads, newest first."""
        query = "SELECT received FROM uploads WHERE team = ? ORDER BY version DESC LIMIT ?"
        return [datetime.fromtimestamp(moment, UTC) for (moment,) in self._db.execute(query, (team, most))]

    def steps(self, upload: Upload) -> list[Step]:
        row = self._db.execute(
            "SELECT steps FROM uploads WHERE team = ? AND version = ?", (upload.team, upload.version)
        ).fetchone()
        return restore(orjson.loads(row[0]), list[Step]) if row else []

    def save_check_games(self, upload: Upload, export: bytes) -> None:
        self._db.execute(
            f"INSERT OR REPLACE INTO check_games SELECT team, version, ? FROM uploads WHERE {_THIS_UPLOAD}",
            (zlib.compress(export), *_identity(upload)),
        )

    def check_games(self, upload: Upload) -> bytes | None:
        """The games that led to the fault in its check, as an export."""
        row = self._db.execute(
            "SELECT games FROM check_games WHERE team = ? AND version = ?", (upload.team, upload.version)
        ).fetchone()
        return zlib.decompress(row[0]) if row else None

    def undecided(self) -> list[Upload]:
        """Oldest first. Revoked teams' are left out."""
        waiting = self._uploads("state = ? AND token_hash NOT NULL", UploadState.WAITING)
        return sorted(waiting, key=lambda upload: upload.received)

    def current(self, before: datetime | None = None) -> dict[str, Upload]:
        """Each team's last passing upload, oldest first. Revoked teams have none."""
        uploads = self._uploads(
            # One look in the index for each team, however many uploads there are: this is polled.
            "uploads.rowid IN (SELECT (SELECT rowid FROM uploads WHERE state = ? AND team = name"
            " AND received < ? ORDER BY version DESC LIMIT 1) FROM teams WHERE token_hash NOT NULL)",
            UploadState.PASSED,
            before.timestamp() if before else float("inf"),
        )
        return {upload.team: upload for upload in uploads}

    def older_freezes(self) -> dict[str, Freeze]:
        """By label. Formats 1 and 2 kept these here, apart from their seasons."""
        rows = self._db.execute(
            "SELECT label, hidden, label IN (SELECT label FROM releases), field FROM freezes"
        )
        return {
            label: restore(orjson.loads(field) | {"hidden": bool(hidden), "released": bool(released)}, Freeze)
            for label, hidden, released, field in rows
        }

    def _uploads(self, where: str, *values: object) -> list[Upload]:
        rows = self._db.execute(f"{_UPLOADS} WHERE {where} ORDER BY uploads.rowid", values)
        return [
            Upload(team, version, datetime.fromtimestamp(received, UTC), digest, UploadState(state))
            for team, version, received, digest, state in rows
        ]


@contextmanager
def open_teams(folder: Path, write: bool = False) -> Iterator[Teams]:
    with open_database(folder / FILE_NAME, SCHEMA, write) as connection:
        yield Teams(connection, folder)


def name_key(name: str) -> str:
    """Equal for names that a reader could not tell apart by case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _identity(upload: Upload) -> tuple[object, ...]:
    return upload.team, upload.team, upload.version, upload.received.timestamp()
