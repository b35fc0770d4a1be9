"""Knows who is asking, and takes uploads within their limits."""

import math
import re
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeVar

import trio
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from referee.bots.listing import MIB, SLIM_DOWN
from referee.ladder.estimate import duration
from referee.ladder.file import Ladder
from referee.ladder.store.teams import Teams, Upload, open_teams
from referee.ladder.teams import take_upload
from referee.notices import Notify
from referee.text import counted
from referee.web.server.live_contest import LiveContest
from referee.web.server.middleware import limited

T = TypeVar("T")
Reader = Callable[[Request, int, HTTPException, Path], Awaitable[Path]]

COOKIE = "referee_session"
UNKNOWN_TOKEN = (
    "That token is not a team's, or it was revoked. Copy all of it, or ask the organiser for a new one."
)
_FORM_BYTES = 4096  # around the file
_HOUR = timedelta(hours=1)


class UploadReceiver:
    def __init__(self, contest: LiveContest, spool: Path, notify: Notify) -> None:
        self.ladder = contest.ladder
        self._spool = spool
        self._notify = notify
        self._uploading: set[str] = set()
        self._unpackers = trio.CapacityLimiter(2)
        # Queued here, writers go in order. SQLite would have them sleep and try again.
        self._writer = trio.CapacityLimiter(1)

    async def with_teams(self, work: Callable[[Teams], T], write: bool = False) -> T:
        folder = self.ladder().folder

        def run() -> T:
            with open_teams(folder, write) as teams:
                return work(teams)

        return await trio.to_thread.run_sync(run, limiter=self._writer if write else None)

    async def team_of(self, request: Request) -> str:
        """Programs send a token to the API, and browsers a cookie to the pages. Neither works for the other."""
        if is_api(request):
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            problem = UNKNOWN_TOKEN if token else "Send your team's token as Authorization: Bearer TOKEN."
            token = token.strip() if scheme.lower() == "bearer" else ""
            team = await self.with_teams(lambda teams: teams.with_token(token))
        else:
            key = request.cookies.get(COOKIE, "")
            problem = "You were signed out. Sign in again." if key or request.method == "POST" else ""
            team = await self.with_teams(lambda teams: teams.with_session(key))
        if team is None:
            raise unauthorised(problem)
        return team

    async def accept(self, request: Request, read: Reader) -> Upload:
        """The token, the rate and the declared size are all checked before any of the body is read."""
        team, ladder = await self.team_of(request), self.ladder()
        if team in self._uploading:
            raise HTTPException(429, "Another upload of your team is still arriving. Wait for it to end.")
        self._uploading.add(team)
        try:
            _require_within_rate(ladder, await self.with_teams(lambda teams: teams.uploads_of(team)))
            most_mb = ladder.file.server.upload_mb
            with tempfile.TemporaryDirectory(dir=self._spool) as scratch:
                file = await read(request, most_mb * MIB, too_large(most_mb), Path(scratch))
                await self.team_of(request)  # the token may have been revoked meanwhile
                upload = await self.with_teams(lambda teams: teams.receive(team), write=True)
                with trio.CancelScope(shield=True):  # its time is taken, so a deadline may be waiting for it
                    upload = await trio.to_thread.run_sync(
                        take_upload, ladder, upload, file, limiter=self._unpackers
                    )
        finally:
            self._uploading.remove(team)
        self._notify(f"Received version {upload.version} of {team}: {upload.digest or 'unreadable'}")
        return upload


def is_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/api/"))


def unauthorised(problem: str) -> HTTPException:
    return HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})


def too_large(most_mb: int) -> HTTPException:
    return HTTPException(413, f"The upload is larger than the limit of {most_mb} MiB. {SLIM_DOWN}")


async def read_body(request: Request, most_bytes: int, refusal: HTTPException, scratch: Path) -> Path:
    """The body is the file, and the query's `name` says what kind it is."""
    path = scratch / _file_name(request.query_params.get("name", "bot.tar.gz"))
    body = limited(request, most_bytes, refusal).stream()
    async with await trio.open_file(path, "wb") as file, aclosing(body):
        async for chunk in body:
            await file.write(chunk)
    return path


async def read_form(request: Request, most_bytes: int, refusal: HTTPException, scratch: Path) -> Path:
    async with limited(request, most_bytes + _FORM_BYTES, refusal).form(max_files=1, max_fields=8) as form:
        sent = form.get("bot")
        if not isinstance(sent, UploadFile) or not sent.filename:
            raise HTTPException(400, "No file came with the form. Choose your bot's archive or source file.")
        if (sent.size or 0) > most_bytes:
            raise refusal
        path = scratch / _file_name(sent.filename)
        with path.open("wb") as file:
            await trio.to_thread.run_sync(shutil.copyfileobj, sent.file, file)
    return path


def _file_name(given: str) -> str:
    name = re.split(r"[/\\]", given)[-1]
    if not name.strip(".") or not name.isprintable() or len(name.encode()) > 200:
        raise HTTPException(
            400, "The file's name cannot be used. Give it a short, plain one, such as bot.zip."
        )
    return name


def _require_within_rate(ladder: Ladder, newest_first: list[Upload]) -> None:
    most = ladder.file.server.uploads_per_hour
    if len(newest_first) >= most:
        wait = math.ceil((newest_first[most - 1].received + _HOUR - datetime.now(UTC)).total_seconds())
        if wait > 0:
            raise HTTPException(
                429,
                f"Your team has used its {counted(most, 'upload')} for this hour. Try again in {duration(wait)}."
                " `referee check` runs the same check on your machine, as often as you like.",
                {"Retry-After": str(wait)},
            )
