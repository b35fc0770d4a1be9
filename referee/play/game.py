"""The game loop."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, Protocol

from referee.play.records import Forfeit, Played
from referee.play.seat import Faulted
from referee.play.umpire import Umpire


class Player(Protocol):
    def begin_game(self) -> None: ...

    async def act(self, umpire: Umpire, seat: int) -> Any:
        """An action that the game admits, or Faulted."""

    def tell(self, message: bytes) -> None: ...


async def play_game(
    umpire: Umpire, players: Sequence[Player], on_fault: Callable[[Forfeit, str], None]
) -> Played:
    with closing(umpire):
        for seat, player in enumerate(players):
            if seat not in umpire.forfeits:
                player.begin_game()
        while umpire.legal:
            # One at a time, in sealed rounds too, so that whoever is thinking has the whole core.
            answers = {}
            for seat in umpire.due if umpire.forfeits else umpire.legal:
                try:
                    answers[seat] = await players[seat].act(umpire, seat)
                except Faulted as fault:
                    forfeit = Forfeit(seat, len(umpire.actions), fault.cause, fault.allowed_ms, fault.used_ms)
                    umpire.forfeit(forfeit)
                    on_fault(forfeit, str(fault))
            umpire.advance(answers)
        result = umpire.result()
        for seat, player in enumerate(players):
            if seat not in umpire.forfeits:
                player.tell(umpire.farewell(seat, result))
        return result
