"""Every public page and file, by its path."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from importlib.resources import files

from referee.ladder.config import Ladder
from referee.ladder.season import Season
from referee.ladder.standings import Standings
from referee.ladder.store.results import Store
from referee.rating.outcomes import Outcomes
from referee.report import tables
from referee.web.site.public import oldest_first
from referee.web.site.templating import template_environment

_ASSETS = files("referee.web.site") / "assets"
_environment = cache(template_environment)


class Site:
    """`seasons` are those that may be shown, the last played first."""

    def __init__(self, ladder: Ladder, store: Store, seasons: Sequence[Season], live: bool = False) -> None:
        self._ladder = ladder
        self._live = live
        public = oldest_first(ladder, store, seasons, live)
        self._current = next((one for one in public if one.season is seasons[0]), None)
        self._pages: dict[str, Callable[[], bytes]] = {
            "index.html": partial(self._html, "base.html"),
            "standings.json": self._json,
            **{f"assets/{asset.name}": asset.read_bytes for asset in _ASSETS.iterdir()},
        }

    def paths(self) -> Iterator[str]:
        return iter(self._pages)

    def render(self, path: str) -> bytes | None:
        return self._pages[path]() if path in self._pages else None

    def _json(self) -> bytes:
        empty = Standings(self._ladder.name, [], Outcomes((), ()), 0)
        return tables.render(self._current.standings if self._current else empty, "json").encode()

    def _html(self, template: str) -> bytes:
        page = _environment().get_template(template)
        return page.render(site_name=self._ladder.name, root="", live=self._live).encode()
