"""Knows who is asking. Programs send a token to the API, and browsers a cookie to the pages.

Neither works in the other's place, and a team's never works for the organiser.
"""

from collections.abc import Callable
from typing import TypeVar

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import Request

from referee.store.teams import Teams, open_teams
from referee.web.server.live_contest import LiveContest

T = TypeVar("T")

COOKIE = "referee_session"
UNKNOWN_TOKEN = (
    "That token is not a team's, or it was revoked. Copy all of it, or ask the organiser for a new one."
)
NOT_THE_ORGANISER = "That token is not the organiser's. `referee teams organiser FILE` makes a new one."


class Access:
    def __init__(self, contest: LiveContest) -> None:
        self.ladder = contest.ladder
        self.teams = contest.teams  # for reading one team's rows, which is quicker than finding a thread
        # Queued here, writers go in order. SQLite would have them sleep and try again.
        self._writer = anyio.CapacityLimiter(1)

    async def with_teams(self, work: Callable[[Teams], T], write: bool = False) -> T:
        folder = self.ladder().folder

        def run() -> T:
            with open_teams(folder, write) as teams:
                return work(teams)

        return await anyio.to_thread.run_sync(run, limiter=self._writer if write else None)

    def team_of(self, request: Request) -> str:
        return team_in(self.teams, request)

    def require_organiser(self, request: Request) -> None:
        is_right = self.teams.is_organisers_token if is_api(request) else self.teams.is_organisers_session
        if not is_right(_secret(request)):
            raise _refusal(request, NOT_THE_ORGANISER, "the organiser's")


def team_in(teams: Teams, request: Request) -> str:
    look_up = teams.with_token if is_api(request) else teams.with_session
    if team := look_up(_secret(request)):
        return team
    raise _refusal(request, UNKNOWN_TOKEN, "your team's")


def is_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/api/"))


def unauthorised(problem: str) -> HTTPException:
    return HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})


def _secret(request: Request) -> str:
    if not is_api(request):
        return request.cookies.get(COOKIE, "")
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _refusal(request: Request, wrong_token: str, whose: str) -> HTTPException:
    if is_api(request):
        missing = f"Send {whose} token as Authorization: Bearer TOKEN."
        return unauthorised(wrong_token if _secret(request) else missing)
    was_in = _secret(request) or request.method == "POST"
    return unauthorised("You were signed out. Sign in again." if was_in else "")
