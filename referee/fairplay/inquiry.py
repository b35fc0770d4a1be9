"""Gathers the evidence on a season: its results, and what its bots answer when they are shown its games."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from attrs import evolve

from referee.bots.entrant import Entrant, take_in
from referee.errors import InputError, NoImage, Rejected
from referee.fairplay import favours, similarity
from referee.fairplay.games import SeasonGames
from referee.fairplay.interview import Viewing, interview, viewings
from referee.fairplay.report import Evidence, FairPlayReport, report_of
from referee.ladder.entrants import from_shelf
from referee.ladder.file import Ladder
from referee.play.seat import Venue
from referee.play.setup import Setup
from referee.rating.outcomes import Ints
from referee.runners.interface import retrying
from referee.sandbox import home
from referee.sandbox.opening import choose_sandbox
from referee.sandbox.programs import Programs
from referee.sandbox.spec import SandboxKind
from referee.season.season import Season
from referee.season.standings import season_standings
from referee.store.results import Store
from referee.tasks import gather, showing_progress
from referee.text import Notify, printable
from referee.tournament.brief import setup_as_begun

_OPENING = 1 / 3  # of a game: where a handshake would be


async def inquire(
    ladder: Ladder, store: Store, season: Season, asked: SandboxKind | None, notify: Notify
) -> FairPlayReport:
    games = SeasonGames(store, season)
    setup = evolve(setup_as_begun(ladder, season), extras=ladder.setup.extras)
    standings = season_standings(ladder.name, season, games.parts)
    if not standings.games or not (arrays := standings.arrays):
        raise InputError("No game of this season has been played. Run `referee ladder` first.")
    names, forfeits = standings.outcomes.bots, games.forfeits()
    gifts = favours.gifts(arrays.games, arrays.scores, forfeits, len(names))
    stored = from_shelf(ladder, season.entries, store.builds.recipes(season)).entrants
    bots = [bot.pinned(store.builds.pins(bot, setup.sandbox)) for bot in stored]
    entries = [bot for bot in bots if not bot.house]
    common = viewings(setup.game, games.sample(), similarity.POSITIONS)
    numbers: dict[bytes, int] = {}  # of the moves
    otherwise: dict[int, dict[int, tuple[float, float]]] = {}

    def own_games(giver: int, chosen: Ints) -> list[Viewing]:
        seated = (
            (games.record(game), arrays.games.bots[game].tolist().index(giver)) for game in chosen.tolist()
        )
        return viewings(setup.game, seated, favours.POSITIONS, _OPENING)

    async def ask(bot: Entrant, core: int) -> list[list[int]]:
        venue, program = Venue(setup.game, setup.limits, sandbox, core), await programs.build(bot)
        show = partial(interview, venue, evolve(program, kept_for=bot.name))
        seed = 10_000 * everyone.index(bot)  # of its own, or two bots' random moves could agree
        runs = [await show(common, seed + 5000 * run) for run in range(2)]
        if not bot.house:
            giver, repeated = names.index(bot.name), {}
            for suspect, chosen in favours.suspects(arrays.games, arrays.scores, gifts, giver).items():
                shown = own_games(giver, chosen)
                repeated[suspect] = [*map(Viewing.repeated_in, shown, await show(shown, seed))]
            otherwise[giver] = favours.played_otherwise(repeated)
        return [_numbered(run, common, numbers) for run in runs]

    async def question(bot: Entrant) -> list[list[int]]:
        core = cores.pop()
        try:
            return await retrying(partial(ask, bot, core), f"the questions to {printable(bot.name)}", notify)
        except (Rejected, NoImage) as error:
            notify(f"{printable(bot.name)} cannot be built. {error}")
            return [_numbered([[]] * len(common), common, numbers)] * 2
        finally:
            cores.append(core)

    with home.lease() as shelf:
        everyone = [*entries, *_published(setup, bots, shelf)]
        recipes = [bot.recipe for bot in everyone]
        async with (
            choose_sandbox(setup.sandbox, asked, recipes, not entries, notify) as sandbox,
            showing_progress(
                notify, "Questioning", lambda: f"{len(otherwise)} of {len(entries)} entries done"
            ),
        ):
            programs, cores = Programs(sandbox), await sandbox.cores()
            answers = np.array(await gather(question, everyone if entries else [], len(cores)), int)
    choices = np.array([count for one in common for count in one.choices], int)
    compared = similarity.compare(answers.reshape(len(answers), 2, len(choices)), choices, len(entries))
    questioned = [bot.name for bot in everyone]
    return report_of(
        Evidence(season, setup, games, standings, arrays, forfeits, gifts, otherwise, questioned, compared)
    )


def _published(setup: Setup, seated: Sequence[Entrant], shelf: Path) -> list[Entrant]:
    """The house bots, and the game's own kits in the entries' languages. The general kits play at random."""
    paths = {f"the house bot {name}": path for name, path in setup.own_house_bots().items()}
    paths |= {f"the {name} starter kit": path for name, path in setup.own_bots("kits").items()}
    found = [
        evolve(take_in(path, shelf, setup.sandbox.languages, house=True), name=name)
        for name, path in paths.items()
    ]
    found += [evolve(bot, name=f"the house bot {bot.name}") for bot in seated if bot.house]
    languages = {"python", *(bot.recipe.language for bot in seated)}
    return [*{bot.digest: bot for bot in found if bot.recipe.language in languages}.values()]


def _numbered(
    answers: Sequence[Sequence[bytes]], shown: Sequence[Viewing], numbers: dict[bytes, int]
) -> list[int]:
    return [
        numbers.setdefault(given[place], len(numbers)) if place < len(given) else similarity.NO_ANSWER
        for given, viewing in zip(answers, shown, strict=True)
        for place in range(len(viewing.choices))
    ]
