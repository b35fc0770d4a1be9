"""A game as a line that stands alone: what `referee export` prints and `referee replay` reads."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from attrs import field, frozen

from referee.errors import InputError
from referee.games.interface import Game
from referee.play import keys
from referee.play.packing import unpack_games
from referee.play.records import Forfeit, MoveNote, Played
from referee.play.resimulation import resimulate
from referee.play.rotation import seating
from referee.play.umpire import Umpire
from referee.season.conditions import Conditions
from referee.season.season import Match
from referee.settings import parse_line, restore
from referee.wire.limits import Limits

FORMAT = 1


@frozen
class GameRecord:
    ALWAYS_WRITTEN: ClassVar = ()  # no field with a default is, so `notes` appears only where there are any

    format: int
    id: str  # MATCH-DEAL-LEG, with the deal's and the leg's numbers
    match: str
    deal: str  # MATCH-DEAL under duplicate deals, and otherwise the game's id
    deal_number: int
    leg: int
    bots: list[str]  # by seat, like the next five
    digests: list[str]
    scores: list[Any]
    ranks: list[int]
    seeds: list[int]  # from the hello of the process in each seat
    started_at: list[int]  # the number of the deal before which that process started
    forfeited: list[Forfeit]
    game: str
    game_version: str
    game_digest: str | None  # of a game's file or folder
    rules: dict[str, Any]
    limits: Limits
    sandbox: str
    deal_key: str
    actions: list[Any]
    time_left: list[list[int]]
    notes: list[MoveNote] = field(factory=list)

    def played(self) -> Played:
        time_left = [(seat, move, time_ms) for seat, move, time_ms in self.time_left]
        return Played(self.actions, self.scores, self.ranks, self.forfeited, time_left, self.notes)

    def steps(self, game: Game) -> Iterator[Umpire]:
        """See `resimulate`."""
        return resimulate(game, bytes.fromhex(self.deal_key), self.played())


def game_id(match: str, deal: int, leg: int) -> str:
    return f"{match}-{deal}-{leg}"


def parse_record(line: bytes) -> GameRecord:
    """For a line from anywhere. Fields that a later version may add are passed over."""
    data = parse_line(line)
    if type(data.get("format")) is not int:
        raise InputError(
            'not a game, which is one line of valid JSON that starts with {"format":1.'
            " Use a file written by `referee export`."
        )
    if data["format"] > FORMAT:
        raise InputError(f"a game in format {data['format']}. Upgrade referee to read it.")
    record = restore(data, GameRecord)
    seats = range(len(record.bots))
    by_seat = (record.digests, record.scores, record.ranks, record.seeds, record.started_at)
    try:
        bytes.fromhex(record.deal_key)
    except ValueError:
        raise InputError("deal_key: is not hexadecimal. Export the game again.") from None
    if (
        any(len(values) != len(seats) for values in by_seat)
        or any(forfeit.seat not in seats for forfeit in record.forfeited)
        or any(note.seat not in seats for note in record.notes)
        or any(len(change) != 3 for change in record.time_left)
        or any(type(score) not in (int, float) for score in record.scores)
    ):
        raise InputError("a game whose seats do not agree. Export it again.")
    return record


def match_records(conditions: Conditions, match: Match, deals: range, games: bytes) -> Iterator[GameRecord]:
    played, players = unpack_games(games), len(match.digests)
    for leg in range(players):
        started_at = [deals.start] * players
        for deal, game in zip(deals, played, strict=False):
            yield record_of(conditions, match, leg, deal, started_at, game)
            for forfeit in game.forfeits:
                started_at[forfeit.seat] = deal + 1


def record_of(
    conditions: Conditions, match: Match, leg: int, deal: int, started_at: Sequence[int], game: Played
) -> GameRecord:
    order = seating(len(match.digests), leg)
    return GameRecord(
        format=FORMAT,
        id=game_id(match.id, deal, leg),
        match=match.id,
        deal=f"{match.id}-{deal}" if conditions.duplicate else game_id(match.id, deal, leg),
        deal_number=deal,
        leg=leg,
        bots=[match.table.bots[place] for place in order],
        digests=[match.digests[place] for place in order],
        scores=game.scores,
        ranks=game.ranks,
        seeds=[keys.bot_seed(match.key, leg, seat, first) for seat, first in enumerate(started_at)],
        started_at=list(started_at),
        forfeited=game.forfeits,
        game=conditions.game.name,
        game_version=conditions.game_version,
        game_digest=conditions.game_digest,
        rules=conditions.game.rules,
        limits=conditions.limits,
        sandbox=conditions.sandbox,
        deal_key=keys.deal_key(match.key, deal, leg, conditions.duplicate).hex(),
        actions=game.actions,
        time_left=[list(change) for change in game.time_left],
        notes=game.notes,
    )
