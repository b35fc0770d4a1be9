"""What a knock-out and a gauntlet add to the standings."""

from typing import Any

import attrs

from referee.rating.digits import significant
from referee.rating.scores import Estimate, means_against
from referee.report.layout import Layout
from referee.season.standings import Standings
from referee.season.terms import Gauntlet


def bracket_data(standings: Standings) -> list[dict[str, Any]]:
    return [attrs.asdict(tie) for tie in standings.bracket or ()]


def bracket_table(standings: Standings, layout: Layout) -> str:
    ties, escape = standings.bracket or (), layout.escape
    return layout.table(
        {
            "Round": [tie.title for tie in ties],
            "Tie": [" v ".join(escape(bot or "?") for bot in tie.bots) for tie in ties],
            "Points": [" to ".join(f"{one:g}" for one in tie.points) if tie.winner else "" for tie in ties],
            "Winner": [escape(tie.winner or "") for tie in ties],
        }
    )


def gauntlet_marks(standings: Standings) -> dict[str, dict[str, Estimate | None]]:
    """By house bot and entry, the entry's result against it. Empty for any other format."""
    if not (standings.season and standings.arrays and isinstance(standings.season.terms.format, Gauntlet)):
        return {}
    arrays, numbers = standings.arrays, {bot: number for number, bot in enumerate(standings.outcomes.bots)}
    values = arrays.scores if standings.by_score and arrays.scores is not None else arrays.games.shares()
    means = means_against(arrays.games, values, len(numbers)) if standings.games else {}
    if not standings.by_score:
        means = {
            pair: Estimate(*(min(max(end, 0), 1) for end in attrs.astuple(one)))
            for pair, one in means.items()
        }
    entries = [row.rating.bot for row in standings.rows if not row.house]
    return {
        rival.bot: {bot: means.get((numbers[bot], numbers[rival.bot])) for bot in entries}
        for rival in standings.season.entries
        if rival.house
    }


def mark_data(mark: Estimate | None) -> dict[str, float | None]:
    figures = map(significant, attrs.astuple(mark)) if mark else [None] * 3
    return dict(zip(("score", "low", "high"), figures, strict=True))


def gauntlet_table(standings: Standings, marks: dict[str, dict[str, Estimate | None]], layout: Layout) -> str:
    shown = standings.shown if standings.by_score else "{:.0%}".format
    columns = {"Bot": [layout.escape(row.rating.bot) for row in standings.rows if not row.house]}
    for rival, results in marks.items():
        columns[f"v {layout.escape(rival)}"] = [
            f"{shown(one.value)} ({shown(one.low)} to {shown(one.high)})" if one else ""
            for one in results.values()
        ]
    return layout.table(columns)
