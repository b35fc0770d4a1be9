"""The server's log, which its three processes write to one stderr."""

import logging
from datetime import datetime

from referee.text import printable_lines

log = logging.getLogger("referee")


class _LineFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        """A message's further lines are indented, so that text from a bot cannot pass for an entry of the log."""
        time = datetime.fromtimestamp(record.created).astimezone().isoformat(timespec="seconds")
        message = printable_lines(super().format(record)).replace("\n", "\n    ")
        return f"{time} {record.levelname} {message}"


def start_logging() -> None:
    """Once in each process. Libraries are heard only from warnings up."""
    handler = logging.StreamHandler()
    handler.setFormatter(_LineFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.raiseExceptions = False  # a full disk must not turn each message into a traceback
    log.setLevel(logging.INFO)
