"""Starts the web server and the two processes that time bots for it."""

import os
import shutil
import socket
from contextlib import ExitStack
from functools import partial
from typing import Any

import attrs
import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.typing import ConnectionState

from referee.errors import RefereeError, blaming
from referee.ladder.entrants import find_bots
from referee.ladder.file import Ladder
from referee.ladder.season import require_usable
from referee.ladder.store.database import make_folder, sole_writer
from referee.ladder.tournament import Options
from referee.notices import Notify
from referee.sandbox.opening import choose_sandbox
from referee.tasks import task_group
from referee.web.server.app import make_app
from referee.web.server.background.supervisor import keep_running
from referee.web.server.live_contest import open_contest
from referee.web.server.site_cache import SiteCache
from referee.web.server.uploads import UploadReceiver


async def serve_ladder(ladder: Ladder, options: Options, host: str, port: int, notify: Notify) -> None:
    """Runs until it is cancelled."""
    # Never the fallback to plain processes: the house bots are about to be joined by strangers'.
    options = attrs.evolve(options, sandbox=options.sandbox or "docker")
    find_bots(ladder, notify)
    with blaming(ladder.path):
        for season in ladder.file.seasons:
            require_usable(season.label, ladder.file.seed)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        make_folder(ladder.folder)
        stack.enter_context(sole_writer(ladder.folder / "server"))
        async with choose_sandbox(ladder.setup.sandbox, options.sandbox, [], False, notify):
            pass  # better to hear now that Docker is missing than at the first upload
        contest = stack.enter_context(open_contest(ladder, notify))
        contest.teams.forget_unreceipted()
        spool = ladder.folder / "server" / "spool"
        shutil.rmtree(spool, ignore_errors=True)
        make_folder(spool)
        site_cache = SiteCache(contest, notify)
        app = make_app(UploadReceiver(contest, spool, notify), site_cache, notify)
        async with task_group() as tasks:
            tasks.start_soon(site_cache.keep_fresh)
            for role in ("checker", "player"):
                tasks.start_soon(partial(keep_running, role, ladder, options, notify))
            shown = f"[{host}]" if ":" in host else host
            notify(f"Serving {ladder.name} at http://{shown}:{listener.getsockname()[1]}/")
            await _answer(app, listener, notify)


async def _answer(app: Any, listener: socket.socket, notify: Notify) -> None:
    """Hypercorn's own accept loop would let one malformed request end every team's connection."""
    config, context = Config(), WorkerContext(max_requests=None)
    config.include_server_header = False
    config.loglevel = "WARNING"

    async def converse(stream: Any) -> None:
        try:
            await TCPServer(ASGIWrapper(app), config, context, ConnectionState({}), stream).run()
        except Exception as error:
            notify(f"A connection failed ({type(error).__name__}), and was closed.")

    await trio.serve_listeners(converse, [trio.SocketListener(trio.socket.from_stdlib_socket(listener))])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except (OSError, UnicodeError, TypeError) as error:
        code = getattr(error, "errno", None) or 0
        cause = os.strerror(code) if code > 0 else "No such host"
        raise RefereeError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None
