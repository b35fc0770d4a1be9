"""Is a change better? Plays batches of duplicate deals until the sequential test decides."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from attrs import field, frozen

from referee.bots.entrant import Entrant
from referee.errors import InputError
from referee.play.match import MatchResult, MatchSpec
from referee.play.packing import RANK_TYPE, SCORE_TYPE
from referee.play.rotation import by_place
from referee.play.setup import Setup
from referee.rating.outcomes import Floats
from referee.rating.sequential import Verdict, judge
from referee.runners.interface import Runner
from referee.tasks import task_group
from referee.workbench.setup import naming_failure

NEW, OLD = 0, 1  # their places among the entrants; the field comes after them
_BATCH_DEALS = (20, 400)  # the least and the most

Lineup = tuple[int, ...]


@frozen
class Question:
    margin_elo: float
    error_rate: float
    most_games: int


@frozen
class Conduct:
    forfeits: Counter[str] = field(factory=Counter)  # by cause
    first_faults: list[str] = field(factory=list)  # the explanation, if there was any


@frozen
class Comparison:
    question: Question
    verdict: Verdict
    games: int
    conduct: dict[str, Conduct]  # by name: the new bot, the old one, and then the field


def tables_for(players: int, field_size: int) -> list[Lineup]:
    """Where each deal is played. Exchanging the two bots leaves this set of tables as it is."""
    if not field_size:
        leaders = (NEW, OLD) if players % 2 else (NEW,)
        return [tuple((leader + seat) % 2 for seat in range(players)) for leader in leaders]
    # All the field plays every deal: with one opponent to a batch, deals would not be independent.
    starts = range(field_size if field_size >= players else 1)
    return [
        (bot, *(2 + (start + seat) % field_size for seat in range(players - 1)))
        for start in starts
        for bot in (NEW, OLD)
    ]


def advantages(table: Lineup, result: MatchResult) -> Floats:
    """By deal, what this table says for the new bot, from -1 to 1."""
    players = len(table)
    by_seat = (
        np.frombuffer(result.scores, SCORE_TYPE)
        if result.scores
        else -np.frombuffer(result.ranks, RANK_TYPE).astype(float)
    )
    merits = by_place(by_seat, players)
    if result.scores:  # the margin counts, so a deal is decided by its totals, as on a ladder
        merits = merits.sum(axis=0, keepdims=True).round(9)
    leader = table[0]
    ours = np.array(table) == leader
    leads = np.sign(merits[:, :, ours, None] - merits[:, :, None, ~ours]).mean(axis=(0, 2, 3))
    # Against a field, a lead of x is a score of (1 + x) / 2, and tables come in pairs whose mean is taken.
    return np.asarray(leads if leader == NEW else -leads)


def batches(deals: int) -> Iterator[range]:
    """Small at first for a quick answer, and then larger, since each one starts all its bots afresh."""
    least, most = _BATCH_DEALS
    start = 0
    while start < deals:
        stop = min(start + min(least + start // 2, most), deals)
        yield range(start, stop)
        start = stop


async def compare(
    setup: Setup,
    entrants: Sequence[Entrant],
    runner: Runner,
    key: bytes,
    question: Question,
    on_look: Callable[[Comparison], None],
) -> Comparison:
    """`entrants` is the new bot, the old one, and the field if there is one."""
    players, limits, field_size = setup.game.players, setup.limits, len(entrants) - 2
    tables = tables_for(players, field_size)
    games_per_deal = len(tables) * players
    if question.most_games < games_per_deal:
        raise InputError(f"--max-games: one deal takes {games_per_deal} games here. Allow at least that.")
    for entrant in entrants:
        with naming_failure(entrant, setup):
            await (
                runner.build(entrant) if entrant.house else runner.try_out(entrant, setup.game_spec, limits)
            )

    waiting = batches(question.most_games // games_per_deal)
    finished: dict[int, list[MatchResult]] = {}  # by first deal
    seen: list[float] = []
    conduct = {entrant.name: Conduct() for entrant in entrants}
    looks: list[Comparison] = []

    def look(results: list[MatchResult]) -> bool:
        for table, result in zip(tables, results, strict=True):
            for bot, report in zip(table, result.bots, strict=True):
                record = conduct[entrants[bot].name]
                record.forfeits.update(report.forfeits)
                if report.faults and not record.first_faults:
                    record.first_faults.append(report.faults[0].explanation)
        seen.extend(np.mean(list(map(advantages, tables, results)), axis=0))
        verdict = judge(seen, question.margin_elo, question.error_rate, against_field=bool(field_size))
        looks.append(Comparison(question, verdict, len(seen) * games_per_deal, conduct))
        on_look(looks[-1])
        return verdict.decision != "undecided"

    async def play_batches() -> None:
        for deals in waiting:
            spec = MatchSpec(setup.game_spec, limits, key, deals)
            # One after another: bots that share deals are never alive together.
            finished[deals.start] = [
                await runner.play(spec, [entrants[bot] for bot in table], lambda _: None) for table in tables
            ]
            # In the order of the deals. Batches that end early, as with forfeits, are no fair sample.
            while len(seen) in finished and not tasks.cancel_scope.cancel_called:
                if look(finished.pop(len(seen))):
                    tasks.cancel_scope.cancel()

    async with task_group() as tasks:
        for _ in range(runner.slots):
            tasks.start_soon(play_batches)
    return looks[-1]
