"""Reads results from a CSV file, as our export writes it or as a spreadsheet saves it."""

import csv
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from operator import itemgetter

from attrs import frozen

from referee.notices import Notify
from referee.report.result_files import cells as reading
from referee.report.result_files.cells import BadLine, quoted
from referee.report.result_files.columns import Columns, Unclear, columns_in, plain
from referee.report.result_files.rows import ResultRows

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 100
_MOST_ROW_CHARACTERS = 1 << 20
_MOST_REMEMBERED = 10_000

Records = Iterator[tuple[int, list[str]]]


@frozen
class _TitleRow:
    line: int
    separator: str
    spelt: list[str]
    titles: list[str]  # the same, made plain

    def place(self, title: str | None) -> int:
        """In a record, which ends with an empty cell for columns that are absent."""
        return self.titles.index(title) if title in self.titles else -1

    def named(self, *titles: str | None) -> str:
        return " and ".join(quoted(self.spelt[self.place(title)].strip()) for title in titles)


def read_sheet(lines: Callable[[], Iterator[str]], named: Columns, notify: Notify) -> ResultRows:
    header, columns = _find_header(lines(), named)
    records, rows = _records(islice(lines(), header.line, None), header), ResultRows()
    (_read_bots if len(columns.bot) == 1 else _read_games)(records, header, columns, rows)
    rows.report(_description(header, columns), header.line, notify)
    return rows


def _find_header(lines: Iterator[str], named: Columns) -> tuple[_TitleRow, Columns]:
    candidates = []
    for number, text in enumerate(islice(lines, _MOST_TITLE_LINES), 1):
        for separator in _SEPARATORS:
            cells = next(
                csv.reader([text[:10_000].replace("\ufeff", "")], delimiter=separator, skipinitialspace=True)
            )
            if any(cell.strip() for cell in cells):
                candidates.append(_TitleRow(number, separator, cells, list(map(plain, cells))))
    if not candidates:
        raise BadLine(1, "the file is empty. It needs a header, such as game,bot,rank, and then the results.")
    failures = []
    for header in candidates:
        try:
            return header, columns_in(header.titles, named)
        except Unclear as unclear:
            failures.append((unclear, header))
    cause, header = max(failures, key=lambda pair: (pair[0].progress, min(len(pair[1].titles), 2)))
    raise BadLine(header.line, f"{cause} The header is {quoted(', '.join(map(str.strip, header.spelt)))}.")


def _records(lines: Iterator[str], header: _TitleRow) -> Records:
    """Each row's first line and its cells. Empty rows and repeats of the header are left out."""
    width, line, length = len(header.titles), header.line + 1, 0
    sample = max(range(width), key=lambda place: len(header.titles[place]))
    is_title = lru_cache(_MOST_REMEMBERED)(lambda cell: plain(cell) == header.titles[sample])

    def measured() -> Iterator[str]:
        nonlocal length
        for text in lines:
            if (length := length + len(text)) > _MOST_ROW_CHARACTERS:
                raise csv.Error
            yield text
        if length:  # only an open quote makes the reader look past a row's last line
            raise BadLine(line, "a quote is never closed. Close it or remove it.")

    reader = csv.reader(measured(), delimiter=header.separator, skipinitialspace=True)
    try:
        for cells in reader:
            if len(cells) != width:
                if "".join(cells[width:]).strip():
                    raise BadLine(
                        line,
                        f"there are {len(cells)} cells, but the header has {width}."
                        f" Put quotes around a cell that contains {header.separator!r}.",
                    )
                cells = (cells + [""] * width)[:width]
            if "".join(cells).strip() and not (
                is_title(cells[sample]) and [*map(plain, cells)] == header.titles
            ):
                cells.append("")
                yield line, cells
            line, length = header.line + reader.line_num + 1, 0
    except csv.Error:
        raise BadLine(
            line, "a row or a cell is far too long. Look for a quote that is never closed."
        ) from None


def _rank_reader(header: _TitleRow, columns: Columns) -> Callable[[str, int], float]:
    """From a cell of ranks or scores, a number of which the lower is the better."""
    known: dict[str, float] = {}

    def rank(cell: str, line: int) -> float:
        if cell not in known:
            if len(known) > _MOST_REMEMBERED:
                known.clear()
            if columns.rank:
                known[cell] = reading.rank_in(cell, line)
            else:
                known[cell] = reading.score_in(cell, line, header.separator) * (
                    1 if columns.lowest_wins else -1
                )
        return known[cell]

    return rank


def _read_bots(records: Records, header: _TitleRow, columns: Columns, rows: ResultRows) -> None:
    game_of = itemgetter(*map(header.place, (columns.game, "match", "deal")))
    bot, merit = map(header.place, columns.bot + columns.rank + columns.score)
    rank, last, game = _rank_reader(header, columns), None, 0
    for line, cells in records:
        if (names := game_of(cells)) != last:
            last, game = names, rows.game(line, *names)
        rows.add(line, game, cells[bot], rank(cells[merit], line))


def _read_games(records: Records, header: _TitleRow, columns: Columns, rows: ResultRows) -> None:
    seats = [header.place(title) for title in columns.bot or (columns.winner, columns.loser)]
    merits = [header.place(title) for title in columns.rank or columns.score]
    verdict, rank = header.place(columns.result or columns.winner), _rank_reader(header, columns)
    match, deal = header.place("match"), header.place("deal")
    drawn = max(header.place(title) for title in ("draw", "tie", "isdraw", "istie"))
    for line, cells in records:
        # In a file for larger tables, a game may leave seats empty.
        taken = [seat for seat, place in enumerate(seats) if cells[place].strip() or len(seats) == 2]
        bots, ranks = [cells[seats[seat]] for seat in taken], None
        if len(bots) < 2:
            raise BadLine(line, "the game has fewer than two bots. Fill them in, or remove the row.")
        if merits:
            if any(cells[place].strip() for place in merits):
                ranks = tuple(rank(cells[merits[seat]], line) for seat in taken)
        elif columns.result:
            ranks = _result(cells[verdict], line)
        elif cells[drawn].strip().lower() in ("1", "true", "yes", "y", "x"):
            ranks = (1.0,) * len(bots)
        elif columns.loser:
            ranks = reading.FIRST_WINS
        else:
            ranks = _winner(cells[verdict], bots, [columns.bot[seat] for seat in taken], line)
            if not cells[verdict].strip():
                rows.remark("Took for a tie {} with no winner", line)
        if ranks:
            rows.add_game(line, bots, ranks, cells[match], cells[deal])
        else:
            rows.skip("with no result", line)


def _result(cell: str, line: int) -> tuple[float, ...] | None:
    if cell.strip() in ("", "*"):
        return None
    if ranks := reading.result_in(cell):
        return ranks
    raise BadLine(
        line,
        f"the result {quoted(cell.strip())} is not understood. Use two scores such as 1-0 or 2:2, or say how the"
        " first bot did with win, loss and draw, or with 1, 0 and 0.5. For a column of names, give --winner.",
    )


def _winner(cell: str, bots: Sequence[str], titles: Sequence[str], line: int) -> tuple[float, ...]:
    """The cell has a bot's name, or else that of its column: "white", or "b" for "model_b"."""
    name, word = cell.strip(), plain(cell)
    winners = [bot.strip() == name for bot in bots]
    if not any(winners):
        if name in ("", "-") or reading.is_tie(name):
            return (1.0,) * len(bots)
        winners = [plain(bot) == word for bot in bots]
    if not any(winners):
        winners = [title.startswith(word) or title.endswith(word) for title in titles]
    if winners.count(True) != 1 and len(set(map(str.strip, bots))) == len(bots):
        raise BadLine(
            line, f"the winner {quoted(name)} is not one of the game's bots. Use its name, or draw for a tie."
        )
    return tuple(1.0 if won else 2.0 for won in winners)


def _description(header: _TitleRow, columns: Columns) -> str:
    if columns.loser:
        return f"from a row each, in which {header.named(columns.winner)} beat {header.named(columns.loser)}"
    if columns.rank or columns.score:
        best = "lowest" if columns.rank or columns.lowest_wins else "highest"
        verdict = f"the {best} of {header.named(*columns.rank, *columns.score)} wins"
    elif columns.result:
        verdict = f"{header.named(columns.result)} is the result for the first"
    else:
        verdict = f"{header.named(columns.winner)} says who won"
    if len(columns.bot) > 1:
        return f"from a row each: the bots are {header.named(*columns.bot)}, and {verdict}"
    return f"from a row for each {header.named(*columns.bot)} in each {header.named(columns.game)}: {verdict}"
