"""Made-up results with known strengths."""

from itertools import combinations

import numpy as np

from referee.rating.elo import rate
from referee.rating.fit import ELO_PER_STRENGTH
from referee.rating.outcomes import Block, Outcomes


def duels(*records):
    """From (bot, opponent, wins, losses) or (bot, opponent, wins, losses, ties). Every game is a unit."""
    names = sorted({name for record in records for name in record[:2]})
    bots, ranks = [], []
    for bot, opponent, *counts in records:
        for result, count in zip(([1, 2], [2, 1], [1, 1]), counts, strict=False):
            bots += [[names.index(bot), names.index(opponent)]] * count
            ranks += [result] * count
    return Outcomes(tuple(names), (Block(np.array(bots), np.array(ranks), np.arange(len(bots))),))


def round_robin(rng, elos, players, games, table_effect=0):
    """Every table plays `games`. With a table effect, in Elo, each table is one unit; else each game is."""
    tables = np.array(list(combinations(range(len(elos)), players)))
    strengths = (np.array(elos)[tables] + rng.normal(0, table_effect, tables.shape)) / ELO_PER_STRENGTH
    merits = np.repeat(strengths, games, axis=0) + rng.gumbel(size=(len(tables) * games, players))
    clusters = np.arange(len(merits)) // (games if table_effect else 1)
    block = Block(np.repeat(tables, games, axis=0), 1 + (-merits).argsort().argsort(), clusters)
    return Outcomes(tuple(f"bot{number}" for number in range(len(elos))), (block,))


def by_name(outcomes, *args, **options):
    return {row.bot: row for row in rate(outcomes, *args, **options).rows}
