"""Binds a function's parameters to ports, items and columns. A slot depends only on the columns that it takes."""

from __future__ import annotations

from collections.abc import Generator
from functools import partial

from horus_compile.diagnostics import Diagnostic, suggest
from horus_compile.ir import Call, Over, Parameter, Task, Workflow, overs_of
from horus_compile.ir.nodes import replace
from horus_compile.passes.collections import with_overs
from horus_compile.runtime.items.columns import Column, NoColumn, Schema, Schemas


def own_names(task: Task, *items: str) -> list[str]:
    """The names that a function can take, apart from the columns of its items."""
    repeat = task.map or task.loop
    index = [repeat.index] if repeat and repeat.index else []
    return [*(port.id for port in (*task.inputs, *task.outputs)), *items, "task", *index]


def bind_calls(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    tasks = {task.id: task for task in workflow.tasks}
    schemas, bound = Schemas(tasks.__getitem__), []
    for task in workflow.tasks:
        if task.body.kind == "call" and task.body.parameters is not None and task.id not in workflow.unread:
            body = yield from _bind(task, task.body, schemas)
            task = with_overs(replace(task, body=body), partial(_with_columns, body))
        bound.append(task)
    return replace(workflow, tasks=tuple(bound))


def _bind(task: Task, body: Call, schemas: Schemas) -> Generator[Diagnostic, None, Call]:
    try:
        items = {over.item: schemas.of_over(task, over) for over in overs_of(task)}
        together = schemas.of_items(task, task.map) if task.map else Schema()
    except (NoColumn, KeyError):  # another pass reports the collection
        return body
    collections = {over.input for over in overs_of(task)}
    ports = own_names(task)
    parameters = {parameter.name: parameter for parameter in body.parameters or ()}
    if parameters.pop("**", None):
        rest = [*(port.id for port in task.inputs if port.id not in collections), *items]
        parameters = {name: Parameter(name) for name in rest} | parameters
    bound = []
    for name, parameter in parameters.items():
        holders = _holders(name, items, together)
        if name in items:
            bound.append(replace(parameter, item=name))
        elif name in ports and not (name in collections and holders and items[holders[0]].is_known()):
            bound.append(parameter)
        elif len(holders) > 1 and name != "key":
            message = f"`{body.ref}` takes `{name}`, which is a column of `{'` and of `'.join(holders)}`"
            yield Diagnostic(body.span, message, f"take the items themselves, and read `{holders[0]}[{name!r}]`")
        elif holders:
            is_sure = name == "key" or _is_sure(items[holders[0]].candidates(name)[0])
            bound.append(replace(parameter, item=holders[0], from_row=not (is_sure or parameter.required)))
        elif parameter.required:
            choices = [*ports, *items, *(column.name for schema in items.values() for column in schema.columns())]
            what = "argument, item, column or output" if items else "argument or output"
            message = f"`{body.ref}` takes `{name}`, and `{task.id}` has no {what} of that name"
            yield Diagnostic(body.span, message, suggest(name, choices))
    return replace(body, parameters=tuple(bound))


def _is_sure(column: Column) -> bool:
    """Whether a column is sure to exist. A sheet that declares no columns, or a JSON object, may lack it."""
    return column.type != "any" or column.leaf != "cell"


def _holders(name: str, items: dict[str, Schema], together: Schema) -> list[str]:
    """The items that have a column. One that is known to have it comes before one that may have any."""
    if name == "key":
        return list(items)[:1]
    found = {item: columns[0] for item, schema in items.items() if (columns := schema.candidates(name))}
    known = [item for item, column in found.items() if _is_sure(column)]
    return known[: 1 if len(together.candidates(name)) == 1 else None] or list(found)[:1]


def _with_columns(body: Call, over: Over) -> Over:
    own = (each for each in body.parameters or () if each.item == over.item)
    taken = ["" if each.name == over.item or each.from_row else each.name for each in own]
    return replace(over, columns=tuple(dict.fromkeys([*over.columns, *taken])))
