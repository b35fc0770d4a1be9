"""How often the 95% intervals cover the truth, and how often `compare` errs, on games of Savanna.

Run `python -m benchmarks.coverage`. Every ladder and every comparison plays fresh deals; nothing is
resampled. The truth is a separate long run in which every game draws its table and seating at random.
"""

import sys
from collections import Counter

import numpy as np
from tabulate import tabulate

from benchmarks import simple_bots
from benchmarks.simple_bots import NAMES, Array
from referee.rating.elo import rate
from referee.rating.fit import ELO_PER_STRENGTH
from referee.rating.outcomes import Block, Outcomes
from referee.rating.sequential import judge
from referee.season.schedule import plan_tables

SEED = 1
DEALS = 50
FIELDS = (np.array([0, 1, 2, 3, 4, 7, 15]), np.arange(16))
LADDERS = {7: 400, 16: 150}  # by the size of the field
TRUTH_GAMES = 1_000_000
GAMES_AT_ONCE = 10_000
ERROR_RATE = 0.05
COMPARISONS = 300
LOOKS = (*range(25, 500, 25), *range(500, 4001, 100))


def play(rng: np.random.Generator, seatings: Array) -> Array:
    """One game on a fresh deal for each seating."""
    parts = np.array_split(seatings, -(-len(seatings) // GAMES_AT_ONCE))
    return np.concatenate(
        [
            simple_bots.play_in_bulk(
                part, *simple_bots.random_cards(rng, len(part)), simple_bots.random_whims(rng, *part.shape)
            )
            for part in parts
        ]
    )


def play_rotations(
    rng: np.random.Generator, seatings: Array, cards: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Each seating plays its deal once in every rotation. Gives the bots and the ranks, game by game."""
    players = seatings.shape[1]
    bots = np.stack([np.roll(seatings, turn, axis=1) for turn in range(players)], axis=1).reshape(-1, players)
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
    rows = rate(Outcomes(NAMES, (Block(bots, play(rng, bots), np.arange(games)),))).rows
    return {row.bot: row.elo for row in rows}


def default_plan(size: int, players: int) -> Array:
    names = [str(number) for number in range(size)]
    return np.array(plan_tables(names, players, 1 if players == 2 else 4, "balanced", {}, []), dtype=int)


def play_ladder(rng: np.random.Generator, field: Array, plan: Array) -> Outcomes:
    """Names decide who gets which place in a plan, so shuffling the field gives another ladder's plan."""
    seatings = np.repeat(rng.permutation(field)[plan], DEALS, axis=0)
    bots, ranks = play_rotations(rng, seatings, simple_bots.random_cards(rng, len(seatings)))
    players = plan.shape[1]
    games_in_unit = players if players == 2 else players * DEALS
    return Outcomes(NAMES, (Block(bots, ranks, np.arange(len(bots)) // games_in_unit),))


def coverage(rng: np.random.Generator, field: Array, players: int) -> dict[str, float]:
    truth = true_elos(rng, field, players, TRUTH_GAMES)
    plan = default_plan(len(field), players)
    anchor = "eager-100"
    covered, covered_from_anchor, margins = [], [], []
    for _ in range(LADDERS[len(field)]):
        outcomes = play_ladder(rng, field, plan)
        rows = rate(outcomes).rows
        covered.append(
            [row.low <= truth[row.bot] <= row.high for row in sorted(rows, key=lambda row: row.bot)]
        )
        margins += [row.high - row.elo for row in rows]
        rows = rate(outcomes, (anchor, truth[anchor])).rows
        covered_from_anchor += [row.low <= truth[row.bot] <= row.high for row in rows if row.bot != anchor]
    hits = 100 * np.array(covered)
    return {
        "seats": players,
        "bots": len(field),
        "matches": len(plan),
        "ladders": len(hits),
        "covered %": hits.mean(),
        "standard error": hits.mean(axis=1).std() / len(hits) ** 0.5,
        "worst bot %": hits.mean(axis=0).min(),
        "with anchor %": 100 * float(np.mean(covered_from_anchor)),
        "median +/- Elo": float(np.median(margins)),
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
    ladders = [
        coverage(np.random.default_rng([SEED, players, len(field)]), field, players)
        for players in (2, 4, 6)
        for field in FIELDS
    ]
    print(tabulate(ladders, "keys", floatfmt=".1f"), end="\n\n", flush=True)
    cases = [
        ("planner-25", "planner-25", None),
        ("planner-0", "planner-50", None),
        ("follower-0", "planner-0", None),
        ("planner-25", "planner-25", "hunter-25"),
        ("planner-0", "planner-50", "hunter-25"),
    ]
    tests = [comparisons(np.random.default_rng([SEED, 0, n]), *case) for n, case in enumerate(cases)]
    print(tabulate(tests, "keys", floatfmt=".1f"))
    honest = all(93 <= row["covered %"] <= 98 for row in ladders)
    return 0 if honest and all(float(str(row["wrong %"])) <= 100 * ERROR_RATE for row in tests) else 1


if __name__ == "__main__":
    sys.exit(main())
