"""Reads game results that come from anywhere: our export, a spreadsheet or a PGN file."""

import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from referee.errors import InputError, blaming
from referee.rating.outcomes import Outcomes
from referee.report.result_files.forms import forms_in, is_header
from referee.report.result_files.pgn import PGN_TAGS, is_pgn, pgn_rows
from referee.report.result_files.rows import ResultRows
from referee.report.result_files.verdicts import Choices, Reading, agreed
from referee.sheets import Row, Sheet, find_sheet, plain, quoted, sheet_text
from referee.text import Notify, counted

MOST_MIB = 256
_MOST_WARNINGS = 20


def read_results(path: Path, choices: Choices, notify: Notify) -> Outcomes:
    """`notify` hears how the file was read."""
    with blaming(path):
        text = _text(path)
        if is_pgn(text):
            sheet, rows = Sheet(text, ",", 1, PGN_TAGS), pgn_rows(text)
        else:
            sheet = find_sheet(text, lambda titles: is_header(titles, choices.columns))
            rows = sheet.rows()
        if not sheet.header:
            raise InputError(
                "the file is empty. It needs a header, such as game,bot,rank, and then the results."
            )
        try:
            forms = forms_in([*map(plain, sheet.header)], choices.columns)
        except InputError as error:
            raise InputError(f"line {sheet.line}: {error} The header is {quoted(*sheet.header)}.") from None
        readings = [Reading(form, sheet, choices) for form in forms]
        outcomes, remarks = _outcomes(rows, readings, choices)
    form, spelt, games = forms[0], readings[0].spelt, sum(len(block.bots) for block in outcomes.blocks)
    if form.game:
        layout = f"a row for each {spelt(form.bot)} in each {spelt(form.game)}:"
    else:
        layout = f"a row each: the bots are {spelt(form.bot or form.winner + form.loser)}, and"
    notify(f"Read {counted(games, 'game')} from {layout} {', or '.join(one.rule for one in readings)}.")
    for remark, lines in remarks.items():
        notify(f"{remark.replace('{}', counted(len(lines), 'game'), 1)}, the first on line {lines[0]}.")
    _warn_of_lookalikes(outcomes.bots, notify)
    return outcomes


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read((MOST_MIB << 20) + 1)
    except OSError as error:
        raise InputError(f"{error.strerror}. Give the path of a CSV or PGN file.") from None
    if len(data) > MOST_MIB << 20:
        raise InputError(
            f"it is over {MOST_MIB} MiB. Leave out the moves or other columns, or rate a part of it."
        )
    return sheet_text(data)


def _outcomes(
    rows: Iterable[Row], readings: list[Reading], choices: Choices
) -> tuple[Outcomes, dict[str, list[int]]]:
    """Also what the user should hear of: by a text with {} for the number of games, their lines."""
    main, results = readings[0], ResultRows()
    form, seats = main.form, range(len(main.seats))
    game_at, match_at, deal_at = (
        main.places.get(title, -1) for title in (*(form.game or [" "]), "match", "deal")
    )
    remarks: dict[str, list[int]] = {}
    unplayed: dict[str, int] = {}
    for line, cells in rows:
        cells.append("")  # stands for any column that the file lacks
        game = cells[game_at] if form.game else str(line)
        try:
            if form.game:  # one bot and one reading, which is kept quick for files of millions of rows
                if ranks := main.ranks(cells, seats):
                    results.add(line, game, cells[match_at], cells[deal_at], cells[main.seats[0]], ranks[0])
                else:
                    unplayed.setdefault(game, line)
                continue
            # In a file for larger tables, a game may leave seats empty.
            taken = seats if len(seats) == 2 else [seat for seat in seats if cells[main.seats[seat]]]
            bots = [cells[main.seats[seat]] for seat in taken]
            if len(bots) < 2:
                raise InputError("the game has fewer than two bots. Fill them in, or remove the row.")
            ranks, unread = agreed(readings, cells, taken, bots)
            for one in unread:
                remark = f"In {{}} {one.spelt(one.form.verdict)} could not be read, and the rest decided"
                remarks.setdefault(remark, []).append(line)
            if not ranks:
                unplayed.setdefault(game, line)
            elif len(set(bots)) < len(bots) and all(bots):
                remarks.setdefault("Left out {} in which a bot met itself", []).append(line)
            else:
                for bot, rank in zip(bots, ranks, strict=True):
                    results.add(line, game, cells[match_at], cells[deal_at], bot, rank)
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
    for game, line in unplayed.items():
        if game in results.games:
            raise InputError(f"line {line}: the {form.verdict[0]} is missing. Fill it in, or remove the row.")
        if form.winner and form.bot and not (main.shows_ties or choices.empty_winner):
            raise InputError(
                f"line {line}: there is no winner, which may mean a tie or a game that was not played."
                " Say which, with --empty-winner=tie or --empty-winner=unplayed."
            )
        remarks.setdefault("Left out {} with no result", []).append(line)
    if not results.games:
        raise InputError("no results follow the header. Add some finished games between different bots.")
    outcomes = results.as_outcomes()
    if form.rank and not choices.columns.rank:
        _require_places(outcomes, main)
    return outcomes, remarks


def _require_places(outcomes: Outcomes, reading: Reading) -> None:
    """A column called rank may hold a world ranking, and then most games have nobody in first place."""
    firsts = [block.ranks.min(axis=1) <= 1 for block in outcomes.blocks]
    if 2 * sum(first.sum() for first in firsts) <= sum(map(len, firsts)):
        raise InputError(
            f"{reading.spelt(reading.form.rank)} may be a place in the game or in a ranking, since many games"
            f" have no first. If the lowest wins, give {reading.options}. If not, name the columns that say who won."
        )


def _warn_of_lookalikes(names: Sequence[str], notify: Notify) -> None:
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(plain(unicodedata.normalize("NFKC", name)), []).append(name)
    groups = [group for group in alike.values() if group[1:]]
    for group in groups[:_MOST_WARNINGS]:
        notify(
            f"Warning: {quoted(*group, between=' and ')} differ only in letter case, spaces or punctuation, and are"
            " rated apart. If they are one bot, spell its name one way."
        )
    if more := groups[_MOST_WARNINGS:]:
        notify(f"The same holds for {len(more):,} more names.")
