"""What a contestant's commands share: a set-up with or without a ladder file, and bots given by path or name."""

import os
import secrets
import shlex
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from itertools import chain, count
from pathlib import Path

import attrs

from referee.bots.advice.messages import build_advice
from referee.bots.entrant import Entrant, take_in
from referee.bots.files.intake import bot_name
from referee.errors import InputError, Rejected
from referee.games.chance import KEY_BYTES, derive
from referee.games.loading.registry import GameSpec
from referee.ladder.entrants import NamedBot
from referee.ladder.file import Ladder
from referee.play.seat import Venue
from referee.play.setup import Setup, set_up
from referee.runners.interface import Runner
from referee.sandbox import home
from referee.sandbox.opening import choose_sandbox
from referee.sandbox.spec import SandboxKind, SandboxSpec
from referee.settings import suggestion
from referee.tasks import gather
from referee.text import Notify, printable
from referee.wire.limits import Limits
from referee.workbench.roster import Roster


def friendly_setup(ladder: Ladder | None, players: int | None = None) -> Setup:
    """The ladder file's, or else Savanna with the defaults, on duplicate deals. `players` sets the seats."""
    if ladder is None:
        return set_up(GameSpec("savanna", players or 2), Limits(), SandboxSpec("docker"), duplicate=True)
    given = ladder.setup
    game = attrs.evolve(given.game_spec, players=players or given.game.players, extras=given.extras)
    return set_up(game, given.limits, given.sandbox, duplicate=True)


def setup_seating(
    ladder: Ladder | None, bots: int, players: int | None = None, roster: Roster | None = None
) -> Setup:
    """For a command that names a bot for each seat."""
    chosen = (roster and roster.setup()) or friendly_setup(ladder, players or (None if ladder else bots))
    if chosen.game.players != bots:
        whose = ladder.path if ladder and not players else "With --players, the game"
        raise InputError(
            f"{whose} has {chosen.game.players} seats at a table,"
            f" and you have filled {bots}. Name a bot for each seat; the same one may come twice."
        )
    return chosen


def friendly_key(seed: str | None) -> bytes:
    """Unlike a ladder's, these deals stay the same when a bot changes."""
    return secrets.token_bytes(KEY_BYTES) if seed is None else derive(os.fsencode(seed), "practice")


@contextmanager
def entering(bots: Sequence[str], setup: Setup, roster: Roster | None = None) -> Iterator[list[Entrant]]:
    """Each with a name of its own. Only a house bot given by its name is trusted."""
    found = [_find(bot, setup, roster) for bot in bots]
    wanted = [bot for bot in found if isinstance(bot, NamedBot)]
    with home.lease() as shelf:
        read: dict[tuple[Path, bool], Entrant] = {}
        entrants: list[Entrant] = []
        for bot in found:
            if isinstance(bot, str):
                assert roster
                entrants.append(_beside(entrants, roster.entrant(bot, shelf), bot))
                continue
            if (bot.path, bot.house) not in read:
                read[bot.path, bot.house] = _take_in(bot, shelf, setup)
            entrant = read[bot.path, bot.house].with_arguments(bot.arguments)
            # Two versions are often in folders of one name, and then their paths tell them apart.
            namesakes = {other.path for other in wanted if bot_name(other.path) == entrant.name}
            stem = printable(os.path.normpath(bot.name)) if len(namesakes) > 1 else entrant.name
            stem += printable("".join(f" {shlex.quote(word)}" for word in bot.arguments))
            entrants.append(_beside(entrants, entrant, stem))
        yield entrants


def _beside(others: Sequence[Entrant], entrant: Entrant, stem: str) -> Entrant:
    names = chain([stem], (f"{stem}#{copy}" for copy in count(2)))
    return attrs.evolve(entrant, name=next(name for name in names if all(one.name != name for one in others)))


def _find(bot: str, setup: Setup, roster: Roster | None) -> NamedBot | str:
    """A bot's files, or an entrant's name. Only a season's entrant comes before a path or a house bot.

    Unless the whole is a path or a name, the words after the first are arguments, quoted as in a shell.
    """
    has_files = os.path.lexists(bot) or bot in setup.house_bots()
    if roster and (roster.season or not has_files) and bot in roster.names():
        return bot
    try:
        given, *arguments = [bot] if os.path.lexists(bot) else shlex.split(bot) or [""]
    except ValueError:
        raise InputError(
            f"There is no bot at {printable(bot)}. If those are a bot's arguments, close the quote in them."
        ) from None
    if os.path.lexists(given):
        return NamedBot(given, Path(given), False, tuple(arguments))
    if given in (house_bots := setup.house_bots()):
        return NamedBot(given, house_bots[given], True, tuple(arguments))
    names = roster.names() if roster else ()
    raise InputError(
        f"There is no bot at {printable(bot) or 'an empty path'}. Give a folder, a source file or an archive,"
        f" or a house bot's name: {', '.join(house_bots)}."
        + (" Arguments may follow; a path with spaces then needs quotes of its own." if arguments else "")
        + (f" An entrant's name will do too. {suggestion(bot, names)}" if names else "")
    )


def _take_in(bot: NamedBot, shelf: Path, setup: Setup) -> Entrant:
    try:
        return take_in(bot.path, shelf, setup.sandbox.languages, bot.house, limits=setup.sandbox.submissions)
    except Rejected as reason:
        raise Rejected(f"{printable(bot.name)}: {reason}") from None


@contextmanager
def naming_failure(entrant: Entrant, setup: Setup) -> Iterator[None]:
    """Says which bot did not build or start."""
    try:
        yield
    except Rejected as reason:
        advice = build_advice(str(reason), setup.sandbox.languages.get(entrant.recipe.language))
        raise Rejected("\n".join([f"{printable(entrant.name)} cannot play. {reason}", *advice])) from None


@asynccontextmanager
async def open_venue(
    setup: Setup, entrants: Sequence[Entrant], asked: SandboxKind | None, notify: Notify
) -> AsyncIterator[Venue]:
    recipes, trusted = [entrant.recipe for entrant in entrants], all(entrant.house for entrant in entrants)
    async with choose_sandbox(setup.sandbox, asked, recipes, trusted, notify) as sandbox:
        # Any core, so that two commands at once are unlikely to share one.
        core = secrets.choice(await sandbox.cores())
        yield Venue(setup.game, setup.limits, sandbox, core)


async def prepare_all(entrants: Sequence[Entrant], setup: Setup, runner: Runner) -> None:
    """With a trial start, so that a bot that cannot start says so once, and does not forfeit game after game."""

    async def prepare(entrant: Entrant) -> None:
        with naming_failure(entrant, setup):
            if entrant.house:
                await runner.build(entrant)
            else:
                await runner.try_out(entrant, setup.game_spec, setup.limits)

    await gather(prepare, entrants, runner.slots + 1)
