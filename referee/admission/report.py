"""A check's steps as text and as JSON data."""

import textwrap
from collections.abc import Sequence
from typing import Any

import attrs

from referee.admission.check import Step


def check_data(bot: str, steps: Sequence[Step]) -> dict[str, Any]:
    return {"bot": bot, "fit": all(step.passed for step in steps), "steps": list(map(attrs.asdict, steps))}


def step_text(step: Step) -> str:
    first, _, rest = step.detail.partition("\n")
    verdict = "WARNING" if step.warning else "ok" if step.passed else "FAILED"
    heading = f"{verdict:7} {step.name}: {first}"
    return f"{heading}\n{textwrap.indent(textwrap.dedent(rest), ' ' * 8)}" if rest else heading
