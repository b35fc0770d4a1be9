"""The routes."""

import sqlite3
from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus
from importlib.resources import files
from typing import Any, TypeVar

import trio
from jinja2 import ChoiceLoader, PackageLoader
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from referee.bots.listing import MIB
from referee.errors import RefereeError
from referee.ladder.deadlines import season_after
from referee.ladder.store.teams_access import SESSION_SECONDS
from referee.notices import Notify
from referee.web.server import team_data
from referee.web.server.middleware import guarded, limited, require_same_origin
from referee.web.server.site_cache import SiteCache, as_page
from referee.web.server.uploads import (
    COOKIE,
    UNKNOWN_TOKEN,
    UploadReceiver,
    is_api,
    read_body,
    read_form,
    too_large,
    unauthorised,
)
from referee.web.site.templating import template_environment

T = TypeVar("T")

_SIGN_IN_BYTES = 2048
_PARAGRAPHS_A_PAGE = 40


def make_app(receiver: UploadReceiver, site_cache: SiteCache, notify: Notify) -> ASGIApp:
    views = _Views(receiver, site_cache, notify)
    routes = [
        Route("/api/v1/team", views.team_data),
        Route("/api/v1/uploads", views.upload_body, methods=["POST"]),
        Route("/api/v1/uploads/{version}", views.version_data),
        Route("/team", views.team_page),
        Route("/team/sign-in", views.sign_in, methods=["POST"]),
        Route("/team/sign-out", views.sign_out, methods=["POST"]),
        Route("/team/uploads", views.upload_form, methods=["POST"]),
        Route("/team/versions/{version}", views.version_page),
        Route("/team/seasons/{season}/", views.logs_page),
        Route("/{path:path}", views.public_page),
    ]
    failures = (HTTPException, ClientDisconnect, RefereeError, OSError, sqlite3.Error)
    return guarded(Starlette(routes=routes, exception_handlers=dict.fromkeys(failures, views.refusal)))


class _Views:
    def __init__(self, receiver: UploadReceiver, site_cache: SiteCache, notify: Notify) -> None:
        self._receiver = receiver
        self._site_cache = site_cache
        self._notify = notify
        self._templates = template_environment()
        assert self._templates.loader
        self._templates.loader = ChoiceLoader([PackageLoader(__package__), self._templates.loader])
        self._templates.filters["moment"] = _moment
        self._assets = {
            f"assets/{asset.name}": as_page(asset.name, asset.read_bytes())
            for asset in (files(__package__) / "assets").iterdir()
        }
        self._log_readers = trio.CapacityLimiter(2)

    async def public_page(self, request: Request) -> Response:
        path = request.path_params["path"]
        path += "index.html" if not path or path.endswith("/") else ""
        page = _found(self._assets.get(path) or await self._site_cache.page(path))
        headers = {"ETag": page.etag, "Cache-Control": "no-cache"}
        if page.etag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        return Response(page.content, headers=headers, media_type=page.media_type)

    async def team_data(self, request: Request) -> Response:
        return JSONResponse(await self._own(request, team_data.team_data))

    async def version_data(self, request: Request) -> Response:
        return JSONResponse(_found(await self._own(request, team_data.upload_data, _version(request))))

    async def upload_body(self, request: Request) -> Response:
        upload = await self._receiver.accept(request, read_body)
        return JSONResponse(await self._own(request, team_data.upload_data, upload.version), 201)

    async def upload_form(self, request: Request) -> Response:
        require_same_origin(request.headers)
        upload = await self._receiver.accept(request, read_form)
        return RedirectResponse(f"versions/{upload.version}", 303)

    async def sign_in(self, request: Request) -> Response:
        require_same_origin(request.headers)
        async with limited(request, _SIGN_IN_BYTES, unauthorised(UNKNOWN_TOKEN)).form(max_files=0) as form:
            token = str(form.get("token", "")).strip()
        # A wrong token never gets to queue for the write lock.
        known = await self._receiver.with_teams(lambda teams: teams.with_token(token))
        key = known and await self._receiver.with_teams(lambda teams: teams.sign_in(token), write=True)
        if not key:
            raise unauthorised(UNKNOWN_TOKEN)
        return _with_cookie(request, key, SESSION_SECONDS)

    async def sign_out(self, request: Request) -> Response:
        require_same_origin(request.headers)
        await self._receiver.team_of(request)
        await self._receiver.with_teams(lambda teams: teams.sign_out(request.cookies[COOKIE]), write=True)
        return _with_cookie(request, "", 0)

    async def team_page(self, request: Request) -> Response:
        team, ladder = await self._receiver.team_of(request), self._receiver.ladder()
        limits = ladder.file.server
        return await self._html(
            request,
            "team.html",
            team=team,
            own=await trio.to_thread.run_sync(team_data.overview, ladder, team),
            next_season=await trio.to_thread.run_sync(season_after, ladder, datetime.now(UTC)),
            limits=limits,
            most_bytes=limits.upload_mb * MIB,
            too_large=too_large(limits.upload_mb).detail,
        )

    async def version_page(self, request: Request) -> Response:
        upload = _found(await self._own(request, team_data.upload_data, _version(request)))
        return await self._html(request, "version.html", upload=upload)

    async def logs_page(self, request: Request) -> Response:
        team, folder = await self._receiver.team_of(request), f"seasons/{request.path_params['season']}/"
        season, (*paragraphs, summary) = _found(
            await trio.to_thread.run_sync(
                team_data.logs, self._receiver.ladder(), team, folder, limiter=self._log_readers
            )
        )
        page = _number(request.query_params.get("page", "1")) or 1
        end = page * _PARAGRAPHS_A_PAGE
        return await self._html(
            request,
            "logs.html",
            label=season.label,
            summary=summary,
            paragraphs=paragraphs[end - _PARAGRAPHS_A_PAGE : end],
            page=page,
            more=end < len(paragraphs),
        )

    async def refusal(self, request: Request, error: Exception) -> Response:
        if isinstance(error, ClientDisconnect):
            error = HTTPException(400, "The upload broke off, and nothing of it was kept. Send it again.")
        elif not isinstance(error, HTTPException):
            self._notify(f"Error: {error}")  # which may name paths on this machine
            error = HTTPException(503, "The server cannot do that now. Try again, and tell the organiser.")
        if is_api(request):
            return JSONResponse({"error": error.detail}, error.status_code, error.headers)
        template = "sign_in.html" if error.status_code == 401 else "refusal.html"
        title = HTTPStatus(error.status_code).phrase.capitalize()
        response = await self._html(request, template, title=title, problem=error.detail)
        response.status_code = error.status_code
        response.headers.update(error.headers or {})
        return response

    async def _own(self, request: Request, read: Callable[..., T], *arguments: object) -> T:
        team = await self._receiver.team_of(request)
        return await trio.to_thread.run_sync(read, self._receiver.ladder(), team, *arguments)

    async def _html(self, request: Request, template: str, **values: Any) -> Response:
        # Links are relative, so that a proxy can put the site below any path.
        root = "../" * (request.scope["raw_path"].count(b"/") - 1)
        values |= {"site_name": self._receiver.ladder().name, "root": root, "live": True}
        return HTMLResponse(
            await trio.to_thread.run_sync(self._templates.get_template(template).render, values)
        )


def _found(value: T | None) -> T:
    if value is None:
        raise HTTPException(404, "There is nothing at this address.")
    return value


def _number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _version(request: Request) -> int:
    return _number(request.path_params["version"])


def _with_cookie(request: Request, key: str, seconds: int) -> Response:
    """With no Path, a browser sends it only to the team's pages, wherever a proxy has put them."""
    response = RedirectResponse("../team", 303)
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, key, seconds, path=None, secure=secure, httponly=True, samesite="strict")
    return response


def _moment(time: datetime) -> str:
    seconds = f":{time:%S}" if time.second else ""
    return f"{time.day} {time:%b %Y, %H:%M}{seconds} {time:%Z}"
