"""Keeps a server's two child processes running: the checker, and the player that runs the scheduler.

- Bots are timed only in these children, so that no web request can delay a move.
- The three processes share nothing but files: the databases, the ladder file, and the locks.
- A child ends when its stdin does, so none outlives the server, however that dies.
- A child that ends is started again, after a pause that doubles while it keeps failing.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Literal

import orjson
import trio

from referee.errors import RefereeError
from referee.ladder.file import Ladder
from referee.ladder.tournament import Options
from referee.notices import Notify
from referee.settings import structure, to_json
from referee.tasks import task_group
from referee.text import printable_lines
from referee.web.server.background.checker import Checker
from referee.web.server.background.scheduler import Scheduler
from referee.web.server.live_contest import ladder_in_force, open_contest

Role = Literal["checker", "player"]

_CLEAN_UP_SECONDS = 10
_LONGEST_PAUSE = 30


async def keep_running(role: Role, ladder: Ladder, options: Options, notify: Notify) -> None:
    """Starts the child again whenever it ends."""
    arguments = [role, str(ladder.path), str(ladder.folder), to_json(options).decode()]
    command = [sys.executable, "-P", "-m", __name__, *arguments]
    pause = 1
    while True:
        began = trio.current_time()
        # In a session of its own, so that only the server hears Ctrl-C.
        process = await trio.lowlevel.open_process(command, stdin=subprocess.PIPE, start_new_session=True)
        assert process.stdin
        try:
            status = await process.wait()
        finally:
            with trio.move_on_after(_CLEAN_UP_SECONDS, shield=True):
                await process.stdin.aclose()
                await process.wait()
            process.kill()
        pause = 1 if trio.current_time() - began > _LONGEST_PAUSE else min(2 * pause, _LONGEST_PAUSE)
        notify(f"The {role} ended with status {status}. It starts again in {pause} s.")
        await trio.sleep(pause)


async def _work(role: str, ladder: Ladder, options: Options) -> None:
    async def follow_server() -> None:
        await trio.lowlevel.FdStream(os.dup(0)).receive_some()
        tasks.cancel_scope.cancel()

    async def await_signal() -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
            await anext(signals)
        tasks.cancel_scope.cancel()

    # The server itself reports changes to the ladder file.
    with open_contest(ladder, lambda _: None) as contest:
        async with task_group() as tasks:
            tasks.start_soon(follow_server)
            tasks.start_soon(await_signal)
            await (Checker if role == "checker" else Scheduler)(contest, options, _notify).run()


def _notify(message: str) -> None:
    # One write, since three processes share the log.
    sys.stderr.write(printable_lines(message) + "\n")


def _main(role: str, file: str, folder: str, options: str) -> None:
    try:
        trio.run(
            _work, role, ladder_in_force(Path(file), Path(folder)), structure(orjson.loads(options), Options)
        )
    except RefereeError as error:
        sys.exit(printable_lines(f"Error: {error}"))


if __name__ == "__main__":
    _main(*sys.argv[1:])
