"""Takes uploads within their limits."""

import re
import shutil
import tempfile
from contextlib import aclosing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import anyio
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from referee.bots.files.limits import MIB
from referee.bots.files.listing import SLIM_DOWN
from referee.ladder.file import Ladder
from referee.store.teams import Teams, Upload, UploadState
from referee.teams.roster import seconds_to_wait, shelve_upload
from referee.text import counted, duration
from referee.tournament.deadlines import season_after
from referee.web.server.access import Access, is_api, team_in
from referee.web.server.arrivals import Arrivals
from referee.web.server.log import log
from referee.web.server.middleware import limited

_FORM_BYTES = 4096  # around the file
_PIECE_BYTES = 64 << 10


class UploadReceiver:
    def __init__(self, access: Access, arrivals: Arrivals, spool: Path) -> None:
        self._access = access
        self._arrivals = arrivals
        self._spool = spool
        self._uploading: set[str] = set()
        self._unpackers = anyio.CapacityLimiter(2)

    async def accept(self, request: Request) -> Upload:
        """The token, the rate and the declared size are all checked before any of the body is read.

        Nothing waits for a thread until the last byte is in, so that no page can hold back the sender.
        """
        team, ladder = self._access.team_of(request), self._access.ladder()
        if team in self._uploading:
            raise HTTPException(429, "Another upload of your team is still arriving. Wait for it to end.")
        most = ladder.file.server.uploads_per_hour
        if wait := seconds_to_wait(self._access.teams.upload_times(team, most), most):
            problem = await self._access.with_teams(lambda teams: _over_the_rate(ladder, teams, team, wait))
            raise HTTPException(429, problem, {"Retry-After": str(wait)})
        self._uploading.add(team)
        try:
            upload = await self._take(request, ladder)
        finally:
            self._uploading.remove(team)
        log.info(f"Received version {upload.version} of {upload.team}: {upload.digest or 'unreadable'}")
        return upload

    async def _take(self, request: Request, ladder: Ladder) -> Upload:
        most_mb = ladder.file.server.upload_mb
        # Through the API the body is the file, and the query's `name` says what kind it is.
        name = _file_name(request.query_params.get("name", "bot.tar.gz")) if is_api(request) else "form"
        with (
            self._arrivals.expecting(request.scope["client"]) as arrival,
            tempfile.TemporaryDirectory(dir=self._spool) as scratch,
        ):
            file, around = Path(scratch, name), 0 if is_api(request) else _FORM_BYTES
            await _spool(limited(request, most_mb * MIB + around, too_large(most_mb)), file)
            received = datetime.fromtimestamp(arrival.end(), UTC)
            async with self._unpackers:
                file = file if is_api(request) else await _file_in_form(request, file, most_mb)
                digest, steps = await anyio.to_thread.run_sync(shelve_upload, ladder, file)

            def record(teams: Teams) -> Upload:
                with teams.alone():  # Meanwhile the token may have been revoked, or the team renamed.
                    return teams.receive(team_in(teams, request), digest, steps, received)

            return await self._access.with_teams(record, write=True)


def too_large(most_mb: int) -> HTTPException:
    return HTTPException(413, f"The upload is larger than the limit of {most_mb} MiB. {SLIM_DOWN}")


async def _spool(request: Request, path: Path) -> None:
    with path.open("wb") as file:
        async with aclosing(request.stream()) as body:
            async for piece in body:
                file.write(piece)


async def _file_in_form(request: Request, spooled: Path, most_mb: int) -> Path:
    async def receive() -> Message:
        piece = await body.read(_PIECE_BYTES)
        return {"type": "http.request", "body": piece, "more_body": bool(piece)}

    async with (
        await anyio.open_file(spooled, "rb") as body,
        Request(request.scope, receive).form(max_files=1, max_fields=8) as form,
    ):
        sent = form.get("bot")
        if not isinstance(sent, UploadFile) or not sent.filename:
            raise HTTPException(400, "No file came with the form. Choose your bot's archive or source file.")
        if (sent.size or 0) > most_mb * MIB:
            raise too_large(most_mb)
        spooled.unlink()  # the file may have any name
        path = spooled.with_name(_file_name(sent.filename))
        with path.open("wb") as file:
            await anyio.to_thread.run_sync(shutil.copyfileobj, sent.file, file)
    return path


def _file_name(given: str) -> str:
    name = re.split(r"[/\\]", given)[-1]
    if not name.strip(".") or not name.isprintable() or len(name.encode()) > 200:
        raise HTTPException(
            400, "The file's name cannot be used. Give it a short, plain one, such as bot.zip."
        )
    return name


def _over_the_rate(ladder: Ladder, teams: Teams, team: str, wait: int) -> str:
    now, most = datetime.now(UTC), counted(ladder.file.server.uploads_per_hour, "upload")
    advice = f"Try again in {duration(wait)}."
    if (season := season_after(ladder, now)) and season.due <= now + timedelta(seconds=wait):
        left = duration((season.due - now).total_seconds())
        advice = (
            f"The next is allowed in {duration(wait)}, which is too late for the season {season.label}:"
            f" its deadline is in {left}. {_what_will_play(teams.uploads_of(team))}"
        )
    return (
        f"Your team has used its {most} for this hour. {advice}"
        " The Enter page shows how to run the same check on your machine, as often as you like."
    )


def _what_will_play(newest_first: list[Upload]) -> str:
    choices: list[str] = []
    for upload in newest_first:
        if upload.state is UploadState.PASSED:
            return f"Your entry will be {', or else '.join([*choices, f'version {upload.version}'])}."
        if upload.state is UploadState.WAITING:
            choices.append(f"version {upload.version} if it passes its check")
    if choices:
        return f"Your entry will be {', or else '.join(choices)}. No other version has passed."
    return "No version has passed its check, so your team will have no entry. Tell the organiser."
