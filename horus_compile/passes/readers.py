"""Who takes each map's rows, who reads each temporary output, and which values need no file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Iterator

from horus_compile.diagnostics import Diagnostic, Span
from horus_compile.ir import VALUE_KINDS, Over, Port, Task, Workflow, overs_of
from horus_compile.ir.nodes import replace
from horus_compile.runtime.disk.failure import Failure
from horus_compile.runtime.items.columns import Column, Schema, Schemas, all_overs, maps_taken, paired, with_clause
from horus_compile.runtime.units.uses import uses_of

Origin = tuple[str, str]  # a task, and the path of its output


def trace_rows(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    tasks = {task.id: task for task in workflow.tasks}
    takers: dict[str, list[str]] = defaultdict(list)
    readers: dict[Origin, dict[str, None]] = defaultdict(dict)
    whole: set[Origin] = set()  # the outputs that some task takes as a plain argument
    temporary = any(port.temp for task in workflow.tasks for port in task.outputs)
    schemas = Schemas(tasks.__getitem__)
    for task in workflow.tasks:
        for name in maps_taken(task):
            takers[name].append(task.id)
        for port in task.inputs:
            if port.source and port.tracked:
                readers[port.source, port.path][task.id] = None
                whole.add((port.source, port.path))
        if temporary and task.id not in workflow.unread:
            try:
                for origin in _named_outputs(schemas, task):
                    readers[origin][task.id] = None
                yield from _check_listing(schemas, task)
            except (Failure, KeyError):  # another pass reports the column
                continue
    reads: dict[str, dict[str, None]] = defaultdict(dict)

    def traced(task: Task, port: Port) -> Port:
        if port.temp and not (port.follows or port.followers or port.edited):
            port = replace(port, readers=tuple(readers[task.id, port.path]))
            for reader in port.readers:
                reads[reader][task.id] = None
        return port

    traced_tasks = []
    for task in workflow.tasks:
        outputs = [traced(task, port) for port in task.outputs]
        if _returns_all(task) and not any((task.id, port.path) in whole for port in outputs):
            outputs = [replace(port, inline=True) for port in outputs]
        traced_tasks.append(
            replace(task, outputs=tuple(outputs), takers=tuple(takers[task.id]), reads_temps=tuple(reads[task.id]))
        )
    return replace(workflow, tasks=tuple(traced_tasks))


def _returns_all(task: Task) -> bool:
    """Whether it is a map whose function returns all its outputs, as values that the document gives no path."""
    body = task.body
    if body.kind != "call" or not body.parameters or not task.map or task.dialect.start_in != "document":
        return False
    names = {parameter.name for parameter in body.parameters}
    returned = all(
        port.kind in VALUE_KINDS and port.default and port.file == port.id and not port.temp and port.id not in names
        for port in task.outputs
    )
    return returned and "task" not in names and not hasattr(task.executor, "image")


def _named_outputs(schemas: Schemas, task: Task) -> Iterator[Origin]:
    for over in overs_of(task):
        for use, column in uses_of(task, over, schemas.of_over(task, over), first=False):
            if use.part and column and column.output:
                yield column.output[0].id, column.output[1].path


def _check_listing(schemas: Schemas, task: Task) -> Iterator[Diagnostic]:
    """Every run lists the collections again, so what that reads cannot be deleted."""

    def temporary(span: Span, what: str) -> Diagnostic:
        hint = "remove `[temp]`, or let a task of its own make what is needed of it"
        return Diagnostic(span, f"{what}, which is temporary", hint)

    for port in task.inputs:
        listed = any(over.input == port.id and not over.chained and over.source != "map" for over in all_overs(task))
        if port.temp and listed:
            yield temporary(port.span, f"`{task.id}` goes over `{port.id}`")
    for link in task.links:
        if link.condition and link.condition.port and link.condition.port.temp:
            yield temporary(link.condition.span, f"a condition reads `{link.condition.output}`")
    before = Schema()
    for number, over in enumerate(overs_of(task)):
        for column in _listing_columns(schemas, task, over, before):
            if column.is_temp:
                yield temporary(over.span, f"the rows of `{task.id}` depend on `{column.name}`")
        if task.map:
            before = paired(before, over, schemas.of_over(task, over, before), 0 < number < len(task.map.over))


def _listing_columns(schemas: Schemas, task: Task, over: Over, before: Schema) -> Iterator[Column]:
    schema = schemas.of_source(task, over, before)
    yield from map(before.column, filter(None, [over.column, *(left for left, _ in over.on)]))
    for clause in over.clauses:
        yield from map(schema.column, clause.columns)
        yield from map(before.column, filter(None, [clause.other]))
        schema = with_clause(schema, clause)
    yield from (schema.column(right) for _, right in over.on)
