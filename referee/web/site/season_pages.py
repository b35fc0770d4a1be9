"""The template and the variables of each page of one season."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from typing import Any

import attrs

from referee.errors import RefereeError
from referee.report import tables
from referee.report.breakdowns import head_to_head_data
from referee.season.game_record import GameRecord
from referee.web.site import charts, conduct, selection
from referee.web.site.public import PublicSeason
from referee.web.site.replay_page import replay_variables

Page = tuple[str, dict[str, Any]]

OVERVIEWS = ("index.html", "head-to-head.html", "replays.html")
MOST_BOTS_IN_GRID = 24
MOST_FAULTS_LISTED = 20


class SeasonPages:
    """Paths are relative to the season's folder. `history` is every public season, the oldest first."""

    def __init__(self, public: PublicSeason, history: Sequence[PublicSeason], live: bool) -> None:
        self.public = public
        self._history = history
        self._live = live

    def paths(self) -> list[str]:
        return [*OVERVIEWS, *self._bots, *(f"replays/{game}.html" for game in sorted(self._selected))]

    def page(self, path: str) -> Page | None:
        overviews: dict[str, Callable[[], Page]] = dict(
            zip(OVERVIEWS, (self._leaderboard, self._head_to_head, self._replays), strict=True)
        )
        if path in overviews:
            return overviews[path]()
        if path in self._bots:
            return self._bot(self._bots[path])
        game = path.removeprefix("replays/").removesuffix(".html")
        if path == f"replays/{game}.html" and self._has_replay(game) and (record := self.public.record(game)):
            return self._replay(record)
        return None

    def _has_replay(self, game: str) -> bool:
        """A server needs no selection, and its links must outlast changes in the table."""
        return self._live or game in self._selected

    @cached_property
    def _bots(self) -> dict[str, str]:
        return {path.removeprefix(self.public.folder): bot for bot, path in self.public.bot_paths.items()}

    @cached_property
    def _highlights(self) -> dict[str, dict[str, selection.Pick]]:
        return {bot: selection.highlights(self.public, bot) for bot in self.public.rows}

    @cached_property
    def _selected(self) -> set[str]:
        own = (pick for picks in self._highlights.values() for pick in picks.values())
        return {pick.id for pick in (*selection.openers(self.public), *own)}

    @cached_property
    def _scores(self) -> dict[str, dict[str, float]]:
        return head_to_head_data(self.public.standings)

    def _leaderboard(self) -> Page:
        standings = self.public.standings
        return "leaderboard.html", {
            "standings": standings,
            # Without the season, since its hash and rulings have a section of their own.
            "notes": tables.table_notes(attrs.evolve(standings, season=None)),
            "marks": tables.marks,
            "chance": tables.chance,
        }

    def _head_to_head(self) -> Page:
        scores = self._scores
        return "head_to_head.html", {
            "scores": scores,
            "bots": list(scores)[:MOST_BOTS_IN_GRID],
            "overview": charts.overview(scores) if len(scores) > MOST_BOTS_IN_GRID else {},
            "shade": charts.shade,
            "shades": charts.SHADES,
        }

    def _replays(self) -> Page:
        return "replays.html", {
            "openers": selection.openers(self.public),
            "highlights": self._highlights,
            "selected": len(self._selected),
        }

    def _bot(self, bot: str) -> Page:
        public = self.public
        history = [(season, season.rows[bot]) for season in self._history if bot in season.rows]
        return "bot.html", {
            "bot": bot,
            "row": public.rows[bot],
            "marks": tables.marks,
            "digest": next(entry.digest for entry in public.season.entries if entry.bot == bot),
            "history": history,
            "highlights": selection.highlights(public, bot),
            "against": self._scores[bot],
            "shade": charts.shade,
            "tallies": map(partial(conduct.tally, bot=bot), public.matches_of[bot]),
            "faults": list(islice(conduct.faults(public, bot), MOST_FAULTS_LISTED)),
            "most_faults": MOST_FAULTS_LISTED,
            "causes": conduct.CAUSES,
            "has_replay": self._has_replay,
        }

    def _replay(self, record: GameRecord) -> Page:
        viewer: dict[str, Any] = {"data": None, "files": []}
        with suppress(
            RefereeError
        ):  # an old season's game may have changed or gone, and its result still stands
            if self.public.game.version == record.game_version:
                viewer = replay_variables(self.public.game, self.public.look, record)
        return "replay.html", {"record": record, "section": "replays.html"} | viewer
