"""Calls to the Docker engine, off the event loop, with every failure as a HostError."""

import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import docker
import trio
from docker.errors import APIError, DockerException, NotFound
from urllib3.exceptions import HTTPError

from referee.errors import HostError
from referee.extras import require_extra
from referee.text import printable_lines

T = TypeVar("T")
# docker-py's type stubs leave out much of what the engine accepts.
Api = Any

HOME_LABEL = "referee.home"
RUN_LABEL = "referee.run"
_CALL_SECONDS = 120
# The newest whose answers we know. A newer engine keeps to it when asked.
_NEWEST_API = "1.45"
_FAILURES = (DockerException, HTTPError, OSError)


class Refused(HostError):
    """The engine answered, and the answer was no."""


class Engine:
    def __init__(self) -> None:
        self.info: dict[str, Any] = {}  # as `docker info` gives it
        self.is_podman = False
        self._version = "1.41"  # until the engine has told its own
        self._threads = threading.local()  # docker-py promises no thread safety

    @property
    def uses_selinux(self) -> bool:
        return "name=selinux" in (self.info.get("SecurityOptions") or ())

    def is_gvisor(self, runtime: str | None) -> bool:
        """For a runtime by its name, or with None for the default."""
        name = runtime or self.info.get("DefaultRuntime") or ""
        settings = (self.info.get("Runtimes") or {}).get(name) or {}
        return "runsc" in f"{name} {settings.get('path')} {settings.get('runtimeType')}"

    async def connect(self) -> None:
        if os.environ.get("DOCKER_HOST", "").startswith("ssh://"):
            require_extra("ssh", "An ssh:// engine")
        try:
            about = await self.call("connect", lambda api: api.version(api_version=False), abandon=True)
        except HostError as error:
            denied = "Permission denied" in str(error)
            remedy = "Add this user to the docker group" if denied else "Install and start Docker"
            raise HostError(
                f"No Docker engine answers ({_root_cause(error)}). {remedy}, or set DOCKER_HOST."
            ) from None
        known = min(about["ApiVersion"], _NEWEST_API, key=_in_numbers)
        self._version = max(known, about.get("MinAPIVersion") or known, key=_in_numbers)
        self._threads = threading.local()
        self.is_podman = any("Podman" in part["Name"] for part in about.get("Components") or ())
        self.info = await self.call("describe itself", lambda api: dict(api.info()), abandon=True)

    async def call(self, purpose: str, work: Callable[[Api], T], abandon: bool = False) -> T:
        """Cancellation waits for the call, so that nothing it creates is lost, unless `abandon` is set."""
        try:
            return await trio.to_thread.run_sync(lambda: work(self._api()), abandon_on_cancel=abandon)
        except APIError as error:
            raise Refused(f"Docker could not {purpose}: {printable_lines(str(error.explanation))}") from error
        except _FAILURES as error:
            raise HostError(
                f"Docker did not answer a request to {purpose} ({_root_cause(error)}). Check that it is running."
            ) from error

    async def find_image(self, name: str) -> dict[str, Any] | None:
        def inspect(api: Api) -> dict[str, Any] | None:
            with suppress(NotFound):
                return dict(api.inspect_image(name))
            return None

        return await self.call(f"look for the image {name}", inspect)

    async def remove(self, container: str, paused: bool = False) -> None:
        """Returns once none of its processes is left."""

        def remove(api: Api) -> None:
            if paused:  # gVisor cannot kill it so
                with suppress(APIError):
                    api.unpause(container)
            try:
                api.remove_container(container, force=True, v=True)
            except NotFound:
                return
            except APIError as error:
                if "already in progress" not in str(error):
                    raise

        with trio.CancelScope(shield=True):
            await self.call("remove a container", remove)

    def _api(self) -> Api:
        if not hasattr(self._threads, "api"):
            self._threads.api = docker.from_env(version=self._version, timeout=_CALL_SECONDS).api
            self._threads.api.trust_env = False  # a web proxy or CA bundle is not for the engine
        return self._threads.api


class EventFeed:
    """Follows the engine's events, to tell a bot that died from one that the host took away."""

    def __init__(self, api: Api, run: str) -> None:
        filters = {"type": "container", "event": ["kill", "oom"], "label": f"{RUN_LABEL}={run}"}
        self.broken = False
        self._seen: deque[tuple[str, str]] = deque(maxlen=1000)
        self._events = api.events(filters=filters, decode=True)
        threading.Thread(target=self._follow, daemon=True).start()

    def saw(self, action: str, container: str) -> bool:
        return (action, container) in self._seen.copy()

    def close(self) -> None:
        with suppress(*_FAILURES, AttributeError):  # docker-py trips over a stream that has ended
            self._events.close()

    def _follow(self) -> None:
        with suppress(*_FAILURES, ValueError):
            for event in self._events:
                self._seen.append((event["Action"], event["Actor"]["ID"]))
        self.broken = True


def _in_numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _root_cause(error: BaseException) -> str:
    while isinstance(deeper := error.__cause__ or error.__context__, _FAILURES):
        error = deeper
    return printable_lines(getattr(error, "strerror", None) or str(error))
