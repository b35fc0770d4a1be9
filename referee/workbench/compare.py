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
from referee.rating.sequential import Decision, ScoreVerdict, Verdict, judge, judge_scores
from referee.runners.interface import Runner
from referee.season.conditions import conditions_of
from referee.season.game_arrays import settled_scores
from referee.tasks import task_group
from referee.workbench.match import Friendly, match_between
from referee.workbench.setup import prepare_all

NEW, OLD = 0, 1  # their places among the entrants; the field comes after them
_MOST_BATCH_DEALS = 400

Lineup = tuple[int, ...]


@frozen
class Question:
    margin_elo: float
    error_rate: float
    most_games: int
    by_score: bool = False


@frozen
class Conduct:
    forfeits: Counter[str] = field(factory=Counter)  # by cause
    first_faults: list[str] = field(factory=list)  # the explanation, if there was any


@frozen
class Comparison:
    question: Question
    verdict: Verdict
    scores: ScoreVerdict | None  # where the mean score decides
    games: int
    conduct: dict[str, Conduct]  # by name: the new bot, the old one, and then the field
    kept: list[Friendly]  # all matches if they are to be saved, and otherwise those with a bot's first fault

    @property
    def decision(self) -> Decision:
        return (self.scores or self.verdict).decision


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


def advantages(table: Lineup, result: MatchResult, margin: bool) -> Floats:
    """By deal, what this table says for the new bot, from -1 to 1."""
    if margin:  # a deal is decided by its totals, as on a ladder
        merits = by_place(settled_scores(result.scores), len(table)).sum(axis=0, keepdims=True).round(9)
    else:
        merits = by_place(-np.frombuffer(result.ranks, RANK_TYPE).astype(float), len(table))
    ours = np.array(table) == table[0]
    leads = np.sign(merits[:, :, ours, None] - merits[:, :, None, ~ours]).mean(axis=(0, 2, 3))
    # Against a field, a lead of x is a score of (1 + x) / 2, and tables come in pairs whose mean is taken.
    return np.asarray(leads if table[0] == NEW else -leads)


def score_leads(tables: Sequence[Lineup], scores: Floats) -> Floats:
    """By deal, the new bot's mean score less the old one's. `scores` is by deal, table and place."""
    bots = np.array(tables)
    return np.asarray(scores[:, bots == NEW].mean(axis=1) - scores[:, bots == OLD].mean(axis=1))


def batches(deals: int, least: int) -> Iterator[range]:
    """Small at first for a quick answer, and then larger, since each one starts all its bots afresh."""
    start = 0
    while start < deals:
        stop = min(start + min(least + start // 2, _MOST_BATCH_DEALS), deals)
        yield range(start, stop)
        start = stop


class _Advantages:
    """All deals so far, in order."""

    def __init__(
        self, question: Question, tables: Sequence[Lineup], names: Sequence[str], save: bool
    ) -> None:
        self.deals = 0
        self._question = question
        self._tables = tables
        self._save = save
        self._conduct = {name: Conduct() for name in names}
        self._kept: list[Friendly] = []
        self._advantages: list[float] = []
        self._scores: list[Floats] = []  # for each batch, by leg, deal, table and place

    def add(self, batch: Sequence[Friendly]) -> Comparison:
        """`batch` has a match for each table, all on the next deals."""
        question, tables, players = self._question, self._tables, len(self._tables[0])
        for friendly in batch:
            if self._note_faults(friendly) or self._save:
                self._kept.append(friendly)
        margin, results = batch[0].conditions.margin, [friendly.result for friendly in batch]
        self._advantages.extend(
            np.mean([advantages(*pair, margin) for pair in zip(tables, results, strict=True)], axis=0)
        )
        self.deals = len(self._advantages)
        field = len(self._conduct) > 2
        verdict = judge(self._advantages, question.margin_elo, question.error_rate, against_field=field)
        scores = None
        if question.by_score:
            placed = [by_place(np.frombuffer(result.scores, SCORE_TYPE), players) for result in results]
            self._scores.append(np.stack(placed, axis=2))
            scores = self._judge_scores()
        return Comparison(
            question, verdict, scores, self.deals * len(tables) * players, self._conduct, self._kept
        )

    def _judge_scores(self) -> ScoreVerdict:
        stored = np.concatenate(self._scores, axis=1)
        scores = settled_scores(stored.tobytes()).reshape(stored.shape)
        leads = score_leads(self._tables, scores.mean(axis=0))
        return judge_scores(
            leads, float(np.ptp(scores)), self._question.margin_elo, self._question.error_rate
        )

    def _note_faults(self, friendly: Friendly) -> bool:
        """Whether it has some bot's first."""
        first = False
        for bot, report in zip(friendly.match.table.bots, friendly.result.bots, strict=True):
            conduct = self._conduct[bot]
            conduct.forfeits.update(report.forfeits)
            if report.faults and not conduct.first_faults:
                conduct.first_faults.append(report.faults[0].explanation)
                first = True
        return first


async def compare(
    setup: Setup,
    entrants: Sequence[Entrant],
    runner: Runner,
    key: bytes,
    question: Question,
    save: bool,
    on_look: Callable[[Comparison], None],
) -> Comparison:
    """`entrants` is the new bot, the old one, and the field if there is one."""
    players, limits, field_size = setup.game.players, setup.limits, len(entrants) - 2
    tables, conditions = tables_for(players, field_size), conditions_of(setup, runner.kind)
    games_per_deal = len(tables) * players
    if question.most_games < games_per_deal:
        raise InputError(f"--max-games: one deal takes {games_per_deal} games here. Allow at least that.")

    await prepare_all(entrants, setup, runner)
    waiting = batches(question.most_games // games_per_deal, 50 if field_size or question.by_score else 20)
    finished: dict[int, list[Friendly]] = {}  # by first deal
    evidence = _Advantages(question, tables, [entrant.name for entrant in entrants], save)
    looks: list[Comparison] = []

    async def play(table: Lineup, deals: range) -> Friendly:
        seated = [entrants[bot] for bot in table]
        spec = MatchSpec(setup.game_spec, limits, key, deals, notes=save, trusted=True)
        result = await runner.play(spec, seated, lambda _: None)
        return Friendly(conditions, match_between(seated, key), deals, result)

    async def play_batches() -> None:
        for deals in waiting:
            finished[deals.start] = [await play(table, deals) for table in tables]
            # In the order of the deals. Batches that end early, as with forfeits, are no fair sample.
            while evidence.deals in finished and not tasks.cancel_scope.cancel_called:
                looks.append(evidence.add(finished.pop(evidence.deals)))
                on_look(looks[-1])
                if looks[-1].decision != "undecided":
                    tasks.cancel_scope.cancel()

    async with task_group() as tasks:
        for _ in range(runner.slots):
            tasks.start_soon(play_batches)
    return looks[-1]
