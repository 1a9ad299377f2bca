"""The words for where a unit stands, and the slots that a failure holds back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from horus_compile.runtime.items.rows import Row

if TYPE_CHECKING:
    from collections.abc import Mapping

    from horus_compile.runtime.state.plan import Plan
    from horus_compile.runtime.steps.prediction import Prediction

STATES = {
    "run": "to run",
    "maybe": "may run",
    "restore": "to restore",
    "skip": "complete",
    "left out": "left out",
    "wait": "waiting",
}


def held_back(plan: Plan, predictions: Mapping[str, Prediction]) -> dict[str, set[str]]:
    """Each map's slots that are made of a row which failed, and was not dropped."""
    troubled: set[int] = set()  # rows go by their `items`, which their copies share
    judged: dict[int, bool] = {}

    def is_troubled(row: Any) -> bool:
        items = row.items if type(row) is Row else ()  # neither a listed item, nor a row that could not be listed
        if items and id(items) not in judged:
            judged[id(items)] = id(items) in troubled or any(map(is_troubled, items))
        return bool(items) and judged[id(items)]

    held = {}
    for task, prediction in predictions.items():
        rows = [row for row in prediction.rows or () if type(row) is Row]
        held[task] = {row.name for row in rows if any(map(is_troubled, row.items))} if troubled else set()
        if (spec := plan.task(task).map) and spec.on_item_failure != "drop":
            failed = {slot.slot for slot in prediction.slots or () if slot.failed}
            troubled |= {id(row.items) for row in rows if row.name in failed and row.items}
    return held
