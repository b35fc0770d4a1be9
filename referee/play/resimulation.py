"""Plays a recorded game again through the rules."""

from collections.abc import Iterator
from contextlib import closing

from referee.errors import InputError
from referee.games import Game
from referee.games.loading.open_actions import IllegalAction
from referee.play.records import Played
from referee.play.umpire import Umpire


class Mismatch(InputError):
    """The record is not a game that these rules and this deal allow."""


def resimulate(game: Game, deal_key: bytes, played: Played) -> Iterator[Umpire]:
    """Yields the umpire before each step, with `due` the seats that were asked, and once more at the end."""
    umpire = Umpire(game, deal_key, [forfeit for forfeit in played.forfeits if not forfeit.asked])
    with closing(umpire):
        yield from _steps(umpire, played)


def _steps(umpire: Umpire, played: Played) -> Iterator[Umpire]:
    while not umpire.over:
        yield umpire
        move = len(umpire.actions)
        for forfeit in played.forfeits:
            if forfeit.asked and forfeit.move == move and forfeit.seat in umpire.due:
                umpire.forfeit(forfeit)
        recorded = umpire.coming(played.actions)
        if umpire.game.players - len(umpire.forfeits) >= 2:
            for seat in umpire.due:
                try:
                    umpire.admit(seat, recorded[seat])
                except (KeyError, IllegalAction):
                    raise Mismatch(f"seat {seat} has no legal action recorded at move {move}") from None
        umpire.advance(recorded)
    result = umpire.result()
    for part in ("actions", "forfeits", "scores", "ranks"):
        if getattr(result, part) != getattr(played, part):
            raise Mismatch(f"its {part} differ from what the rules give")
    yield umpire
