"""Scans for the commands that only look: of a whole workflow, or of some slots of one map."""

from __future__ import annotations

from horus_compile.api.documents.naming import slots_named
from horus_compile.runtime.items.columns import all_overs
from horus_compile.runtime.items.rows import ABSENT, PLACEHOLDER, Row
from horus_compile.runtime.scan.scan import Scan
from horus_compile.runtime.state.choices import Choices

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from horus_compile.runtime.state.plan import Plan
    from horus_compile.runtime.steps.collections import Evaluation, Narrow
    from horus_compile.runtime.steps.prediction import Prediction

STATES = {
    "run": "to run",
    "maybe": "may run",
    "restore": "to restore",
    "skip": "complete",
    "left out": "left out",
    "wait": "waiting",
}
FEW = 1000  # more slots are decided sooner along with all the others, which loads the cache of digests


def predict_tasks(plan: Plan, choices: Choices) -> tuple[dict[str, Prediction], str | None]:
    """Each task's prediction, down to its slots; and why a run has work to do, if it has although no task has."""
    predictions = Scan(plan, choices, thorough=True).predictions
    result = predictions.pop(plan.outline.result or "", None)
    if result and result.pending and not any(prediction.pending for prediction in predictions.values()):
        return predictions, f"the result will be written again: {result.reason}"
    return predictions, None


def look_at(plan: Plan, choices: Choices | None = None) -> Scan:
    """Every unit as it stands. Unlike a run, it does not ask for temporary outputs to be made again."""
    return Scan(plan, choices or Choices(), thorough=True, for_a_run=False)


def look_at_task(plan: Plan, task: str, pick: Narrow | None = None, limit: int | None = None) -> Scan:
    """A task and all that it waits for. With `pick`, only those rows of a map need be decided."""
    choices = Choices(goals=[] if plan.in_one_process else [task], limit=limit)
    line = _line_to(plan, task) if pick else []

    def narrow(evaluation: Evaluation, rows: list[Row]) -> list[Row]:
        all_listed = not any(row.flags & PLACEHOLDER for row in rows)
        return pick(evaluation, rows) if pick and evaluation.task.id in line and all_listed else rows

    return Scan(plan, choices, thorough=True, for_a_run=False, narrow=narrow)


def look_at_slots(plan: Plan, task: str, names: Sequence[str], limit: int | None = None) -> Scan:
    """As `look_at_task`, for the slots that the user's names mean. If one means none, it has them all."""

    def pick(_: Evaluation, rows: list[Row]) -> list[Row]:
        known = [(row.name, row.key, row.label) for row in rows if not row.flags & ABSENT]
        slots = {slot for meant in slots_named(names, known).values() for slot in meant}
        return [row for row in rows if row.name in slots]

    scan = look_at_task(plan, task, pick if len(names) <= FEW else None, limit)
    prediction = scan.predictions[task]
    found = [(slot.slot, slot.key, slot.label) for slot in prediction.slots or ()]
    if prediction.is_narrowed and not all(slots_named(names, found).values()):
        return look_at_task(plan, task, limit=limit)
    return scan


def count_slots(plan: Plan) -> dict[str, int]:
    """Of each map whose slots are known. Only those that another map waits for need be decided."""
    maps = [name for name in plan.own_tasks if plan.task(name).map]
    awaited = {link.task for task in map(plan.task, plan.needed(maps)) for link in task.links}
    counts = {}

    def only_count(evaluation: Evaluation, rows: list[Row]) -> list[Row]:
        if evaluation.task.id in awaited or any(row.flags & PLACEHOLDER for row in rows):
            return rows
        counts[evaluation.task.id] = sum(not row.flags & ABSENT for row in rows)
        return []

    predictions = Scan(plan, Choices(goals=maps), thorough=True, narrow=only_count).predictions if maps else {}
    return {name: len(slots) for name in maps if (slots := predictions[name].slots) is not None} | counts


def _line_to(plan: Plan, task_id: str) -> list[str]:
    """A map, and the maps before it whose rows it takes one for one, and that nothing else on the way reads.

    A row of such a map bears on no other row, so leaving it undecided changes no decision.
    """
    needed, line = list(map(plan.task, plan.needed([task_id]))), list[str]()
    if any(other.chain or other.watch for other in needed):  # tasks that change a path in place start afresh together
        return []
    task = plan.task(task_id)
    while task.map:
        line.append(task.id)
        if len(overs := all_overs(task)) != 1:
            break
        (over,) = overs
        if over.source != "map" or over.clauses or over.pair_clauses or over.key or over.glob:
            break
        above = next(port.source for port in task.inputs if port.id == over.input) or ""
        links = [(other.id, link) for other in needed for link in other.links if link.task == above]
        ports = [port for port in task.inputs if above in (port.source, *port.writers)]
        if any(taker != task.id or link.condition for taker, link in links) or len(ports) != 1 or ports[0].tracked:
            break
        task = plan.task(above)
    return line


def made_of_failures(plan: Plan, predictions: Mapping[str, Prediction], dropped: bool = False) -> dict[str, set[str]]:
    """Each map's slots that are made of a row which failed and holds them back, or else of one that was `dropped`."""
    failed: set[int] = set()  # rows go by their `items`, which their copies share
    judged: dict[int, bool] = {}

    def has_failed(row: Any) -> bool:
        if type(row) is not Row:  # a listed item, or a row that could not be listed
            return False
        if (key := id(row.items or row)) not in judged:
            judged[key] = key in failed or any(map(has_failed, row.items))
        return judged[key]

    found = {}
    for task, prediction in predictions.items():
        rows = [row for row in prediction.rows or () if type(row) is Row]
        found[task] = {row.name for row in rows if any(map(has_failed, row.items))} if failed else set()
        if (spec := plan.task(task).map) and (spec.on_item_failure == "drop") == dropped:
            slots = {slot.slot for slot in prediction.slots or () if slot.failed}
            failed |= {id(row.items or row) for row in rows if row.name in slots}
    return found
