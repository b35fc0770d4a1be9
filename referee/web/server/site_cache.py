"""The public site, kept ready. Pages are made in threads, and the leaderboard before anyone asks for it.

An *edition* is the site as of one state of the ladder file and the results. A page that cannot be made fails
only the requests for that page, and an edition that cannot be made leaves the one before in place.
"""

import hashlib
import mimetypes
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path

import anyio
from attrs import frozen
from cachetools import LRUCache

from referee.errors import RefereeError
from referee.ladder.file import Ladder
from referee.ladder.listed_seasons import ListedSeason
from referee.season.season import Season
from referee.store.results import FILE_NAME, Store
from referee.tournament.deadlines import listed_seasons, public_seasons, withheld_labels
from referee.web.server.live_contest import POLL_SECONDS, LiveContest
from referee.web.server.log import log
from referee.web.site.front import LEADERBOARD, front_stamp
from referee.web.site.pages import Site

MOST_CACHED_BYTES = 32 << 20
_READY = ("index.html", LEADERBOARD, "standings.json")
_RENDERERS = 2  # more threads would only share one core, each with a page in memory
_REST = 5  # times as long as an edition took, so that the matches keep most of the machine
_TYPES = {
    ".js": "text/javascript",
    ".toml": "text/plain",
    ".json": "application/json",
    ".md": "text/plain",
    ".gz": "application/gzip",
    ".zip": "application/zip",
}


@frozen
class CachedFile:
    content: bytes
    media_type: str
    etag: str


@frozen
class Calendar:
    """All that a team's pages need to know of the seasons."""

    ladder: Ladder
    listed: list[ListedSeason]
    withheld: set[str]
    public: list[Season]  # the last played first


@frozen
class _Edition:
    site: Site
    calendar: Calendar
    ready: dict[str, CachedFile]
    recent: LRUCache[str, CachedFile]


class _SharedStore(threading.local, Store):
    """Connects anew in each thread that uses it, so that the threads can share one `Site` and its ratings."""

    def __init__(self, folder: Path) -> None:
        uri = f"{(folder / FILE_NAME).absolute().as_uri()}?mode=ro"
        Store.__init__(self, sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None), folder)


class SiteCache:
    def __init__(self, contest: LiveContest) -> None:
        self.store: Store = _SharedStore(contest.ladder().folder)
        self._contest = contest
        self._renderers = anyio.CapacityLimiter(_RENDERERS)
        self._edition: _Edition | None = None
        self._made_from: object = None
        self._failure = ""
        self._begun = anyio.Event()

    async def calendar(self) -> Calendar:
        """As of the last edition, unless the file has been edited since: that may hide a season."""
        calendar, ladder = (await self._current()).calendar, self._contest.ladder()
        if calendar.ladder is ladder:
            return calendar
        return await anyio.to_thread.run_sync(_calendar, ladder, calendar.public)

    async def page(self, path: str) -> CachedFile | None:
        edition = await self._current()
        if page := edition.ready.get(path) or edition.recent.get(path):
            return page
        async with self._renderers:
            edition = await self._current()  # so that those who wait do not keep old editions in memory
            page = edition.recent.get(path) or await anyio.to_thread.run_sync(
                _render, edition.site, path, abandon_on_cancel=True
            )
            if page and len(page.content) <= edition.recent.maxsize:
                edition.recent[path] = page
        return page

    async def keep_fresh(self) -> None:
        while True:
            began = anyio.current_time()
            await self.refresh()
            await anyio.sleep(max(POLL_SECONDS, _REST * (anyio.current_time() - began)))

    async def refresh(self) -> None:
        try:
            if (sources := self._sources()) != self._made_from:
                edition = await anyio.to_thread.run_sync(self._make, sources[0], abandon_on_cancel=True)
                self._edition = self._edition or edition  # at the start, teams need not wait for the ratings
                self._begun.set()
                await anyio.to_thread.run_sync(_make_ready, edition, abandon_on_cancel=True)
                self._edition, self._made_from, self._failure = edition, sources, ""
        except Exception as error:  # Whatever it is, uploads must go on.
            self._begun.set()
            if repr(error) != self._failure:
                self._failure = repr(error)
                log.error(
                    f"The site stays as it was, since it cannot be brought up to date: {error}",
                    exc_info=not isinstance(error, RefereeError | sqlite3.Error),
                )

    async def _current(self) -> _Edition:
        await self._begun.wait()
        if self._edition is None:
            raise RefereeError(f"The site could not be made: {self._failure}")
        return self._edition

    def _sources(self) -> tuple[Ladder, object]:
        contest = self._contest
        ladder = contest.ladder()
        return ladder, (contest.results_revision(), front_stamp(ladder))

    def _make(self, ladder: Ladder) -> _Edition:
        seasons = public_seasons(ladder, self.store)
        recent = LRUCache[str, CachedFile](MOST_CACHED_BYTES, lambda file: len(file.content))
        return _Edition(Site(ladder, self.store, seasons, live=True), _calendar(ladder, seasons), {}, recent)


def _calendar(ladder: Ladder, seasons: list[Season]) -> Calendar:
    withheld = withheld_labels(ladder)
    public = [season for season in seasons if season.label not in withheld]
    return Calendar(ladder, listed_seasons(ladder), withheld, public)


def _make_ready(edition: _Edition) -> None:
    for path in _READY:
        with suppress(Exception):  # a request for it will fail too, and be logged
            if page := _render(edition.site, path):
                edition.ready[path] = page


def _render(site: Site, path: str) -> CachedFile | None:
    content = site.render(path)
    return None if content is None else as_page(path, content)


def as_page(path: str, content: bytes) -> CachedFile:
    media_type = _TYPES.get(Path(path).suffix) or mimetypes.guess_type(path)[0] or "application/octet-stream"
    return CachedFile(content, media_type, f'"{hashlib.sha256(content).hexdigest()[:20]}"')
