"""Chooses among many games, and lists them."""

import heapq
from collections.abc import Iterable, Iterator

from attrs import frozen

from referee.errors import InputError
from referee.season.game_record import GameRecord
from referee.settings import suggestion
from referee.text import printable


@frozen
class GameChoice:
    bot: str | None = None
    losses: bool = False
    faults: bool = False
    worst: int | None = None

    def __attrs_post_init__(self) -> None:
        if self.bot is None and (self.losses or self.worst):
            raise InputError(f"--{'losses' if self.losses else 'worst'}: whose? Add --bot NAME.")

    def apply(self, records: Iterable[GameRecord]) -> Iterator[GameRecord]:
        """In the file's order, or with `worst`, the worst first."""
        chosen = filter(self._wants, self._of_bot(records))
        yield from heapq.nsmallest(self.worst, chosen, key=self._margin) if self.worst else chosen

    def _of_bot(self, records: Iterable[GameRecord]) -> Iterator[GameRecord]:
        names: set[str] = set()
        for record in records:
            names.update(record.bots)
            if self.bot is None or self.bot in record.bots:
                yield record
        if self.bot is not None and self.bot not in names:
            raise InputError(printable(f"--bot: no game has {self.bot}. {suggestion(self.bot, names)}"))

    def _wants(self, record: GameRecord) -> bool:
        # The games of an abandoned leg were never played, so there is nothing in them to study.
        faulted = [record.bots[forfeit.seat] for forfeit in record.forfeited if not forfeit.abandoned]
        if self.bot is None:
            return bool(faulted) or not self.faults
        lost = record.ranks[record.bots.index(self.bot)] > 1
        return (self.bot in faulted or not self.faults) and (lost or not self.losses)

    def _margin(self, record: GameRecord) -> float:
        """The bot's score less that of its best rival."""
        rivals = list(map(float, record.scores))
        own = rivals.pop(record.bots.index(self.bot or ""))
        return own - max(rivals, default=0)


def summary(record: GameRecord) -> str:
    """The id, and then the bots from first to last."""
    causes = {forfeit.seat: f" ({forfeit.cause})" for forfeit in record.forfeited}
    places = (
        f"{record.ranks[seat]}. {record.bots[seat]} {record.scores[seat]:.10g}{causes.get(seat, '')}"
        for seat in sorted(range(len(record.bots)), key=record.ranks.__getitem__)
    )
    return printable(f"{record.id:<22}  {'   '.join(places)}")
