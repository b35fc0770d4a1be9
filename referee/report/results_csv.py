"""Reads game results from a CSV file, as our export writes it or as a spreadsheet saves it."""

import csv
import io
import math
from array import array
from collections.abc import Iterator
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

import numpy as np
from attrs import Factory, define, frozen

from referee.errors import InputError
from referee.files import NotText, encoding_of
from referee.rating.outcomes import Block, Ints, Outcomes
from referee.report.layout import name_in
from referee.text import counted, printable, shortened

_REQUIRED = ("game", "bot", "rank")
_COLUMNS = (*_REQUIRED, "match", "deal")
_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 100


class _BadLine(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


@frozen
class _TitleRow:
    line: int
    separator: str
    titles: list[str]


@define
class _Rows:
    """The file's rows as columns of numbers. Games, bots and units are numbered as they first appear."""

    game_numbers: dict[str, int] = Factory(dict)
    bot_numbers: dict[str, int] = Factory(dict)
    lines: "array[int]" = Factory(lambda: array("q"))
    games: "array[int]" = Factory(lambda: array("q"))
    bots: "array[int]" = Factory(lambda: array("q"))
    ranks: "array[float]" = Factory(lambda: array("d"))
    matches: "array[int]" = Factory(lambda: array("q"))  # by game; 0 where none is named
    deals: "array[int]" = Factory(lambda: array("q"))


def read_results(path: Path) -> Outcomes:
    """One row for each bot in each game: `game`, `bot`, `rank`, and optionally `match` and `deal`."""
    where = printable(str(path))
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {where}: {error.strerror}. Give the path of a CSV file.") from error
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError(f"{where} is a workbook or an archive. Save or unpack the results as CSV.")
    try:
        encoding = _encoding(data)
        header = _find_header(_lines(data, encoding))
        rows = _read_rows(islice(_lines(data, encoding), header.line, None), header)
        del data
        return _as_outcomes(rows)
    except _BadLine as error:
        raise InputError(f"{where}, {error}") from None


def _encoding(data: bytes) -> str:
    try:
        return encoding_of(data, "cp1252")
    except NotText as error:
        raise _BadLine(
            error.line, "this is not text in UTF-8, UTF-16 or Windows-1252. Save the file as CSV in UTF-8."
        ) from None


def _lines(data: bytes, encoding: str) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding, newline="")


def _titles(cells: list[str]) -> list[str]:
    return [cell.replace("\ufeff", "").strip().strip('"').lower() for cell in cells]


def _find_header(lines: Iterator[str]) -> _TitleRow:
    candidates = [
        _TitleRow(number, separator, _titles(next(csv.reader([text[:10_000]], delimiter=separator))))
        for number, text in enumerate(islice(lines, _MOST_TITLE_LINES), 1)
        for separator in _SEPARATORS
    ]
    if not any(any(header.titles) for header in candidates):
        raise _BadLine(
            1, "the file is empty. It needs the header game,bot,rank and a row for each bot in a game."
        )
    header = max(candidates, key=lambda header: sum(title in header.titles for title in _REQUIRED))
    if missing := [title for title in _REQUIRED if title not in header.titles]:
        raise _BadLine(
            header.line,
            f"no column is called {' or '.join(missing)}; found {_shown(', '.join(header.titles))}."
            " The header must name game, bot and rank, with commas, semicolons or tabs between them.",
        )
    for title in _COLUMNS:
        if header.titles.count(title) > 1:
            raise _BadLine(header.line, f"two columns are called {title}. Remove or rename one.")
    return header


def _records(lines: Iterator[str], header: _TitleRow) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells: one for each title, then an empty one for absent columns."""
    width = len(header.titles)
    line = header.line + 1
    ended = False

    def end() -> Iterator[str]:
        nonlocal ended
        ended = True
        yield from ()

    reader = csv.reader(chain(lines, end()), delimiter=header.separator, skipinitialspace=True)
    try:
        for cells in reader:
            if ended:  # only an open quote makes the reader look past a row's last line
                raise _BadLine(line, "a quote is never closed. Close it or remove it.")
            if len(cells) != width:
                if "".join(cells[width:]).strip():
                    raise _BadLine(
                        line,
                        f"there are {len(cells)} cells, but the header has {width}."
                        f" Put quotes around a cell that contains {header.separator!r}.",
                    )
                cells = (cells + [""] * width)[:width]
            cells.append("")
            yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error:
        raise _BadLine(line, "a cell is far too long. Look for a quote that is never closed.") from None


def _read_rows(lines: Iterator[str], header: _TitleRow) -> _Rows:
    rows = _Rows()
    pick = itemgetter(*(header.titles.index(title) if title in header.titles else -1 for title in _COLUMNS))
    match_numbers, deal_numbers = {"": 0}, {"": 0}
    # Cells repeat, so each different one is interpreted once.
    bot_cells: dict[str, int] = {}
    rank_cells: dict[str, float] = {}
    last, game = None, 0
    for line, cells in _records(lines, header):
        game_cell, bot_cell, rank_cell, match_cell, deal_cell = pick(cells)
        if rank_cell not in rank_cells:
            if not "".join(cells).strip() or _titles(cells[:-1]) == header.titles:
                continue
            rank_cells[rank_cell] = _rank(rank_cell, line)
        if bot_cell not in bot_cells:
            name = name_in(_filled(bot_cell, "bot", line))
            bot_cells[bot_cell] = rows.bot_numbers.setdefault(name, len(rows.bot_numbers))
        if (game_cell, match_cell, deal_cell) != last:
            last = (game_cell, match_cell, deal_cell)
            game = rows.game_numbers.setdefault(_filled(game_cell, "game", line), len(rows.game_numbers))
            match = match_numbers.setdefault(match_cell.strip(), len(match_numbers))
            deal = deal_numbers.setdefault(deal_cell.strip(), len(deal_numbers))
            if game == len(rows.matches):
                rows.matches.append(match)
                rows.deals.append(deal)
            elif (match, deal) != (rows.matches[game], rows.deals[game]):
                raise _BadLine(
                    line,
                    f"game {_shown(game_cell)} has another match or deal on line"
                    f" {rows.lines[rows.games.index(game)]}. Give every game an id of its own.",
                )
        rows.lines.append(line)
        rows.games.append(game)
        rows.bots.append(bot_cells[bot_cell])
        rows.ranks.append(rank_cells[rank_cell])
    if not rows.lines:
        raise _BadLine(header.line, "no results follow the header. Add a row for each bot in each game.")
    return rows


def _filled(cell: str, title: str, line: int) -> str:
    if text := cell.strip():
        return text
    raise _BadLine(line, f"the {title} is missing. Every row needs a game, a bot and a rank.")


def _rank(cell: str, line: int) -> float:
    try:
        rank = float(_filled(cell, "rank", line).removeprefix("'").replace(",", "."))
    except ValueError:
        rank = math.nan
    if not math.isfinite(rank):
        raise _BadLine(line, f"the rank {_shown(cell)} is not a number. Use 1 for first place, 2 for second.")
    return rank


def _shown(text: str) -> str:
    return f'"{printable(shortened(text.strip(), 80))}"'


def _as_outcomes(rows: _Rows) -> Outcomes:
    names = sorted(rows.bot_numbers)
    by_name = np.argsort([rows.bot_numbers[name] for name in names])
    games, bots, ranks = np.asarray(rows.games), by_name[np.asarray(rows.bots)], np.asarray(rows.ranks)
    sizes = np.bincount(games)
    order = np.lexsort((bots, games))
    _check_games(rows, sizes, order)
    clusters = _clusters(np.asarray(rows.matches), np.asarray(rows.deals), sizes)
    starts = np.cumsum(sizes) - sizes
    blocks = []
    for size in np.flatnonzero(np.bincount(sizes)):
        seats = order[starts[sizes == size, None] + np.arange(size)]
        blocks.append(Block(bots[seats], ranks[seats], clusters[sizes == size]))
    return Outcomes(tuple(names), tuple(blocks))


def _check_games(rows: _Rows, sizes: Ints, order: Ints) -> None:
    games, bots = np.asarray(rows.games), np.asarray(rows.bots)
    repeats = order[1:][(np.diff(games[order]) == 0) & (np.diff(bots[order]) == 0)]
    if repeats.size:
        row = int(repeats.min())
        game, bot = list(rows.game_numbers)[games[row]], list(rows.bot_numbers)[bots[row]]
        raise _BadLine(
            rows.lines[row],
            f"{_shown(bot)} is in game {_shown(game)} twice. Remove the row, or give every game its own id.",
        )
    alone = np.flatnonzero(sizes[games] == 1)
    if alone.size:
        row = int(alone[0])
        raise _BadLine(
            rows.lines[row],
            f"game {_shown(list(rows.game_numbers)[games[row]])} has only one bot (the file has"
            f" {counted(alone.size, 'such game')}). Add a row for each opponent, with the same game id.",
        )


def _clusters(matches: Ints, deals: Ints, sizes: Ints) -> Ints:
    """The deal at two seats and the match at more. Failing a match the deal, and failing that the game."""
    by_deal = matches * (deals.max() + 1) + deals  # deals may be numbered afresh in each match
    by_game = -1 - np.arange(len(sizes))
    return np.where((sizes > 2) & (matches > 0), by_deal - deals, np.where(deals > 0, by_deal, by_game))
