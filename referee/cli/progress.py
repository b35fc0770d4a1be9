"""A progress bar with the time left, or in a log an occasional line."""

import sys
from typing import Any

from tqdm import tqdm

from referee.cli.common import notify
from referee.text import duration

_FORMAT = "{percentage:3.0f}% |{bar:30}| {n:,}/{total:,} games, {remaining} left"
_STYLE = {"bar_format": _FORMAT, "position": 0, "leave": False, "smoothing": 0, "miniters": 0, "delay": 1}
_LOG_SECONDS = 15


class _Lines:
    """A file that takes each drawing of a bar as a line."""

    def write(self, drawing: str) -> None:
        if drawing.strip():
            notify(drawing.strip())


class ProgressBar:
    _bar: "tqdm[Any] | None" = None

    def __call__(self, done: int, total: int) -> None:
        # A season that was planned again starts anew.
        if self._bar is None or (self._bar.disable and not done):
            log = {"file": _Lines(), "mininterval": _LOG_SECONDS, "ascii": ".#"}
            style: Any = _STYLE if sys.stderr.isatty() else _STYLE | log
            self._bar = tqdm(total=total, **style)
        if not self._bar.disable:
            self._bar.total = total
            self._bar.update(done - self._bar.n)
            if done == total:
                seconds = self._bar.format_dict["elapsed"]
                self._bar.close()
                notify(f"Played {total:,} games in {duration(seconds)}.")
