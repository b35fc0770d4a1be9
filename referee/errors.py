"""Failures that are told to a person. Each message gives the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class RefereeError(Exception):
    """The referee could not do its job. Never scored against a bot."""

    exit_status = 1

    def __str__(self) -> str:
        """With its notes, which tell of any failure that came at the same time."""
        return "\n".join([super().__str__(), *getattr(self, "__notes__", ())])


class InputError(RefereeError):
    """A wrong command line or input file."""

    exit_status = 2


class HostError(RefereeError):
    """The engine, a worker or the machine failed, so trying again may work."""


class HostBusy(HostError):
    """The machine is short of time, memory or room, so a small bot may work where a larger one fails."""


class NoImage(RefereeError):
    """A language's image cannot be had, so its bots cannot be built for now."""


class GameError(RefereeError):
    """A game's own code failed or broke the game interface."""


class Rejected(RefereeError):
    """A submission cannot enter: it is unreadable, does not build or does not start."""


class Interrupted(RefereeError):
    """Stopped by Ctrl-C or SIGTERM, after cleaning up."""

    exit_status = 130


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Puts the name of the file before any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


@contextmanager
def os_errors_as(kind: type[RefereeError], problem: str, remedy: str = "") -> Iterator[None]:
    """Puts the system's own words for an OSError between the problem and the remedy."""
    try:
        yield
    except OSError as error:
        raise kind(f"{problem}: {error.strerror or error}. {remedy}".rstrip()) from None
