"""The standings in each output format."""

import textwrap
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import attrs

from referee.rating.digits import significant
from referee.report import breakdowns
from referee.report.breakdowns import head_to_head_data
from referee.report.formats import bracket_data, bracket_table, gauntlet_marks, gauntlet_table, mark_data
from referee.report.layout import Layout, csv_text, name_cell
from referee.season.rows import Row
from referee.season.standings import Standings
from referee.settings import to_json
from referee.text import counted, escaped_json, printable_lines

_MARKS = {
    "house": "one of the organiser's own bots",
    "guest": "rated, but takes no place",
    "few matches": "too few independent results for the interval to be trusted",
    "abandoned": "forfeited the rest of a leg unplayed",
}


def render(standings: Standings, style: str, cross_table: bool = False, by_seat: bool = False) -> str:
    """`style` is table, json, csv or markdown."""
    if style == "json":
        data = as_data(standings)
        if cross_table:
            data["head_to_head"] = head_to_head_data(standings)
            data["mean_scores_against"] = breakdowns.against_data(standings)
        if by_seat:
            data["by_seat"] = breakdowns.seat_data(standings)
        return escaped_json(to_json(data))
    if style == "csv":
        if by_seat:
            return breakdowns.seat_csv(standings)
        return breakdowns.cross_csv(standings) if cross_table else _csv(standings)
    layout = Layout(markdown=style == "markdown")
    escape, markdown = layout.escape, layout.markdown
    sections = [_heading(standings, escape), _table(standings, layout)]
    if standings.bracket:
        sections.append(bracket_table(standings, layout))
    if against := gauntlet_marks(standings):
        sections.append(gauntlet_table(standings, against, layout))
    if cross_table:
        sections += breakdowns.cross_table(standings, layout)
    if by_seat:
        sections += breakdowns.seat_table(standings, layout)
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
        "rank_by": season.terms.rank_by if season else "elo",
        "games": standings.games,
        "played": standings.played,
        "standings": [_row_data(row) for row in standings.rows],
        "excluded": [attrs.asdict(bot) for bot in standings.excluded],
    }
    if season:
        data |= {
            "format": season.terms.format.kind,
            "unfinished": standings.unfinished,
            "unsettled": standings.unsettled,
            "season": season.label,
            "secret_hash": season.secret_hash,
            "closed": season.closed,
            "rulings": [attrs.asdict(ruling) for ruling in season.rulings],
            "set_aside": [
                {"match": one.match, "bots": one.bots, "cause": one.cause} for one in season.set_aside
            ],
        }
    if standings.bracket is not None:
        data["bracket"] = bracket_data(standings)
    if against := gauntlet_marks(standings):
        data["against"] = {
            rival: {bot: mark_data(one) for bot, one in row.items()} for rival, row in against.items()
        }
    return data


def marks(row: Row) -> list[str]:
    applies = (row.house, row.guest, row.rating.few_units, row.abandoned_legs)
    return [mark for mark, yes in zip(_MARKS, applies, strict=True) if yes]


def table_notes(standings: Standings) -> list[str]:
    """What a reader must know before trusting the table. Not escaped."""
    notes = []
    if standings.unfinished and standings.season and standings.season.doubt:
        notes.append(f"Blocked. {standings.season.doubt}")
    elif standings.unfinished:
        owed = counted(standings.missing_games, "game") if standings.missing_games else "more tables"
        notes.append(f"Unfinished: {owed} still to be played.")
    if standings.unsettled is not None:
        notes.append(_settlement(standings.unsettled))
    if (groups := len({row.rating.group for row in standings.rows})) > 1:
        notes.append(
            f"The bots form {groups} groups that never met. Ratings and ranks compare only within a group."
        )
    used = {mark for row in standings.rows for mark in marks(row)}
    notes += [f"{mark}: {meaning}." for mark, meaning in _MARKS.items() if mark in used - {"house"}]
    if standings.legs_in_doubt:
        notes.append(
            "The intervals are wide because the two legs of a match differ more than chance explains. Either bots"
            " learn during a leg, or the seats have unequal roles. With meetings = 2 these can be told apart."
        )
    if not standings.pinned:
        notes.append(
            "The engine could not keep some bots on their table's core. `referee doctor` gives the remedy."
        )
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


def _settlement(places: Sequence[int]) -> str:
    if not places:
        return "Every place that matters is settled."
    runs = [
        [place for _, place in run] for _, run in groupby(enumerate(places), lambda pair: pair[1] - pair[0])
    ]
    listed = ", ".join(f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"Not settled: {'places' if places[1:] else 'place'} {listed}. More games might put another bot there."


def _row_data(row: Row) -> dict[str, Any]:
    rating = row.rating
    means = map(significant, attrs.astuple(row.mean_score)) if row.mean_score else [None] * 3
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
        **dict(zip(("mean_score", "mean_score_low", "mean_score_high"), means, strict=True)),
        "guest": row.guest,
        "divisions": list(row.divisions),
    }


def _faults(row: Row) -> str:
    return ", ".join(f"{count} {cause}" for cause, count in row.faults.items())


def _csv(standings: Standings) -> str:
    columns = (
        "rank bot elo low high games wins score house faults beats_next group few_matches abandoned_legs change"
        " mean_score mean_score_low mean_score_high guest divisions"
    )
    against, lines = gauntlet_marks(standings), []
    titles = [f"{figure} v {rival}" for rival in against for figure in mark_data(None)]
    for row in standings.rows:
        if not (against and row.house):
            bot = row.rating.bot
            cells = _row_data(row) | {
                "bot": name_cell(bot),
                "faults": _faults(row),
                "divisions": ", ".join(row.divisions),
            }
            values = [
                *cells.values(),
                *(figure for marks in against.values() for figure in mark_data(marks[bot]).values()),
            ]
            lines.append([str(value).lower() if isinstance(value, bool) else value for value in values])
    return csv_text([[*columns.split(), *titles], *lines]).removesuffix("\n")


def _heading(standings: Standings, escape: Callable[[str], str]) -> str:
    games = counted(standings.games, "game")
    if not (season := standings.season):
        return f"{escape(standings.name)}: {games}"
    title = (
        standings.name
        + (f", season {season.label}" if season.label else "")
        + (f", division {standings.division}" if standings.division else "")
        + (" (closed)" if season.closed else "")
    )
    game = season.conditions.game
    where = "in Docker" if season.conditions.sandbox == "docker" else "as plain processes"
    return f"{escape(title)}: {games} of {escape(game.name)}, {game.players} to a table, {where}"


def _table(standings: Standings, layout: Layout) -> str:
    rows, escape, shown = standings.rows, layout.escape, standings.shown
    grouped = any(row.rating.group for row in rows)
    columns: dict[str, list[str]] = {
        "Group": [str(row.rating.group + 1) if grouped else "" for row in rows],
        "#": [str(row.rank or "-") for row in rows],
        "Change": ["" if row.change is None else f"{row.change:+}" if row.change else "=" for row in rows],
        "Bot": [escape(row.rating.bot) for row in rows],
        "Mean score" if standings.by_score else "Elo": [shown(row.figure.value) for row in rows],
        "95% interval": [f"{shown(row.figure.low)} to {shown(row.figure.high)}" for row in rows],
        "Beats next": [
            "" if row.rating.beats_next is None else chance(row.rating.beats_next) for row in rows
        ],
        "Games": [str(row.rating.games) for row in rows],
        "Wins": [str(row.rating.wins) for row in rows],
        "Outranked" if standings.by_score else "Score": [f"{row.rating.score:.1%}" for row in rows],
        "Faults": [_faults(row) for row in rows],
        "Notes": [", ".join(marks(row)) for row in rows],
    }
    return layout.table({title: cells for title, cells in columns.items() if any(cells)})


def chance(probability: float) -> str:
    """Never claims certainty."""
    return ">99%" if probability > 0.99 else f"{probability:.0%}"
