"""Teams, their uploads and what each deadline froze. Unlike the results, these change during a run."""

import hashlib
import secrets
import sqlite3
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

import orjson
from attrs import frozen

from referee.admission.check import Step
from referee.errors import InputError
from referee.ladder.plan import Entry, Excluded
from referee.ladder.store.database import Schema, open_database, timestamp, transaction
from referee.settings import restore, suggestion, to_json
from referee.text import printable

SESSION_SECONDS = 14 * 86_400
_SESSIONS_PER_TEAM = 20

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
    ),
)
_UPLOADS = "SELECT team, version, received, digest, state FROM uploads JOIN teams ON name = team"


class UploadState(StrEnum):
    UNPACKING = "unpacking"  # its time is taken, but it has no receipt yet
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


@frozen
class Freeze:
    deadline: str
    entries: tuple[Entry, ...]
    excluded: tuple[Excluded, ...]
    versions: dict[str, int]  # by team
    awaited: tuple[str, ...] = ()  # teams whose entry depends on checks that were not done yet
    drawn_from: str | None = None  # the season whose best it took
    reserves: tuple[Entry, ...] = ()  # those who were entered, but not among the best


class Teams:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def alone(self) -> AbstractContextManager[None]:
        """Within it nobody else writes, and all is saved or nothing."""
        return transaction(self._db)

    def all(self) -> list[Team]:
        rows = self._db.execute("SELECT name, token_hash IS NULL FROM teams ORDER BY name")
        return [Team(name, bool(revoked)) for name, revoked in rows]

    def add(self, name: str) -> str:
        """Returns its token, which is not kept."""
        self._db.execute("INSERT INTO teams VALUES (?, NULL, ?)", (name, timestamp()))
        return self.reissue(name)

    def named(self, name: str) -> str:
        """The name as stored. Raises InputError for an unknown team."""
        names = {name_key(team.name): team.name for team in self.all()}
        if name_key(name) not in names:
            hint = suggestion(name, names.values()) if names else "`referee teams add` adds one."
            raise InputError(f"No team is called {printable(name)}. {hint}")
        return names[name_key(name)]

    def reissue(self, name: str) -> str:
        token = f"ref_{secrets.token_hex(24)}"
        self._replace_token(name, _hashed(token))
        return token

    def revoke(self, name: str) -> None:
        self._replace_token(name, None)

    def with_token(self, token: str) -> str | None:
        row = self._db.execute("SELECT name FROM teams WHERE token_hash = ?", (_hashed(token),)).fetchone()
        return row[0] if row else None

    def sign_in(self, token: str) -> str | None:
        """The key of a new browser session, if the token is a team's."""
        with self.alone():
            if (team := self.with_token(token)) is None:
                return None
            key = secrets.token_hex(24)
            self._db.execute(
                "INSERT INTO sessions VALUES (?, ?, ?)", (_hashed(key), team, time.time() + SESSION_SECONDS)
            )
            self._db.execute(
                "DELETE FROM sessions WHERE hash IN"
                " (SELECT hash FROM sessions WHERE team = ? ORDER BY expires DESC LIMIT -1 OFFSET ?)",
                (team, _SESSIONS_PER_TEAM),
            )
        return key

    def with_session(self, key: str) -> str | None:
        row = self._db.execute(
            "SELECT team FROM sessions WHERE hash = ? AND expires > ?", (_hashed(key), time.time())
        ).fetchone()
        return row[0] if row else None

    def sign_out(self, key: str) -> None:
        self._db.execute("DELETE FROM sessions WHERE hash = ?", (_hashed(key),))

    def receive(self, team: str) -> Upload:
        """The time is taken under the lock, so a freeze sees every upload that is dated before it."""
        with self.alone():
            now = round(time.time(), 6)  # exactly what the receipt will say
            [(version,)] = self._db.execute(
                "INSERT INTO uploads SELECT ?1, coalesce(max(version), 0) + 1, ?2, NULL, ?3, '[]'"
                " FROM uploads WHERE team = ?1 RETURNING version",
                (team, now, UploadState.UNPACKING),
            )
            return self._uploads("team = ? AND version = ?", team, version)[0]

    def advance(self, upload: Upload, state: UploadState, digest: str | None, steps: Sequence[Step]) -> bool:
        """False if someone else moved it on from `upload.state` first."""
        changed = self._db.execute(
            "UPDATE uploads SET state = ?, digest = ?, steps = ? WHERE team = ? AND version = ? AND state = ?",
            (state, digest, to_json(list(steps)), upload.team, upload.version, upload.state),
        )
        return bool(changed.rowcount)

    def forget_unreceipted(self) -> None:
        """For a server that is starting: these are what the last one was unpacking when it died."""
        self._db.execute("DELETE FROM uploads WHERE state = ?", (UploadState.UNPACKING,))

    def uploads_of(self, team: str) -> list[Upload]:
        """Newest first."""
        return self._uploads("team = ?", team)[::-1]

    def steps(self, upload: Upload) -> list[Step]:
        row = self._db.execute(
            "SELECT steps FROM uploads WHERE team = ? AND version = ?", (upload.team, upload.version)
        ).fetchone()
        return restore(orjson.loads(row[0]), list[Step]) if row else []

    def undecided(self) -> list[Upload]:
        """Oldest first. Revoked teams' are left out."""
        return self._uploads(
            "state IN (?, ?) AND token_hash NOT NULL", UploadState.UNPACKING, UploadState.WAITING
        )

    def current(self, before: datetime | None = None) -> dict[str, Upload]:
        """Each team's last passing upload, oldest first. Revoked teams have none."""
        uploads = self._uploads(
            "token_hash NOT NULL AND (team, version) IN"
            " (SELECT team, max(version) FROM uploads WHERE state = ? AND received < ? GROUP BY team)",
            UploadState.PASSED,
            before.timestamp() if before else float("inf"),
        )
        return {upload.team: upload for upload in uploads}

    def frozen(self, label: str) -> Freeze | None:
        row = self._db.execute("SELECT field FROM freezes WHERE label = ?", (label,)).fetchone()
        return restore(orjson.loads(row[0]), Freeze) if row else None

    def freeze(self, label: str, freeze: Freeze, hidden: bool) -> None:
        """The first freeze of a season stands."""
        self._db.execute("INSERT OR IGNORE INTO freezes VALUES (?, ?, ?)", (label, hidden, to_json(freeze)))

    def freezes(self) -> dict[str, Freeze]:
        rows = self._db.execute("SELECT label, field FROM freezes ORDER BY rowid")
        return {label: restore(orjson.loads(field), Freeze) for label, field in rows}

    def amend_freeze(self, label: str, freeze: Freeze) -> None:
        self._db.execute("UPDATE freezes SET field = ? WHERE label = ?", (to_json(freeze), label))

    def unfreeze(self, label: str) -> None:
        with self.alone():
            self._db.execute("DELETE FROM freezes WHERE label = ?", (label,))
            self._db.execute("DELETE FROM releases WHERE label = ?", (label,))

    def frozen_hidden(self) -> set[str]:
        return {label for (label,) in self._db.execute("SELECT label FROM freezes WHERE hidden")}

    def released(self) -> set[str]:
        return {label for (label,) in self._db.execute("SELECT label FROM releases")}

    def release(self, label: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO releases VALUES (?, ?)", (label, timestamp()))

    def _replace_token(self, name: str, token_hash: bytes | None) -> None:
        with self.alone():
            self._db.execute("UPDATE teams SET token_hash = ? WHERE name = ?", (token_hash, name))
            self._db.execute("DELETE FROM sessions WHERE team = ?", (name,))

    def _uploads(self, where: str, *values: object) -> list[Upload]:
        rows = self._db.execute(f"{_UPLOADS} WHERE {where} ORDER BY uploads.rowid", values)
        return [
            Upload(team, version, datetime.fromtimestamp(received, UTC), digest, UploadState(state))
            for team, version, received, digest, state in rows
        ]


@contextmanager
def open_teams(folder: Path, write: bool = False) -> Iterator[Teams]:
    with open_database(folder / FILE_NAME, SCHEMA, write) as connection:
        yield Teams(connection)


def name_key(name: str) -> str:
    """Equal for names that a reader could not tell apart by case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _hashed(secret: str) -> bytes:
    # A fast hash is enough for 192 random bits.
    return hashlib.sha256(secret.encode(errors="replace")).digest()
