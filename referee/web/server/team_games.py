"""The games of one team in one season. Only whole matches are ever stored, so none of them is still in play."""

from collections.abc import Iterator

import attrs
from attrs import frozen

from referee.play.packing import unpack_games, unpack_results
from referee.play.records import Cause, Played
from referee.play.rotation import seating
from referee.report.logs import matches_of
from referee.season.game_record import GameRecord, game_id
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
    id: str
    opponents: list[str]
    seat: int
    played: Played  # perhaps without its moves

    @property
    def result(self) -> str:
        """A win is first place alone, and a tie is first place shared."""
        ranks = self.played.ranks
        return "loss" if ranks[self.seat] > min(ranks) else "tie" if ranks.count(min(ranks)) > 1 else "win"

    @property
    def fault(self) -> Cause | None:
        return next((one.cause for one in self.played.forfeits if one.seat == self.seat), None)

    @property
    def abandoned(self) -> bool:
        return any(one.seat == self.seat and one.abandoned for one in self.played.forfeits)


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
            if any(_passes(game, wanted) for game in self._games(match, part)):
                yield from self._store.records(self._own.season, match, part)

    def details(self, wanted: str) -> tuple[OwnGame, GameRecord, str | None, str] | None:
        """The game with this id, the explanation of the bot's fault in it, and the bot's stderr in that match."""
        for match, part in self._candidates(GameFilter(match=wanted.partition("-")[0] or "-")):
            for record in self._store.records(self._own.season, match, part):
                if record.id == wanted:
                    opponents = [bot for bot in record.bots if bot != self._own.bot]
                    game = OwnGame(wanted, opponents, record.bots.index(self._own.bot), record.played())
                    report = self._store.reports(part)[self._place(match)]
                    explained = {(fault.deal, fault.leg): fault.explanation for fault in report.faults}
                    return game, record, explained.get((record.deal_number, record.leg)), report.log
        return None

    def _candidates(self, wanted: GameFilter) -> Iterator[tuple[Match, Part]]:
        for match in matches_of(self._store, self._own.season, self._own.bot):
            if match.id.startswith(wanted.match) and wanted.opponent in ("", *match.table.bots):
                for part in self._store.parts(self._own.season, match).get(match.id, ()):
                    if not wanted.fault or (part.conduct and part.conduct[self._place(match)][0]):
                        yield match, part

    def _games(self, match: Match, part: Part) -> Iterator[OwnGame]:
        bots, place = match.table.bots, self._place(match)
        if part.scores and not part.conduct:
            games = unpack_results(part.ranks, part.scores, len(bots))
        else:
            games = unpack_games(self._store.games(part))
        for leg in range(len(bots)):
            order = seating(len(bots), leg)
            opponents = [bots[other] for other in order if other != place]
            for deal, game in zip(part.deals, games, strict=False):
                yield OwnGame(game_id(match.id, deal, leg), opponents, order.index(place), game)

    def _place(self, match: Match) -> int:
        return match.table.bots.index(self._own.bot)


def _passes(game: OwnGame, wanted: GameFilter) -> bool:
    faults = ("", "any", game.fault) if game.fault else ("",)
    return wanted.result in ("", game.result) and wanted.fault in faults
