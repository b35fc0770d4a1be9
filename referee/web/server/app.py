"""Every address that the server answers."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from referee.web.server.access import Access
from referee.web.server.answers import Answers
from referee.web.server.arrivals import Arrivals
from referee.web.server.middleware import guarded
from referee.web.server.routes.games import GameRoutes
from referee.web.server.routes.organiser import OrganiserRoutes
from referee.web.server.routes.public import PublicRoutes
from referee.web.server.routes.sessions import SessionRoutes
from referee.web.server.routes.team import TeamRoutes
from referee.web.server.site_cache import SiteCache
from referee.web.server.uploads import UploadReceiver

Handler = Callable[[Request], Awaitable[Response]]


def make_app(access: Access, arrivals: Arrivals, spool: Path, site_cache: SiteCache) -> ASGIApp:
    answers, receiver = Answers(access.ladder), UploadReceiver(access, arrivals, spool)
    sessions, public = SessionRoutes(access, answers), PublicRoutes(access, answers, site_cache)
    team, games = TeamRoutes(access, answers, site_cache, receiver), GameRoutes(access, answers, site_cache)
    organiser = OrganiserRoutes(access, answers)
    table: list[tuple[str, str, Handler]] = [
        ("GET", "/api/v1/team", team.data),
        ("POST", "/api/v1/uploads", team.upload_body),
        ("GET", "/api/v1/uploads/{version}", team.version_data),
        ("GET", "/api/v1/uploads/{version}/games", games.check_export),
        ("GET", "/api/v1/games", games.export),
        ("GET", "/api/v1/logs", games.logs_text),
        ("GET", "/team", team.page),
        ("POST", "/team/sign-in", sessions.sign_in),
        ("POST", "/team/sign-out", sessions.sign_out),
        ("GET", "/team/sign-up", sessions.sign_up_page),
        ("POST", "/team/sign-up", sessions.sign_up),
        ("POST", "/team/uploads", team.upload_form),
        ("GET", "/team/versions/{version}", team.version_page),
        ("GET", "/team/versions/{version}/games.jsonl", games.check_export),
        ("GET", "/team/versions/{version}/replay", games.check_replay_page),
        ("GET", "/team/seasons/{season}/", games.logs_page),
        ("GET", "/team/seasons/{season}/games", games.list_page),
        ("GET", "/team/seasons/{season}/games.jsonl", games.export),
        ("GET", "/team/seasons/{season}/games/{game}", games.game_page),
        ("GET", "/team/seasons/{season}/games/{game}/replay", games.replay_page),
        ("GET", "/api/v1/status", organiser.data),
        ("GET", "/organiser", organiser.page),
        ("POST", "/organiser/sign-in", sessions.organiser_sign_in),
        ("POST", "/organiser/sign-out", sessions.organiser_sign_out),
        ("GET", "/healthz", organiser.health),
        ("GET", "/seasons/{season}/audit.jsonl", public.audit),
        ("GET", "/{path:path}", public.page),
    ]

    def explaining(handle: Handler) -> Handler:
        async def answer(request: Request) -> Response:
            if handle not in (team.upload_body, team.upload_form):
                await arrivals.give_way()
            try:
                return await handle(request)
            except Exception as error:
                return await answers.refusal(request, error)

        return answer

    routes = [Route(path, explaining(handle), methods=[method]) for method, path, handle in table]
    return guarded(Starlette(routes=routes, exception_handlers={HTTPException: answers.refusal}))
