"""A season as a presentation for a hall: one page that leads through it, and one for each game."""

from collections.abc import Iterator
from functools import lru_cache
from importlib.resources import files
from typing import Any

from referee.errors import RefereeError
from referee.ladder.file import Ladder
from referee.season.bracket import Tie, game_points
from referee.season.game_record import GameRecord, game_id
from referee.season.season import Season
from referee.store.results import Store
from referee.text import printable
from referee.web.site.public import PublicSeason
from referee.web.site.replay_page import replay_variables
from referee.web.site.templating import template_environment


class Show:
    def __init__(self, ladder: Ladder, store: Store, season: Season) -> None:
        self._name, self._public = ladder.name, PublicSeason(ladder, store, season, None, live=False)
        if self._public.standings.unfinished:
            raise RefereeError(
                f"{self._public.title} is not played to its end. `referee status` says what it needs."
            )
        self._ties = [self._tie(tie) for tie in self._public.standings.bracket or ()]
        folders = (files("referee.web.site") / folder for folder in ("assets", "stage"))
        self._files = {
            f"{folder.name}/{file.name}": file.read_bytes() for folder in folders for file in folder.iterdir()
        }
        self._files |= {
            self._public.look.folder + path: content for path, content in self._public.look.files.items()
        }
        self._templates, self._records = template_environment(), lru_cache(2)(self._records_of)

    def paths(self) -> Iterator[str]:
        yield from ("index.html", *self._files)
        yield from (game["page"] for tie in self._ties for game in tie["games"])

    def render(self, path: str) -> bytes | None:
        if path in self._files:
            return self._files[path]
        if path == "index.html":
            return self._templates.get_template("show.html").render(data=self._data()).encode()
        game = path.removeprefix("replays/").removesuffix(".html")
        record = self._records(game.partition("-")[0])[game]
        variables = replay_variables(self._public.game, self._public.look, record)
        return self._templates.get_template("show_game.html").render(variables, record=record).encode()

    def _records_of(self, match: str) -> dict[str, GameRecord]:
        return {record.id: record for record in self._public.records(self._public.matches[match])}

    def _data(self) -> dict[str, Any]:
        standings = self._public.standings
        unit = "" if standings.by_score else " Elo"
        rows = [
            {
                "bot": printable(row.rating.bot),
                "rank": row.rank,
                "figure": standings.shown(row.figure.value) + unit,
            }
            for row in standings.rows
        ]
        return {
            "contest": self._name,
            "title": self._public.season.label or self._public.title,
            "rows": rows,
            "ties": self._ties,
        }

    def _tie(self, tie: Tie) -> dict[str, Any]:
        """Its games come deal by deal, so that the bots change seats with each."""
        played = [(match, part) for match in tie.matches for part in self._public.matches[match].parts]
        order = [
            (number, deal, leg)
            for number, (_, part) in enumerate(played)
            for leg in (0, 1)
            for deal in part.deals
        ]
        points = (
            game_points([part for _, part in played], self._public.season.terms.rank_by).tolist()
            if played
            else []
        )
        games = [
            {"page": f"replays/{game_id(played[number][0], deal, leg)}.html", "points": won}
            for (number, deal, leg), won in sorted(zip(order, points, strict=True))
        ]
        bots = [printable(bot or "") for bot in tie.bots]
        return {
            "round": tie.round,
            "title": tie.title,
            "bots": bots,
            "winner": tie.bots.index(tie.winner),
            "games": games,
        }
