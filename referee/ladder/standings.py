"""The table: a season's results, rated."""

from collections import Counter
from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from attrs import field, frozen

from referee.ladder.file import Anchor, Ladder
from referee.ladder.owed import still_owed
from referee.ladder.plan import Excluded
from referee.ladder.season import Match, Season
from referee.ladder.store.results import Part, Store
from referee.play.packing import RANK_TYPE, SCORE_TYPE
from referee.play.rotation import seating
from referee.rating.elo import Rating, games_and_wins, rate
from referee.rating.outcomes import Block, Outcomes


@frozen
class Row:
    rating: Rating
    rank: int | None  # None for a house bot among entrants
    house: bool = False
    faults: dict[str, int] = field(factory=dict)
    abandoned_legs: int = 0
    change: int | None = None  # places gained since the season before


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
    played: int = 0  # by this run


def read_standings(ladder: Ladder, store: Store, season: Season) -> Standings:
    """With each bot's change in rank since the labelled season before."""
    standings = season_standings(ladder.name, season, store.parts(season), ladder.file.anchor)
    labels = store.labels()
    if season.label not in labels[1:]:
        return standings
    earlier = store.season(labels[labels.index(season.label) - 1])
    return with_changes(standings, season_standings("", earlier, store.parts(earlier), None))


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
    games, outcomes = _outcomes(names, counting, players, season.conditions.margin)
    ratings = rate(outcomes, (anchor.bot, anchor.elo) if anchor else None).rows
    if season.conditions.margin:
        ratings = _with_game_counts(ratings, names, games)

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
        for row in ranked(ratings, {entry.bot for entry in entries if entry.house})
    ]
    missing = sum(len(debt.deals) for debt in still_owed(matches, parts, season.plan.deals)) * players
    excluded = [
        *season.plan.excluded,
        *(Excluded(bot, f"Disqualified: {why}") for bot, why in disqualified.items()),
    ]
    metered = all(part.metered for _, part in counting)
    return Standings(
        name,
        rows,
        outcomes,
        len(games.bots),
        season,
        excluded,
        missing,
        bool(missing) or season.needs_planning,
        metered,
    )


def ranked(ratings: Sequence[Rating], house: set[str]) -> list[Row]:
    """Places count within a group, and equal ratings share one. House bots take none among entrants."""
    unplaced = house if any(rating.bot not in house for rating in ratings) else set()
    rows, placed, rank, last = [], Counter[int](), 0, None
    for rating in ratings:
        if rating.bot not in unplaced:
            placed[rating.group] += 1
            if (rating.group, rating.elo) != last:
                rank, last = placed[rating.group], (rating.group, rating.elo)
        rows.append(Row(rating, None if rating.bot in unplaced else rank, rating.bot in house))
    return rows


def _outcomes(
    names: tuple[str, ...], counting: Sequence[tuple[Match, Part]], players: int, margin: bool
) -> tuple[Block, Outcomes]:
    """Every game, and what is rated: the same games, or where the margin counts, each deal's totals."""
    numbers = {name: number for number, name in enumerate(names)}
    tables = np.array([[numbers[bot] for bot in match.table.bots] for match, _ in counting], np.int32)
    tables = tables.reshape(len(counting), players)
    deals = np.array([len(part.deals) for _, part in counting], np.int64)
    first_deals = np.cumsum(deals) - deals
    match_numbers = np.unique([match.id for match, _ in counting], return_inverse=True)[1]

    # Games run part by part, then leg by leg, then deal by deal.
    part_of_game = np.repeat(np.arange(len(deals)), deals * players)
    leg, deal = np.divmod(
        np.arange(len(part_of_game)) - (first_deals * players)[part_of_game], deals[part_of_game]
    )
    deal += first_deals[part_of_game]
    places = np.array([seating(players, number) for number in range(players)])[leg]
    ranks = np.frombuffer(b"".join(part.ranks for _, part in counting), RANK_TYPE).reshape(-1, players)
    # At two seats deals are independent. At more, results depend on who else is at the table.
    games = Block(
        tables[part_of_game[:, None], places], ranks, deal if players == 2 else match_numbers[part_of_game]
    )
    if not margin:
        return games, Outcomes(names, (games,))
    scores = np.frombuffer(b"".join(part.scores for _, part in counting), SCORE_TYPE).reshape(-1, players)
    totals = np.zeros((int(deals.sum()), players))
    np.add.at(totals, (deal[:, None], places), scores)
    part_of_deal = np.repeat(np.arange(len(deals)), deals)
    clusters = np.arange(len(totals)) if players == 2 else match_numbers[part_of_deal]
    # Rounded, because equal sums can differ in their last bit with the order of addition.
    return games, Outcomes(names, (Block(tables[part_of_deal], -totals.round(9), clusters),))


def _with_game_counts(ratings: Sequence[Rating], names: tuple[str, ...], games: Block) -> list[Rating]:
    played, wins = games_and_wins(Outcomes(names, (games,)))
    numbers = {name: number for number, name in enumerate(names)}
    return [
        attrs.evolve(rating, games=int(played[numbers[rating.bot]]), wins=int(wins[numbers[rating.bot]]))
        for rating in ratings
    ]
