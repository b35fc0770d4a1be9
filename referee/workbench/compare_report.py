"""What `compare` prints. All of it is safe for a terminal."""

from typing import Any

import attrs

from referee.rating.digits import decimals_for, shown, significant
from referee.rating.sequential import LEAST_SCORED_DEALS
from referee.text import counted, printable
from referee.workbench.compare import Comparison
from referee.workbench.match_report import elo_text, fault_counts


def look_text(comparison: Comparison) -> str:
    return f"{counted(comparison.games, 'game')}: {_difference(comparison)}"


def comparison_text(comparison: Comparison) -> str:
    question, verdict, scores = comparison.question, comparison.verdict, comparison.scores
    new, old, *field = map(printable, comparison.conduct)
    margin = f"{scores.margin:.3g} points a game" if scores else f"{question.margin_elo:g} Elo"
    decision = {
        "better": f"Better: {new} is stronger than {old}",
        "worse": f"Worse: {new} is weaker than {old}",
        "similar": f"Similar: {new} and {old} differ by less than {margin}",
        "undecided": f"Undecided: the cap of {counted(question.most_games, 'game')} cannot tell {new} from {old}",
    }[comparison.decision]
    lines = [
        decision + (f" against {', '.join(field)}." if field else "."),
        f"Difference: {_difference(comparison)} with {100 - 100 * question.error_rate:g}% confidence,"
        f" from {counted(comparison.games, 'game')} on {counted(verdict.deals, 'deal')}.",
        f'Error rates: at most {50 * question.error_rate:g}% for a false "better", the same for a false "worse",'
        f" and {100 * question.error_rate:g}% for any false decision.",
    ]
    if scores:
        lines.append("These hold if no unseen deal swings the score further than those that were played.")
    if scores and verdict.deals < LEAST_SCORED_DEALS:
        lines.append(f"Scores are judged on {LEAST_SCORED_DEALS} deals or more. Raise --max-games.")
    elif comparison.decision == "undecided":
        lines.append("Raise --max-games, or --margin if small differences do not matter.")
    for bot, conduct in comparison.conduct.items():
        for explanation in conduct.first_faults:
            lines.append(
                f"\n{printable(bot)} lost games by faults ({fault_counts(conduct.forfeits)}). The first: {explanation}"
            )
    return "\n".join(lines)


def comparison_data(comparison: Comparison) -> dict[str, Any]:
    new, old, *field = comparison.conduct
    scores = comparison.scores
    figures = map(significant, (*attrs.astuple(scores.lead), scores.margin)) if scores else [None] * 4
    keys = ("mean_score", "mean_score_low", "mean_score_high", "mean_score_margin")
    return {
        "new": new,
        "old": old,
        "against": field,
        **attrs.asdict(comparison.verdict),
        "decision": comparison.decision,
        "rank_by": "score" if scores else "elo",
        **dict(zip(keys, figures, strict=True)),
        "games": comparison.games,
        "margin": comparison.question.margin_elo,
        "error_rate": comparison.question.error_rate,
        "faults": {bot: dict(conduct.forfeits) for bot, conduct in comparison.conduct.items()},
    }


def _difference(comparison: Comparison) -> str:
    if not comparison.scores:
        return elo_text(comparison.verdict.elo, comparison.verdict.low, comparison.verdict.high)
    lead = comparison.scores.lead
    mean, low, high = ("+" * (end > 0) + shown(end, decimals_for([lead])) for end in attrs.astuple(lead))
    return f"{mean} points a game, between {low} and {high}"
