"""A long-lived view of a ladder file and its databases, all of which others may change."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from referee.errors import RefereeError
from referee.ladder.file import Ladder, load_ladder
from referee.ladder.store import results, teams
from referee.ladder.store.database import open_database
from referee.notices import Notify

POLL_SECONDS = 0.2


class LiveContest:
    """For use by one thread."""

    def __init__(
        self, ladder: Ladder, results_db: sqlite3.Connection, teams_db: sqlite3.Connection, notify: Notify
    ) -> None:
        self.store = results.Store(results_db, ladder.folder)
        self.teams = teams.Teams(teams_db)
        self._results_db = results_db
        self._ladder = ladder
        self._text = self._read()
        with suppress(RefereeError):  # it may have changed since it was loaded
            self._ladder = load_ladder(ladder.path, ladder.folder)
        self._notify = notify

    def ladder(self) -> Ladder:
        """The file as it last made sense. The same object until the file changes."""
        if (text := self._read()) != self._text:
            self._text = text
            try:
                self._ladder = load_ladder(self._ladder.path, self._ladder.folder)
                self._notify(f"Read {self._ladder.path} again.")
            except RefereeError as error:
                self._notify(f"{error}\nThe earlier settings stay in force.")
        return self._ladder

    def results_revision(self) -> int:
        """Changes when anyone else writes a result or a ruling."""
        return int(self._results_db.execute("PRAGMA data_version").fetchone()[0])

    def _read(self) -> bytes | None:
        try:
            return self._ladder.path.read_bytes()
        except OSError:  # loading it will say why
            return None


@contextmanager
def open_contest(ladder: Ladder, notify: Notify) -> Iterator[LiveContest]:
    """`notify` hears of changes to the file. Creates the databases if need be."""
    with (
        open_database(ladder.folder / results.FILE_NAME, results.SCHEMA, write=True) as results_db,
        open_database(ladder.folder / teams.FILE_NAME, teams.SCHEMA, write=True) as teams_db,
    ):
        yield LiveContest(ladder, results_db, teams_db, notify)
