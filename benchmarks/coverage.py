"""How often the 95% intervals cover the truth, and how often `compare` errs, on games of Savanna.

Run `python -m benchmarks.coverage`. Every ladder and every comparison plays fresh deals; nothing is
resampled. The truth is a separate long run in which every game draws its table and seating at random.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np
from tabulate import tabulate

from benchmarks import simple_bots
from benchmarks.simple_bots import NAMES, Array
from referee.rating.elo import Rating, rate
from referee.rating.fit import ELO_PER_STRENGTH
from referee.rating.luck import centred
from referee.rating.outcomes import Block, Outcomes
from referee.rating.sequential import judge
from referee.season.game_arrays import GameArrays
from referee.season.schedule import plan_tables

SEED = 1
DEALS = 50
FIELDS = (np.array([0, 1, 2, 3, 4, 7, 15]), np.arange(16))
LADDERS = {7: 300, 16: 80}  # by the size of the field
TRUTH_GAMES = 500_000
LEARNERS = {
    "settles early": 0.0,
    "keeps exploring": 0.3,
}  # the share of its games in a style chosen at random
STYLES_TRIED = 5
GAMES_AT_ONCE = 10_000
ERROR_RATE = 0.05
COMPARISONS = 300
LOOKS = (*range(25, 500, 25), *range(500, 4001, 100))


def play(rng: np.random.Generator, seatings: Array, by_score: bool = False) -> tuple[Array, Array]:
    """One game on a fresh deal for each seating. Gives the ranks, or the scores negated, and the luck."""
    ranks, luck = [], []
    for part in np.array_split(seatings, -(-len(seatings) // GAMES_AT_ONCE)):
        animals, food = simple_bots.random_cards(rng, len(part))
        game = part, animals, food, simple_bots.random_whims(rng, *part.shape)
        ranks.append(-simple_bots.score_in_bulk(*game) if by_score else simple_bots.play_in_bulk(*game))
        luck.append(simple_bots.luck_in_bulk(food, part.shape[1]))
    return np.concatenate(ranks), np.concatenate(luck)


def rotated(tables: Array) -> Array:
    """Each table in every rotation."""
    players = tables.shape[1]
    return np.stack([np.roll(tables, turn, axis=1) for turn in range(players)], axis=1).reshape(-1, players)


def as_round_robin(bots: Array, ranks: Array, luck: Array, deals: int) -> Block:
    """The games run match by match, and then round by round."""
    rounds = np.arange(len(bots)) // bots.shape[1]
    if bots.shape[1] > 2:
        return Block(bots, ranks, rounds // deals, luck=centred(luck))
    return Block(bots, ranks, rounds, luck=centred(luck), matches=rounds // deals)


def rated(names: tuple[str, ...], games: Block, anchor: tuple[str, float] | None = None) -> list[Rating]:
    """As a season's table is."""
    wider = GameArrays(games, None, games).widening(len(names))
    return rate(Outcomes(names, (games,)), anchor, widening=wider).rows


def play_rotations(
    rng: np.random.Generator, seatings: Array, cards: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Each seating plays its deal once in every rotation. Gives the bots and the ranks, game by game."""
    players = seatings.shape[1]
    bots = rotated(seatings)
    animals, food = (np.repeat(pile, players, axis=0) for pile in cards)
    return bots, simple_bots.play_in_bulk(bots, animals, food, simple_bots.random_whims(rng, *bots.shape))


def random_seatings(rng: np.random.Generator, field: Array, players: int, count: int) -> Array:
    return rng.permuted(np.tile(field.astype(np.int8), (count, 1)), axis=1)[:, :players].astype(np.intp)


def games_unlike_the_umpires(rng: np.random.Generator, players: int, count: int) -> int:
    bots = random_seatings(rng, FIELDS[-1], players, count)
    keys = [rng.bytes(32) for _ in range(count)]
    whims = simple_bots.random_whims(rng, count, players)
    ranks = simple_bots.play_in_bulk(bots, *simple_bots.cards_of(keys), whims).tolist()
    return sum(simple_bots.play_by_umpire(bots[n], keys[n], whims[:, n]) != ranks[n] for n in range(count))


def true_elos(rng: np.random.Generator, field: Array, players: int, games: int) -> dict[str, float]:
    bots = random_seatings(rng, field, players, games)
    rows = rate(Outcomes(NAMES, (Block(bots, play(rng, bots)[0], np.arange(games)),))).rows
    return {row.bot: row.elo for row in rows}


def default_plan(size: int, players: int) -> Array:
    names = [str(number) for number in range(size)]
    return np.array(plan_tables(names, players, 1 if players == 2 else 4, "balanced", {}, []), dtype=int)


def play_ladder(rng: np.random.Generator, field: Array, plan: Array) -> Block:
    """Names decide who gets which place in a plan, so shuffling the field gives another ladder's plan."""
    bots = rotated(np.repeat(rng.permutation(field)[plan], DEALS, axis=0))
    return as_round_robin(bots, *play(rng, bots), DEALS)


def coverage(truth: dict[str, float], ladders: Iterable[Block]) -> dict[str, float]:
    anchor = "eager-100"
    covered, first, covered_from_anchor, margins = [], [], [], []
    for games in ladders:
        rows = rated(NAMES, games)
        holds = {row.bot: row.low <= truth[row.bot] <= row.high for row in rows}
        covered.append([holds[bot] for bot in truth])
        first.append(holds[rows[0].bot])
        margins += [row.high - row.elo for row in rows]
        rows = rated(NAMES, games, (anchor, truth[anchor]))
        covered_from_anchor += [row.low <= truth[row.bot] <= row.high for row in rows if row.bot != anchor]
    hits = 100 * np.array(covered)
    return {
        "seats": games.bots.shape[1],
        "bots": len(truth),
        "ladders": len(hits),
        "covered %": hits.mean(),
        "standard error": hits.mean(axis=1).std() / len(hits) ** 0.5,
        "worst bot %": hits.mean(axis=0).min(),
        "winner %": 100 * float(np.mean(first)),
        "with anchor %": 100 * float(np.mean(covered_from_anchor)),
        "median +/- Elo": float(np.median(margins)),
    }


def round_robins(players: int, field: Array) -> tuple[dict[str, float], Iterable[Block]]:
    rng, plan = np.random.default_rng([SEED, players, len(field)]), default_plan(len(field), players)
    truth = true_elos(rng, field, players, TRUTH_GAMES)
    return truth, (play_ladder(rng, field, plan) for _ in range(LADDERS[len(field)]))


def with_a_learner(rng: np.random.Generator, bots: Array, curiosity: float) -> Block:
    """Bot 0 starts each leg afresh, and plays the style that has done best in it, or now and then any style."""
    own = np.flatnonzero((bots == 0).any(axis=1)).reshape(-1, DEALS, 2).transpose(1, 0, 2).reshape(DEALS, -1)
    seats = bots[own] == 0
    tables = np.where(seats, np.arange(STYLES_TRIED).reshape(-1, 1, 1, 1), bots[own])
    ranks, luck = (cells.reshape(tables.shape) for cells in play(rng, tables.reshape(-1, 2)))
    legs = np.arange(own.shape[1])
    wins, tries = rng.uniform(0.9, 1.1, (STYLES_TRIED, len(legs))), np.full((STYLES_TRIED, len(legs)), 2)
    all_ranks, all_luck = np.zeros(bots.shape, int), np.zeros(bots.shape)
    others = np.setdiff1d(np.arange(len(all_ranks)), own)
    all_ranks[others], all_luck[others] = play(rng, bots[others])
    for turn in range(DEALS):
        curious = rng.random(len(legs)) < curiosity
        style = np.where(curious, rng.integers(STYLES_TRIED, size=len(legs)), (wins / tries).argmax(axis=0))
        all_ranks[own[turn]], all_luck[own[turn]] = ranks[style, turn, legs], luck[style, turn, legs]
        wins[style, legs] += ranks[style, turn, legs][seats[turn]] == 1
        tries[style, legs] += 1
    return as_round_robin(bots, all_ranks, all_luck, DEALS)


def learner_ladders(curiosity: float) -> list[Block]:
    rng = np.random.default_rng([SEED, round(100 * curiosity)])
    bots = rotated(np.repeat(FIELDS[0][default_plan(len(FIELDS[0]), 2)], DEALS, axis=0))
    return [with_a_learner(rng, bots, curiosity) for _ in range(LADDERS[len(FIELDS[0])])]


def learner(name: str, ladders: Sequence[Block]) -> dict[str, object]:
    """The truth is that of all the ladders together, with no allowance."""
    bots, ranks = (np.concatenate([getattr(games, part) for games in ladders]) for part in ("bots", "ranks"))
    rows = rate(Outcomes(NAMES, (Block(bots, ranks, np.arange(len(bots))),))).rows
    truth = next(row.elo for row in rows if row.bot == NAMES[0])

    def covered(tables: Iterable[list[Rating]]) -> float:
        return 100 * fmean(
            row.low <= truth <= row.high for rows in tables for row in rows if row.bot == NAMES[0]
        )

    return {
        "learner": name,
        "covered %": covered(rated(NAMES, games) for games in ladders),
        "with no allowance for it %": covered(rate(Outcomes(NAMES, (games,))).rows for games in ladders),
    }


def advantages(rng: np.random.Generator, new: int, old: int, against: int | None, deals: int) -> Array:
    cards = simple_bots.random_cards(rng, deals)

    def scores(bot: int, opponent: int) -> Array:
        _, ranks = play_rotations(rng, np.tile([bot, opponent], (deals, 1)), cards)
        first_seat_leads = np.sign(ranks[:, 1] - ranks[:, 0])
        shares: Array = 0.5 + (first_seat_leads[::2] - first_seat_leads[1::2]) / 4
        return shares

    return 2 * scores(new, old) - 1 if against is None else scores(new, against) - scores(old, against)


def comparisons(rng: np.random.Generator, new: str, old: str, against: str | None) -> dict[str, object]:
    """Where the bots differ, the margin is set to their true difference: the hardest case for it."""
    bots = NAMES.index(new), NAMES.index(old), NAMES.index(against) if against else None
    truth = 0.0
    if new != old:
        mean = np.mean([advantages(rng, *bots, 5000).mean() for _ in range(TRUTH_GAMES // 10_000)])
        truth = float(2 * np.arctanh(mean) * ELO_PER_STRENGTH * (2 if against else 1))
    margin = abs(truth) or 30
    decisions: Counter[str] = Counter()
    deals, missed = [], 0
    for _ in range(COMPARISONS):
        seen = np.empty(0)
        for look in LOOKS:
            if look > len(seen):
                seen = np.concatenate([seen, advantages(rng, *bots, 500)])
            verdict = judge(seen[:look], margin, ERROR_RATE, against_field=against is not None)
            if verdict.decision != "undecided":
                break
        decisions[verdict.decision] += 1
        missed += not verdict.low <= truth <= verdict.high
        deals.append(verdict.deals)
    right = "similar" if truth == 0 else "better" if truth > 0 else "worse"
    return {
        "new, old, against": f"{new}, {old}, {against or '-'}",
        "true Elo": truth,
        "margin": margin,
        "wrong %": 100 * (1 - (decisions[right] + decisions["undecided"]) / COMPARISONS),
        "undecided %": 100 * decisions["undecided"] / COMPARISONS,
        "interval missed %": 100 * missed / COMPARISONS,
        "median deals": int(np.median(deals)),
    }


def main() -> int:
    for players in (2, 4, 6):
        unlike = games_unlike_the_umpires(np.random.default_rng([SEED, players]), players, 3000)
        print(f"{players} seats: {unlike} of 3,000 games ended otherwise under the umpire", flush=True)
        if unlike:
            return 1
    ladders = [coverage(*round_robins(players, field)) for players in (2, 4, 6) for field in FIELDS]
    print(tabulate(ladders, "keys", floatfmt=".1f"), end="\n\n", flush=True)
    learners = [learner(name, learner_ladders(curiosity)) for name, curiosity in LEARNERS.items()]
    print(tabulate(learners, "keys", floatfmt=".1f"), end="\n\n", flush=True)
    cases = [
        ("planner-25", "planner-25", None),
        ("planner-0", "planner-50", None),
        ("follower-0", "planner-0", None),
        ("planner-25", "planner-25", "hunter-25"),
        ("planner-0", "planner-50", "hunter-25"),
    ]
    tests = [comparisons(np.random.default_rng([SEED, 0, n]), *case) for n, case in enumerate(cases)]
    print(tabulate(tests, "keys", floatfmt=".1f"))
    honest = all(93 <= row["covered %"] <= 97.5 and row["winner %"] >= 92 for row in ladders)
    honest &= all(float(str(row["covered %"])) >= 92 for row in learners)
    return 0 if honest and all(float(str(row["wrong %"])) <= 100 * ERROR_RATE for row in tests) else 1


if __name__ == "__main__":
    sys.exit(main())
