"""Starts the web server, and the two processes that time bots for it.

The main thread runs trio, which hears signals and looks after those processes. Requests are answered in a
second thread, on asyncio, since only there does Hypercorn keep one connection's failure from ending all the
others. That thread has its own view of the contest, and the two share nothing else.
"""

import asyncio
import gc
import os
import resource
import shutil
import socket
import sys
import threading
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import attrs
import hypercorn.asyncio
import trio
from hypercorn.config import Config, Sockets

from referee.errors import RefereeError, blaming
from referee.ladder.entrants import find_bots, require_known_names
from referee.ladder.file import Ladder
from referee.sandbox.opening import choose_sandbox
from referee.season.season import require_usable
from referee.store.database import make_folder, sole_writer
from referee.tasks import task_group
from referee.tournament.drawing import adopt_older
from referee.tournament.driver import Options
from referee.web.server.access import Access
from referee.web.server.app import make_app
from referee.web.server.arrivals import Arrivals, Listener
from referee.web.server.background.supervisor import keep_running
from referee.web.server.live_contest import POLL_SECONDS, open_contest
from referee.web.server.log import log, start_logging
from referee.web.server.site_cache import SiteCache
from referee.web.site.front import require_readable

_MOST_OPEN_FILES = 65_536
# A large contest's plans are a million objects, which by default are searched for cycles again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_RECEIVE_BYTES = 4 << 20  # so that most uploads can arrive whole before we have read any of them
_HEAD_SECONDS = 5  # for a request's headers to arrive
_FAREWELL_SECONDS = 1  # for answers that are under way when the server is stopped
_UNREAD_SECONDS = 60  # for a client to take any more of its answer


async def serve_ladder(ladder: Ladder, options: Options, host: str, port: int) -> None:
    """Runs until it is cancelled."""
    start_logging()
    # Never the fallback to plain processes: the house bots are about to be joined by strangers'.
    options = attrs.evolve(options, sandbox=options.sandbox or "docker")
    find_bots(ladder, log.warning)
    require_known_names(ladder)
    with blaming(ladder.path):
        for season in ladder.file.seasons:
            require_usable(season.label, ladder.file.seed)
    require_readable(ladder)
    ladder.setup.announce(log.warning)
    _allow_many_connections()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        make_folder(ladder.folder)
        stack.enter_context(sole_writer(ladder.folder / "server"))
        async with choose_sandbox(ladder.setup.sandbox, options.sandbox, [], False, log.warning):
            pass  # better to hear now that Docker is missing than at the first upload
        # This makes the databases before the children need them.
        with open_contest(ladder, lambda _: None) as contest:
            adopt_older(ladder, contest.store)
        stop = threading.Event()
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        async with task_group() as tasks:
            tasks.start_soon(
                trio.to_thread.run_sync, lambda: asyncio.run(_answer(ladder, listener, address, stop))
            )
            for role in ("checker", "player"):
                tasks.start_soon(partial(keep_running, role, ladder, options))
            try:
                await trio.sleep_forever()
            finally:
                stop.set()


async def _answer(ladder: Ladder, listener: Listener, address: str, stop: threading.Event) -> None:
    asyncio.get_running_loop().set_exception_handler(_report_connection)
    spool = ladder.folder / "server" / "spool"
    shutil.rmtree(spool, ignore_errors=True)
    make_folder(spool)
    with open_contest(ladder, log.info) as contest:
        access, site_cache = Access(contest), SiteCache(contest)
        arrivals = Arrivals(listener, ladder.folder)
        app: Any = make_app(access, arrivals, spool, site_cache)
        chores = [asyncio.create_task(chore()) for chore in (site_cache.keep_fresh, arrivals.keep_promising)]
        log.info(f"Serving {ladder.name} at {address}")
        ending = asyncio.Event()
        serving = asyncio.create_task(
            hypercorn.asyncio.serve(app, _WebConfig(listener), shutdown_trigger=ending.wait)
        )
        while not stop.is_set():
            await asyncio.sleep(POLL_SECONDS)
            if serving.done():
                raise RefereeError(f"The web server ended: {serving.exception()}. Start it again.")
        ending.set()
        # Left to itself, Hypercorn would wait for the slowest upload.
        await asyncio.wait([serving], timeout=_FAREWELL_SECONDS)
        for task in (serving, *chores):
            task.cancel()


class _WebConfig(Config):
    backlog = socket.SOMAXCONN
    keep_alive_timeout = _HEAD_SECONDS
    include_server_header = False

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self.errorlog = log.getChild("http")
        self.errorlog.setLevel("WARNING")

    def create_sockets(self) -> Sockets:
        return Sockets(secure_sockets=[], insecure_sockets=[self._listener], quic_sockets=[])


def _report_connection(_: object, context: dict[str, Any]) -> None:
    """A malformed request is no reason for a traceback."""
    error = context.get("exception")
    if not isinstance(error, asyncio.CancelledError):
        log.warning(f"A connection failed ({type(error).__name__}), and was closed.")


def _allow_many_connections() -> None:
    """Each takes a file descriptor, and the usual limit is 1,024 unless a program asks for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (_MOST_OPEN_FILES, 10_240):  # macOS may refuse more, whatever its hard limit says
        with suppress(ValueError, OSError):
            most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
            return


def _listen(host: str, port: int) -> Listener:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = Listener(
            socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN).detach()
        )
    except (OSError, UnicodeError, TypeError) as error:
        code = getattr(error, "errno", None) or 0
        cause = os.strerror(code) if code > 0 else "No such host"
        raise RefereeError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None
    # Connections inherit these.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if sys.platform == "linux":
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BYTES)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNREAD_SECONDS * 1000)
    return listener
