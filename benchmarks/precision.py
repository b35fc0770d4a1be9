"""What fresh deals cost in precision, on real games of Savanna among the house bots.

Run `python -m benchmarks.precision`. Each table plays a pool of deals in every rotation. A ladder then takes the
same deals for all the legs of a match, or other ones for each leg, so both kinds rest on the same games.
"""

import sys
from random import Random

import numpy as np
from attrs import evolve, frozen
from tabulate import tabulate

from benchmarks import coverage, house_games
from benchmarks.house_games import BOTS
from benchmarks.simple_bots import Array
from referee.games import Deal
from referee.games.savanna import Savanna
from referee.rating.elo import Rating
from referee.rating.luck import centred
from referee.rating.outcomes import Block

SEED = 1
DEALS = {2: 50, 4: 15}  # by the number of seats
POOL = {2: 150, 4: 75}
LADDERS = 200


@frozen
class Pool:
    """Each is by table, leg, deal and seat."""

    bots: Array
    ranks: Array
    luck: Array

    def games(self, deals: Array) -> Block:
        """`deals` is by table, leg and round."""
        tables, players, rounds = deals.shape
        bots, ranks, luck = (
            np.take_along_axis(cells, deals[..., None], axis=2).reshape(-1, players)
            for cells in (self.bots, self.ranks, self.luck)
        )
        match, _, turn = np.indices(deals.shape).reshape(3, tables * players * rounds)
        if players > 2:
            return Block(bots, ranks, match, luck=centred(luck))
        return Block(bots, ranks, match * rounds + turn, luck=centred(luck), matches=match)


def played_pool(players: int) -> Pool:
    game, rng, plan = Savanna(players, {}), Random(SEED), coverage.default_plan(len(BOTS), players)
    bots, ranks, luck = np.zeros((3, len(plan), players, POOL[players], players), int)
    for cell in np.ndindex(bots.shape[:3]):
        table, leg, number = cell
        deal, bots[cell] = Deal.from_seed(f"{table} {number}"), np.roll(plan[table], leg)
        ranks[cell] = house_games.play(game, [BOTS[bot] for bot in bots[cell]], deal, rng).ranks()
        luck[cell] = game.luck(deal)
    return Pool(bots, ranks, luck)


def figures(rows: list[Rating]) -> Array:
    """By bot: its Elo above the field's mean, and its interval's half-width."""
    rows = sorted(rows, key=lambda row: row.bot)
    elos = np.array([row.elo for row in rows])
    return np.array([elos - elos.mean(), [(row.high - row.low) / 2 for row in rows]])


def study(pool: Pool) -> dict[str, float]:
    rng, (tables, players, size, _) = np.random.default_rng(SEED), pool.bots.shape
    everything, found = np.tile(np.arange(size), (tables, players, 1)), []
    for _ in range(LADDERS):
        deals = rng.permuted(everything[:, 0], axis=1)[:, : players * DEALS[players]]
        fresh = deals.reshape(tables, players, -1)
        # Duplicate deals get no allowance for learning either, which makes their intervals the narrowest.
        duplicate = evolve(pool.games(fresh[:, :1].repeat(players, axis=1)), luck=None, matches=None)
        kinds = duplicate, evolve(pool.games(fresh), luck=None), pool.games(fresh)
        found.append([figures(coverage.rated(BOTS, games)) for games in kinds])
    elos, widths = np.moveaxis(np.array(found), 2, 0)
    duplicate, plain, allowed = np.median(widths, axis=(0, 2))
    whole = figures(coverage.rated(BOTS, evolve(pool.games(everything), luck=None)))[0]
    return {
        "seats": players,
        "games": tables * players * DEALS[players],
        "duplicate +/-": duplicate,
        "fresh +/-": plain,
        "with luck +/-": allowed,
        "wider %": 100 * (allowed / duplicate - 1),
        "furthest from the whole pool": np.abs(elos[:, 2].mean(axis=0) - whole).max(),
    }


def main() -> int:
    rows = [study(played_pool(players)) for players in DEALS]
    print(tabulate(rows, "keys", floatfmt=".1f"))
    return 0 if all(row["wider %"] <= 8 for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
