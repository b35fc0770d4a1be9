"""What `--dry-run` promises: a time and a precision, both from a short measurement.

It plays a few of the bots on throwaway deals, on every core at once, as a run would. Nothing of it is saved.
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
from referee.play.match import MatchResult
from referee.play.packing import RANK_TYPE, SCORE_TYPE
from referee.play.rotation import by_place
from referee.rating.fit import ELO_PER_STRENGTH
from referee.rating.outcomes import Floats
from referee.runners.interface import Runner
from referee.season.game_arrays import settled_scores
from referee.season.progress import Owed
from referee.season.season import Season
from referee.season.terms import Budget, Knockout
from referee.tasks import gather, showing_progress
from referee.text import Notify, counted, duration, printable

_SECONDS = 8  # after which no further table is begun
_MOST_TABLES = 8
_SHORT_DEALS = 10
_EVEN_GAME = 0.25  # the variance of its result


@frozen
class _Pace:
    """In seconds, at one table."""

    container: float  # to start one
    match: float  # apart from its deals
    deal: float  # in all its rotations
    sample: MatchResult  # the longest match


async def rehearse(
    season: Season, owed: Sequence[Owed], entrants: Sequence[Entrant], runner: Runner, notify: Notify
) -> None:
    """Says how long the owed matches and any later stages would take, and what precision the plan would buy."""
    if not owed:
        return
    async with showing_progress(notify, "Measuring"):
        paces = await _measure(season, owed, {entrant.name: entrant for entrant in entrants}, runner, notify)
    if not paces:
        return
    deals, players, matches = season.terms.deals, season.conditions.game.players, len(season.plan.tables)
    start, deal = fmean(pace.match for pace in paces), fmean(pace.deal for pace in paces)
    match season.terms.format:
        case Budget(games=int(games)):
            most = games // (deals * players)
        case Budget(seconds=int(allowed)):
            most = int(allowed * runner.cores / (start + deal * deals))
        case Knockout(kind):
            most = len(season.entries) * (1 if kind == "knockout" else 2)
        case _:
            most = matches
    later = max(most - matches, 0)
    playing = (len(owed) + later) * start + (sum(len(debt.deals) for debt in owed) + later * deals) * deal
    cores = min(runner.cores, len(owed) + later)
    containers = min(len(season.entries) * cores, players * (len(owed) + later))
    seconds = (playing + containers * fmean(pace.container for pace in paces)) / cores
    whole = f" for {counted((matches + later) * deals * players, 'game')}, unless the places settle sooner"
    notify(
        f"Time: about {duration(seconds)} on {counted(cores, 'core')}{whole if later else ''}, apart from builds."
        f" That is measured at {counted(len(paces), 'table')}."
    )
    if not isinstance(season.terms.format, Knockout):
        notify(_precision(season, matches + later, [pace.sample for pace in paces]))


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
    """The first match starts the containers. The others show the rest."""

    async def play(deals: int) -> MatchResult:
        spec = season.conditions.match_spec(secrets.token_bytes(KEY_BYTES), range(deals))
        return await runner.play(spec, table, lambda _: None)

    if (cold := await play(1)).seconds > _SECONDS:  # beside that, starting these bots costs little
        return _Pace(0, 0, cold.seconds, cold)
    warm = (await play(1)).seconds
    deals = max(min(_SHORT_DEALS, int(2 * _SECONDS / warm)), 2)
    longest = await play(deals)
    deal = max(longest.seconds - warm, 0) / (deals - 1)
    # Ten quick deals are lost in the noise of starting the bots.
    if (more := min(season.terms.deals, int(2 / max(deal, 0.002)))) > 4 * deals:
        longest = await play(more)
        deal = max(longest.seconds - warm, 0) / (more - 1)
    return _Pace(max(cold.seconds - warm, 0) / len(table), max(warm - deal, 1e-3), deal, longest)


def _precision(season: Season, matches: int, samples: Sequence[MatchResult]) -> str:
    terms, players = season.terms, season.conditions.game.players
    bots, by_score = len(season.entries), terms.rank_by == "score"
    if (scatter := _scatter(samples, players, by_score, season.conditions.margin)) is None:
        return "Precision: these bots are too slow for a short trial to show it."
    margin = float(f"{2 * scatter / math.sqrt(matches * players / bots * terms.deals):.2g}")
    focused = isinstance(terms.format, Budget) and (terms.format.places or bots) < bots
    budget = ", and narrower near the top" if focused else ""
    company = " They are wider if it matters who shares a table." if players > 2 else ""
    return (
        f"Precision: 95% intervals of roughly ±{margin:g} {'points' if by_score else 'Elo'}{budget}.{company}"
    )


def _scatter(samples: Sequence[MatchResult], players: int, by_score: bool, margin: bool) -> float | None:
    """The standard error that one deal, in all its legs, leaves in a bot's mean score or Elo."""
    results, lucks, slopes = [], [], []
    for sample in samples:
        scores = by_place(settled_scores(sample.scores), players)
        ranks = by_place(np.frombuffer(sample.ranks, RANK_TYPE), players)
        merits = scores.sum(axis=0, keepdims=True).round(9) if margin else -ranks.astype(float)
        wins = (1 + np.sign(merits[..., None] - merits[..., None, :])).mean(axis=0) / 2  # by deal and pair
        results.append(scores.mean(axis=0) if by_score else (wins.sum(axis=2) - 0.5) / (players - 1))
        luck = by_place(np.frombuffer(sample.luck, SCORE_TYPE), players) if sample.luck else 0 * scores
        lucks.append(luck.mean(axis=0) - luck.mean(axis=(0, 2))[:, None])
        chances = wins.mean(axis=0)[~np.eye(players, dtype=bool)]
        slopes += [float(np.mean(chances * (1 - chances)))] * (len(wins) - 1)
    if not slopes:
        return None
    unexplained, luck = _centred(results), _centred(lucks)
    if luck.any():
        unexplained -= luck * (luck @ unexplained) / (luck @ luck)
    squares = float(unexplained @ unexplained) / players
    if by_score:
        return math.sqrt(squares / len(slopes))
    # One even deal is added, since tables that one bot always wins show nothing of the others.
    variance = (squares + _EVEN_GAME / players) / (len(slopes) + 1)
    return ELO_PER_STRENGTH * math.sqrt(variance) / fmean([*slopes, _EVEN_GAME])


def _centred(tables: Sequence[Floats]) -> Floats:
    """Each is by deal and place."""
    return np.concatenate([(table - table.mean(axis=0)).ravel() for table in tables])
