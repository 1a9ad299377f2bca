"""`--where`, checked against the columns that a workflow's maps have."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from horus_compile.api.documents.naming import several, unknown
from horus_compile.runtime.disk.failure import Failure, Refusal
from horus_compile.runtime.items.columns import Schemas
from horus_compile.runtime.scan.headers import header_reader
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.plan import Plan


def filter_rows(plan: Plan, choices: Choices, where: Mapping[str, str | Sequence[str]]) -> None:
    """A map that has none of the columns runs only for the sake of one that has."""
    if plan.outline.result:
        raise Refusal(f"{plan.document} is a typed workflow, whose items have no columns for `--where`; use `--limit`")
    choices.where = {name: list(map(str, several(values))) for name, values in where.items()}
    schemas, tasks = Schemas(plan.task, header_reader(plan)), map(plan.task, plan.own_tasks)
    try:
        columns = {task.id: schemas.of_items(task, task.map) for task in tasks if task.map}
    except Failure as mistake:
        raise Refusal(str(mistake)) from None
    filtered = set()
    for name in choices.where:
        if not (having := {task for task, schema in columns.items() if name == "key" or schema.candidates(name)}):
            known = [column.name for schema in columns.values() for column in schema.columns()]
            raise unknown(f"`--where {name}`: no map of {plan.document} takes rows with that column", name, known)
        filtered |= having
    choices.unfiltered = [name for name in plan.needed(filtered) if name in columns and name not in filtered]
