"""What `check`, `match` and `compare` print. All of it is safe for a terminal."""

import shlex
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from tabulate import tabulate

from referee.admission.check import Step
from referee.ladder.game_record import game_id
from referee.play.packing import RANK_TYPE, unpack_games
from referee.play.rotation import by_place, seat_of
from referee.rating.outcomes import wins_and_scores
from referee.rating.sequential import MOST_ELO, Verdict
from referee.report.logs import fault_text
from referee.text import counted, printable
from referee.workbench.compare import Comparison
from referee.workbench.match import Friendly


def check_data(bot: str, steps: Sequence[Step]) -> dict[str, Any]:
    return {"bot": bot, "fit": all(step.passed for step in steps), "steps": list(map(attrs.asdict, steps))}


def step_text(step: Step) -> str:
    first, _, rest = step.detail.partition("\n")
    heading = f"{'ok    ' if step.passed else 'FAILED'}  {step.name}: {first}"
    return f"{heading}\n{textwrap.indent(textwrap.dedent(rest), ' ' * 8)}" if rest else heading


def match_data(friendly: Friendly) -> dict[str, Any]:
    """The bots come in the order in which they were given."""
    names, result = friendly.match.table.bots, friendly.result
    wins, scores = wins_and_scores(by_place(np.frombuffer(result.ranks, RANK_TYPE), len(names)))
    points = by_place(np.array([game.scores for game in unpack_games(result.games)]), len(names))
    return {
        "match": friendly.match.id,
        "deals": len(friendly.deals),
        "games": len(friendly.deals) * len(names),
        "bots": [
            {
                "bot": bot,
                "wins": int(wins[place]),
                "score": round(float(scores[place]), 4),
                "mean_score": round(float(points[:, :, place].mean()), 4),
                "faults": result.bots[place].forfeits,
            }
            for place, bot in enumerate(names)
        ],
    }


def match_text(friendly: Friendly, saved: Path | None) -> str:
    data = match_data(friendly)
    games = data["games"]
    rows = [
        (
            printable(row["bot"]),
            f"{row['wins']:,}",
            f"{row['score']:.1%}",
            f"{row['mean_score']:.2f}",
            _causes(row["faults"]),
        )
        for row in sorted(data["bots"], key=lambda row: -row["score"])
    ]
    table = tabulate(
        rows,
        ("Bot", "Wins", "Score", "Mean points", "Faults"),
        disable_numparse=True,
        colalign=("left", "right", "right", "right", "left"),
    )
    heading = f"Match {friendly.match.id}: {counted(len(friendly.deals), 'deal')}, {counted(games, 'game')}"
    return "\n\n".join([heading, table, *_faults(friendly, saved)])


def _faults(friendly: Friendly, saved: Path | None) -> Iterator[str]:
    """The first fault of each kind for each bot, and how to see more."""
    match, example = friendly.match, game_id(friendly.match.id, 0, 0)
    faulted = False
    for bot, report in zip(match.table.bots, friendly.result.bots, strict=True):
        kinds = set()
        for fault in report.faults:
            if (kind := fault.explanation.split()[0]) not in kinds:
                kinds.add(kind)
                yield fault_text(bot, match.id, fault)
            if not faulted:
                seat = seat_of(match.table.bots.index(bot), len(match.digests), fault.leg)
                example, faulted = f"{game_id(match.id, fault.deal, fault.leg)} --input {seat}", True
    if saved:
        purpose = "The input that led to the first fault" if faulted else "The first game"
        yield f"{purpose}: referee replay {printable(shlex.quote(str(saved)))} {example}"
    elif faulted:
        yield "With --save FILE, `referee replay` can show these games and print the input that led to a fault."


def _causes(forfeits: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {cause}" for cause, number in sorted(forfeits.items()))


def look_text(comparison: Comparison) -> str:
    return f"{counted(comparison.games, 'game')}: {_interval(comparison.verdict)}"


def comparison_text(comparison: Comparison) -> str:
    question, verdict = comparison.question, comparison.verdict
    new, old, *field = map(printable, comparison.conduct)
    decision = {
        "better": f"Better: {new} is stronger than {old}",
        "worse": f"Worse: {new} is weaker than {old}",
        "similar": f"Similar: {new} and {old} differ by less than {question.margin_elo:g} Elo",
        "undecided": f"Undecided: the cap of {counted(question.most_games, 'game')} cannot tell {new} from {old}",
    }[verdict.decision]
    lines = [
        decision + (f" against {', '.join(field)}." if field else "."),
        f"Difference: {_interval(verdict)} with {100 - 100 * question.error_rate:g}% confidence,"
        f" from {counted(comparison.games, 'game')} on {counted(verdict.deals, 'deal')}.",
        f'Error rates: at most {50 * question.error_rate:g}% for a false "better", the same for a false "worse",'
        f" and {100 * question.error_rate:g}% for any false decision.",
    ]
    if verdict.decision == "undecided":
        lines.append("Raise --max-games, or --margin if small differences do not matter.")
    for bot, conduct in comparison.conduct.items():
        for explanation in conduct.first_faults:
            lines.append(
                f"\n{printable(bot)} lost games by faults ({_causes(conduct.forfeits)}). The first: {explanation}"
            )
    return "\n".join(lines)


def comparison_data(comparison: Comparison) -> dict[str, Any]:
    new, old, *field = comparison.conduct
    return {
        "new": new,
        "old": old,
        "against": field,
        **attrs.asdict(comparison.verdict),
        "games": comparison.games,
        "margin": comparison.question.margin_elo,
        "error_rate": comparison.question.error_rate,
        "faults": {bot: dict(conduct.forfeits) for bot, conduct in comparison.conduct.items()},
    }


def _interval(verdict: Verdict) -> str:
    low, high = (
        f"{'-+'[end > 0]}infinity" if abs(end) >= MOST_ELO else f"{end:+.0f}"
        for end in (verdict.low, verdict.high)
    )
    return f"{verdict.elo:+.0f} Elo, between {low} and {high}"
