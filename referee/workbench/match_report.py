"""What `match` prints: each bot's results with their intervals, its times and its faults."""

import math
from array import array
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from referee.play.packing import RANK_TYPE, unpack_games
from referee.play.rotation import by_place, seating
from referee.rating.digits import decimals_for, shown
from referee.rating.outcomes import Block, Floats, sole_winners
from referee.rating.scores import Estimate
from referee.rating.sequential import MOST_ELO, as_elo
from referee.rating.student import t_95
from referee.report.layout import Layout
from referee.report.logs import fault_text
from referee.season.game_arrays import settled_scores
from referee.text import counted, printable
from referee.workbench.match import Friendly

_EVEN_GAME = 0.25  # its variance, so that a bot which won every game is not known exactly


def match_data(friendly: Friendly) -> dict[str, Any]:
    """The bots come in the order in which they were given."""
    names, result, players = friendly.match.table.bots, friendly.result, len(friendly.match.digests)
    ranks = by_place(np.frombuffer(result.ranks, RANK_TYPE), players)
    flat = ranks.reshape(-1, players)
    shares = Block(flat, flat, np.arange(len(flat))).shares().reshape(ranks.shape).mean(axis=0)
    points = by_place(settled_scores(result.scores), players).mean(axis=0)
    wins, times = sole_winners(flat).sum(axis=0), _move_times(friendly)
    rows = []
    for place, bot in enumerate(names):
        score = _estimate(shares[:, place], _EVEN_GAME) or Estimate(float(shares[0, place]), 0, 1)
        mean = _estimate(points[:, place], 0)
        rows.append(
            {
                "bot": bot,
                "wins": int(wins[place]),
                "score": round(score.value, 4),
                "score_low": round(max(score.low, 0.0), 4),
                "score_high": round(min(score.high, 1.0), 4),
                "mean_score": round(float(points[:, place].mean()), 4),
                "mean_score_low": mean and round(mean.low, 4),
                "mean_score_high": mean and round(mean.high, 4),
                "faults": result.bots[place].forfeits,
                **times[place],
            }
        )
    return {"match": friendly.match.id, "deals": len(friendly.deals), "games": len(flat), "bots": rows}


def match_text(friendly: Friendly, by_score: bool) -> str:
    data = match_data(friendly)
    rows = sorted(data["bots"], key=lambda row: -row["mean_score" if by_score else "score"])
    names = {"Bot": [printable(row["bot"]) for row in rows]}
    results = names | {
        "Wins": [f"{row['wins']:,}" for row in rows],
        "Score": [f"{row['score']:.1%}" for row in rows],
    }
    means = [Estimate(*(row[f"mean_score{end}"] or 0 for end in ("", "_low", "_high"))) for row in rows]
    decimals = max(decimals_for(means), 2)
    if not by_score:
        results["95% interval"] = [f"{row['score_low']:.1%} to {row['score_high']:.1%}" for row in rows]
    results["Mean points"] = [shown(mean.value, decimals) for mean in means]
    if by_score and data["deals"] > 1:
        results["95% interval"] = [
            f"{shown(one.low, decimals)} to {shown(one.high, decimals)}" for one in means
        ]
    results["Faults"] = [fault_counts(row["faults"]) for row in rows]
    times = names | {
        title: ["" if row[key] is None else form.format(row[key]) for row in rows]
        for title, key, form in (
            ("Median move", "median_ms", "{:.2f} ms"),
            ("Slowest", "worst_ms", "{:.2f} ms"),
            ("Nearest to the limit", "nearest_limit", "{:.1%}"),
        )
    }
    sections = [
        f"Match {friendly.match.id}: {counted(data['deals'], 'deal')}, {counted(data['games'], 'game')}",
        Layout().table(results),
    ]
    if len(rows) == 2 and not by_score:
        own = data["bots"][0]
        gap = elo_text(*(as_elo(2 * own[f"score{end}"] - 1) for end in ("", "_low", "_high")))
        sections.append(f"{printable(own['bot'])} against {printable(data['bots'][1]['bot'])}: {gap}.")
    return "\n\n".join([*sections, Layout().table(times), *_faults(friendly)])


def fault_counts(forfeits: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {cause}" for cause, number in sorted(forfeits.items()))


def elo_text(*figures: float) -> str:
    """From a difference and the two ends of its interval."""
    elo, low, high = (
        f"{'-+'[end > 0]}infinity" if abs(end) >= MOST_ELO else f"{end:+z.0f}" for end in figures
    )
    return f"{elo} Elo, between {low} and {high}"


def _estimate(by_deal: Floats, least_scatter: float) -> Estimate | None:
    """Deals are independent, and the rotations of one are not."""
    if (deals := len(by_deal)) < 2:
        return None
    mean = float(by_deal.mean())
    margin = t_95(deals - 1) * math.sqrt((by_deal.var(ddof=1) + least_scatter / deals) / deals)
    return Estimate(mean, mean - margin, mean + margin)


def _move_times(friendly: Friendly) -> list[dict[str, float | None]]:
    """By place, of the moves that were answered. `nearest_limit` is the largest share used of the time allowed."""
    players = len(friendly.match.digests)
    used, nearest = [array("f") for _ in range(players)], [0.0] * players
    for number, game in enumerate(unpack_games(friendly.result.games)):
        places = seating(players, number // len(friendly.deals))
        for note in game.notes:
            place = places[note.seat]
            used[place].append(note.used_ms)
            nearest[place] = max(nearest[place], note.used_ms / max(note.allowed_ms, 1))
    return [
        {
            "median_ms": round(float(np.median(times)), 3) if times else None,
            "worst_ms": round(max(times), 3) if times else None,
            "nearest_limit": round(share, 4) if times else None,
        }
        for times, share in zip(used, nearest, strict=True)
    ]


def _faults(friendly: Friendly) -> Iterator[str]:
    """The first fault of each kind for each bot."""
    for bot, report in zip(friendly.match.table.bots, friendly.result.bots, strict=True):
        kinds = set()
        for fault in report.faults:
            if (kind := fault.explanation.split()[0]) not in kinds:
                kinds.add(kind)
                yield fault_text(bot, friendly.match.id, fault)
