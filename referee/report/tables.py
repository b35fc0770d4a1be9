"""The standings in each output format."""

import csv
import io
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs
from tabulate import tabulate

from referee.ladder.standings import Row, Standings
from referee.rating.outcomes import head_to_head
from referee.report.results_csv import as_text_cell
from referee.settings import to_json
from referee.text import counted, escaped_json, printable, printable_lines

_MARKS = {
    "house": "one of the organiser's own bots",
    "few matches": "too few independent results for the interval to be trusted",
    "abandoned": "forfeited the rest of a leg unplayed",
}


def render(standings: Standings, style: str, cross_table: bool = False) -> str:
    """`style` is table, json, csv or markdown."""
    if style == "json":
        data = as_data(standings) | ({"head_to_head": head_to_head_data(standings)} if cross_table else {})
        return escaped_json(to_json(data))
    if style == "csv":
        return _cross_csv(standings) if cross_table else _csv(standings)
    markdown = style == "markdown"
    escape = _as_markdown_text if markdown else printable
    sections = [_heading(standings, escape), _table(standings, escape, markdown)]
    if cross_table:
        sections += ["Score of each row against each column:", _cross_table(standings, escape, markdown)]
    if notes := [escape(note) for note in table_notes(standings)]:
        sections.append("\n".join(f"- {note}" if markdown else note for note in notes))
    for bot in standings.excluded:
        reason = textwrap.indent(printable_lines(bot.reason), "    ")
        sections.append(f"Left out: {escape(bot.bot)}" + ("\n\n" if markdown else "\n") + reason)
    return "\n\n".join(filter(None, sections))


def as_data(standings: Standings) -> dict[str, Any]:
    season = standings.season
    data: dict[str, Any] = {
        "ladder": standings.name,
        "game": season and season.conditions.game.name,
        "sandbox": season and season.conditions.sandbox,
        "games": standings.games,
        "played": standings.played,
        "standings": [_row_data(row) for row in standings.rows],
        "excluded": [attrs.asdict(bot) for bot in standings.excluded],
    }
    if season:
        data |= {
            "unfinished": standings.unfinished,
            "season": season.label,
            "secret_hash": season.secret_hash,
            "closed": season.closed,
            "rulings": [attrs.asdict(ruling) for ruling in season.rulings],
            "set_aside": [
                {"match": one.match, "bots": one.bots, "cause": one.cause} for one in season.set_aside
            ],
        }
    return data


def head_to_head_data(standings: Standings) -> dict[str, dict[str, float]]:
    """Each bot's score against each that it met, in the order of the standings."""
    points, pairings = head_to_head(standings.outcomes)
    numbers = {name: number for number, name in enumerate(standings.outcomes.bots)}
    order = [(row.rating.bot, numbers[row.rating.bot]) for row in standings.rows]
    return {
        bot: {rival: round(float(points[i, j] / pairings[i, j]), 4) for rival, j in order if pairings[i, j]}
        for bot, i in order
    }


def marks(row: Row) -> list[str]:
    applies = (row.house, row.rating.few_units, row.abandoned_legs)
    return [mark for mark, yes in zip(_MARKS, applies, strict=True) if yes]


def table_notes(standings: Standings) -> list[str]:
    """What a reader must know before trusting the table. Not escaped."""
    notes = []
    if standings.unfinished:
        owed = counted(standings.missing_games, "game") if standings.missing_games else "more tables"
        notes.append(f"Unfinished: {owed} still to be played.")
    if (groups := len({row.rating.group for row in standings.rows})) > 1:
        notes.append(
            f"The bots form {groups} groups that never met. Ratings and ranks compare only within a group."
        )
    used = {mark for row in standings.rows for mark in marks(row)}
    notes += [f"{mark}: {meaning}." for mark, meaning in _MARKS.items() if mark in used - {"house"}]
    if not standings.metered:
        notes.append("Some moves were timed by the wall clock alone.")
    if season := standings.season:
        notes += [
            f"Set aside after an error of the {one.cause}: match {one.match} of {', '.join(one.bots)}."
            for one in season.set_aside
        ]
        if season.secret_hash:
            notes.append(f"SHA-256 of the season's secret: {season.secret_hash}")
        notes += [f"Ruling of {ruling.time}: {ruling.summary}. {ruling.reason}" for ruling in season.rulings]
    return notes


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def name_cell(name: str) -> str:
    """Harmless both in a spreadsheet and on the terminal that CSV is printed to."""
    return as_text_cell(printable(name))


def _row_data(row: Row) -> dict[str, Any]:
    rating = row.rating
    return {
        "rank": row.rank,
        "bot": rating.bot,
        "elo": round(rating.elo, 1),
        "low": round(rating.low, 1),
        "high": round(rating.high, 1),
        "games": rating.games,
        "wins": rating.wins,
        "score": round(rating.score, 4),
        "house": row.house,
        "faults": row.faults,
        "beats_next": None if rating.beats_next is None else round(rating.beats_next, 4),
        "group": rating.group + 1,
        "few_matches": rating.few_units,
        "abandoned_legs": row.abandoned_legs,
        "change": row.change,
    }


def _faults(row: Row) -> str:
    return ", ".join(f"{count} {cause}" for cause, count in row.faults.items())


def _csv(standings: Standings) -> str:
    columns = "rank bot elo low high games wins score house faults beats_next group few_matches abandoned_legs change"
    rows = [
        _row_data(row) | {"bot": name_cell(row.rating.bot), "faults": _faults(row)} for row in standings.rows
    ]
    cells = [
        [str(value).lower() if isinstance(value, bool) else value for value in row.values()] for row in rows
    ]
    return csv_text([columns.split(), *cells]).removesuffix("\n")


def _cross_csv(standings: Standings) -> str:
    scores = head_to_head_data(standings)
    rows = [[name_cell(bot), *(against.get(rival) for rival in scores)] for bot, against in scores.items()]
    return csv_text([["bot", *map(name_cell, scores)], *rows]).removesuffix("\n")


def _heading(standings: Standings, escape: Callable[[str], str]) -> str:
    games = counted(standings.games, "game")
    if not (season := standings.season):
        return f"{escape(standings.name)}: {games}"
    title = (
        standings.name
        + (f", season {season.label}" if season.label else "")
        + (" (closed)" if season.closed else "")
    )
    game, where = (
        season.conditions.game,
        "in Docker" if season.conditions.sandbox == "docker" else "as plain processes",
    )
    return f"{escape(title)}: {games} of {escape(game.name)}, {game.players} to a table, {where}"


def _table(standings: Standings, escape: Callable[[str], str], markdown: bool) -> str:
    rows = standings.rows
    grouped = any(row.rating.group for row in rows)
    columns: dict[str, list[str]] = {
        "Group": [str(row.rating.group + 1) if grouped else "" for row in rows],
        "#": [str(row.rank or "-") for row in rows],
        "Change": ["" if row.change is None else f"{row.change:+}" if row.change else "=" for row in rows],
        "Bot": [escape(row.rating.bot) for row in rows],
        "Elo": [f"{row.rating.elo:.0f}" for row in rows],
        "95% interval": [f"{row.rating.low:.0f} to {row.rating.high:.0f}" for row in rows],
        "Beats next": [
            "" if row.rating.beats_next is None else chance(row.rating.beats_next) for row in rows
        ],
        "Games": [str(row.rating.games) for row in rows],
        "Wins": [str(row.rating.wins) for row in rows],
        "Score": [f"{row.rating.score:.1%}" for row in rows],
        "Faults": [_faults(row) for row in rows],
        "Notes": [", ".join(marks(row)) for row in rows],
    }
    return _tabulated({title: cells for title, cells in columns.items() if any(cells)}, markdown)


def chance(probability: float) -> str:
    """Never claims certainty."""
    return ">99%" if probability > 0.99 else f"{probability:.0%}"


def _cross_table(standings: Standings, escape: Callable[[str], str], markdown: bool) -> str:
    scores = head_to_head_data(standings)
    columns = {"Bot": [f"({number}) {escape(bot)}" for number, bot in enumerate(scores, 1)]}
    for number, rival in enumerate(scores, 1):
        columns[f"({number})"] = [
            f"{against[rival]:.0%}" if rival in against else "" for against in scores.values()
        ]
    return _tabulated(columns, markdown) if scores else ""


def _tabulated(columns: dict[str, list[str]], markdown: bool) -> str:
    if not columns:
        return ""
    sides = ["left" if title in ("Bot", "Faults", "Notes") else "right" for title in columns]
    return tabulate(columns, "keys", "pipe" if markdown else "simple", disable_numparse=True, colalign=sides)


def _as_markdown_text(text: str) -> str:
    # The dot of www.example and the colon of an address would make links.
    return re.sub(r"[\\`*_{}\[\]<>()#|~&!$@]|(?<=\w)[.:](?=[\w/])", r"\\\g<0>", printable(text))
