"""What `--dry-run` promises: a time, from a short measurement, and a precision, from the size of the plan.

The measurement plays a few of the bots on throwaway deals, on every core at once, as a run would.
Nothing of it is saved.
"""

import math
import secrets
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import trio
from attrs import frozen

from referee.bots.entrant import Entrant
from referee.errors import GameError, HostError, NoImage, Rejected
from referee.games.chance import KEY_BYTES
from referee.notices import Notify
from referee.play.batch import BATCH_SECONDS
from referee.play.match import MatchResult, MatchSpec
from referee.play.rotation import by_place
from referee.rating.fit import ELO_PER_STRENGTH
from referee.runners.interface import Fixture, Runner
from referee.sandbox.interface import MOST_KEPT
from referee.season.budget import has_budget
from referee.season.game_arrays import settled_scores
from referee.season.progress import Owed
from referee.season.season import Season
from referee.tasks import gather, showing_progress
from referee.text import counted, duration, printable

_SECONDS = 8  # after which no further table is begun
_MOST_TABLES = 8
_SHORT_DEALS = 10
# Fitted to ladders of Savanna: the variance of a typical game, and the Elo by which one table of many seats misleads.
_GAME_VARIANCE = 0.22
_TABLE_ELO = 21


@frozen
class _Pace:
    """In seconds, at one table."""

    container: float  # to start and remove one
    match: float  # apart from its deals
    deal: float  # in all its rotations
    score_variances: list[float]  # of each bot's mean score in a deal


async def rehearse(
    season: Season, owed: Sequence[Owed], entrants: Sequence[Entrant], runner: Runner, notify: Notify
) -> None:
    """Says how long the owed matches and any later stages would take, and what precision the plan would buy."""
    if not owed:
        return
    async with showing_progress(notify, "Measuring"):
        paces = await _measure(season, owed, {entrant.name: entrant for entrant in entrants}, runner, notify)
    plan, players = season.plan, season.conditions.game.players
    matches, later = len(plan.tables), 0
    if plan.budget is not None:
        later = max(plan.budget // (plan.deals * players) - matches, 0)
    if paces:
        start, deal = fmean(pace.match for pace in paces), fmean(pace.deal for pace in paces)
        if plan.budget_seconds is not None:
            later = max(int(plan.budget_seconds * runner.cores / (start + deal * plan.deals)) - matches, 0)
        playing = (len(owed) + later) * start + (
            sum(len(debt.deals) for debt in owed) + later * plan.deals
        ) * deal
        stages = 1 + math.log(1 + later / matches, 1.2)
        cores = min(runner.cores, len(owed) + later)
        batches = min(len(owed) + later, cores * stages + playing * (1 - 1 / players) // BATCH_SECONDS)
        bots = min(len(plan.entries), MOST_KEPT, players * (len(owed) + later) / batches)
        seconds = (playing + batches * bots * players * fmean(pace.container for pace in paces)) / cores
        whole = f" for {counted((matches + later) * plan.deals * players, 'game')}, unless the places settle sooner"
        notify(
            f"Time: about {duration(seconds)} on {counted(cores, 'core')}{whole if later else ''}, apart from builds."
            f" That is measured at {counted(len(paces), 'table')}."
        )
    if paces or plan.budget_seconds is None:
        notify(_precision(season, matches + later, [one for pace in paces for one in pace.score_variances]))


async def _measure(
    season: Season, owed: Sequence[Owed], entrants: dict[str, Entrant], runner: Runner, notify: Notify
) -> list[_Pace]:
    paces: list[_Pace] = []
    tables: list[tuple[str, ...]] = []
    seated = Counter[str]()
    candidates = [debt.match.table.bots for debt in owed[:5000]]
    while len(tables) < _MOST_TABLES and any(not seated[bot] for table in candidates for bot in table):
        tables.append(min(candidates, key=lambda table: sum(seated[bot] for bot in table)))
        seated.update(tables[-1])
    spent = 0.0

    async def measure(table: tuple[str, ...]) -> None:
        nonlocal spent
        if spent > _SECONDS * runner.slots:
            return
        try:
            for bot in table:
                await runner.build(entrants[bot])
            began = trio.current_time()
            paces.append(await _pace_of(season, [entrants[bot] for bot in table], runner))
            spent += trio.current_time() - began
        except (Rejected, NoImage, HostError, GameError) as error:
            notify(f"Could not measure {printable(', '.join(table))}. {error}")

    await gather(measure, tables, runner.slots)
    return paces


async def _pace_of(season: Season, table: Sequence[Entrant], runner: Runner) -> _Pace:
    """The first match of a batch starts the containers and the last removes them. The others show the rest."""
    conditions, players, wanted = season.conditions, len(table), season.plan.deals

    async def play(*lengths: int) -> list[MatchResult]:
        specs = [
            MatchSpec(conditions.game, conditions.limits, secrets.token_bytes(KEY_BYTES), range(n))
            for n in lengths
        ]
        outcomes = await runner.play_batch([Fixture(spec, table) for spec in specs], lambda _: None)
        if error := next((outcome for outcome in outcomes if isinstance(outcome, Exception)), None):
            raise error
        return [outcome for outcome in outcomes if isinstance(outcome, MatchResult)]

    deals = min(max(wanted, 2), _SHORT_DEALS)
    first, *others = await play(1, 1, 1, deals, 1)
    if len(others) < 3:  # the batch had no time for more, so starting these bots costs little
        return _Pace(0, 0, fmean(result.seconds for result in others or [first]), [])
    warm, longest = fmean(result.seconds for result in others[:2]), others[2]
    removal = others[3].seconds - warm if others[3:] else 0
    deal = max(longest.seconds - warm, 0) / (deals - 1)
    # Ten quick deals are lost in the noise of starting the bots.
    if (more := min(wanted, int(2 / max(deal, 0.002)))) > 4 * deals:
        deals, longest = more, (await play(1, more, 1))[:2][-1]
        deal = max(longest.seconds - warm, 0) / (deals - 1)
    scores = by_place(settled_scores(longest.scores), players).mean(axis=0)
    container = max(first.seconds - warm + removal, 0) / players**2
    return _Pace(container, max(warm - deal, 1e-3), deal, np.var(scores, axis=0, ddof=1).tolist())


def _precision(season: Season, matches: int, score_variances: Sequence[float]) -> str:
    plan, players = season.plan, season.conditions.game.players
    bots = len(plan.entries)
    by_score = plan.rank_by == "score" and any(score_variances)

    def margin(tables: float) -> float:
        """The half-width of the interval of a bot that sits at so many."""
        if by_score:
            return 2 * math.sqrt(fmean(score_variances) / (tables * plan.deals))
        games = plan.deals * (1 if season.conditions.margin else players)
        # The pairs of one game move together, so they say less than as many games of two would.
        information = games * _GAME_VARIANCE * 3 * (players - 1) / (players + 1)
        return 2 * math.sqrt((ELO_PER_STRENGTH**2 / information + (players > 2) * _TABLE_ELO**2) / tables)

    def text(value: float) -> str:
        return f"±{float(f'{value:.2g}'):g} {'points' if by_score else 'Elo'}"

    if not has_budget(plan) or (contenders := 1.5 * (plan.places or bots) + 2) >= bots:
        return f"Precision: 95% intervals of roughly {text(margin(matches * players / bots))}."
    rest = margin(matches * (players - 0.75) / bots)
    top = math.hypot(margin(matches * (0.75 / contenders + (players - 0.75) / bots)), rest / 2)
    return f"Precision: 95% intervals of roughly {text(min(top, rest))} near the top, and {text(rest)} further down."
