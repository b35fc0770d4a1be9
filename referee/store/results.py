"""Seasons and their matches."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import attrs
import orjson
from attrs import frozen

from referee.errors import InputError, RefereeError
from referee.play.match import BotReport, MatchResult
from referee.play.packing import GamePacker, unpack_games
from referee.season import commitment
from referee.season.conditions import Conditions
from referee.season.game_record import GameRecord, match_records
from referee.season.older import Freeze, OlderPlan, converted, departures
from referee.season.plan import Plan, Table
from referee.season.results import Part
from referee.season.season import Match, Ruling, Season, SetAside
from referee.season.terms import Anchor, Terms
from referee.settings import restore, suggestion
from referee.store.blobs import packed, unpacked
from referee.store.builds import BuildRecords
from referee.store.database import Damaged, open_database, timestamp, transaction
from referee.store.results_schema import SCHEMA
from referee.store.teams import open_teams

FILE_NAME = "results.sqlite"
P = TypeVar("P", Plan, OlderPlan)


@frozen
class _Seating:
    table: Table
    digests: tuple[str, ...]
    attempt: int

    def match_in(self, season: Season) -> Match:
        return season.match(self.table, self.digests, self.attempt)


class Store:
    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self.builds = BuildRecords(connection)
        self._db = connection
        self._folder = folder

    def snapshot(self) -> AbstractContextManager[None]:
        """Reads within it see one moment, even while a run is writing."""
        return transaction(self._db, write=False)

    def alone(self) -> AbstractContextManager[None]:
        """Within it nobody else writes, and all is saved or nothing."""
        return transaction(self._db)

    @contextmanager
    def scratch_copy(self) -> Iterator["Store"]:
        """For trying a change out. Nothing that is written to it is kept."""
        with closing(sqlite3.connect("", isolation_level=None)) as copy:
            self._db.backup(copy)
            yield Store(copy, self._folder)

    def labels(self) -> list[str]:
        """Oldest first."""
        rows = self._db.execute("SELECT label FROM seasons WHERE label NOT NULL ORDER BY number")
        return [label for (label,) in rows]

    def labelled(self, label: str) -> Season | None:
        return next(self._seasons("label = ?", label), None)

    def terms_by_label(self) -> dict[str, Terms]:
        """Oldest first. Quicker than reading the seasons."""
        rows = self._db.execute("SELECT label, terms FROM seasons WHERE label NOT NULL ORDER BY number")
        return {
            label: _unpacked_terms(terms) if terms else self.season(label).terms
            for label, terms in rows.fetchall()
        }

    def released(self) -> set[str]:
        rows = self._db.execute("SELECT label, released, terms IS NULL FROM seasons WHERE label NOT NULL")
        return {
            label for label, flag, older in rows.fetchall() if flag or (older and self.season(label).released)
        }

    def unbegun(self) -> dict[str, Freeze]:
        """What formats 1 and 2 had frozen and not begun. Now a freeze begins its season."""
        gone = self._db.execute(
            "SELECT label FROM seasons UNION SELECT label FROM annulments WHERE voids_older_freeze"
        ).fetchall()
        return {label: freeze for label, freeze in self._older_freezes.items() if (label,) not in gone}

    def adopt(self, anchor: Anchor | None, sources: Mapping[str, str]) -> None:
        """Writes down the terms of the seasons of formats 1 and 2, before anything changes.

        Those formats left it to the ladder file to give the anchor, and by label the season drawn from.
        """
        with transaction(self._db):
            for season in self._seasons("terms IS NULL"):
                terms, label = attrs.evolve(season.terms, anchor=anchor), season.label or ""
                if (freeze := self._older_freezes.get(label)) and label in sources and not terms.origin:
                    origin = attrs.evolve(freeze, drawn_from=sources[label]).applied_to(terms).origin
                    terms = attrs.evolve(terms, origin=origin)
                self._db.execute(
                    "UPDATE seasons SET terms = ?, plan = ?, released = ? WHERE number = ?",
                    (packed(terms), packed(season.plan), season.released, season.number),
                )

    def open_ladders(self, seed_secret: bytes | None) -> Iterator[Season]:
        """The seasons with no label and this seed, or no seed, the last played first."""
        if seed_secret is None:
            return self._seasons("label IS NULL AND NOT seeded")
        return self._seasons("label IS NULL AND secret = ?", seed_secret)

    def last_open_ladder(self) -> Season | None:
        return next(self._seasons("label IS NULL"), None)

    def seasons(self) -> Iterator[Season]:
        """The last played first."""
        return self._seasons("true")

    def season(self, label: str | None = None) -> Season:
        """What `--season` selects: a label, "" for the open ladder, or None for the one played last."""
        found = self.seasons() if label is None else self._seasons("label IS ?", label or None)
        if season := next(found, None):
            return season
        if label is not None and self.labels():
            wanted = f"season called {label}" if label else "open ladder"
            raise InputError(f"--season: there is no {wanted}. {suggestion(label, self.labels())}")
        which = "seasons" if label else "results"
        raise RefereeError(
            f"There are no {which} in {self._folder}. Run `referee ladder` first, or give --data."
        )

    def reread(self, season: Season) -> Season:
        return next(self._seasons("number = ?", season.number), season)

    def is_current(self, season: Season) -> bool:
        """Whether it is as it was read: no ruling has been made on it, or on one that it was drawn from."""
        query = "SELECT (SELECT count(*) FROM rulings WHERE season = number), doubt, annulled FROM seasons"
        stored = self._db.execute(f"{query} WHERE number = ?", (season.number,)).fetchone()
        return bool(stored == (len(season.rulings), season.doubt, 0))

    def add_season(self, season: Season, seeded: bool) -> Season:
        """Its record starts with the rulings that voided any earlier start."""
        with transaction(self._db):
            records = map(packed, (season.conditions, season.terms, season.plan))
            cursor = self._db.execute(
                "INSERT INTO seasons (label, secret, seeded, conditions, terms, plan, recency)"
                " VALUES (?, ?, ?, ?, ?, ?, 0)",
                (season.label, season.secret, seeded, *records),
            )
            season = attrs.evolve(season, number=cursor.lastrowid or 0)
            for ruling in self.annulments(season.label):
                self.add_ruling(season, ruling)
        return self.reread(season)

    def annul(self, label: str, ruling: Ruling) -> None:
        """Frees the label. The season's games stay in the file, but are never read again."""
        with transaction(self._db):
            self._db.execute(
                "INSERT INTO annulments VALUES (?, ?, ?, ?, 1)",
                (label, ruling.subject, ruling.reason, ruling.time),
            )
            self._db.execute("UPDATE seasons SET label = NULL, annulled = 1 WHERE label = ?", (label,))

    def annulments(self, label: str | None) -> list[Ruling]:
        rows = self._db.execute(
            "SELECT subject, reason, time FROM annulments WHERE label = ? ORDER BY rowid", (label,)
        )
        return [Ruling("unfreeze", *row) for row in rows]

    def amend(self, season: Season, terms: Terms, reason: str) -> Season:
        """The only way to change terms. Whatever a labelled season was committed to changes with a ruling."""
        with transaction(self._db):
            if season.label and terms != season.terms and (changed := departures(season, terms)):
                season = self.add_ruling(
                    season, Ruling("terms", commitment.encoded(changed), reason, timestamp())
                )
            return self._update(season, {"terms": terms})

    def update(self, season: Season, **changes: Conditions | Plan | str | None) -> Season:
        """Saves its `conditions`, `plan` or `doubt`."""
        return self._update(season, changes)

    def _update(self, season: Season, changes: dict[str, Any]) -> Season:
        with transaction(self._db):
            for name, value in changes.items():
                if value != getattr(season, name):
                    changed = self._db.execute(
                        f"UPDATE seasons SET {name} = ? WHERE number = ? AND closed IS NULL",
                        (value if name == "doubt" else packed(value), season.number),
                    )
                    _require_open(season, changed)
        return attrs.evolve(season, **changes)

    def bring_to_front(self, season: Season) -> None:
        """Makes it the last season played."""
        self._db.execute(
            "UPDATE seasons SET recency = (SELECT max(recency) + 1 FROM seasons) WHERE number = ?",
            (season.number,),
        )

    def release(self, season: Season) -> None:
        self._db.execute("UPDATE seasons SET released = 1 WHERE number = ?", (season.number,))

    def close_season(self, season: Season) -> None:
        self._db.execute(
            "UPDATE seasons SET closed = ? WHERE number = ? AND closed IS NULL", (timestamp(), season.number)
        )

    def add_ruling(self, season: Season, ruling: Ruling) -> Season:
        added = self._db.execute(
            "INSERT INTO rulings SELECT number, ?, ?, ?, ? FROM seasons WHERE number = ? AND closed IS NULL",
            (*attrs.astuple(ruling), season.number),
        )
        _require_open(season, added)
        return attrs.evolve(season, rulings=(*season.rulings, ruling))

    def set_aside(self, season: Season, record: SetAside) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO set_aside VALUES (?, ?, ?)",
            (season.number, record.match, packed(record)),
        )

    def take_up(self, season: Season, matches: Iterable[str]) -> None:
        """These are no longer set aside."""
        self._db.executemany(
            "DELETE FROM set_aside WHERE season = ? AND match = ?",
            [(season.number, match) for match in matches],
        )

    def save_part(self, season: Season, match: Match, deals: range, result: MatchResult) -> None:
        """Whole or not at all."""
        conduct = [(bot.forfeits, bot.abandoned_legs) for bot in result.bots]
        seating = _Seating(match.table, match.digests, match.attempt)
        with transaction(self._db):
            part = self._db.execute(
                "INSERT INTO parts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    *(season.number, match.id, deals.start, len(deals), season.conditions.sandbox),
                    *(result.seconds, result.metered, result.ranks, result.scores),
                    orjson.dumps(conduct) if any(bot.forfeits for bot in result.bots) else None,
                    result.pinned,
                    result.luck,
                ),
            ).lastrowid
            self._db.execute(
                "INSERT INTO details VALUES (?, ?, ?, ?)",
                (part, packed(seating), result.games, packed(result.bots)),
            )
            self.take_up(season, [match.id])

    def parts(self, season: Season, only: Match | None = None) -> dict[str, list[Part]]:
        """By match, those that no longer count too."""
        found: dict[str, list[Part]] = {}
        rows = self._db.execute(
            "SELECT match, number, first_deal, deals, seconds, metered, ranks, scores, conduct, pinned, luck"
            f" FROM parts WHERE season = ? {'AND match = ?' if only else ''} ORDER BY match, first_deal",
            (season.number, only.id) if only else (season.number,),
        )
        for match, number, first, deals, seconds, metered, ranks, scores, conduct, pinned, luck in rows:
            conduct, played = orjson.loads(conduct) if conduct else (), range(first, first + deals)
            # Format 1 kept the scores only where the margin counts.
            if not scores and season.terms.rank_by == "score":
                scores = self._repacked_scores(season, number)
            part = Part(number, played, seconds, bool(metered), ranks, scores, conduct, bool(pinned), luck)
            found.setdefault(match, []).append(part)
        return found

    def keep_unplayed(self, season: Season, match: Match) -> None:
        """For a match that a ruling names though it has no games, so that an audit can still derive its id."""
        seating = _Seating(match.table, match.digests, match.attempt)
        self._db.execute("INSERT INTO unplayed VALUES (?, ?)", (season.number, packed(seating)))

    def unplayed(self, season: Season) -> list[Match]:
        rows = self._db.execute("SELECT seating FROM unplayed WHERE season = ?", (season.number,))
        return [unpacked(blob, _Seating).match_in(season) for (blob,) in rows]

    def match_of(self, season: Season, part: Part) -> Match:
        return unpacked(self._detail("seating", part.number), _Seating).match_in(season)

    def records(self, season: Season, match: Match, *parts: Part) -> Iterator[GameRecord]:
        for part in parts:
            yield from match_records(season.conditions, match, part.deals, self.games(part))

    def counting_records(self, season: Season) -> Iterator[GameRecord]:
        """The games behind the standings, in the order of the plan."""
        for match, part in season.played(self.parts(season)):
            yield from self.records(season, match, part)

    def games(self, part: Part) -> bytes:
        return self._detail("games", part.number)

    def reports(self, part: Part) -> list[BotReport]:
        """By the table's bots."""
        return unpacked(self._detail("reports", part.number), list[BotReport])

    def _repacked_scores(self, season: Season, part: int) -> bytes:
        packer = GamePacker(season.conditions.margin)
        for game in unpack_games(self._detail("games", part)):
            packer.add(game)
        return packer.finish()[2]

    def _detail(self, column: str, part: int) -> bytes:
        if row := self._db.execute(f"SELECT {column} FROM details WHERE part = ?", (part,)).fetchone():
            return bytes(row[0])
        raise Damaged("a match has lost its games")

    @cached_property
    def _older_freezes(self) -> dict[str, Freeze]:
        with open_teams(self._folder) as teams:
            return teams.older_freezes()

    def _seasons(self, where: str, *values: object) -> Iterator[Season]:
        for number, label, conditions, secret, terms, plan, closed, doubt, released in self._db.execute(
            "SELECT number, label, conditions, secret, terms, plan, closed, doubt, released FROM seasons"
            f" WHERE NOT annulled AND {where} ORDER BY recency DESC, number DESC",
            values,
        ).fetchall():
            rulings = self._db.execute(
                "SELECT kind, subject, reason, time FROM rulings WHERE season = ? ORDER BY rowid", (number,)
            )
            set_aside = self._db.execute(
                "SELECT record FROM set_aside WHERE season = ? ORDER BY rowid", (number,)
            )
            season = Season(
                number,
                label,
                unpacked(conditions, Conditions),
                secret,
                rulings=tuple(Ruling(*row) for row in rulings),
                closed=closed,
                set_aside=tuple(unpacked(record, SetAside) for (record,) in set_aside),
                doubt=doubt,
                released=bool(released),
                follows_anchor=label is None or terms is None,
            )
            if terms is None:
                yield converted(season, _unpacked_plan(plan, OlderPlan), self._older_freezes.get(label))
            else:
                yield attrs.evolve(season, terms=_unpacked_terms(terms), plan=_unpacked_plan(plan, Plan))


@contextmanager
def open_store(folder: Path, write: bool = False) -> Iterator[Store]:
    with open_database(folder / FILE_NAME, SCHEMA, write) as connection:
        yield Store(connection, folder)


def _require_open(season: Season, change: sqlite3.Cursor) -> None:
    if not change.rowcount:
        raise RefereeError(f"The season {season.label} is closed, and its record cannot change.")


@lru_cache(64)
def _unpacked_terms(blob: bytes) -> Terms:
    return unpacked(blob, Terms)


@lru_cache(16)
def _unpacked_plan(blob: bytes, shape: type[P]) -> P:
    """A plan can have a million tables, so they skip the checks of `restore`."""
    data = orjson.loads(zlib.decompress(blob))
    tables = tuple(Table(tuple(table["bots"]), table["meeting"]) for table in data.pop("tables"))
    return attrs.evolve(restore(data, shape), tables=tables)
