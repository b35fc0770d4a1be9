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
from referee.season.game_record import GameRecord, game_id
from referee.season.standings import narrowed
from referee.web.site import charts, conduct, selection
from referee.web.site.addresses import slug
from referee.web.site.public import PublicSeason
from referee.web.site.replay_page import replay_variables

Page = tuple[str, dict[str, Any]]

OVERVIEWS = ("index.html", "head-to-head.html", "replays.html")
MOST_BOTS_IN_GRID = 24
MOST_FAULTS_LISTED = 20
MOST_DEALS_OF_A_TIE = 5  # whose games the bracket links to


class SeasonPages:
    """Paths are relative to the season's folder. `history` is every public season, the oldest first."""

    def __init__(self, public: PublicSeason, history: Sequence[PublicSeason], live: bool) -> None:
        self.public = public
        self._history = history
        self._live = live

    def paths(self) -> list[str]:
        return [
            *dict.fromkeys([*OVERVIEWS, *self._views]),
            *self._bots,
            *(f"replays/{game}.html" for game in sorted(self._selected)),
        ]

    def page(self, path: str) -> Page | None:
        overviews: dict[str, Callable[[], Page]] = dict(
            zip(OVERVIEWS, (self._leaderboard, self._head_to_head, self._replays), strict=True)
        )
        if path in overviews:
            return overviews[path]()
        if path in self._views:
            return self._leaderboard(path) if path in self._divisions else self._bracket()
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
    def _divisions(self) -> dict[str, str]:
        """By path, those that have a member here."""
        names = dict.fromkeys(name for row in self.public.rows.values() for name in row.divisions)
        return {f"division-{slug(name)}.html": name for name in sorted(names)}

    @cached_property
    def _views(self) -> dict[str, str]:
        """The titles of the pages that show the same results in another way, by path."""
        bracket = {"bracket.html": "Bracket"} if self.public.standings.bracket else {}
        return {"index.html": "Whole table"} | bracket | self._divisions

    @cached_property
    def _games_of_ties(self) -> dict[tuple[str, ...], list[str]]:
        """By a tie's matches, its first games."""
        deals = range(min(self.public.season.terms.deals, MOST_DEALS_OF_A_TIE))
        return {
            tie.matches: [
                game_id(match, deal, leg) for match in tie.matches for deal in deals for leg in (0, 1)
            ]
            if tie.winner
            else []
            for tie in self.public.standings.bracket or ()
        }

    @cached_property
    def _bots(self) -> dict[str, str]:
        return {path.removeprefix(self.public.folder): bot for bot, path in self.public.bot_paths.items()}

    @cached_property
    def _highlights(self) -> dict[str, dict[str, selection.Pick]]:
        return {bot: selection.highlights(self.public, bot) for bot in self.public.rows}

    @cached_property
    def _selected(self) -> set[str]:
        own = (pick for picks in self._highlights.values() for pick in picks.values())
        return {pick.id for pick in (*selection.openers(self.public), *own)}.union(
            *self._games_of_ties.values()
        )

    @cached_property
    def _scores(self) -> dict[str, dict[str, float]]:
        return head_to_head_data(self.public.standings)

    def _among_views(self, path: str) -> dict[str, Any]:
        return {"views_of_season": self._views, "view": path, "section": "index.html"}

    def _bracket(self) -> Page:
        ties = self.public.standings.bracket or ()
        lower = [tie.title for tie in ties if tie.title.startswith("Losers")]
        return "bracket.html", self._among_views("bracket.html") | {
            "ties": ties,
            "lower": lower,
            "games": self._games_of_ties,
        }

    def _leaderboard(self, path: str = "index.html") -> Page:
        standings = self.public.standings
        standings = narrowed(standings, self._divisions[path]) if path in self._divisions else standings
        return "leaderboard.html", self._among_views(path) | {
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
        # An old season's game may have changed or gone, and its result still stands.
        with suppress(RefereeError):
            if self.public.game.version == record.game_version:
                viewer = replay_variables(self.public.game, self.public.look, record)
        return "replay.html", {"record": record, "section": "replays.html"} | viewer
