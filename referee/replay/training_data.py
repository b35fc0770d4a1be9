"""A recorded game as one row for each move that a bot made, for tools that cannot run the rules."""

from collections.abc import Iterator
from typing import Any

import orjson

from referee.games import Game
from referee.season.game_record import GameRecord


def move_rows(game: Game, record: GameRecord, bot: str | None) -> Iterator[dict[str, Any]]:
    """Of one bot, or of all. Raises Mismatch, which may come after some rows."""
    failed = {forfeit.seat: forfeit.move for forfeit in record.forfeited}
    for umpire in record.steps(game):
        move = len(umpire.actions)
        actions = umpire.coming(record.actions)
        for seat in umpire.due:
            if seat in actions and failed.get(seat) != move and bot in (None, record.bots[seat]):
                request = orjson.loads(umpire.request(seat, request_id=0, time_ms=0))
                yield {
                    "game": record.id,
                    "move": move,
                    "seat": seat,
                    "bot": record.bots[seat],
                    **{key: request[key] for key in ("events", "view", "legal")},
                    "action": actions[seat],
                    "scores": record.scores,
                    "ranks": record.ranks,
                    "forfeited": sorted(failed),
                }
