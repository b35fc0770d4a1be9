"""Keeps a contestant's games in a file, and gives the commands that show them."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen

from referee.errors import InputError
from referee.play.match import FaultReport
from referee.play.rotation import seat_of
from referee.report.export import as_jsonl
from referee.season.game_record import GameRecord, game_id
from referee.text import printable
from referee.workbench.match import Friendly


@frozen
class _FirstFault:
    friendly: Friendly
    place: int
    fault: FaultReport

    @property
    def words(self) -> list[str]:
        """For `referee replay FILE`."""
        match, fault = self.friendly.match, self.fault
        seat = seat_of(self.place, len(match.digests), fault.leg)
        return [game_id(match.id, fault.deal, fault.leg), "--input", str(seat)]

    def records(self) -> Iterator[GameRecord]:
        """Its process was sent the earlier games of the leg too."""
        fault = self.fault
        return (
            one for one in self.friendly.records() if one.leg == fault.leg and one.deal_number <= fault.deal
        )


def require_replaceable(path: Path) -> None:
    """Before play, so that no match is lost to a wrong path, and no bot or audit to a misplaced option."""
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"--save: cannot write {path}. Give a file in a folder that exists.")
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(40)
        if start and not re.match(rb'{"format":\d+,"id":', start):
            what = "is a season's audit" if b'"kind":"referee audit"' in start else "holds no games"
            raise InputError(f"--save: {path} exists, and {what}. Choose another file.")


def save_games(path: Path, friendlies: Sequence[Friendly]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for friendly in friendlies:
            file.writelines(as_jsonl(friendly.records()))


def replay_advice(friendlies: Sequence[Friendly], saved: Path | None, ladder_file: Path | None) -> list[str]:
    """Lines with commands that work as printed. If nothing was `saved`, the faults get a temporary file."""
    faults: dict[str, _FirstFault] = {}
    for friendly in friendlies:
        for place, (bot, report) in enumerate(
            zip(friendly.match.table.bots, friendly.result.bots, strict=True)
        ):
            if report.faults:
                faults.setdefault(bot, _FirstFault(friendly, place, report.faults[0]))
    if not (faults or saved):
        return []
    file = saved or _save_faults(list(faults.values()))
    game = ["--game", _word(ladder_file)] if ladder_file and friendlies[0].conditions.game_digest else []

    def command(*words: str) -> str:
        return printable(shlex.join(["referee", "replay", _word(file), *words, *game]))

    lines = [
        f"What {printable(bot)} was sent up to its first fault: {command(*fault.words)}"
        for bot, fault in faults.items()
    ]
    if saved:
        first = friendlies[0]
        lines.append(f"The first game: {command(game_id(first.match.id, first.deals.start, 0))}")
    return lines


def _save_faults(faults: Sequence[_FirstFault]) -> Path:
    records = {record.id: record for fault in faults for record in fault.records()}
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", prefix="referee-faults-", suffix=".jsonl", delete=False
    ) as file:
        file.writelines(as_jsonl(records.values()))
    return Path(file.name)


def _word(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)
