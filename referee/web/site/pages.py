"""Every public page and file, by its path."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

from referee.audit.file import audit_lines
from referee.errors import RefereeError
from referee.ladder.file import Ladder
from referee.rating.outcomes import Outcomes
from referee.report import tables
from referee.season.season import Season
from referee.season.standings import Standings
from referee.store.results import Store
from referee.tournament.deadlines import listed_seasons
from referee.web.site import front
from referee.web.site.conduct import CAUSES
from referee.web.site.contestant_files import (
    SETTINGS,
    contestant_files,
    downloads,
    game_download,
    season_settings,
)
from referee.web.site.front_audits import published_audits
from referee.web.site.look import look_of
from referee.web.site.public import PublicSeason, oldest_first
from referee.web.site.season_pages import OVERVIEWS, Page, SeasonPages
from referee.web.site.templating import template_environment

STANDINGS = "standings.json"
MOST_LINES_IN_CHART = 8

_GENERAL = ("seasons.html", "rules.html", "enter.html")
_environment = cache(template_environment)


class Site:
    """`seasons` are those that may be shown, the last played first. The top of the site shows that one."""

    def __init__(self, ladder: Ladder, store: Store, seasons: Sequence[Season], live: bool = False) -> None:
        self._ladder = ladder
        self._store = store
        self._live = live
        self._look = look_of(ladder.setup.game, ladder.setup.game_spec)
        self._audits = published_audits(ladder, seasons)
        self._files = _assets() | contestant_files(ladder)
        self._history = oldest_first(ladder, store, seasons, live)
        self._seasons = {public.folder: SeasonPages(public, self._history, live) for public in self._history}
        self._current = next((one for one in self._seasons.values() if one.public.season is seasons[0]), None)

    def paths(self) -> Iterator[str]:
        yield from (*OVERVIEWS, STANDINGS, *_GENERAL, *self._files, *self._game_files)
        yield from (*front.front_paths(self._ladder), *self._audits)
        for folder, season in self._seasons.items():
            yield from (folder + path for path in (STANDINGS, *season.public.downloads, *season.paths()))

    def render(self, path: str) -> bytes | None:
        """None if there is no such page. A live site also has a replay of each game that `paths` omits."""
        if stylesheet := front.front_stylesheet(self._ladder, path):
            return stylesheet
        if path in self._audits:
            return b"".join(audit_lines(self._ladder, self._store, self._audits[path]))
        if front.has_front_page(self._ladder):
            if path == "index.html":
                return self._html(
                    path,
                    ("front.html", front.front_variables(self._ladder)),
                    section="front",
                    latest=self._latest,
                )
            path = "index.html" if path == front.LEADERBOARD else path
        if path in self._files:
            return self._files[path]
        if path.startswith("games/"):
            return self._game_files.get(path)
        if path in _GENERAL:
            return self._html(path, (path, self._general_variables(path)), section=path)
        if path in (*OVERVIEWS, STANDINGS):
            return (
                self._of_season(self._current, "", path) if self._current else self._before_any_season(path)
            )
        for folder, season in self._seasons.items():
            if path.startswith(folder):
                return self._of_season(season, folder, path.removeprefix(folder))
        return None

    @cached_property
    def _latest(self) -> PublicSeason | None:
        """The last season that is finished, which stays in view while practice goes on."""
        return next(
            (one for one in self._history[::-1] if one.season.label and not one.standings.unfinished), None
        )

    @cached_property
    def _game_files(self) -> dict[str, bytes]:
        """The viewers and pictures of today's game, and of each season's own."""
        looks = [self._look]
        for public in self._history:
            with suppress(RefereeError):  # then it has no replays either
                looks.append(public.look)
        return {look.folder + path: content for look in looks for path, content in look.files.items()}

    def _of_season(self, season: SeasonPages, folder: str, path: str) -> bytes | None:
        if path == STANDINGS:
            return _json(season.public.standings)
        if path in season.public.downloads:
            return season.public.download(path)
        if (page := season.page(path)) is None:
            return None
        shelf, latest = "../" * path.count("/"), self._latest if not folder and path == "index.html" else None
        return self._html(folder + path, page, public=season.public, shelf=shelf, section=path, latest=latest)

    def _before_any_season(self, path: str) -> bytes:
        if path == STANDINGS:
            return _json(Standings(self._ladder.name, [], Outcomes((), ()), 0))
        return self._html(path, ("empty.html", {}), section=path)

    def _general_variables(self, path: str) -> dict[str, Any]:
        if path == "seasons.html":
            # An open ladder that was last played before a season is no later point in time.
            current = self._current and self._current.public
            return _trends([one for one in self._history if one.season.label or one is current])
        return {
            "ladder": self._ladder,
            "install": front.install_command(self._ladder),
            "causes": CAUSES,
            "listed": listed_seasons(self._ladder),
            "settings": SETTINGS,
            "season_settings": season_settings(self._ladder),
            "game_file": game_download(self._ladder.setup.game_spec),
            "downloads": downloads(self._ladder),
            "kits": list(self._ladder.setup.own_bots("kits")),
            "rules_page": self._look.rules,
        }

    def _html(self, path: str, page: Page, **more: object) -> bytes:
        template, variables = page
        frame = front.frame_variables(self._ladder) | {
            "audits": self._audits,
            "root": "../" * path.count("/"),
            "live": self._live,
            "seasons": self._history,
        }
        return _environment().get_template(template).render(frame | more | variables).encode()


@cache
def _assets() -> dict[str, bytes]:
    folder = files("referee.web.site") / "assets"
    return {f"assets/{file.name}": file.read_bytes() for file in sorted(folder.iterdir(), key=str)}


def _json(standings: Standings) -> bytes:
    return f"{tables.render(standings, 'json')}\n".encode()


def _trends(timeline: Sequence[PublicSeason]) -> dict[str, Any]:
    """Bots come in the order of the last season that they played in."""
    timeline = [season for season in timeline if season.rows]
    bots = list(dict.fromkeys(bot for season in reversed(timeline) for bot in season.rows))
    return {"timeline": timeline, "bots": bots, "charted": bots[:MOST_LINES_IN_CHART]}
