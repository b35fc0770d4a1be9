"""Is the clock fair? Moves of 100 ms with no bank, in Docker, beside a spinning rival and a busy host.

Words after the command choose among the rows: `idle`, `compute`, `thread`, `children`, `overruns` and `staller`.
"""

import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import attrs
import trio

from referee.bots.files.source import Source
from referee.bots.recipes.recipe import recipe_for
from referee.games.loading.registry import GameSpec, load_game
from referee.play.leg import Listeners, play_leg
from referee.play.records import Played
from referee.play.seat import Venue
from referee.sandbox.interface import Running, Sandbox, pin
from referee.sandbox.opening import open_sandbox
from referee.sandbox.pipes import Stream
from referee.sandbox.spec import SandboxSpec
from referee.wire.limits import Limits

LIMITS = Limits(move_ms=100, bank_ms=0)
MOVES = 500
STALLS = 9
OVERRUNS = 30
_SOURCE = Source({"main.py": Path(__file__).with_name("clock_bot.py").read_bytes()})


@attrs.define
class Tally:
    moves: int = 0
    faults: Counter[str] = attrs.Factory(Counter)
    log: bytes = b""


async def play(sandbox: Sandbox, habit: str, rival: str, deals: int, tally: Tally) -> Tally:
    """One leg, counting for the bot in seat 0."""
    built = await sandbox.build(_SOURCE, recipe_for(_SOURCE, sandbox.spec.languages))
    programs = [attrs.evolve(built, command=(*built.command, *words.split())) for words in (habit, rival)]
    core, games = (await sandbox.cores())[0], list[Played]()
    pin(0, core)

    def listen(stream: Stream, data: bytes) -> None:
        tally.moves += stream == "stdin" and data.startswith(b'{"type":"act"')
        tally.log += data if stream == "stderr" else b""

    def started(seat: int, running: Running) -> None:
        running.pipes.listener = None if seat else listen

    venue = Venue(load_game(GameSpec("savanna", 2)), LIMITS, sandbox, core)
    await play_leg(
        venue, programs, b"clock", 0, range(deals), True, Listeners(started, lambda *_: None, games.append)
    )
    tally.faults.update(f"{'rival ' * fault.seat}{fault.cause}" for game in games for fault in game.forfeits)
    return tally


@contextmanager
def busy_host() -> Iterator[None]:
    spin = "import os, signal\nos.sched_setaffinity(0, range(os.cpu_count()))\nsignal.alarm(3600)\nwhile True: pass"
    processes = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(4)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


async def share_beside_a_spinner(sandbox: Sandbox) -> None:
    cpu = {}
    for rival in ("quiet 0", "spin 0"):
        log = (await play(sandbox, "watch 50", rival, 10, Tally())).log
        cpu[rival] = statistics.mean(map(float, log.split()))
    share = cpu["spin 0"] / cpu["quiet 0"]
    print(f"Idle host: a bot that watches the clock gets {share:.1%} of its CPU beside a spinner", flush=True)


async def count_faults(sandbox: Sandbox, host: str, habit: str, moves: int, deals: int) -> None:
    tally = Tally()
    with busy_host() if host == "Busy" else nullcontext():
        while tally.moves < moves:
            await play(sandbox, habit, "spin 0", deals, tally)
    print(f"{host} host, {habit} ms: {tally.moves} moves, faults {dict(tally.faults)}", flush=True)


async def main() -> None:
    async with open_sandbox(SandboxSpec("docker"), print) as sandbox:
        busy, idle = partial(count_faults, sandbox, "Busy"), partial(count_faults, sandbox, "Idle")
        rows: dict[str, list[Callable[[], Awaitable[None]]]] = {
            "idle": [partial(share_beside_a_spinner, sandbox)],
            **{
                habit: [partial(busy, f"{habit} 50", MOVES, 7)] for habit in ("compute", "thread", "children")
            },
            "overruns": [partial(busy, habit, OVERRUNS, 3) for habit in ("compute 110", "sleep 150")],
            "staller": [partial(host, "stall 60000", STALLS, 3) for host in (idle, busy)],
        }
        for name in sys.argv[1:] or rows:
            for row in rows[name]:
                await row()


if __name__ == "__main__":
    trio.run(main)
