"""Talks to a server's API, with the standard library alone."""

import http.client
import ipaddress
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import urlencode, urlsplit

import attrs
import orjson
from attrs import frozen

from referee.admission.check import Step
from referee.bots.files.limits import DEFAULT_LIMITS
from referee.errors import HostError, InputError, RefereeError
from referee.settings import restore
from referee.text import printable, shortened
from referee.web.server.advice import CheckFault

T = TypeVar("T")

_TIMEOUT_SECONDS = 120
_MOST_ANSWER_BYTES = 16 << 20


@frozen
class TeamStatus:
    team: str
    ladder: str
    upload_mb: int
    size_mb: int = DEFAULT_LIMITS.size_mb
    files: int = DEFAULT_LIMITS.files


@frozen
class Receipt:
    team: str
    version: int
    received: str
    digest: str | None
    state: str
    season: str | None
    late: bool
    current: int | None
    steps: list[Step]
    fault: CheckFault | None = None


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the token to wherever it points."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


@frozen
class Client:
    """Raises HostError where trying again may help."""

    address: str
    token: str = attrs.field(repr=False)

    def team(self) -> TeamStatus:
        return self._call("team", TeamStatus)

    def upload(self, archive: bytes) -> Receipt:
        return self._call("uploads?name=bot.tar.gz", Receipt, archive)

    def status(self, version: int) -> Receipt:
        return self._call(f"uploads/{version}", Receipt)

    def download(self, path: str, **query: str | None) -> Iterator[bytes]:
        """A file, piece by piece. A query's None is left out."""
        given = urlencode({key: value for key, value in query.items() if value is not None}, errors="replace")
        with self._asking(f"{path}?{given}") as answer:
            if not answer.headers.get("Content-Disposition"):
                raise self._stranger(answer.status)
            while piece := answer.read(1 << 16):
                yield piece

    def _call(self, path: str, shape: type[T], body: bytes | None = None) -> T:
        with self._asking(path, body) as answer:
            content = answer.read(_MOST_ANSWER_BYTES)
        try:
            return restore(orjson.loads(content), shape)
        except (ValueError, InputError):
            raise self._stranger(answer.status) from None

    @contextmanager
    def _asking(self, path: str, body: bytes | None = None) -> Iterator[http.client.HTTPResponse]:
        headers = {"Authorization": f"Bearer {self.token}", "User-Agent": "referee"}
        if body is not None:
            headers["Content-Type"] = "application/octet-stream"
        request = urllib.request.Request(f"{self.address}/api/v1/{path}", body, headers)
        # The environment's proxy is for other machines, and need not see a token that stays on this one.
        proxies = urllib.request.ProxyHandler({} if is_local(self.address) else None)
        opener = urllib.request.build_opener(_NoRedirects, proxies)
        try:
            try:
                with opener.open(request, timeout=_TIMEOUT_SECONDS) as answer:
                    yield answer
            except urllib.error.HTTPError as refusal:
                with refusal:
                    raise self._refused(refusal) from None
        except (OSError, http.client.HTTPException) as error:
            cause = printable(str(getattr(error, "reason", error)))
            raise HostError(
                f"No answer from {self.address}: {cause}. Check the address, and try again."
            ) from None

    def _refused(self, refusal: urllib.error.HTTPError) -> RefereeError:
        if refusal.code < 400:
            target = printable(shortened(refusal.headers.get("Location", "elsewhere"), 200))
            return RefereeError(
                f"{self.address} redirects to {target}, where the token was not sent."
                " If you trust that site, give its address instead."
            )
        try:
            problem = printable(str(orjson.loads(refusal.read(_MOST_ANSWER_BYTES))["error"]))
        except (ValueError, KeyError, TypeError):
            return self._stranger(refusal.code)
        return (HostError if refusal.code >= 500 else RefereeError)(problem)

    def _stranger(self, status: int) -> RefereeError:
        return (HostError if status >= 500 else RefereeError)(
            f"{self.address} answered with status {status}, but not as a referee server does."
            " Give the address of the leaderboard. If that is what you gave, tell the organiser."
        )


def site_address(given: str, option: str) -> str:
    """The top of the site, from the address of the leaderboard or of the team's page."""
    try:
        parts = urlsplit(given.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not given.isascii() or parts.query or "@" in parts.netloc:
        # Not repeated here, since it may hold a token.
        raise InputError(
            f"{option}: give the site's address and nothing more, as in https://bots.example.org"
        )
    path = parts.path.rstrip("/").removesuffix("/team")
    return f"{parts.scheme}://{parts.netloc}{path.rpartition('/')[0] if path.endswith('.html') else path}"


def is_local(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
