"""A progress bar with the time left, or in a log an occasional line."""

import sys
import time

from referee.text import duration

_WIDTH = 30


class ProgressBar:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._began = self._shown_at = 0.0
        self._ended = False

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if not self._began or (self._ended and not done):  # a season that was planned again starts anew
            self._ended = False
            self._began, self._shown_at = now, 0.0 if self._live else now
        if self._ended:  # a worker can report its last game before the match is saved
            return
        if done == total:
            self._ended = True
            self._show(f"Played {total:,} games in {duration(now - self._began)}.", end="\n")
        elif now - self._shown_at >= (0.1 if self._live else 15):
            self._shown_at, filled = now, _WIDTH * done // total
            left = f", {duration((now - self._began) * (total - done) / done)} left" if done else ""
            bar = f"[{'#' * filled}{'.' * (_WIDTH - filled)}] {done:,}/{total:,} games{left}"
            self._show(bar, end="" if self._live else "\n")

    def _show(self, text: str, end: str) -> None:
        print(f"\r\x1b[K{text}" if self._live else text, end=end, file=sys.stderr, flush=True)
