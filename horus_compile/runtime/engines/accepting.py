"""Recording that an edit was harmless: units whose outputs are intact become complete as they are."""

from __future__ import annotations

from ..scan.scan import Scan
from ..state.claims import Claims
from ..steps.step import store_amended
from .leader import outlast_previous_run
from .turns import alone

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..state.choices import Choices
    from ..state.plan import Plan


class Acceptance:
    """`accepted` has the units that were stale and are complete now; `refused` those that stay stale, with why."""

    def __init__(self) -> None:
        self.accepted: list[str] = []
        self.refused: dict[str, str] = {}


def accept(plan: Plan, choices: Choices, first: Callable[[], None] = lambda: None) -> Acceptance:
    """For the units in `choices.accept`. `first` is done once no run can start."""
    acceptance = Acceptance()
    with alone(plan, plan.own_tasks, outlast_previous_run):
        first()
        Claims(plan).settle(())
        for name, prediction in Scan(plan, choices).predictions.items():
            if prediction.amended:
                store_amended(plan, plan.task(name), prediction.amended)
            if name not in choices.accept or name == plan.outline.result:
                continue
            acceptance.accepted += [plan.unit_id(name, slot) for slot in prediction.accepted]
            for slot in prediction.slots or ():
                if slot.action == "run" and choices.accepts(name, slot.slot, slot.key, slot.label):
                    acceptance.refused[plan.unit_id(name, slot.slot)] = slot.reason
            if prediction.slots is None and prediction.action == "run":
                acceptance.refused[name] = prediction.reason
    return acceptance
