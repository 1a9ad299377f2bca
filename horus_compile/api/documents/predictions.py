"""What the next run will do about each of the user's tasks."""

from __future__ import annotations

from horus_compile.runtime.scan.scan import Scan
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.plan import Plan
from horus_compile.runtime.steps.step import Prediction


def predict_tasks(plan: Plan, choices: Choices) -> tuple[dict[str, Prediction], str | None]:
    """Each task's prediction, down to its slots; and why a run has work to do, if it has although no task has."""
    predictions = Scan(plan, choices, thorough=True).predictions
    result = predictions.pop(plan.outline.result or "", None)
    if result and result.pending and not any(prediction.pending for prediction in predictions.values()):
        return predictions, f"the result will be written again: {result.reason}"
    return predictions, None
