"""The table: a season's results, rated."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from statistics import median

import attrs
from attrs import frozen

from referee.rating.breakdown import SeatResult, mean_scores_against, results_by_seat
from referee.rating.digits import decimals_for, shown
from referee.rating.outcomes import Floats, Outcomes
from referee.season.bracket import Tie, bracket_of
from referee.season.budget import unsettled_places
from referee.season.game_arrays import GameArrays, game_arrays
from referee.season.progress import Closed, Over, progress, still_owed
from referee.season.results import Parts
from referee.season.rows import Row, places_among, ranked, rated_rows
from referee.season.season import Season
from referee.season.terms import Anchor, Budget, Excluded, Gauntlet, Knockout, RoundRobin, contestants

_MUCH_WIDER = 4  # in variance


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
    bracket: tuple[Tie, ...] | None = None
    division: str | None = None  # to which it is narrowed

    @cached_property
    def by_score(self) -> bool:
        return any(row.rank_by == "score" for row in self.rows)

    @cached_property
    def decimals(self) -> int:
        """For showing mean scores."""
        return decimals_for(row.mean_score for row in self.rows if row.mean_score)

    @cached_property
    def legs_in_doubt(self) -> bool:
        """Whether most intervals are much wider for an effect that a second meeting might show to be the seats'."""
        terms = self.season.terms if self.season else None
        if not (terms and self.arrays and self.rows) or terms.method < 3:
            return False
        met_once = isinstance(terms.format, RoundRobin | Gauntlet) and terms.format.meetings == 1
        return met_once and median(self.arrays.widening(len(self.outcomes.bots)).tolist()) > _MUCH_WIDER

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


def narrowed(standings: Standings, division: str) -> Standings:
    """Only the division's members, with their places among themselves. The ratings stay those of the whole."""
    rows = [row for row in standings.rows if division in row.divisions]
    places = places_among(rows, {row.rating.bot for row in rows})
    rows = [
        attrs.evolve(
            row,
            rank=places.get(row.rating.bot),
            change=None,
            rating=attrs.evolve(row.rating, beats_next=None),
        )
        for row in rows
    ]
    members = standings.season.terms.divisions[division] if standings.season else ()
    excluded = [left for left in standings.excluded if left.bot in members]
    return attrs.evolve(standings, rows=rows, excluded=excluded, division=division, unsettled=None)


def season_standings(name: str, season: Season, parts: Parts, anchor: Anchor | None = None) -> Standings:
    """`anchor` is the ladder file's, for a season that follows it."""
    terms = attrs.evolve(season.terms, anchor=anchor) if season.follows_anchor else season.terms
    entries, players = {entry.bot: entry for entry in season.entries}, season.conditions.game.players
    counting = season.played(parts)
    names, hosted = tuple(entries), isinstance(terms.format, Budget)
    arrays = game_arrays(names, counting, players, season.conditions.margin, hosted)

    faults: dict[str, Counter[str]] = {name: Counter() for name in names}
    abandoned: Counter[str] = Counter()
    for match, part in counting:
        for bot, (forfeits, legs) in zip(match.table.bots, part.conduct, strict=False):
            faults[bot].update(forfeits)
            abandoned[bot] += legs
    rows = {
        (bot := row.rating.bot): attrs.evolve(
            row,
            house=entries[bot].house,
            guest=entries[bot].guest,
            divisions=tuple(division for division, members in terms.divisions.items() if bot in members),
            faults=dict(sorted(faults[bot].items())),
            abandoned_legs=abandoned[bot],
        )
        for row in ranked(rated_rows(names, arrays, terms), contestants(season.entries))
    }
    ties = unsettled = None
    if isinstance(terms.format, Knockout):
        bracket = bracket_of(season, terms.format, parts)
        ties = bracket.ties
        rows = {bot: _placed(rows[bot], rank) for bot, rank in bracket.ranks.items() if bot in rows}
    elif isinstance(terms.format, Budget) and counting:
        unsettled = unsettled_places(season, terms.format, parts)
    ousted = (Excluded(bot, f"Disqualified: {why}") for bot, why in season.disqualified.items())
    return Standings(
        name,
        list(rows.values()),
        Outcomes(names, (arrays.rated,)),
        len(arrays.games.bots),
        season,
        [*season.excluded, *ousted],
        sum(len(debt.deals) for debt in still_owed(season, parts)) * players,
        progress(season, parts) not in (Over(), Closed(finished=True)),
        all(part.metered for _, part in counting),
        all(part.pinned for _, part in counting),
        arrays=arrays,
        unsettled=unsettled,
        bracket=ties,
    )


def _placed(row: Row, rank: int | None) -> Row:
    """In a knock-out the bracket alone compares bots."""
    return attrs.evolve(row, rank=rank, rating=attrs.evolve(row.rating, beats_next=None, group=0))
