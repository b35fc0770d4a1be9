"""The kinds of answer that routes give: a private page, a download, or a refusal."""

import sqlite3
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from http import HTTPStatus
from itertools import islice
from typing import Any, TypeVar

import anyio
from jinja2 import ChoiceLoader, PackageLoader
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response, StreamingResponse

from referee.errors import RefereeError
from referee.ladder.file import Ladder
from referee.web.server.access import is_api
from referee.web.server.advice import how_to_use
from referee.web.server.log import log
from referee.web.site.front import frame_variables
from referee.web.site.templating import template_environment

T = TypeVar("T")

_CHUNK_BYTES = 256 << 10


class Answers:
    def __init__(self, ladder: Callable[[], Ladder]) -> None:
        self._ladder = ladder
        self._templates = template_environment()
        assert self._templates.loader
        self._templates.loader = ChoiceLoader([PackageLoader(__package__), self._templates.loader])
        self._templates.globals["how_to_use"] = how_to_use
        self._long_readers = anyio.CapacityLimiter(2)

    def html(self, request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
        """Drawn on the event loop, since a thread would only compete with it for the interpreter."""
        ladder = self._ladder()
        # Links are relative, so that a proxy can put the site below any path.
        root = "../" * (request.scope["raw_path"].count(b"/") - 1)
        values |= frame_variables(ladder) | {"root": root, "live": True, "server": ladder.file.server}
        return HTMLResponse(self._templates.get_template(template).render(values), status)

    async def read_at_length(self, read: Callable[[], T]) -> T:
        """For work that grows with a season. It takes turns, so that quick pages always find a thread."""
        return await anyio.to_thread.run_sync(read, limiter=self._long_readers)

    def download(self, name: str, lines: Iterator[bytes]) -> Response:
        """Made as it is sent, so it may be of any size."""

        def next_chunk() -> bytes:
            chunk = bytearray()
            while len(chunk) < _CHUNK_BYTES and (line := next(lines, None)) is not None:
                chunk += line
            return bytes(chunk)

        async def chunks() -> AsyncIterator[bytes]:
            while chunk := await self.read_at_length(next_chunk):
                yield chunk

        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return StreamingResponse(chunks(), headers=headers, media_type="text/plain")

    async def refusal(self, request: Request, error: Exception) -> Response:
        if isinstance(error, ClientDisconnect):
            error = HTTPException(400, "The upload broke off, and nothing of it was kept. Send it again.")
        elif not isinstance(error, HTTPException):
            # Only the log gets the cause, which may name paths on this machine.
            foreseen = isinstance(error, RefereeError | OSError | sqlite3.Error)
            log.error(f"Cannot answer {request.scope['path']}: {error}", exc_info=None if foreseen else error)
            error = HTTPException(503, "The server cannot do that now. Try again, and tell the organiser.")
        if is_api(request):
            return JSONResponse({"error": error.detail}, error.status_code, error.headers)
        if error.status_code == HTTPStatus.REQUEST_TIMEOUT:  # thousands may end at once, so it must be cheap
            return PlainTextResponse(error.detail, error.status_code)
        response = self.html(
            request,
            "sign_in.html" if error.status_code == 401 else "refusal.html",
            error.status_code,
            title=HTTPStatus(error.status_code).phrase.capitalize(),
            problem=error.detail,
            organiser=request.scope["path"].startswith("/organiser"),
        )
        response.headers.update(error.headers or {})
        return response


def found(value: T | None, problem: str = "There is nothing at this address.") -> T:
    if value is None:
        raise HTTPException(404, problem)
    return value


def number(text: str) -> int:
    """0 for anything but a modest number."""
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def page_of(request: Request, items: Iterable[T], size: int) -> tuple[list[T], dict[str, Any]]:
    """The items on the page that the query asks for, and the variables for the links to its neighbours."""
    page = number(request.query_params.get("page", "1")) or 1
    shown = [*islice(items, (page - 1) * size, page * size + 1)]
    return shown[:size], {"page": page, "more": len(shown) > size}
