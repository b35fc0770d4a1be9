"""The standings by opponent and by seat."""

from typing import Any

import numpy as np

from referee.rating.breakdown import SeatResult
from referee.rating.digits import significant
from referee.rating.outcomes import head_to_head
from referee.report.layout import Layout, csv_text, name_cell
from referee.season.standings import Standings

Against = dict[str, dict[str, float]]  # by bot, and then by each opponent that it met


def head_to_head_data(standings: Standings) -> Against:
    """The share of the points that each bot took from each other, in the order of the standings."""
    points, pairings = head_to_head(standings.outcomes)
    return standings.by_names((points / np.where(pairings > 0, pairings, np.nan)).round(4))


def against_data(standings: Standings) -> Against:
    return {
        bot: {rival: significant(mean) for rival, mean in means.items()}
        for bot, means in standings.mean_scores_against.items()
    }


def cross_csv(standings: Standings) -> str:
    cells = against_data(standings) if standings.by_score else head_to_head_data(standings)
    rows = [[name_cell(bot), *(against.get(rival) for rival in cells)] for bot, against in cells.items()]
    return csv_text([["bot", *map(name_cell, cells)], *rows]).removesuffix("\n")


def cross_table(standings: Standings, layout: Layout) -> list[str]:
    """A heading and the table."""
    if standings.by_score:
        heading = "Mean score of each row in its games with each column:"
        cells = standings.mean_scores_against
    else:
        heading, cells = "Score of each row against each column:", head_to_head_data(standings)
    shown = standings.shown if standings.by_score else "{:.0%}".format
    columns = {"Bot": [f"({number}) {layout.escape(bot)}" for number, bot in enumerate(cells, 1)]}
    for number, rival in enumerate(cells, 1):
        columns[f"({number})"] = [
            shown(against[rival]) if rival in against else "" for against in cells.values()
        ]
    return [heading, layout.table(columns)]


def seat_data(standings: Standings) -> dict[str, list[dict[str, Any]]]:
    return {
        bot: [
            {
                "seat": seat,
                "games": result.games,
                "wins": result.wins,
                "score": round(result.score, 4),
                "mean_score": result.mean_score and significant(result.mean_score),
            }
            for seat, result in enumerate(results)
        ]
        for bot, results in standings.seats.items()
    }


def seat_csv(standings: Standings) -> str:
    rows = [[name_cell(bot), *seat.values()] for bot, seats in seat_data(standings).items() for seat in seats]
    return csv_text([["bot", "seat", "games", "wins", "score", "mean_score"], *rows]).removesuffix("\n")


def seat_table(standings: Standings, layout: Layout) -> list[str]:
    """A heading and the table, whose last row shows what each seat is worth."""
    by_score, seats = standings.by_score, standings.seats
    shown = standings.shown if by_score else "{:.1%}".format

    def figure(result: SeatResult) -> float:
        return (result.mean_score or 0.0) if by_score else result.score

    columns = {"Bot": [*map(layout.escape, seats), "(all bots)"] if seats else []}
    for seat, results in enumerate(zip(*seats.values(), strict=True)):
        overall = sum(figure(result) * (result.games / standings.games) for result in results)
        columns[f"Seat {seat}"] = [*(shown(figure(result)) for result in results), shown(overall)]
    return [f"{'Mean score' if by_score else 'Score'} in each seat:", layout.table(columns)]
