"""The recorded outputs of a typed task, as rows of JSON data."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Any

from horus_compile.host.importer import importing_from
from horus_compile.host.memo.packing import Unreadable, unpack
from horus_compile.host.tracebacks import in_words
from horus_compile.runtime.disk.failure import Failure
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.plan import Plan
from horus_compile.runtime.typed_steps.pipeline import TypedPipeline


def typed_rows(plan: Plan, task_id: str, slots: Iterable[str] = ("",)) -> list[dict[str, Any]]:
    """A row for each of some complete slots: a map's `key`, and the output's fields. Raises Failure."""
    pipeline = TypedPipeline(plan, plan.task(plan.task(task_id).pipeline), Choices())
    task, rows = pipeline.tasks[task_id], []
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))  # loading imports the user's modules
        for folder in reversed(pipeline.data["paths"]):
            stack.enter_context(importing_from(Path(plan.path(folder))))
        for slot in slots:
            record = task.records.get(slot)
            try:
                if (output := unpack(task.records, record).output) is None:
                    raise Unreadable("it is a live value, which is not stored")
                value = output.model_dump(mode="json")
            except Exception as error:
                why = error if isinstance(error, Unreadable) else in_words(error)
                raise Failure(f"the output of `{plan.unit_id(task_id, slot)}` cannot be shown: {why}") from error
            label = record.get("label", slot) if record else slot
            key = {"key": int(label) if task.node["numbered"] else label} if slot else {}
            rows.append(key | (value if isinstance(value, dict) else {"value": value}))
    return rows
