"""Seasons whose matches are made up, with no bots and no store."""

import numpy as np

from referee.games.loading.registry import GameSpec
from referee.play.packing import RANK_TYPE, SCORE_TYPE
from referee.play.rotation import seating
from referee.season.conditions import Conditions
from referee.season.plan import Plan
from referee.season.results import Part
from referee.season.season import Season
from referee.season.terms import Entry, Lineup, Terms
from referee.wire.limits import Limits


def season_of(bots, players=2, margin=False, tables=(), **terms):
    conditions = Conditions(GameSpec("savanna", players), "1", Limits(), "process", None, margin)
    entries = tuple(Entry(bot, "v1") for bot in bots)
    return Season(1, "cup", conditions, b"s" * 32, Terms(Lineup(entries), **terms), Plan(tables=tables))


def play_owed(season, parts, scores_of, seconds=1.0):
    """Fills in `parts`. `scores_of` gets a game's bots by seat, its deal and a generator, and gives the scores."""
    players, deals = season.conditions.game.players, range(season.terms.deals)
    for match in season.matches():
        if match.id not in parts:
            rng = np.random.default_rng(list(match.key))
            seated = [[match.table.bots[place] for place in seating(players, leg)] for leg in range(players)]
            scores = np.array([scores_of(bots, deal, rng) for bots in seated for deal in deals], SCORE_TYPE)
            known = np.nan_to_num(scores, nan=-np.inf)
            ranks = (1 + (known[:, None, :] > known[:, :, None]).sum(axis=2)).astype(RANK_TYPE)
            parts[match.id] = [Part(0, deals, seconds, True, ranks.tobytes(), scores.tobytes(), ())]
    return parts
