"""The public site, kept ready. Pages are made in threads, and the leaderboard before anyone asks for it."""

import hashlib
import mimetypes
import sqlite3
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import trio
from attrs import frozen

from referee.errors import RefereeError
from referee.ladder.deadlines import public_seasons
from referee.ladder.file import Ladder
from referee.ladder.store.results import FILE_NAME, Store
from referee.notices import Notify
from referee.web.server.live_contest import POLL_SECONDS, LiveContest
from referee.web.site.pages import Site

_READY = ("index.html", "standings.json")
_PAGES_KEPT = 128
_REST = 5  # times as long as an edition took, so that the matches keep most of the machine
_TYPES = {".js": "text/javascript", ".toml": "text/plain", ".json": "application/json", ".md": "text/plain"}


@frozen
class CachedFile:
    content: bytes
    media_type: str
    etag: str


@frozen
class _Edition:
    ready: dict[str, CachedFile | None]
    page: Callable[[str], CachedFile | None]


class _SharedStore(threading.local, Store):
    """Connects anew in each thread that uses it, so that the threads can share one `Site` and its ratings."""

    def __init__(self, folder: Path) -> None:
        uri = f"{(folder / FILE_NAME).absolute().as_uri()}?mode=ro"
        Store.__init__(self, sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None), folder)


class SiteCache:
    def __init__(self, contest: LiveContest, notify: Notify) -> None:
        self._contest = contest
        self._notify = notify
        self._store = _SharedStore(contest.ladder().folder)
        self._renderers = trio.CapacityLimiter(4)
        self._made_from = self._sources()
        self._edition = self._make(contest.ladder())

    async def page(self, path: str) -> CachedFile | None:
        edition = self._edition
        if path in edition.ready:
            return edition.ready[path]
        return await trio.to_thread.run_sync(
            edition.page, path, limiter=self._renderers, abandon_on_cancel=True
        )

    async def keep_fresh(self) -> None:
        while True:
            began = trio.current_time()
            if (sources := self._sources()) != self._made_from:
                self._made_from = sources
                try:
                    self._edition = await trio.to_thread.run_sync(
                        self._make, sources[0], abandon_on_cancel=True
                    )
                except (RefereeError, sqlite3.Error) as error:
                    self._notify(f"The site stays as it was, since it cannot be brought up to date: {error}")
            await trio.sleep(max(POLL_SECONDS, _REST * (trio.current_time() - began)))

    def _sources(self) -> tuple[Ladder, int, set[str]]:
        return self._contest.ladder(), self._contest.results_revision(), self._contest.teams.released()

    def _make(self, ladder: Ladder) -> _Edition:
        site = Site(ladder, self._store, public_seasons(ladder, self._store), live=True)

        def page(path: str) -> CachedFile | None:
            content = site.render(path)
            return None if content is None else as_page(path, content)

        ready = [*_READY, *(path for path in site.paths() if path.startswith("assets/"))]
        return _Edition({path: page(path) for path in ready}, lru_cache(_PAGES_KEPT)(page))


def as_page(path: str, content: bytes) -> CachedFile:
    media_type = _TYPES.get(Path(path).suffix) or mimetypes.guess_type(path)[0] or "application/octet-stream"
    return CachedFile(content, media_type, f'"{hashlib.sha256(content).hexdigest()[:20]}"')
