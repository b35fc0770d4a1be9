"""What a budget saves over a round robin, and whether its intervals stay honest.

Run `python -m benchmarks.budget`. The loss is the mean Elo by which the bots placed first to eighth differ from
those who belong there. The budget gets a third of the round robin's games at 50 bots, and an eighth at 200.
"""

import sys
from collections.abc import Callable
from functools import partial
from statistics import NormalDist, fmean

import numpy as np
from attrs import frozen
from tabulate import tabulate

from benchmarks import coverage
from benchmarks.simple_bots import NAMES, Array
from referee.rating.contention import contention
from referee.rating.elo import rate
from referee.rating.fit import ELO_PER_STRENGTH, fit_strengths
from referee.rating.luck import centred, less_luck
from referee.rating.outcomes import Block, Outcomes
from referee.season.schedule import hosted, plan_tables
from referee.season.schedule.arrange import NumberedTable

SEED = 1
PLACES = 8
POOL = 400


@frozen
class World:
    """A field of bots, numbered from 0, whose true ratings are known."""

    players: int
    elos: Array
    play: Callable[[Array], tuple[Array, Array]]  # from each game's bots: their ranks and their luck
    round_robin: Callable[[int], Array]  # from the number of games: a strength for each bot


def made_up(rng: np.random.Generator, count: int, cycles: float) -> World:
    """Two seats, and strengths with a deviation of 150 Elo. Each pair has an edge of its own, of about `cycles`."""
    strengths, edges = rng.normal(0, 150, count), np.triu(rng.normal(0, cycles, (count, count)), 1)
    chances = 1 / (1 + np.exp((strengths - strengths[:, None] - edges + edges.T) / ELO_PER_STRENGTH))
    elos = fit_strengths(chances * (1 - np.eye(count)), None).strengths * ELO_PER_STRENGTH

    def play(bots: Array) -> tuple[Array, Array]:
        won = rng.random(len(bots)) < chances[bots[:, 0], bots[:, 1]]
        return np.stack([~won, won], axis=1).astype(np.int8), np.zeros(bots.shape)

    def round_robin(games: int) -> Array:
        """Where all pairs play equally often, Elo puts the bots in the order of their wins."""
        each = round(games / (count * (count - 1) / 2))
        wins = np.triu(rng.binomial(each, chances), 1)
        totals: Array = wins.sum(axis=1) + np.triu(each - wins, 1).sum(axis=0) + rng.random(count)
        return totals

    return World(2, elos - np.median(elos) + 1500, play, round_robin)


def pool_of_duels(rng: np.random.Generator) -> Array:
    """By the first seat's bot, the second's and a pool of games: the first seat's lead in rank and in luck."""
    leads = np.zeros((len(NAMES), len(NAMES), POOL, 2), np.int16)
    for first in range(len(NAMES)):
        bots = np.repeat([(first, second) for second in range(len(NAMES))], POOL, axis=0)
        ranks, luck = coverage.play(rng, bots)
        leads[first] = np.stack([ranks @ [-1, 1], luck @ [1, -1]], axis=1).reshape(-1, POOL, 2)
    return leads


def bell_shaped(elos: Array) -> Array:
    """A field of the same size and range, spread as the made-up ones are. Some bots are entered several times."""
    wanted = np.array([NormalDist().inv_cdf((place + 0.5) / len(elos)) for place in range(len(elos))])
    wanted = np.interp(wanted, wanted[[0, -1]], [elos.min(), elos.max()])
    return np.sort(np.abs(elos - wanted[:, None]).argmin(axis=1))


def savanna_duels(rng: np.random.Generator, pool: Array, field: Array) -> World:
    """All games are drawn from the pool, so the truth is exact."""
    count, leads = len(field), pool[np.ix_(field, field)].astype(float)
    leads[..., 1] -= leads[..., 1].mean(axis=2, keepdims=True)  # as it would be in an endless pool
    pairs, edges = np.argwhere(np.triu(np.ones((count, count)), 1)), leads[..., 0].mean(axis=2)
    points = (2 + edges - edges.T) / 4 * (1 - np.eye(count))
    elos = fit_strengths(points, None).strengths * ELO_PER_STRENGTH

    def play(bots: Array) -> tuple[Array, Array]:
        lead, luck = leads[*bots.T, rng.integers(POOL, size=len(bots))].T
        return np.outer(lead, [-1, 1]), np.outer(luck, [1, -1])

    def round_robin(games: int) -> Array:
        bots = coverage.rotated(np.repeat(pairs, round(games / len(pairs) / 2), axis=0))
        ranks, luck = play(bots)
        merits = less_luck(Block(bots, ranks, np.arange(len(bots)), luck=centred(luck)), -ranks)
        return np.bincount(bots.ravel(), merits.ravel())

    return World(2, elos - np.median(elos) + 1500, play, round_robin)


def savanna(rng: np.random.Generator, players: int) -> World:
    truth = coverage.true_elos(rng, np.arange(len(NAMES)), players, coverage.TRUTH_GAMES)
    names = [str(number) for number in range(len(NAMES))]
    plan = np.array(plan_tables(names, players, 1 if players == 2 else 4, "balanced", {}, []), dtype=int)

    play = partial(coverage.play, rng)

    def round_robin(games: int) -> Array:
        deals = round(games / (len(plan) * players))
        bots = coverage.rotated(np.repeat(rng.permutation(len(NAMES))[plan], deals, axis=0))
        rows = coverage.rated(NAMES, coverage.as_round_robin(bots, *play(bots), deals))
        return np.array([row.elo for row in sorted(rows, key=lambda row: NAMES.index(row.bot))])

    return World(players, np.array([truth[name] for name in NAMES]), play, round_robin)


def spend(world: World, games: int, places: int, key: bytes, by_score: bool = False) -> Block:
    """Plays stages as a ladder does. With `by_score`, the world's ranks are its scores with the sign turned."""
    count, players = len(world.elos), world.players
    deals = hosted.match_length(games, count, players)
    length, everyone = deals * players, np.arange(count)
    tables: list[NumberedTable] = []
    bots = ranks = np.empty((0, players), np.int16)
    luck = np.empty((0, players))

    def results(steering: bool) -> Block:
        weights = np.repeat(hosted.table_weights(np.array(tables), count, length, steering), length)
        return Block(bots, ranks, np.arange(len(bots)) // length, weights, centred(luck))

    while room := games // length - len(tables):
        hosting = (
            np.bincount([table[0] for table in tables], minlength=count).tolist() if tables else [0] * count
        )
        if not (hosts := hosted.opening_hosts(hosting, players)):
            so_far = results(steering=True)
            matches = so_far.units()
            assert matches
            merits = less_luck(so_far, -1.0 * so_far.ranks if by_score else so_far.shares())
            standing = contention(matches, matches.means(merits), count, everyone, places)
            if not standing.unsettled:
                break
            hosts = hosted.steered_hosts(hosting, standing.doubt, len(tables))
        stage = hosted.with_guests(key + len(tables).to_bytes(4), hosts[:room], range(count), players, tables)
        tables += stage
        seated = coverage.rotated(np.repeat(stage, deals, axis=0))
        new_ranks, new_luck = world.play(seated)
        bots, ranks, luck = np.r_[bots, seated], np.r_[ranks, new_ranks], np.r_[luck, new_luck]
    return results(steering=False)


def loss(elos: Array, order: Array) -> float:
    return float(np.abs(np.sort(elos)[::-1][:PLACES] - elos[order[:PLACES]]).mean())


def study(name: str, worlds: Callable[[], World], games: int, saving: int, runs: int) -> dict[str, object]:
    losses, covered = [], []
    for run in range(runs):
        world = worlds()
        spent = spend(world, games // saving, PLACES, run.to_bytes(4))
        rows = rate(Outcomes(tuple(map(str, range(len(world.elos)))), (spent,))).rows
        repeats = range(10 if world.players == 2 else 1)  # where they cost little
        even = [
            fmean(loss(world.elos, np.argsort(-world.round_robin(length))) for _ in repeats)
            for length in (games, games // saving)
        ]
        losses.append([*even, loss(world.elos, np.array([int(row.bot) for row in rows]))])
        covered.append([row.low <= world.elos[int(row.bot)] <= row.high for row in rows])
    hits, (long, short, steered) = 100 * np.array(covered), np.transpose(losses)
    return {
        "field": name,
        "seats": world.players,
        "bots": len(world.elos),
        "runs": runs,
        "games": games // saving,
        "loss": steered.mean(),
        "round robin's": short.mean(),
        "more games": games,
        "its loss then": long.mean(),
        "error of the gap": (long - steered).std() / runs**0.5,
        # Between and near these two round robins, the loss falls as a power of the games.
        "as good as": saving ** (np.log(short.mean() / steered.mean()) / np.log(short.mean() / long.mean())),
        "covered %": hits.mean(),
        "top eight %": hits[:, :PLACES].mean(),
        "first %": hits[:, 0].mean(),
    }


def main() -> int:
    rows = []
    for count, games, saving, runs in ((50, 39_200, 3, 150), (50, 159_250, 3, 150), (200, 636_800, 8, 40)):
        for cycles in (0, 40):
            worlds = partial(made_up, np.random.default_rng([SEED, count, cycles, games]), count, cycles)
            rows.append(study(f"cycles of {cycles}" if cycles else "no cycles", worlds, games, saving, runs))
    rng = np.random.default_rng([SEED, 2])
    crowded = savanna_duels(rng, pool := pool_of_duels(rng), np.arange(len(NAMES)))
    bell = savanna_duels(rng, pool, bell_shaped(crowded.elos))
    fours = savanna(np.random.default_rng([SEED, 4]), 4)
    rows += [study("Savanna, bell-shaped", lambda: bell, games, 3, 150) for games in (39_200, 159_250)]
    rows += [study("Savanna, crowded", lambda: crowded, games, 3, 150) for games in (39_200, 159_250)]
    rows.append(study("Savanna, crowded", lambda: fours, 43_000, 3, 100))
    print(tabulate(rows, "keys", floatfmt=".1f"))
    table = np.array(
        [
            [row[key] for key in ("loss", "round robin's", "covered %", "top eight %", "first %")]
            for row in rows
        ]
    )
    # One bot a run is too few to judge a row by, so first place is judged over all rows.
    honest = (table[:, 2:4] >= 92).all() and table[:, 4].mean() >= 92
    return 0 if (table[:, 0] < table[:, 1]).all() and honest else 1


if __name__ == "__main__":
    sys.exit(main())
