"""All that is known about one unit."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from horus_compile.api.documents.document import Document
from horus_compile.api.history.command_text import CommandText
from horus_compile.api.history.last_plan import present_plan
from horus_compile.api.history.task_rows import UNTOLD, Read
from horus_compile.api.history.units import find_unit, masked_data, untold
from horus_compile.api.history.usage import USAGE, asked_for

if TYPE_CHECKING:
    from horus_compile.api.documents.document import PathLike
    from horus_compile.api.history.units import Unit


def show_unit(document: Document | PathLike, name: str) -> dict[str, Any]:
    """What `horus show --json` prints. The inputs, outputs and command are those that it would run with now."""
    unit = find_unit(present_plan(Document.of(document)), name)
    plan, task, record = unit.plan, unit.task, dict(unit.record or {})
    log = plan.layout.log(task.id, unit.slot)
    facts = {
        "id": unit.id,
        "task": task.id,
        "slot": unit.slot,
        "item": unit.item,
        "state": unit.state,
        "reason": unit.prediction.reason,
        "outdated": plan.changed_source(),
        **{field: record.get(field) for field in ("run", "error", *USAGE)},
        "asked": asked_for(task),
        "environment": task.executor and f"{task.executor.kind} {getattr(task.executor, 'image', '')}".strip(),
        "log": plan.shown(log) if os.path.exists(log) else None,
        "columns": unit.cells(),
        "inputs": [_read(unit, read) for read in unit.reads()],
        "outputs": [_read(unit, read) for read in unit.outputs()],
        "calls": getattr(task.body, "ref", None) or getattr(task.body, "shown", None),
        "command": None,
        "no_command": None,
    }
    try:
        facts["command"] = CommandText(unit).to_paste()
    except UNTOLD as problem:
        facts["no_command"] = untold(problem)
    return masked_data(plan, facts)  # type: ignore[no-any-return]


def _read(unit: Unit, read: Read) -> dict[str, Any]:
    are_paths = read.name not in ("uses", "image")
    missing = [path for path in read.paths if are_paths and not os.path.exists(unit.plan.path(path))]
    return {"name": read.name, "paths": read.paths, "value": read.value, "missing": missing}
