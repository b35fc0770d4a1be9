"""Notices a match process that has hung or crashed, and finds out whether the game did it.

A working process sends a pulse from its event loop. Game code runs on that loop, so a game that hangs, in Python
or in C, silences it. Only then is its stack asked for, which is why the time limit costs a move nothing.
"""

import faulthandler
import os
import re
import signal
import time
from contextlib import suppress
from pathlib import Path

import trio

import referee
from referee.errors import GameError
from referee.games.loading.folder import as_written
from referee.sandbox.meter import ThreadMeter

GAME_SECONDS = 30  # for one call into a game's code, or for loading it
_START_SECONDS = 30  # until its first pulse, when no game has been loaded yet
_TICK_SECONDS = 0.5
_DUMP_SECONDS = 5
_BEAT = b"\0"
_PACKAGE = Path(referee.__file__).parent
_GAME_DOORS = (f"{_PACKAGE}/games/", f"{_PACKAGE}/play/umpire.py")
_FRAME = re.compile(r'File "(.*)", line (\d+)')
_CUT_SHORT = "\n  ..."  # only a game recurses so deeply that the dump has no room for our frames


class GameHung(GameError):
    """The game's code passed its time limit."""


class Pulse(trio.abc.Instrument):
    """For the match process. Its stack goes down the same pipe, with no need for Python code to run."""

    def __init__(self, fd: int) -> None:
        os.set_inheritable(fd, False)
        os.set_blocking(fd, False)
        faulthandler.enable(fd)
        faulthandler.register(signal.SIGUSR1, fd)
        self._fd = fd
        self._due = 0.0

    def after_io_wait(self, timeout: float) -> None:
        if (now := time.monotonic()) > self._due:
            self._due = now + _TICK_SECONDS / 2
            with suppress(OSError):  # the parent has gone
                os.write(self._fd, _BEAT)


class Watchdog:
    """For the process's parent, which reads the far end of its Pulse."""

    def __init__(self, pid: int, pulse: int) -> None:
        os.set_blocking(pulse, False)
        self._pid = pid
        self._pulse = pulse
        self._meter = ThreadMeter.open(Path(f"/proc/{pid}/schedstat"))
        self._dump, self._started = b"", False

    async def await_hang(self) -> None:
        """Returns once it has been silent for too long, not counting its waits for a core or our own stalls."""
        silence, waited = 0.0, self._waited()
        while silence < (GAME_SECONDS if self._started else _START_SECONDS):
            await trio.sleep(_TICK_SECONDS)
            before, waited = waited, self._waited()
            silence = 0.0 if self._listen() else max(silence + _TICK_SECONDS - (waited - before), 0.0)
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGUSR1)

    async def place_in_game(self) -> str | None:
        """The file and line at which it hung or crashed. None unless that was in the game's code."""
        with trio.move_on_after(_DUMP_SECONDS) as patience:
            while self._listen() != b"":
                if self._dump:
                    patience.deadline = min(patience.deadline, trio.current_time() + 2 * _TICK_SECONDS)
                await trio.lowlevel.wait_readable(self._pulse)
        for stack in self._dump.decode(errors="replace").split("\n\n"):
            frames = _FRAME.findall(stack)
            if _CUT_SHORT in stack or any(file.startswith(_GAME_DOORS) for file, _ in frames):
                libraries = (os.path.dirname(os.__file__), str(_PACKAGE))
                file, line = next(
                    (frame for frame in frames if not frame[0].startswith(libraries)), frames[0]
                )
                return f"{as_written(file) or file}, line {line}"
        return None

    def close(self) -> None:
        os.close(self._pulse)
        if self._meter:
            self._meter.close()

    def _listen(self) -> bytes | None:
        """None if nothing has come, and b"" once the process has gone."""
        try:
            data = os.read(self._pulse, 1 << 16)
        except BlockingIOError:
            return None
        self._started = True
        self._dump += data.replace(_BEAT, b"")
        return data

    def _waited(self) -> float:
        return self._meter.read()[1] if self._meter else 0.0
