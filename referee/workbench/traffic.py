"""Listens in on a match's bots: their stderr as it comes, and their exact traffic into files."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

from referee.errors import InputError, os_errors_as
from referee.sandbox.interface import Running
from referee.sandbox.pipes import Stream
from referee.sandbox.process.running import RunningProcess
from referee.text import Notify, decoded, printable

_LONGEST_LINE = 16 * 1024


class Traffic:
    """Give `attach` to the match as its `on_start`, and `close` afterwards."""

    def __init__(
        self, names: Sequence[str], notify: Notify, stderr: bool, traffic: Path | None, pids: bool
    ) -> None:
        self._names = [printable(name) for name in names]
        self._notify = notify
        self._stderr = stderr
        self._traffic = traffic
        self._pids = pids
        self._starts: Counter[int] = Counter()
        self._files: dict[tuple[int, Stream], BinaryIO] = {}
        self._unfinished = [b""] * len(names)
        if traffic:
            _require_empty(traffic)

    def attach(self, bot: int, running: Running) -> None:
        self._finish(bot)
        self._starts[bot] += 1
        if self._pids and isinstance(running, RunningProcess):
            self._notify(f"{self._names[bot]} is process {running.pid}.")
        if self._traffic:
            name = re.sub(r"[^\w-]", "_", self._names[bot])[:50]
            for stream in ("stdin", "stdout"):
                file = self._traffic / f"{bot}-{name}.{self._starts[bot]}.{stream}"
                self._files[bot, stream] = file.open("wb", buffering=0)
        if self._stderr and (early := running.pipes.log.text()):  # written while it was being started
            self._show(bot, early.encode())
        if self._stderr or self._traffic:
            running.pipes.listener = partial(self._hear, bot)

    def close(self) -> None:
        for bot in self._starts:
            self._finish(bot)

    def _hear(self, bot: int, stream: Stream, data: bytes) -> None:
        if file := self._files.get((bot, stream)):
            file.write(data)
        elif stream == "stderr" and self._stderr:
            lines, newline, rest = (self._unfinished[bot] + data).rpartition(b"\n")
            if newline:
                self._show(bot, lines)
            if rest and (not data or len(rest) > _LONGEST_LINE):
                self._show(bot, rest)
                rest = b""
            self._unfinished[bot] = rest

    def _show(self, bot: int, lines: bytes) -> None:
        self._notify("\n".join(f"[{self._names[bot]}] {line}" for line in decoded(lines).split("\n")))

    def _finish(self, bot: int) -> None:
        self._hear(bot, "stderr", b"")
        for key in [key for key in self._files if key[0] == bot]:
            self._files.pop(key).close()


def _require_empty(folder: Path) -> None:
    with os_errors_as(InputError, f"--traffic: cannot use {folder}", "Choose another folder."):
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"--traffic: {folder} is not empty. Empty it, or choose another folder.")
