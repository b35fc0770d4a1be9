"""Games as JSON lines or as CSV."""

from collections.abc import Iterable, Iterator

from referee.report.layout import csv_text, name_cell
from referee.season.game_record import GameRecord
from referee.settings import to_json
from referee.text import escaped_json


def as_jsonl(records: Iterable[GameRecord]) -> Iterator[str]:
    for record in records:
        yield escaped_json(to_json(record)) + "\n"


def as_csv(records: Iterable[GameRecord]) -> Iterator[str]:
    yield "game,match,deal,bot,rank,score\n"
    for record in records:
        seats = zip(record.bots, record.ranks, record.scores, strict=True)
        yield csv_text(
            (record.id, record.match, record.deal, name_cell(bot), rank, score) for bot, rank, score in seats
        )
