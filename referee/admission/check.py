"""Is a bot fit to enter? The named steps that `referee check` and the upload server show.

A step fails only for what would cost the bot games in this contest. Anything else is a warning.
"""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import attrs
import trio
from attrs import field, frozen

from referee.admission.check_session import EXIT_SECONDS, FaultedGames, Session, play_session
from referee.admission.trial import require_no_rival, try_out
from referee.bots.advice.description import Description, describe
from referee.bots.advice.messages import build_advice, is_missing_something
from referee.bots.entrant import Entrant
from referee.bots.files.limits import MIB
from referee.bots.files.reader import read_capped
from referee.bots.recipes.code import listed
from referee.bots.recipes.languages import Language
from referee.bots.recipes.needs import Needs, Pins
from referee.errors import InputError, Rejected
from referee.games import Game
from referee.games.loading.registry import GameSpec, load_game
from referee.play.diagnosis import memory_advice
from referee.play.seat import Venue
from referee.sandbox.interface import Ending, Sandbox
from referee.sandbox.programs import Programs
from referee.sandbox.spec import Program
from referee.text import counted, printable_lines
from referee.wire.limits import Limits

_GAMES_IN_ONE_PROCESS = 3
_OTHER_SIZES = (2, 4, 6, 3, 5)  # the first two that the game allows
_ON_THE_HOST = (
    "As a plain process it has only this machine's own tools and libraries, and nothing is fetched."
    " Install what is missing here, as with `python3 -m pip install -r requirements.txt`, or use Docker."
)


@frozen
class Step:
    name: str
    passed: bool
    detail: str = field(converter=printable_lines)  # may have several lines
    warning: bool = False  # it passed, but the bot's author should read this


async def check_bot(
    entrant: Entrant,
    game: GameSpec,
    limits: Limits,
    sandbox: Sandbox,
    core: int,
    deals: int,
    on_built: Callable[[Program], None] | None = None,
    on_fault: Callable[[FaultedGames], None] | None = None,
) -> AsyncIterator[Step]:
    """The bot is fit if every step passes. Steps end at its first fault, since later ones would repeat it.

    No bot is running while a step is yielded. Raises RefereeError only if the bot is not to blame.
    One process plays `deals` games in a real match.
    `on_fault` is called before the step that fails by a fault in a game.
    """
    language = sandbox.spec.languages.get(entrant.recipe.language)
    venue, programs = Venue(load_game(game), limits, sandbox, core), Programs(sandbox)
    try:
        await require_no_rival(entrant, sandbox.spec, partial(try_out, programs, venue))
        found = await trio.to_thread.run_sync(_described, entrant, sandbox)
    except Rejected as reason:
        yield Step("files", False, str(reason))
        return
    yield Step("files", True, found.chosen)
    for text in found.warnings:
        yield _warning("files", text)
    if sandbox.spec.kind == "process" and entrant.recipe.needs != Needs():
        yield _warning("packages", "Nothing is fetched for a plain process: it uses this machine's own.")
    try:
        program = await programs.build(entrant)
    except Rejected as reason:
        told = "\n".join([str(reason), *build_advice(str(reason), language)])
        yield _with_advice(Step("build", False, told), found, sandbox)
        return
    if on_built:
        on_built(program)
    for step in _packages(program.pins):
        yield step
    yield Step("build", True, f"version {entrant.digest[:8]}")

    sessions = [own := await play_session(program, venue, _GAMES_IN_ONE_PROCESS, deals)]
    if on_fault and own.fault and own.played:
        on_fault(FaultedGames(own.seat, own.seed, own.deal_keys, own.played))
    for step in _own_table_steps(own, game.players):
        yield _with_advice(step, found, sandbox)
    if own.fault:
        return
    for other in islice(_other_tables(game), 2):
        session = await play_session(program, attrs.evolve(venue, game=other), 1)
        step = _legal_play(session, other.players)
        if session.fault:
            yield _warning(
                step.name, f"This contest has {game.players} seats, so it can enter.\n{step.detail}"
            )
            break
        sessions.append(session)
        yield step
    yield _time(sessions, limits)
    yield _memory(own, deals, limits, language)


def _warning(name: str, detail: str) -> Step:
    return Step(name, True, detail, warning=True)


def _described(entrant: Entrant, sandbox: Sandbox) -> Description:
    source = entrant.source()
    return read_capped(source.size // MIB, describe, source, sandbox.spec.languages)


def _packages(pins: Pins | None) -> Iterator[Step]:
    if pins is None:
        return
    yield from (_warning("packages", text) for text in pins.warnings)
    if fetched := [*pins.wheels, *pins.crates, *pins.debian]:
        yield Step("packages", True, listed(fetched))
    elif not pins.warnings:
        yield Step("packages", True, "its language's image has them all, so its own versions are used")


def _with_advice(step: Step, found: Description, sandbox: Sandbox) -> Step:
    if step.passed:
        return step
    advice = list(found.on_failure) if step.name in ("build", "start") else []
    if sandbox.spec.kind == "process" and is_missing_something(step.detail):
        advice.append(_ON_THE_HOST)
    return attrs.evolve(step, detail="\n".join([step.detail, *advice]))


def _other_tables(spec: GameSpec) -> Iterator[Game]:
    for players in _OTHER_SIZES:
        if players != spec.players:
            try:
                yield load_game(attrs.evolve(spec, players=players))
            except InputError:
                continue


def _own_table_steps(session: Session, players: int) -> Iterator[Step]:
    if session.start is None:
        yield Step("start", False, f"It did not answer hello: {session.fault}")
        return
    yield Step("start", True, f"answered hello in {_ms(session.start)}")
    if not session.games:
        yield _legal_play(session, players)
        return
    yield Step(f"legal play at {players} seats", True, "a whole game against random moves")
    name = "several games in one process"
    if session.ending is None:
        yield Step(
            name,
            False,
            f"In game {session.games + 1}: {session.fault}\n"
            "The fault is in a rare position, or in something kept from the game before: reset at game_over.",
        )
        return
    yield Step(name, True, _played(session))
    yield _exit(session.ending)


def _legal_play(session: Session, players: int) -> Step:
    detail = f"In game {session.games + 1}: {session.fault}" if session.fault else _played(session)
    return Step(f"legal play at {players} seats", not session.fault, detail)


def _played(session: Session) -> str:
    return f"{counted(session.games, 'game')}, {counted(session.moves, 'move')}"


def _exit(ending: Ending) -> Step:
    name = "exit at end of input"
    if ending.status is None:
        return _warning(
            name,
            f"It was still running {EXIT_SECONDS} s after its input ended.\n"
            "Leave the loop when reading a line gives end of file, and stop any other threads.",
        )
    return Step(name, True, f"status {ending.status}" + (", which costs it nothing" if ending.status else ""))


def _time(sessions: Sequence[Session], limits: Limits) -> Step:
    mean = sum(each.thinking for each in sessions) / max(sum(each.moves for each in sessions), 1)
    bank = max(each.most_bank for each in sessions)
    detail = (
        f"moves took {_ms(mean)} on average and at most {_ms(max(each.slowest for each in sessions))},"
        f" of {limits.move_ms:,} ms; a game took at most {_ms(bank)} of the bank's {limits.bank_ms:,}"
    )
    if bank * 1000 > limits.bank_ms / 2:
        detail += "\nThat is close: on a slower machine it may run out of time."
    return Step("time", True, detail)


def _memory(session: Session, deals: int, limits: Limits, language: Language | None) -> Step:
    if not session.memory_mb:
        return Step("memory", True, f"not measurable here; the limit is {limits.memory_mb:,} MiB")
    detail = f"{session.memory_mb[-1]:,.0f} MiB of {limits.memory_mb:,}"
    advice = "\n".join(memory_advice(language))
    # Possible only as a plain process. A cgroup may overshoot a little.
    if session.memory_mb[-1] > limits.memory_mb + 1:
        return Step("memory", False, f"It used {detail}, so a sandbox would kill it.\n{advice}")
    if (last := session.runs_out_in(limits.memory_mb)) <= deals:
        return _warning(
            "memory",
            f"It used {detail} after {counted(session.games, 'game')}, and grows by {session.growth_mb:,.1f} MiB"
            f" a game.\nAt that rate it will run out in about game {last:,.0f}, and a match has {deals:,} in a row."
            f"\n{advice}",
        )
    return Step("memory", True, detail)


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{2 if 0 < seconds < 0.01 else 0}f} ms"
