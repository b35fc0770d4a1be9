"""Signing in, out and up."""

import secrets
from collections.abc import Callable

from attrs import frozen
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from referee.store.teams import Teams
from referee.store.teams_access import SESSION_SECONDS
from referee.teams.roster import SignUpRefused, sign_up
from referee.web.server.access import COOKIE, NOT_THE_ORGANISER, UNKNOWN_TOKEN, Access, unauthorised
from referee.web.server.answers import Answers
from referee.web.server.log import log
from referee.web.server.middleware import require_same_origin, short_form


@frozen
class SessionRoutes:
    _access: Access
    _answers: Answers

    async def sign_in(self, request: Request) -> Response:
        return await self._sign_in(request, Teams.with_token, UNKNOWN_TOKEN, "../team")

    async def sign_out(self, request: Request) -> Response:
        require_same_origin(request.headers)
        self._access.team_of(request)
        return await self._sign_out(request, "../team")

    async def organiser_sign_in(self, request: Request) -> Response:
        return await self._sign_in(request, Teams.is_organisers_token, NOT_THE_ORGANISER, "../organiser")

    async def organiser_sign_out(self, request: Request) -> Response:
        require_same_origin(request.headers)
        self._access.require_organiser(request)
        return await self._sign_out(request, "../organiser")

    async def sign_up_page(self, request: Request) -> Response:
        self._join_code()
        return self._answers.html(request, "sign_up.html", name="", problem="")

    async def sign_up(self, request: Request) -> Response:
        join_code, ladder = self._join_code(), self._access.ladder()
        name, code = await short_form(request, "name", "code")
        if not secrets.compare_digest(code.encode(errors="replace"), join_code.encode()):
            problem = "That is not the join code. Copy it again, or ask the organiser."
            return self._answers.html(request, "sign_up.html", 403, name=name, problem=problem)
        try:
            team, token = await self._access.with_teams(
                lambda teams: sign_up(ladder, teams, name), write=True
            )
        except SignUpRefused as refusal:
            status = 429 if refusal.wait else 400
            page = self._answers.html(request, "sign_up.html", status, name=name, problem=str(refusal))
            page.headers.update({"Retry-After": str(refusal.wait)} if refusal.wait else {})
            return page
        log.info(f"The team {team} signed up.")
        key = await self._access.with_teams(lambda teams: teams.sign_in(token), write=True)
        page = self._answers.html(request, "signed_up.html", 201, team=team, token=token)
        return _with_cookie(request, page, key or "")

    def _join_code(self) -> str:
        if (code := self._access.ladder().file.server.join_code) is None:
            raise HTTPException(404, "Teams cannot sign themselves up here. Ask the organiser for a token.")
        return code.strip()

    async def _sign_in(
        self, request: Request, knows: Callable[[Teams, str], object], problem: str, then: str
    ) -> Response:
        [token] = await short_form(request, "token")
        # A wrong token never gets to queue for the write lock.
        known = knows(self._access.teams, token)
        if not (
            known and (key := await self._access.with_teams(lambda teams: teams.sign_in(token), write=True))
        ):
            raise unauthorised(problem)
        return _with_cookie(request, RedirectResponse(then, 303), key)

    async def _sign_out(self, request: Request, then: str) -> Response:
        await self._access.with_teams(lambda teams: teams.sign_out(request.cookies[COOKIE]), write=True)
        return _with_cookie(request, RedirectResponse(then, 303), "")


def _with_cookie(request: Request, response: Response, key: str) -> Response:
    """With no Path, a browser sends it only to the pages beside the form, wherever a proxy has put them."""
    secure, seconds = request.headers.get("origin", "").startswith("https:"), SESSION_SECONDS if key else 0
    response.set_cookie(COOKIE, key, seconds, path=None, secure=secure, httponly=True, samesite="strict")
    return response
