"""Talks to a server's API."""

import ipaddress
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import urlsplit

import attrs
import requests
from attrs import frozen

from referee.admission.check import Step
from referee.bots.files.limits import DEFAULT_LIMITS
from referee.errors import HostError, InputError, RefereeError
from referee.settings import parse_line, restore
from referee.text import printable, shortened
from referee.web.server.advice import CheckFault

T = TypeVar("T")

_TIMEOUT_SECONDS = 120
_PIECE_BYTES = 64 << 10
_MOST_ANSWER_PIECES = 256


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
        with self._asking(path, query=query) as answer:
            if not answer.headers.get("Content-Disposition"):
                raise self._stranger(answer.status_code)
            yield from answer.iter_content(_PIECE_BYTES)

    def _call(self, path: str, shape: type[T], body: bytes | None = None) -> T:
        with self._asking(path, body) as answer:
            try:
                return restore(_data_in(answer), shape)
            except InputError:
                raise self._stranger(answer.status_code) from None

    @contextmanager
    def _asking(
        self, path: str, body: bytes | None = None, query: dict[str, str | None] | None = None
    ) -> Iterator[requests.Response]:
        trusted = ssl.get_default_verify_paths()  # the system's, which has a university's own authority too
        try:
            with requests.Session() as session:
                # The environment's proxy is for other machines, and need not see a token that stays on this one.
                session.trust_env = not is_local(self.address)
                with session.request(
                    "GET" if body is None else "POST",
                    f"{self.address}/api/v1/{path}",
                    {
                        key: value.encode(errors="replace")
                        for key, value in (query or {}).items()
                        if value is not None
                    },
                    body,
                    {"User-Agent": "referee"},
                    auth=self._signed,  # as a plain header, the token would give way to a login in .netrc
                    timeout=_TIMEOUT_SECONDS,
                    allow_redirects=False,  # the token goes only where it was sent
                    stream=True,
                    verify=trusted.cafile or True,
                ) as answer:
                    if answer.status_code >= 300:
                        raise self._refused(answer)
                    yield answer
        except (OSError, ValueError) as error:
            cause: BaseException = error
            while cause.__context__:  # the innermost says it most plainly
                cause = cause.__context__
            raise HostError(
                f"No answer from {self.address}: {printable(str(cause))}. Check the address, and try again."
            ) from None

    def _signed(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self.token}"
        return request

    def _refused(self, answer: requests.Response) -> RefereeError:
        if answer.status_code < 400:
            target = printable(shortened(answer.headers.get("Location", "elsewhere"), 200))
            return RefereeError(
                f"{self.address} redirects to {target}, where the token was not sent."
                " If you trust that site, give its address instead."
            )
        if problem := _data_in(answer).get("error"):
            return (HostError if answer.status_code >= 500 else RefereeError)(printable(str(problem)))
        return self._stranger(answer.status_code)

    def _stranger(self, status: int) -> RefereeError:
        return (HostError if status >= 500 else RefereeError)(
            f"{self.address} answered with status {status}, but not as a referee server does."
            " Give the address of the leaderboard. If that is what you gave, tell the organiser."
        )


def _data_in(answer: requests.Response) -> dict[str, Any]:
    return parse_line(b"".join(islice(answer.iter_content(_PIECE_BYTES), _MOST_ANSWER_PIECES)))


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
