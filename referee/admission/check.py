"""Is a bot fit to enter? The named steps that `referee check` and the upload server show."""

from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import islice

import attrs
from attrs import field, frozen

from referee.admission.check_session import EXIT_SECONDS, Session, play_session
from referee.bots.entrant import Entrant
from referee.bots.languages import Language
from referee.errors import InputError, Rejected
from referee.games import Game
from referee.games.registry import GameSpec, load_game
from referee.play.diagnosis import build_advice, memory_advice
from referee.play.seat import Venue
from referee.sandbox.interface import Ending, Sandbox
from referee.sandbox.programs import Programs
from referee.text import counted, printable_lines
from referee.wire.limits import Limits

_GAMES_IN_ONE_PROCESS = 3
_OTHER_SIZES = (2, 4, 6, 3, 5)  # the first two that the game allows


@frozen
class Step:
    name: str
    passed: bool
    detail: str = field(converter=printable_lines)  # may have several lines
    warning: bool = False  # it passed, but the bot's author should read this


async def check_bot(
    entrant: Entrant, game: GameSpec, limits: Limits, sandbox: Sandbox, core: int
) -> AsyncIterator[Step]:
    """The bot is fit if every step passes. Steps end at its first fault, since later ones would repeat it.

    No bot is running while a step is yielded. Raises RefereeError only if the bot is not to blame.
    """
    language = sandbox.spec.languages.get(entrant.recipe.language)
    try:
        program = await Programs(sandbox).build(entrant)
    except Rejected as reason:
        yield Step("build", False, "\n".join([str(reason), *build_advice(str(reason), language)]))
        return
    yield Step("build", True, f"{language.title if language else 'Dockerfile'}, version {entrant.digest[:8]}")

    venue = Venue(load_game(game), limits, sandbox, core)
    sessions = [await play_session(program, venue, _GAMES_IN_ONE_PROCESS)]
    for step in _own_table_steps(sessions[0], game.players):
        yield step
    if sessions[0].fault:
        return
    for other in islice(_other_tables(game), 2):
        sessions.append(session := await play_session(program, attrs.evolve(venue, game=other), 1))
        yield _legal_play(session, other.players)
        if session.fault:
            return
    yield _time(sessions, limits)
    yield _memory(sessions, limits, language)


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
        return Step(
            name,
            False,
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


def _memory(sessions: Sequence[Session], limits: Limits, language: Language | None) -> Step:
    figures = [each.memory_mb for each in sessions if each.memory_mb is not None]
    if not figures:
        return Step("memory", True, f"not measurable here; the limit is {limits.memory_mb:,} MiB")
    detail = f"{max(figures):,.0f} MiB of {limits.memory_mb:,}"
    if (
        max(figures) > limits.memory_mb + 1
    ):  # possible only as a plain process; a cgroup may overshoot a little
        advice = memory_advice(language)
        return Step("memory", False, "\n".join([f"It used {detail}, so a sandbox would kill it.", *advice]))
    return Step("memory", True, detail)


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{2 if 0 < seconds < 0.01 else 0}f} ms"
