"""What a budget saves over a round robin, and whether its intervals stay honest.

Run `python -m benchmarks.budget`. The loss is the mean Elo by which the bots placed first to eighth differ from
those who belong there. The budget gets a third of the round robin's games at 50 bots, and an eighth at 200.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from attrs import frozen
from tabulate import tabulate

from benchmarks import coverage, simple_bots
from benchmarks.simple_bots import NAMES, Array
from referee.ladder.schedule import hosted, plan_tables
from referee.ladder.schedule.arrange import NumberedTable
from referee.rating.contention import contention
from referee.rating.elo import Rating, rate
from referee.rating.fit import ELO_PER_STRENGTH, fit_strengths
from referee.rating.outcomes import Block, Outcomes, points_taken

SEED = 1
PLACES = 8


@frozen
class World:
    """A field of bots, numbered from 0, whose true ratings are known."""

    players: int
    elos: Array
    play: Callable[[Array], tuple[Array, Array]]  # from a table for each deal: bots and ranks, game by game
    round_robin: Callable[[int], Array]  # from the number of games: a strength for each bot


def made_up(rng: np.random.Generator, count: int, cycles: float) -> World:
    """Two seats, and strengths with a deviation of 150 Elo. Each pair has an edge of its own, of about `cycles`."""
    strengths, edges = rng.normal(0, 150, count), np.triu(rng.normal(0, cycles, (count, count)), 1)
    chances = 1 / (1 + np.exp((strengths - strengths[:, None] - edges + edges.T) / ELO_PER_STRENGTH))
    elos = fit_strengths(chances * (1 - np.eye(count)), prior=False).strengths * ELO_PER_STRENGTH

    def play(tables: Array) -> tuple[Array, Array]:
        bots = np.repeat(tables, 2, axis=0)
        won = rng.random(len(bots)) < chances[bots[:, 0], bots[:, 1]]
        return bots, np.stack([~won, won], axis=1).astype(np.int8)

    def round_robin(games: int) -> Array:
        """Where all pairs play equally often, Elo puts the bots in the order of their wins."""
        each = round(games / (count * (count - 1) / 2))
        wins = np.triu(rng.binomial(each, chances), 1)
        totals: Array = wins.sum(axis=1) + np.triu(each - wins, 1).sum(axis=0) + rng.random(count)
        return totals

    return World(2, elos - np.median(elos) + 1500, play, round_robin)


def savanna(rng: np.random.Generator, players: int) -> World:
    truth = coverage.true_elos(rng, np.arange(len(NAMES)), players, coverage.TRUTH_GAMES)
    names = [str(number) for number in range(len(NAMES))]
    plan = np.array(plan_tables(names, players, 1 if players == 2 else 4, "balanced", {}, []), dtype=int)

    def play(tables: Array) -> tuple[Array, Array]:
        return coverage.play_rotations(rng, tables, simple_bots.random_cards(rng, len(tables)))

    def round_robin(games: int) -> Array:
        deals = round(games / (len(plan) * players))
        bots, ranks = play(np.repeat(rng.permutation(len(NAMES))[plan], deals, axis=0))
        outcomes = Outcomes(NAMES, (Block(bots, ranks, np.arange(len(bots))),))
        return fit_strengths(points_taken(outcomes, weighted=False), prior=True).strengths

    return World(players, np.array([truth[name] for name in NAMES]), play, round_robin)


def spend(world: World, games: int, places: int, key: bytes) -> list[Rating]:
    """Plays stages as a ladder does, and rates the bots, which are named by their numbers."""
    count, players = len(world.elos), world.players
    deals = hosted.match_length(games, count, players)
    length, everyone = deals * players, np.arange(count)
    tables: list[NumberedTable] = []
    bots = ranks = np.empty((0, players), np.int16)

    def results() -> Block:
        weights = np.repeat(hosted.table_weights(np.array(tables), count), length)
        return Block(bots, ranks, np.arange(len(bots)) // length, weights)

    while room := games // length - len(tables):
        hosting = (
            np.bincount([table[0] for table in tables], minlength=count).tolist() if tables else [0] * count
        )
        if not (hosts := hosted.opening_hosts(hosting, players)):
            so_far = results()
            matches = so_far.units()
            assert matches
            standing = contention(matches, matches.means(so_far.shares()), count, everyone, places)
            if not standing.unsettled:
                break
            hosts = hosted.steered_hosts(hosting, standing.doubt, len(tables))
        stage = hosted.with_guests(key + len(tables).to_bytes(4), hosts[:room], range(count), players, tables)
        tables += stage
        new_bots, new_ranks = world.play(np.repeat(stage, deals, axis=0))
        bots, ranks = np.concatenate([bots, new_bots]), np.concatenate([ranks, new_ranks])
    return rate(Outcomes(tuple(map(str, everyone)), (results(),))).rows


def loss(elos: Array, order: Array) -> float:
    return float(np.abs(np.sort(elos)[::-1][:PLACES] - elos[order[:PLACES]]).mean())


def study(name: str, worlds: Callable[[], World], games: int, saving: int, runs: int) -> dict[str, object]:
    even, steered, covered = [], [], []
    for run in range(runs):
        world = worlds()
        even.append(loss(world.elos, np.argsort(-world.round_robin(games))))
        rows = spend(world, games // saving, PLACES, run.to_bytes(4))
        steered.append(loss(world.elos, np.array([int(row.bot) for row in rows])))
        covered.append([row.low <= world.elos[int(row.bot)] <= row.high for row in rows])
    hits = 100 * np.array(covered)
    return {
        "field": name,
        "seats": world.players,
        "bots": len(world.elos),
        "runs": runs,
        "round robin": games,
        "its loss": np.mean(even),
        "budget": games // saving,
        "loss": np.mean(steered),
        "error of the gap": np.std(np.subtract(even, steered)) / runs**0.5,
        "covered %": hits.mean(),
        "top eight %": hits[:, :PLACES].mean(),
        "winner %": hits[:, 0].mean(),
    }


def main() -> int:
    rows = []
    for count, games, saving, runs in ((50, 39_200, 3, 100), (50, 159_250, 3, 100), (200, 636_800, 8, 30)):
        for cycles in (0, 40):
            worlds = partial(made_up, np.random.default_rng([SEED, count, cycles]), count, cycles)
            rows.append(study(f"cycles of {cycles}" if cycles else "no cycles", worlds, games, saving, runs))
    for players in (2, 4):
        world = savanna(np.random.default_rng([SEED, players]), players)
        rows.append(study("Savanna", partial(lambda same: same, world), 39_200, 3, 40))
    print(tabulate(rows, "keys", floatfmt=".1f"))
    table = np.array([[row[key] for key in ("its loss", "loss", "covered %", "top eight %")] for row in rows])
    return 0 if (table[:, 1] <= table[:, 0]).all() and (table[:, 2:] >= 92).all() else 1


if __name__ == "__main__":
    sys.exit(main())
