"""Takes uploads within their limits."""

import re
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path

import anyio
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from referee.bots.files.limits import MIB
from referee.bots.files.listing import SLIM_DOWN
from referee.errors import RefereeError
from referee.ladder.file import Ladder
from referee.store.teams import Teams, Upload
from referee.teams.roster import seconds_to_wait, take_upload
from referee.text import counted, duration
from referee.web.server.access import Access
from referee.web.server.log import log
from referee.web.server.middleware import limited

Reader = Callable[[Request, int, HTTPException, Path], Awaitable[Path]]

_FORM_BYTES = 4096  # around the file
_TIDY_SECONDS = 1


class UploadReceiver:
    def __init__(self, access: Access, spool: Path) -> None:
        self._access = access
        self._spool = spool
        self._uploading: set[str] = set()
        self._unsaved: list[Upload] = []
        self._unpackers = anyio.CapacityLimiter(2)

    async def accept(self, request: Request, read: Reader) -> Upload:
        """The token, the rate and the declared size are all checked before any of the body is read."""
        access = self._access
        team, ladder = await access.team_of(request), access.ladder()
        if team in self._uploading:
            raise HTTPException(429, "Another upload of your team is still arriving. Wait for it to end.")
        self._uploading.add(team)
        try:
            _require_within_rate(ladder, await access.with_teams(lambda teams: teams.uploads_of(team)))
            most_mb = ladder.file.server.upload_mb
            with tempfile.TemporaryDirectory(dir=self._spool) as scratch:
                file = await read(request, most_mb * MIB, too_large(most_mb), Path(scratch))
                # Meanwhile the token may have been revoked, or the team renamed.
                upload = await self._save(ladder, await access.team_of(request), file)
        finally:
            self._uploading.remove(team)
        log.info(f"Received version {upload.version} of {upload.team}: {upload.digest or 'unreadable'}")
        return upload

    async def keep_tidy(self) -> None:
        """Forgets uploads that could not be saved, once the disk allows. A deadline would wait for them."""
        while True:
            await anyio.sleep(_TIDY_SECONDS)
            with suppress(RefereeError):
                while self._unsaved:
                    forget = partial(Teams.forget_unreceipted, only=self._unsaved[0])
                    await self._access.with_teams(forget, write=True)
                    del self._unsaved[0]

    async def _save(self, ladder: Ladder, team: str, file: Path) -> Upload:
        upload = await self._access.with_teams(lambda teams: teams.receive(team), write=True)
        try:
            return await anyio.to_thread.run_sync(take_upload, ladder, upload, file, limiter=self._unpackers)
        except BaseException:
            self._unsaved.append(upload)
            raise


def too_large(most_mb: int) -> HTTPException:
    return HTTPException(413, f"The upload is larger than the limit of {most_mb} MiB. {SLIM_DOWN}")


async def read_body(request: Request, most_bytes: int, refusal: HTTPException, scratch: Path) -> Path:
    """The body is the file, and the query's `name` says what kind it is."""
    path = scratch / _file_name(request.query_params.get("name", "bot.tar.gz"))
    body = limited(request, most_bytes, refusal).stream()
    async with await anyio.open_file(path, "wb") as file, aclosing(body):
        async for chunk in body:
            await file.write(chunk)
    return path


async def read_form(request: Request, most_bytes: int, refusal: HTTPException, scratch: Path) -> Path:
    try:
        form = await limited(request, most_bytes + _FORM_BYTES, refusal).form(max_files=1, max_fields=8)
    except FormParserError:  # only a newer Starlette answers this by itself
        raise HTTPException(400, "The form cannot be read. Send it again.") from None
    try:
        sent = form.get("bot")
        if not isinstance(sent, UploadFile) or not sent.filename:
            raise HTTPException(400, "No file came with the form. Choose your bot's archive or source file.")
        if (sent.size or 0) > most_bytes:
            raise refusal
        path = scratch / _file_name(sent.filename)
        with path.open("wb") as file:
            await anyio.to_thread.run_sync(shutil.copyfileobj, sent.file, file)
    finally:
        await form.close()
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
    if wait := seconds_to_wait([upload.received for upload in newest_first], most):
        raise HTTPException(
            429,
            f"Your team has used its {counted(most, 'upload')} for this hour. Try again in {duration(wait)}."
            " The Enter page shows how to run the same check on your machine, as often as you like.",
            {"Retry-After": str(wait)},
        )
