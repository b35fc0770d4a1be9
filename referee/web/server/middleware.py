"""What every request passes through: security headers, a clean early refusal, and limits on a body."""

from collections.abc import Mapping
from urllib.parse import urlsplit

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    b"content-security-policy": (
        b"default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:;"
        b" connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
    b"referrer-policy": b"same-origin",  # with no-referrer, browsers would blank the Origin of our own forms
    b"cross-origin-opener-policy": b"same-origin",
    b"cache-control": b"no-store",
}
_LINGER_SECONDS = 2
_SILENCE_SECONDS = 30
_UPLOAD_SECONDS = 600
_FORM_SECONDS = 10
_FORM_BYTES = 4096
_SLICE_BYTES = 64 << 10


def guarded(app: ASGIApp) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        unread = True

        async def noting_receive() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def discard() -> None:
            while unread:
                await noting_receive()

        async def guarding_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                given = {name for name, _ in message["headers"]}
                added = [header for header in _HEADERS.items() if header[0] not in given]
                await send({**message, "headers": [*message["headers"], *added]})
                return
            # In slices, so that each slow reader does not hold a copy of a whole page.
            body = message.get("body", b"")
            for start in range(0, len(body), _SLICE_BYTES):
                await send({**message, "body": body[start : start + _SLICE_BYTES], "more_body": True})
            if message.get("more_body"):
                return
            # The answer is out. Closing on a client that is still sending would reset the connection and
            # lose it, and Hypercorn cannot close while its queue to us is full.
            async with anyio.create_task_group() as tasks:
                with anyio.move_on_after(_LINGER_SECONDS):
                    await discard()
                tasks.start_soon(discard)
                await send({"type": "http.response.body"})
                tasks.cancel_scope.cancel()

        return await app(scope, noting_receive, guarding_send)

    return guard


def require_same_origin(headers: Mapping[str, str]) -> None:
    """A page of another site can make a browser post a form, but not make it lie in these headers."""
    if (site := headers.get("sec-fetch-site")) is not None:
        ours = site == "same-origin"
    else:  # browsers send that one only over TLS or to this machine
        try:
            ours = urlsplit(headers.get("origin", "")).netloc == (headers.get("host") or None)
        except ValueError:
            ours = False
    if not ours:
        raise HTTPException(
            403, "This form was not sent from this site. Open your team's page and send it there."
        )


async def short_form(request: Request, *names: str) -> list[str]:
    """These fields of a form that anyone may send, and that so gets little room and little time."""
    require_same_origin(request.headers)
    too_long = HTTPException(413, "That is too long for this form. Check what you pasted.")
    async with limited(request, _FORM_BYTES, too_long, _FORM_SECONDS).form(max_files=0) as form:
        return [str(form.get(name, "")).strip() for name in names]


def limited(
    request: Request, most_bytes: int, too_large: HTTPException, seconds: int = _UPLOAD_SECONDS
) -> Request:
    """The same request, whose body is cut off once it is too large or too slow, whatever length it declared."""
    declared = request.headers.get("content-length", "0")
    if not declared.isdecimal() or len(declared) > 18 or int(declared) > most_bytes:
        raise too_large
    received, deadline = 0, anyio.current_time() + seconds

    async def receive() -> Message:
        nonlocal received
        with anyio.move_on_after(min(deadline - anyio.current_time(), _SILENCE_SECONDS)):
            message = await request.receive()
            received += len(message.get("body", b""))
            if received > most_bytes:
                raise too_large
            return message
        raise HTTPException(408, "What you were sending stalled, and nothing of it was kept. Send it again.")

    return Request(request.scope, receive)
