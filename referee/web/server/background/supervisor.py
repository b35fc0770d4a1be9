"""Keeps a server's two child processes running: the checker, and the player that runs the scheduler.

- Bots are timed only in these children, so that no web request can delay a move.
- The three processes share nothing but files: the databases, the ladder file, and the locks.
- A child ends when its stdin does, so none outlives the server, however that dies.
- A child that ends, or falls silent as when a game's code hangs in it, is started again,
  after a pause that doubles while it keeps failing.
"""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import orjson
import trio

from referee.errors import RefereeError
from referee.ladder.file import Ladder
from referee.ladder.in_force import ladder_in_force
from referee.settings import structure, to_json
from referee.tasks import race
from referee.tournament.driver import Options
from referee.upkeep.activity import Activity, Role, is_silent, keep_beating, write_activity
from referee.web.server.background.checker import Checker
from referee.web.server.background.scheduler import Scheduler
from referee.web.server.live_contest import open_contest
from referee.web.server.log import log, start_logging

_CLEAN_UP_SECONDS = 10
_LONGEST_PAUSE = 30
_LOOK_SECONDS = 5


async def keep_running(role: Role, ladder: Ladder, options: Options) -> None:
    """Starts the child again whenever it ends."""
    arguments = [role, str(ladder.path), str(ladder.folder), to_json(options).decode()]
    command = [sys.executable, "-P", "-m", __name__, *arguments]
    pause = 1
    write_activity(ladder.folder, role, Activity())
    while True:
        began, began_at = trio.current_time(), time.time()
        # In a session of its own, so that only the server hears Ctrl-C.
        process = await trio.lowlevel.open_process(command, stdin=subprocess.PIPE, start_new_session=True)
        assert process.stdin
        try:
            while process.poll() is None and not is_silent(ladder.folder, role, began_at):
                with trio.move_on_after(_LOOK_SECONDS):
                    await process.wait()
        finally:
            with trio.move_on_after(_CLEAN_UP_SECONDS, shield=True):
                await process.stdin.aclose()
                await process.wait()
            process.kill()
        status = await process.wait()
        pause = 1 if trio.current_time() - began > _LONGEST_PAUSE else min(2 * pause, _LONGEST_PAUSE)
        log.error("The %s ended with status %s. It starts again in %s s.", role, status, pause)
        await trio.sleep(pause)


async def _work(role: Role, ladder: Ladder, options: Options) -> None:
    async def follow_server() -> None:
        await trio.lowlevel.FdStream(os.dup(0)).receive_some()

    async def await_signal() -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
            await anext(signals)

    # The server itself reports changes to the ladder file.
    with open_contest(ladder, lambda _: None) as contest:
        activity = Activity(cluster=options.cluster)
        worker = (Checker if role == "checker" else Scheduler)(contest, options, activity)
        await race(
            follow_server, await_signal, partial(keep_beating, ladder.folder, role, activity), worker.run
        )


def _main(name: str, file: str, folder: str, options: str) -> None:
    role: Role = "checker" if name == "checker" else "player"
    start_logging()
    try:
        trio.run(
            _work, role, ladder_in_force(Path(file), Path(folder)), structure(orjson.loads(options), Options)
        )
    except RefereeError as error:
        log.error("%s", error)
        write_activity(Path(folder), role, Activity(failure=str(error)))
        sys.exit(1)


if __name__ == "__main__":
    _main(*sys.argv[1:])
