"""Tokens and browser sessions, of the teams and of the organiser. Only their hashes are stored."""

import hashlib
import secrets
import sqlite3
import time

from referee.store.database import transaction

SESSION_SECONDS = 14 * 86_400
_SESSIONS_EACH = 20
_ORGANISER = ""  # in place of a team's name, which is never empty


class Credentials:
    """The part of `Teams` that knows who is asking."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def reissue(self, team: str) -> str:
        """A new token, which ends the team's old one and its sessions."""
        token = _new_token()
        self._replace_token(team, _hashed(token))
        return token

    def revoke(self, team: str) -> None:
        self._replace_token(team, None)

    def reissue_organisers_token(self) -> str:
        token = _new_token()
        with transaction(self._db):
            self._db.execute("DELETE FROM organiser")
            self._db.execute("INSERT INTO organiser VALUES (?)", (_hashed(token),))
            self._db.execute("DELETE FROM sessions WHERE team = ?", (_ORGANISER,))
        return token

    def with_token(self, token: str) -> str | None:
        row = self._db.execute("SELECT name FROM teams WHERE token_hash = ?", (_hashed(token),)).fetchone()
        return row[0] if row else None

    def with_session(self, key: str) -> str | None:
        holder = self._session_holder(key)
        return None if holder == _ORGANISER else holder

    def is_organisers_token(self, token: str) -> bool:
        found = self._db.execute("SELECT 1 FROM organiser WHERE token_hash = ?", (_hashed(token),))
        return found.fetchone() is not None

    def is_organisers_session(self, key: str) -> bool:
        return self._session_holder(key) == _ORGANISER

    def sign_in(self, token: str) -> str | None:
        """The key of a new browser session for the holder of this token, if it has one."""
        with transaction(self._db):
            holder = _ORGANISER if self.is_organisers_token(token) else self.with_token(token)
            if holder is None:
                return None
            key = secrets.token_hex(24)
            self._db.execute(
                "INSERT INTO sessions VALUES (?, ?, ?)", (_hashed(key), holder, time.time() + SESSION_SECONDS)
            )
            self._db.execute(
                "DELETE FROM sessions WHERE hash IN"
                " (SELECT hash FROM sessions WHERE team = ? ORDER BY expires DESC LIMIT -1 OFFSET ?)",
                (holder, _SESSIONS_EACH),
            )
        return key

    def sign_out(self, key: str) -> None:
        self._db.execute("DELETE FROM sessions WHERE hash = ?", (_hashed(key),))

    def _session_holder(self, key: str) -> str | None:
        row = self._db.execute(
            "SELECT team FROM sessions WHERE hash = ? AND expires > ?", (_hashed(key), time.time())
        ).fetchone()
        return row[0] if row else None

    def _replace_token(self, team: str, token_hash: bytes | None) -> None:
        with transaction(self._db):
            self._db.execute("UPDATE teams SET token_hash = ? WHERE name = ?", (token_hash, team))
            self._db.execute("DELETE FROM sessions WHERE team = ?", (team,))


def _new_token() -> str:
    return f"ref_{secrets.token_hex(24)}"


def _hashed(secret: str) -> bytes:
    # A fast hash is enough for 192 random bits.
    return hashlib.sha256(secret.encode(errors="replace")).digest()
