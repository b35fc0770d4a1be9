"""The order in which owed matches are played. On the practice ladder it shares the time among the teams."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from referee.runners.fixtures import Backlog
from referee.season.progress import Owed

HOUSE = ""  # pays for the matches with no upload in them; no team has this name


class FairQueue:
    """A match is charged to its newest upload's team, and the team that has had least time goes next.

    So uploading often, or thinking slowly, delays only a team's own matches.
    """

    def __init__(self) -> None:
        self.replaced: Collection[str] = ()  # bots whose waiting matches are dropped
        self._waiting: dict[str, tuple[list[Owed], Backlog]] = {}  # by payer
        self._playing: dict[str, str] = {}  # the payer, by match
        self._seconds: dict[str, float] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def refill(self, owed: Iterable[Owed], teams: Sequence[str]) -> None:
        """Replaces all that waits. `teams` has the oldest upload's first."""
        age = {team: number for number, team in enumerate([HOUSE, *teams])}
        # A team cannot save up time while it has nothing to play.
        level = min((self._seconds[team] for team in [*self._waiting, *self._playing.values()]), default=None)
        if level is None:
            self._seconds.clear()
        by_payer = defaultdict(list)
        for debt in owed:
            by_payer[max(age.keys() & {HOUSE, *debt.match.table.bots}, key=age.__getitem__)].append(debt)
        self._waiting = {
            payer: (debts, Backlog([debt.match.table.bots for debt in debts]))
            for payer, debts in by_payer.items()
        }
        self._seconds |= {payer: max(self._seconds.get(payer, 0), level or 0) for payer in by_payer}

    def lane(self) -> Iterator[Owed]:
        """Takes one match at a time. Call `finish` for each."""
        last, numbers, kept = None, iter(range(0)), list[str]()
        while self._waiting:
            tables = Counter(self._playing.values())
            payer = min(self._waiting, key=lambda team: (tables[team], self._seconds[team]))
            debts, backlog = self._waiting[payer]
            if backlog is not last:
                last, numbers = backlog, backlog.lane(kept)
            debt = debts[next(numbers)]
            if not backlog:
                del self._waiting[payer]
            if not any(bot in self.replaced for bot in debt.match.table.bots):
                self._playing[debt.match.id] = payer
                yield debt

    def finish(self, debt: Owed, seconds: float) -> None:
        self._seconds[self._playing.pop(debt.match.id)] += seconds
