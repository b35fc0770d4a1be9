"""How often the intervals for mean scores cover the truth, and how often `compare` errs on scores.

Run `python -m benchmarks.scores`. The poker is one hand of high card, in which the small blind folds or bets
its stack. Most hands are worth a chip or two and some are worth 400, which is hard on an interval.
"""

import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from tabulate import tabulate

from benchmarks import budget, coverage
from benchmarks.simple_bots import Array
from referee.rating.outcomes import Block
from referee.rating.scores import mean_scores
from referee.rating.sequential import judge_scores

SEED = 1
STACK = 400
# For each bot, the lowest of the 52 cards with which it bets its stack, and the lowest with which it calls.
BETS, CALLS = np.array([(0, 0), (39, 39), (0, 45), (26, 13), (45, 26), (13, 39), (48, 48), (20, 30)]).T
HANDS = np.array([pair for pair in product(range(52), repeat=2) if pair[0] != pair[1]])

Play = Callable[[Array], tuple[Array, Array]]  # from each game's bots: their scores negated, and their luck


def poker_scores(bots: Array, cards: Array) -> Array:
    showdown = STACK * np.sign(cards[:, 0] - cards[:, 1])
    gain = np.where(
        cards[:, 0] < BETS[bots[:, 0]], -1, np.where(cards[:, 1] < CALLS[bots[:, 1]], 2, showdown)
    )
    return np.stack([gain, -gain], axis=1).astype(float)


def play_poker(rng: np.random.Generator, bots: Array) -> tuple[Array, Array]:
    cards = HANDS[rng.integers(len(HANDS), size=len(bots))]
    return -poker_scores(bots, cards), 1.0 * cards


def true_poker_mean(bot: int, rival: int) -> float:
    """Exact, from every pair of cards."""
    seatings = (np.tile(pair, (len(HANDS), 1)) for pair in ((bot, rival), (rival, bot)))
    return float(np.mean([poker_scores(bots, HANDS)[:, seat] for seat, bots in enumerate(seatings)]))


def true_savanna_means(rng: np.random.Generator, count: int, players: int) -> Array:
    bots = coverage.random_seatings(rng, np.arange(count), players, 400_000)
    scores = -coverage.play(rng, bots, by_score=True)[0]
    return np.bincount(bots.ravel(), scores.ravel()) / np.bincount(bots.ravel())


def round_robin(rng: np.random.Generator, play: Play, plan: Array, deals: int) -> Block:
    bots = coverage.rotated(np.repeat(rng.permutation(int(plan.max()) + 1)[plan], deals, axis=0))
    return coverage.as_round_robin(bots, *play(bots), deals)


def under_a_budget(rng: np.random.Generator, play: Play, truth: Array, games: int) -> Block:
    return budget.spend(budget.World(2, truth, play, np.zeros), games, 3, rng.bytes(8), by_score=True)


def study(name: str, ladder: Callable[[], Block], truth: Array, runs: int) -> dict[str, object]:
    covered, widths = [], []
    for _ in range(runs):
        games = ladder()
        fit = mean_scores(games, -1.0 * games.ranks, len(truth))
        covered.append([fit.of(bot).low <= mean <= fit.of(bot).high for bot, mean in enumerate(truth)])
        widths += [fit.of(bot).high - fit.of(bot).value for bot in range(len(truth))]
    hits = 100 * np.array(covered)
    return {
        "ladder": name,
        "runs": runs,
        "covered %": hits.mean(),
        "standard error": hits.mean(axis=1).std() / runs**0.5,
        "worst bot %": hits.mean(axis=0).min(),
        "median +/-": np.median(widths),
    }


def comparisons(rng: np.random.Generator, new: int, old: int) -> dict[str, object]:
    truth, missed, decisions = 2 * true_poker_mean(new, old), 0, Counter[str]()
    for _ in range(200):
        cards = np.repeat(HANDS[rng.integers(len(HANDS), size=10_000)], 2, axis=0)
        scores = poker_scores(coverage.rotated(np.tile([new, old], (10_000, 1))), cards).reshape(-1, 4)
        for look in (*range(200, 1000, 200), *range(1000, 10_001, 500)):
            leads = scores[:look, 0] + scores[:look, 3]
            verdict = judge_scores(leads, float(np.ptp(scores[:look])), 20, 0.05)
            if verdict.decision != "undecided":
                break
        decisions[verdict.decision] += 1
        missed += not verdict.lead.low <= truth <= verdict.lead.high
    return {
        "new, old": f"{new}, {old}",
        "true lead": truth,
        "interval missed %": missed / 2,
        "decisions": dict(decisions),
    }


def main() -> int:
    rng, count = np.random.default_rng(SEED), len(BETS)
    poker, savanna = partial(play_poker, rng), partial(coverage.play, rng, by_score=True)
    truth = np.array([np.mean([true_poker_mean(a, b) for b in range(count) if a != b]) for a in range(count)])
    plan = coverage.default_plan(count, 2)
    rows = [
        study(
            f"poker, {meetings} x {deals} deals",
            partial(round_robin, rng, poker, np.tile(plan, (meetings, 1)), deals),
            truth,
            500,
        )
        for meetings, deals in ((1, 200), (2, 25), (2, 100))
    ]
    rows.append(
        study("poker, a budget of 5,000", partial(under_a_budget, rng, poker, truth, 5000), truth, 300)
    )
    for players, bots, deals, runs in ((2, 7, 50, 200), (4, 7, 12, 300), (4, 16, 12, 100), (6, 16, 12, 100)):
        ladder = partial(round_robin, rng, savanna, coverage.default_plan(bots, players), deals)
        name = f"Savanna, {bots} bots, {players} seats, {deals} deals"
        rows.append(study(name, ladder, true_savanna_means(rng, bots, players), runs))
    print(tabulate(rows, "keys", floatfmt=".1f"), end="\n\n", flush=True)
    tests = [comparisons(rng, *pair) for pair in ((2, 1), (2, 6), (5, 7), (1, 6))]
    print(tabulate(tests, "keys", floatfmt=".1f"))
    # With one meeting, poker's unequal seats look like learning, and the first row's intervals are wide on purpose.
    covered = [float(str(row["covered %"])) for row in rows]
    honest = min(covered) >= 93 and max(covered[1:]) <= 97.5
    return 0 if honest and all(float(str(row["interval missed %"])) <= 5 for row in tests) else 1


if __name__ == "__main__":
    sys.exit(main())
