"""A team's own games and logs. A page names its season in the path, and the API in the query."""

from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlencode

from attrs import evolve, frozen
from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from referee.errors import InputError
from referee.games.loading.registry import GameSpec, load_game
from referee.play.records import Cause
from referee.report.export import as_jsonl
from referee.report.logs import log_paragraphs
from referee.season.game_record import GameRecord
from referee.text import printable, shortened
from referee.web.server import team_data
from referee.web.server.access import Access, is_api
from referee.web.server.advice import download_command, reproduce_game
from referee.web.server.answers import Answers, found, number, page_of
from referee.web.server.site_cache import SiteCache
from referee.web.server.team_data import OwnSeason
from referee.web.server.team_games import FAULTS, RESULTS, GameFilter, OwnGame, OwnMatches
from referee.web.site.addresses import season_folder
from referee.web.site.look import look_of
from referee.web.site.replay_page import ViewerPage, standalone_page

_PARAGRAPHS_A_PAGE = 40
_GAMES_A_PAGE = 20


@frozen
class GameRoutes:
    _access: Access
    _answers: Answers
    _site_cache: SiteCache

    async def list_page(self, request: Request) -> Response:
        own, wanted = await self._season(request), _filter(request)
        fitting = OwnMatches(self._site_cache.store, own).games(wanted)
        games, links = await self._answers.read_at_length(lambda: page_of(request, fitting, _GAMES_A_PAGE))
        field = _options(tuple(entry.bot for entry in own.season.terms.lineup.entries)).copy()
        for bot in (own.bot, wanted.opponent):
            field.pop(bot, None)
        return self._answers.html(
            request,
            "games.html",
            own=own,
            games=games,
            opponents=Markup("".join(field.values())),
            causes=list(Cause),
            wanted=wanted,
            query=urlencode(wanted.given()),
            command=download_command(own.season.label),
            **links,
        )

    async def game_page(self, request: Request) -> Response:
        own, (game, record, explanation, stderr) = await self._game(request)
        commands = None if game.abandoned else reproduce_game(own.season.label, record, game.seat)
        return self._answers.html(
            request,
            "game.html",
            own=own,
            game=game,
            record=record,
            explanation=explanation,
            stderr=stderr,
            commands=commands,
        )

    async def replay_page(self, request: Request) -> Response:
        """The public site has no page for the games of a disqualified team."""
        own, (_, record, *_) = await self._game(request)
        return await self._viewer(own.season.conditions.game, record)

    async def check_replay_page(self, request: Request) -> Response:
        record = team_data.last_game(await self._check_games(request))
        spec = self._access.ladder().setup.game_spec.published()
        return await self._viewer(evolve(spec, players=len(record.bots), rules=record.rules), record)

    async def export(self, request: Request) -> Response:
        own, wanted = await self._season(request), _filter(request)
        matches = OwnMatches(self._site_cache.store, own)
        return self._answers.download("games.jsonl", map(str.encode, as_jsonl(matches.export(wanted))))

    async def check_export(self, request: Request) -> Response:
        return self._answers.download("games.jsonl", iter([await self._check_games(request)]))

    async def logs_page(self, request: Request) -> Response:
        own = await self._season(request)
        *paragraphs, summary = await self._answers.read_at_length(
            lambda: list(log_paragraphs(self._site_cache.store, own.season, own.bot))
        )
        shown, links = page_of(request, paragraphs, _PARAGRAPHS_A_PAGE)
        return self._answers.html(request, "logs.html", own=own, summary=summary, paragraphs=shown, **links)

    async def logs_text(self, request: Request) -> Response:
        own = await self._season(request)
        paragraphs = log_paragraphs(self._site_cache.store, own.season, own.bot)
        return self._answers.download("logs.txt", (f"{text}\n\n".encode() for text in paragraphs))

    async def _game(self, request: Request) -> tuple[OwnSeason, tuple[OwnGame, GameRecord, str | None, str]]:
        own = await self._season(request)
        matches = OwnMatches(self._site_cache.store, own)
        return own, found(
            await self._answers.read_at_length(lambda: matches.details(request.path_params["game"]))
        )

    async def _check_games(self, request: Request) -> bytes:
        team, version = self._access.team_of(request), number(request.path_params["version"])
        return found(
            await self._access.with_teams(lambda teams: team_data.check_games(teams, team, version)),
            "There are no such games. They are kept for a version whose check ended in a fault in a game.",
        )

    async def _viewer(self, spec: GameSpec, record: GameRecord) -> Response:
        today = self._access.ladder().setup.game_spec

        def draw() -> ViewerPage | None:
            with suppress(InputError):
                game = load_game(spec)
                if (spec.digest, game.version) == (record.game_digest, record.game_version):
                    return standalone_page(game, look_of(game, spec.mended(today)), record)
            return None

        page = found(
            await self._answers.read_at_length(draw),
            "The game's code has changed since, so this cannot be shown.",
        )
        return HTMLResponse(page.html, headers={"Content-Security-Policy": page.policy})

    async def _season(self, request: Request) -> OwnSeason:
        team, teams = self._access.team_of(request), self._access.teams
        calendar = await self._site_cache.calendar()
        if not is_api(request):
            folder = f"seasons/{request.path_params['season']}/"
            named = evolve(calendar, public=[one for one in calendar.public if season_folder(one) == folder])
            return found(next(team_data.own_seasons(named, teams, team), None))
        seasons = list(team_data.own_seasons(calendar, teams, team))
        label = request.query_params.get("season")
        labels = ", ".join(own.season.label or "'' (practice)" for own in seasons)
        return found(
            next((own for own in seasons if label in (None, own.season.label or "")), None),
            f"Your team has no games in that season, or it is hidden. It has games in: {labels}."
            if seasons
            else "Your team has no games yet, or only in a hidden season.",
        )


def _filter(request: Request) -> GameFilter:
    query = request.query_params
    for key, choices in (("result", RESULTS), ("fault", FAULTS)):
        if (given := query.get(key)) and given not in choices:
            shown = printable(shortened(given, 40))
            raise HTTPException(400, f"{key}: is {shown}. Use one of {', '.join(choices)}.")
    return GameFilter(*(query.get(key, "") for key in ("opponent", "result", "fault", "match")))


@lru_cache(32)
def _options(bots: tuple[str, ...]) -> dict[str, Markup]:
    """For a menu. In a large field they would take longer to write than the rest of the page."""
    option = Markup('<option value="{}">{}</option>')
    return {bot: option.format(bot, printable(bot)) for bot in sorted(bots, key=str.casefold)}
