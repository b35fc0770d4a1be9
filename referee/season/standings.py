"""The table: a season's results, rated."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import attrs
from attrs import frozen

from referee.rating.breakdown import SeatResult, mean_scores_against, results_by_seat
from referee.rating.digits import decimals_for, shown
from referee.rating.outcomes import Floats, Outcomes
from referee.season.budget import has_budget, unsettled_places
from referee.season.game_arrays import GameArrays, game_arrays
from referee.season.plan import Anchor, Excluded
from referee.season.progress import has_more_stages, still_owed
from referee.season.results import Part
from referee.season.rows import Row, rated_rows
from referee.season.season import Season


@frozen
class Standings:
    name: str
    rows: list[Row]
    outcomes: Outcomes
    games: int
    season: Season | None = None  # None for results from elsewhere
    excluded: Sequence[Excluded] = ()
    missing_games: int = 0
    unfinished: bool = False
    metered: bool = True
    pinned: bool = True
    played: int = 0  # by this run
    arrays: GameArrays | None = None  # None for results from elsewhere
    unsettled: tuple[int, ...] | None = None  # under a budget: the places that are still in doubt

    @cached_property
    def by_score(self) -> bool:
        return any(row.rank_by == "score" for row in self.rows)

    @cached_property
    def decimals(self) -> int:
        """For showing mean scores."""
        return decimals_for(row.mean_score for row in self.rows if row.mean_score)

    def shown(self, figure: float) -> str:
        """A value of the kind that the table is ordered by."""
        return shown(figure, self.decimals if self.by_score else 0)

    @cached_property
    def seats(self) -> dict[str, list[SeatResult]]:
        """By bot, its results in each seat. Empty for results from elsewhere."""
        if not self.arrays:
            return {}
        results = results_by_seat(self.arrays.games, self.arrays.scores, len(self.outcomes.bots))
        by_name = dict(zip(self.outcomes.bots, results, strict=True))
        return {row.rating.bot: by_name[row.rating.bot] for row in self.rows}

    @cached_property
    def mean_scores_against(self) -> dict[str, dict[str, float]]:
        """Each bot's mean score in its games with each that it met, in the order of the table."""
        if not self.arrays or self.arrays.scores is None:
            return {}
        means = mean_scores_against(self.arrays.games, self.arrays.scores, len(self.outcomes.bots))
        return self.by_names(means)

    def by_names(self, cells: Floats) -> dict[str, dict[str, float]]:
        """A [bots, bots] array in the order of the table, without the cells that are NaN."""
        numbers = {name: number for number, name in enumerate(self.outcomes.bots)}
        bots = [row.rating.bot for row in self.rows]
        order = [numbers[bot] for bot in bots]
        return {
            bot: {
                rival: cell
                for rival, cell in zip(bots, cells[number, order].tolist(), strict=True)
                if not math.isnan(cell)
            }
            for bot, number in zip(bots, order, strict=True)
        }


def with_changes(standings: Standings, earlier: Standings) -> Standings:
    """Fills in the places that each bot has gained since `earlier`."""
    before = {row.rating.bot: row.rank for row in earlier.rows}
    rows = [
        attrs.evolve(row, change=was - row.rank) if row.rank and (was := before.get(row.rating.bot)) else row
        for row in standings.rows
    ]
    return attrs.evolve(standings, rows=rows)


def season_standings(
    name: str, season: Season, parts: Mapping[str, Sequence[Part]], anchor: Anchor | None
) -> Standings:
    matches, players, disqualified = (
        list(season.matches()),
        season.conditions.game.players,
        season.disqualified,
    )
    counting = [(match, part) for match in matches for part in parts.get(match.id, ())]
    entries = [entry for entry in season.plan.entries if entry.bot not in disqualified]
    names = tuple(entry.bot for entry in entries)
    arrays = game_arrays(names, counting, players, season.conditions.margin, hosted=has_budget(season.plan))

    faults: dict[str, Counter[str]] = {name: Counter() for name in names}
    abandoned: Counter[str] = Counter()
    for match, part in counting:
        for bot, (forfeits, legs) in zip(match.table.bots, part.conduct, strict=False):
            faults[bot].update(forfeits)
            abandoned[bot] += legs
    rows = [
        attrs.evolve(
            row, faults=dict(sorted(faults[row.rating.bot].items())), abandoned_legs=abandoned[row.rating.bot]
        )
        for row in rated_rows(names, arrays, season, anchor)
    ]
    missing = sum(len(debt.deals) for debt in still_owed(matches, parts, season.plan.deals)) * players
    excluded = [
        *season.plan.excluded,
        *(Excluded(bot, f"Disqualified: {why}") for bot, why in disqualified.items()),
    ]
    budgeted = has_budget(season.plan) and len(entries) >= players
    metered = all(part.metered for _, part in counting)
    return Standings(
        name,
        rows,
        Outcomes(names, (arrays.rated,)),
        len(arrays.games.bots),
        season,
        excluded,
        missing,
        bool(missing) or season.needs_planning or has_more_stages(season),
        metered,
        all(part.pinned for _, part in counting),
        arrays=arrays,
        unsettled=unsettled_places(season, parts) if budgeted and counting else None,
    )
