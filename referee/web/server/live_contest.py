"""A long-lived view of a ladder file and its databases, all of which others may change.

The file is read again when it or the game's code changes. An edit is refused aloud if it has an error, or if
it puts a deadline in the past, which would freeze that season at once. The last text that was accepted is
kept in the results folder, so that every process of the server agrees on it, also after a restart.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from referee.errors import InputError, RefereeError
from referee.games.loading.registry import game_stamp
from referee.ladder.entrants import require_known_names
from referee.ladder.file import Ladder, load_ladder
from referee.ladder.in_force import keep_in_force, ladder_in_force
from referee.store import results, results_schema, teams
from referee.store.database import open_database
from referee.text import Notify
from referee.tournament.deadlines import frozen_deadlines
from referee.upkeep.obstacles import command

POLL_SECONDS = 0.2
# A deadline of "now" is a little in the past by the time the file is saved.
_GRACE = timedelta(minutes=2)


class LiveContest:
    """For use by one thread."""

    def __init__(
        self, ladder: Ladder, results_db: sqlite3.Connection, teams_db: sqlite3.Connection, notify: Notify
    ) -> None:
        self.store = results.Store(results_db, ladder.folder)
        self.teams = teams.Teams(teams_db, ladder.folder)
        self._results_db = results_db
        self._notify = notify
        self._ladder = ladder_in_force(ladder.path, ladder.folder)
        self._seen: object = None
        self.refusal: str | None = None  # of the file as it is now
        self._reload()

    def ladder(self) -> Ladder:
        """The file as it was last accepted. The same object until the file or the game changes."""
        if self._on_disk() != self._seen and self._reload():
            self._notify(f"Read {self._ladder.path} again.")
        return self._ladder

    def results_revision(self) -> int:
        """Changes when anyone else writes a result or a ruling."""
        return int(self._results_db.execute("PRAGMA data_version").fetchone()[0])

    def _reload(self) -> bool:
        path, folder = self._ladder.path, self._ladder.folder
        self._seen = seen = self._on_disk()
        try:
            edited = load_ladder(path, folder, seen[0])
            self._vet_deadlines(edited)
            require_known_names(edited)
        except (RefereeError, OSError) as error:
            self.refusal = f"{error}\nThe earlier settings stay in force."
            self._notify(self.refusal)
            return False
        self._ladder, self.refusal = edited, None
        with suppress(RefereeError, OSError):  # a full disk is no reason to refuse the edit
            keep_in_force(folder, seen[0] or b"")
        return True

    def _vet_deadlines(self, edited: Ladder) -> None:
        frozen = frozen_deadlines(self.store)
        saved = datetime.fromtimestamp(edited.path.stat().st_mtime, UTC)
        for season in (one for one in edited.file.seasons if one.deadline):
            before = self._ladder.listed(season.label)
            if frozen.get(season.label, season.due) != season.due:
                unfreeze = command(edited, "rule", "unfreeze", season=season.label, reason="Wrong deadline.")
                self._notify(
                    f"The season {season.label} was frozen at {frozen[season.label].isoformat()}, and that"
                    f" deadline holds. To start it over at the new one: {unfreeze}"
                )
            elif (
                season.label not in frozen
                and season.due < saved - _GRACE
                and not (before and before.due == season.due)
            ):
                raise InputError(
                    f"{edited.path}: the deadline of {season.label}, {season.deadline}, had passed when the"
                    " file was saved, so the season would be frozen and played at once. Correct it. If you mean it,"
                    f" stop the server and run: {command(edited, 'ladder', season=season.label)}"
                )

    def _on_disk(self) -> tuple[bytes | None, object]:
        try:
            text = self._ladder.path.read_bytes()
        except OSError:  # loading it will say why
            text = None
        return text, game_stamp(self._ladder.file.game, self._ladder.path.parent)


@contextmanager
def open_contest(ladder: Ladder, notify: Notify) -> Iterator[LiveContest]:
    """`notify` hears of changes to the file. Creates the databases if need be."""
    with (
        open_database(ladder.folder / results.FILE_NAME, results_schema.SCHEMA, write=True) as results_db,
        open_database(ladder.folder / teams.FILE_NAME, teams.SCHEMA, write=True) as teams_db,
    ):
        yield LiveContest(ladder, results_db, teams_db, notify)
