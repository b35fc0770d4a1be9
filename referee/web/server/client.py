"""Talks to a server's API, with the standard library alone."""

import http.client
import ipaddress
import urllib.error
import urllib.request
from typing import Any, TypeVar
from urllib.parse import urlsplit

import attrs
import orjson
from attrs import frozen

from referee.admission.check import Step
from referee.errors import HostError, InputError, RefereeError
from referee.settings import structure
from referee.text import printable, shortened

T = TypeVar("T")

_TIMEOUT_SECONDS = 120
_MOST_ANSWER_BYTES = 16 << 20


@frozen
class TeamStatus:
    team: str
    ladder: str
    upload_mb: int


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

    def _call(self, path: str, shape: type[T], body: bytes | None = None) -> T:
        headers = {"Authorization": f"Bearer {self.token}", "User-Agent": "referee"}
        if body is not None:
            headers["Content-Type"] = "application/octet-stream"
        request = urllib.request.Request(f"{self.address}/api/v1/{path}", body, headers)
        # The environment's proxy is for other machines, and need not see a token that stays on this one.
        proxies = urllib.request.ProxyHandler({} if is_local(self.address) else None)
        try:
            try:
                answer = urllib.request.build_opener(_NoRedirects, proxies).open(
                    request, timeout=_TIMEOUT_SECONDS
                )
            except urllib.error.HTTPError as refusal:
                answer = refusal
            with answer:
                content = answer.read(_MOST_ANSWER_BYTES)
        except (OSError, http.client.HTTPException) as error:
            cause = printable(str(getattr(error, "reason", error)))
            raise HostError(
                f"No answer from {self.address}: {cause}. Check the address, and try again."
            ) from None
        if 300 <= answer.status < 400:
            target = printable(shortened(answer.headers.get("Location", "elsewhere"), 200))
            raise RefereeError(
                f"{self.address} redirects to {target}, where the token was not sent."
                " If you trust that site, give its address to --to."
            )
        return self._understood(answer.status, content, shape)

    def _understood(self, status: int, content: bytes, shape: type[T]) -> T:
        failure = HostError if status >= 500 else RefereeError
        try:
            data = orjson.loads(content)
            if status >= 400:
                raise failure(printable(str(data["error"])))
            known = _known(data, shape)
            if "steps" in known:
                known["steps"] = [_known(step, Step) for step in known["steps"]]
            return structure(known, shape)
        except (ValueError, KeyError, TypeError, InputError):
            raise failure(
                f"{self.address} answered with status {status}, but not as a referee server does."
                " Give --to the address of the leaderboard. If it is right, tell the organiser."
            ) from None


def _known(data: Any, shape: Any) -> dict[str, Any]:
    """A newer server may say more."""
    return {key: data[key] for key in attrs.fields_dict(shape)}


def site_address(given: str) -> str:
    """The top of the site, from the address of the leaderboard or of the team's page."""
    try:
        parts = urlsplit(given.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not given.isascii() or parts.query or "@" in parts.netloc:
        # Not repeated here, since it may hold a token.
        raise InputError("--to: give the site's address and nothing more, as in https://bots.example.org")
    path = parts.path.rstrip("/").removesuffix("/team")
    return f"{parts.scheme}://{parts.netloc}{path.rpartition('/')[0] if path.endswith('.html') else path}"


def is_local(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
