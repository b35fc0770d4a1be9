"""Finds out whose it is when work fails again and again, by giving the same work to a known-good bot."""

import secrets
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import attrs

from referee.bots.entrant import Entrant, enter
from referee.bots.files.source import Source
from referee.bots.recipes.languages import LANGUAGES
from referee.errors import GameError, HostBusy, HostError, RefereeError
from referee.games.chance import derive
from referee.play.match import MatchSpec
from referee.runners.interface import RETRY_DELAYS, Runner, retrying
from referee.sandbox import home
from referee.text import Notify

T = TypeVar("T")

# It plays the first legal action of any game, and needs nothing but the base image.
_CONTROL = r"""
while read -r line; do
    [[ $line =~ ^\{\"type\":\"[a-z]+\",\"id\":([0-9]+) ]] || continue
    id=${BASH_REMATCH[1]} action=
    [[ $line =~ .*\"legal\":\[(\"[^\"]*\") ]] && action=",\"action\":${BASH_REMATCH[1]}"
    echo "{\"id\":$id$action}"
done
"""


class FailsAlone(RefereeError):
    """The work failed every time, while a known-good bot did the same kind of work in between."""


class Postponed(RefereeError):
    """The host works, but has no room for this piece of work just now."""


async def persevere_with_entry(
    attempt: Callable[[], Awaitable[T]],
    what: str,
    try_out: Callable[[Entrant], Awaitable[None]],
    notify: Notify,
) -> T:
    """Retries a build, a trial or a check. Raises FailsAlone or Postponed unless the host itself is failing."""

    async def control() -> None:
        # A version of its own, since a cached build would show nothing.
        with _known_good_bot(secrets.token_hex(8)) as bot:
            await try_out(bot)

    return await _persevere(attempt, what, control, notify)


async def persevere_with_match(
    attempt: Callable[[], Awaitable[T]], what: str, runner: Runner, spec: MatchSpec, notify: Notify
) -> T:
    short = attrs.evolve(spec, key=derive(spec.key, "control"), deals=range(1))
    return await _persevere(attempt, what, partial(_play_among_good_bots, runner, short, {}), notify)


async def culprits(runner: Runner, spec: MatchSpec, entrants: Sequence[Entrant]) -> list[Entrant]:
    """For a match that fails alone: those with whom it also fails, twice, among known-good bots."""
    found = []
    for place, entrant in enumerate(entrants):
        alone = partial(_play_among_good_bots, runner, spec, {place: entrant})
        if not await _works(alone) and not await _works(alone):
            found.append(entrant)
    return found if len(found) < len(entrants) else []  # what fails with everyone is nobody's


async def _persevere(
    attempt: Callable[[], Awaitable[T]], what: str, control: Callable[[], Awaitable[None]], notify: Notify
) -> T:
    failures: list[HostError] = []
    controls: list[bool] = []

    async def watched() -> T:
        try:
            return await attempt()
        except HostError as error:
            failures.append(error)
            if len(failures) > 1:  # a single hiccup is not worth a control
                controls.append(await _works(control))
            raise

    try:
        return await retrying(watched, what, notify)
    except RefereeError:
        if len(controls) < len(RETRY_DELAYS) or not all(controls):
            raise
    if any(isinstance(failure, HostBusy) for failure in failures):
        raise Postponed(str(failures[-1]))
    raise FailsAlone(f"It fails again and again, on a host where a known-good bot works.\n{failures[-1]}")


async def _play_among_good_bots(runner: Runner, spec: MatchSpec, by_place: dict[int, Entrant]) -> None:
    with _known_good_bot("") as bot:
        await runner.play(
            spec, [by_place.get(place, bot) for place in range(spec.game.players)], lambda _: None
        )


async def _works(work: Callable[[], Awaitable[None]]) -> bool:
    try:
        await work()
    except RefereeError as error:
        return isinstance(error, GameError)  # the host did its part
    return True


@contextmanager
def _known_good_bot(version: str) -> Iterator[Entrant]:
    bare = {"bash": attrs.evolve(LANGUAGES["bash"], packages=())}
    with home.lease() as shelf:
        yield enter(
            "control", Source({"main.sh": f"# {version}{_CONTROL}".encode()}), shelf, bare, house=True
        )
