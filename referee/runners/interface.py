"""What a ladder needs from a runner, and how its errors are retried."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol, TypeVar

import trio

from referee.bots.entrant import Entrant
from referee.errors import HostError, RefereeError
from referee.games.loading.registry import GameSpec
from referee.play.match import MatchResult, MatchSpec
from referee.sandbox.spec import Program, SandboxKind
from referee.text import Notify
from referee.wire.limits import Limits

T = TypeVar("T")

RETRY_DELAYS = (1.0, 3.0, 10.0)  # long enough in all for an engine to restart


class Runner(Protocol):
    """Raises HostError where trying again may help."""

    kind: SandboxKind
    slots: int  # how many calls to keep in flight
    cores: int  # how many matches are played at once

    async def build(self, entrant: Entrant) -> Program:
        """Raises Rejected if the bot is to blame."""

    async def try_out(self, entrant: Entrant, game: GameSpec, limits: Limits) -> None:
        """Builds it and starts it once. Raises Rejected if the bot is to blame."""

    async def play(
        self, spec: MatchSpec, entrants: Sequence[Entrant], on_progress: Callable[[int], None]
    ) -> MatchResult:
        """One whole match, on the core that came free last. Raises GameError if the game fails or hangs."""


async def retrying(attempt: Callable[[], Awaitable[T]], what: str, notify: Notify) -> T:
    """Errors of the host are never scored: the work is done again, and then the run stops."""
    for delay in RETRY_DELAYS:
        try:
            return await attempt()
        except HostError as error:
            notify(f"{error} Trying {what} again.")
            await trio.sleep(delay)
    try:
        return await attempt()
    except HostError as error:
        raise RefereeError(
            f"Gave up on {what} after {len(RETRY_DELAYS) + 1} tries: {error}\n"
            "No bot is blamed and finished matches are saved. Fix the cause and run the same command again."
        ) from None
