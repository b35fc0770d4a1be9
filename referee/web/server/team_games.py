"""The games of one team in one season. Only whole matches are ever stored, so none of them is still in play."""

from collections.abc import Iterator

import attrs
from attrs import frozen

from referee.play.records import Cause
from referee.report.logs import matches_of
from referee.season.game_record import GameRecord
from referee.season.results import Part
from referee.season.season import Match
from referee.store.results import Store
from referee.web.server.team_data import OwnSeason

RESULTS = ("win", "tie", "loss")
FAULTS = ("any", *Cause)


@frozen
class GameFilter:
    """An empty field lets every game through."""

    opponent: str = ""
    result: str = ""
    fault: str = ""  # of the team's own bot
    match: str = ""  # the start of its id

    def given(self) -> dict[str, str]:
        return {key: value for key, value in attrs.asdict(self).items() if value}


@frozen
class OwnGame:
    record: GameRecord
    seat: int

    @property
    def opponents(self) -> list[str]:
        return [bot for seat, bot in enumerate(self.record.bots) if seat != self.seat]

    @property
    def result(self) -> str:
        """A win is first place alone, and a tie is first place shared."""
        ranks = self.record.ranks
        return "loss" if ranks[self.seat] > min(ranks) else "tie" if ranks.count(min(ranks)) > 1 else "win"

    @property
    def fault(self) -> Cause | None:
        return next((one.cause for one in self.record.forfeited if one.seat == self.seat), None)

    @property
    def abandoned(self) -> bool:
        return any(one.seat == self.seat and one.abandoned for one in self.record.forfeited)


class OwnMatches:
    """Games are unpacked only as they are asked for: a large season has tens of thousands for each team."""

    def __init__(self, store: Store, own: OwnSeason) -> None:
        self._store = store
        self._own = own

    def games(self, wanted: GameFilter) -> Iterator[OwnGame]:
        for match, part in self._candidates(wanted):
            yield from (game for game in self._games(match, part) if _passes(game, wanted))

    def export(self, wanted: GameFilter) -> Iterator[GameRecord]:
        """Each wanted game with the rest of its match, since a bot's input includes its process's earlier games."""
        for match, part in self._candidates(wanted):
            games = list(self._games(match, part))
            if any(_passes(game, wanted) for game in games):
                yield from (game.record for game in games)

    def details(self, game_id: str) -> tuple[OwnGame, str | None, str] | None:
        """The game, the explanation of the bot's fault in it, and the bot's stderr in that match."""
        for match, part in self._candidates(GameFilter(match=game_id.partition("-")[0] or "-")):
            for game in self._games(match, part):
                if game.record.id == game_id:
                    report = self._store.reports(part)[self._place(match)]
                    explained = {(fault.deal, fault.leg): fault.explanation for fault in report.faults}
                    return game, explained.get((game.record.deal_number, game.record.leg)), report.log
        return None

    def _candidates(self, wanted: GameFilter) -> Iterator[tuple[Match, Part]]:
        for match in matches_of(self._store, self._own.season, self._own.bot):
            if match.id.startswith(wanted.match) and wanted.opponent in ("", *match.table.bots):
                for part in self._store.parts(self._own.season, match).get(match.id, ()):
                    if not wanted.fault or (part.conduct and part.conduct[self._place(match)][0]):
                        yield match, part

    def _games(self, match: Match, part: Part) -> Iterator[OwnGame]:
        records = self._store.records(self._own.season, match, part)
        return (OwnGame(record, record.bots.index(self._own.bot)) for record in records)

    def _place(self, match: Match) -> int:
        return match.table.bots.index(self._own.bot)


def _passes(game: OwnGame, wanted: GameFilter) -> bool:
    faults = ("", "any", game.fault) if game.fault else ("",)
    return wanted.result in ("", game.result) and wanted.fault in faults
