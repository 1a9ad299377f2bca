"""Checking the headers of the user's own sheets, before the first body of a run starts."""

from __future__ import annotations

import os

from ..disk.failure import Failure, Refusal
from ..items.columns import Schemas, input_of
from ..items.tables import named_columns, read_header
from ..units.item_inputs import overs_of
from ..units.uses import uses_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from horus_compile.ir import Over, Port

    from ..items.columns import Header
    from ..state.plan import Plan


def _header(plan: Plan, port: Port | None, over: Over | None = None) -> list[str] | None:
    if not port or port.kind != "table" or port.source or port.writers or not os.path.isfile(plan.path(port.path)):
        return None
    found = read_header(port, plan.path(port.path), named_columns(over) if over else (), over.key if over else None)
    return None if port.columns else found


def header_reader(plan: Plan) -> Header:
    """Gives the columns of the sheets that no task writes."""
    return lambda task, over: _header(plan, input_of(task, over.input), over)


def check_headers(plan: Plan, todo: Collection[str]) -> None:
    """A task that a condition may leave out is left to its own job."""
    schemas = Schemas(plan.task, header_reader(plan))
    conditional: set[str | None] = set()
    for task in map(plan.task, todo):
        if any(link.condition or link.task in conditional for link in task.links):
            conditional.add(task.id)
            continue
        try:
            for port in task.inputs:
                if port.columns and port.tracked:
                    _header(plan, port)
            if task.body.kind != "typed":
                for over in overs_of(task):
                    list(uses_of(task, over, schemas.of_over(task, over), False))
            if task.map and task.map.over:
                schemas.of_map(task)
        except Failure as mistake:
            raise Refusal(f"{task.id} cannot run: {mistake}") from None
