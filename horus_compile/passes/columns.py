"""Each clause names columns that its collection has, and tests them in ways that can hold.

The runtime works out the columns. This module follows it step by step, so that each mistake gets its place.
"""

from __future__ import annotations

import json
import re
from collections.abc import Generator, Iterator

from horus_compile.diagnostics import Diagnostic, Span, suggest
from horus_compile.ir import Clause, Map, Over, Task, Workflow, overs_of
from horus_compile.ir.nodes import replace
from horus_compile.passes.collections import check_source, title
from horus_compile.passes.comparisons import are_unlike, futile_test
from horus_compile.passes.placeholders import find_after
from horus_compile.runtime.items.columns import (
    OUTPUT_TYPES,
    Column,
    NoColumn,
    Schema,
    Schemas,
    all_as_one,
    input_of,
    paired,
    source_schema,
    with_clause,
)

Items = dict[str, Schema]  # by name. An item is missing if a mistake keeps its columns unknown
Checking = Generator[Diagnostic, None, Schema | None]


class Columns:
    """Checks the collections of a workflow's tasks, which must be asked for in running order."""

    def __init__(self, workflow: Workflow) -> None:
        self.unread = workflow.unread
        self.schemas = Schemas({task.id: task for task in workflow.tasks}.__getitem__)
        self.sound: set[str] = set()  # the maps whose columns are known

    def items(self, task: Task) -> Generator[Diagnostic, None, Items]:
        items: Items = {}
        if task.body.kind == "typed":
            return items
        if task.map and (yield from self._combined(task, task.map, items)) and task.id not in self.unread:
            self.sound.add(task.id)
        for over in task.gathers:
            if schema := (yield from self._collection(task, over, Schema())):
                items[over.item] = all_as_one(schema)
        for over in overs_of(task):
            if over.chained and over.item in items and is_as_in_yaml(task, over):
                items[over.item] = source_schema(over, None, None)  # there a slot is a folder, and inherits nothing
        return items

    def _combined(self, task: Task, spec: Map, items: Items) -> Checking:
        before: Schema | None = Schema()
        for number, over in enumerate((*spec.over, *spec.cross)):
            if schema := (yield from self._collection(task, over, before)):
                items[over.item] = schema
            if before and schema and (yield from _check_join(over, before, schema)):
                before = yield from _pair(task, over, before, schema, zipped=0 < number < len(spec.over))
            else:
                before = None
        return before

    def _collection(self, task: Task, over: Over, before: Schema | None) -> Checking:
        schema = yield from self._source(task, over, before)
        for clause in over.clauses:
            if not schema or not (yield from _check_clause(task, clause, schema, before)):
                return None
            schema = with_clause(schema, clause)
        return schema

    def _source(self, task: Task, over: Over, before: Schema | None) -> Checking:
        port = input_of(task, over.input)
        if over.input and not port and task.id not in self.unread:
            hint = suggest(over.input, [port.id for port in task.inputs])
            yield Diagnostic(over.span, f"{title(task)} has no input `{over.input}`", hint)
        if (over.source in ("port", "map") and not port) or (over.source == "map" and not over.chained):
            return None
        if over.column:
            if not before or not (column := (yield from _column(before, over.column, over.span))):
                return None
            port = column.output[1] if column.output else None
            if column.type not in ("folder", "path", "table", "lines", "json"):
                message = f"{title(task)} cannot go over `{over.column}`, which holds no folder, table or lines"
                hint = "declare its type" + ", or let a map copy it to an output of that type" * (not column.output)
                yield Diagnostic(_word(over.span, over.column), message, hint)
                return None
        mistakes = list(check_source(task, over, port))
        yield from mistakes
        if over.parts:
            return (yield from self._combined(task, over.parts, {}))
        if mistakes or (over.chained and port and port.source not in self.sound):
            return None
        schema = source_schema(over, port, None) if over.column else self.schemas.of_source(task, over)
        if over.chained and over.key not in (None, "name", "stem"):
            return schema if (yield from _column(schema, over.key or "", over.span)) else None
        return schema


def is_as_in_yaml(task: Task, over: Over) -> bool:
    """Whether a map's collection follows the rules of Horus YAML, where an item inherits no columns."""
    return not task.dialect.strict_fields and over.source == "port" and not over.clauses and bool(task.map)


def _word(start: Span, name: str) -> Span:
    return find_after(start, rf"(?<!\w){re.escape(name)}(?!\w)")


def _column(
    schema: Schema, name: str, start: Span, subject: str = "this collection"
) -> Generator[Diagnostic, None, Column | None]:
    try:
        return schema.column(name)
    except NoColumn as error:
        item, _, rest = name.partition(".")
        inner = next((parent for _, alias, parent in schema.parents if rest and alias == item), None)
        choices = [f"{item}.{column.name}" for column in inner.columns()] if inner else error.choices
        yield Diagnostic(_word(start, name), f"{subject} {error}", suggest(name, choices))
        return None


def _check_join(over: Over, before: Schema, schema: Schema) -> Generator[Diagnostic, None, bool]:
    start, found = find_after(over.span, r"\bon\b") if over.on else over.span, True
    for left, right in over.on:
        one = yield from _column(before, left, start, "what comes before the `join`")
        other = (yield from _column(schema, right, start, f"`{over.item}`")) if one or left != right else None
        if one and other and are_unlike(*(types := (_type(before, one), _type(schema, other)))):
            message = f"`{left}` is of type `{types[0]}` and `{right}` of type `{types[1]}`, so no rows would join"
            yield Diagnostic(_word(start, left), message, "declare both with one type")
        found &= bool(one and other)
    return found


def _pair(task: Task, over: Over, before: Schema, schema: Schema, zipped: bool) -> Checking:
    both = paired(before, replace(over, pair_clauses=()), schema, zipped)
    for clause in over.pair_clauses:
        if not (yield from _check_clause(task, clause, both, both)):
            return None
    return paired(before, over, schema, zipped) if over.pair_clauses else both


def _check_clause(
    task: Task, clause: Clause, schema: Schema, earlier: Schema | None
) -> Generator[Diagnostic, None, bool]:
    """Checks a clause, and returns whether its columns exist."""
    columns = []
    for name in clause.columns:
        columns.append((yield from _column(schema, name, clause.span)))
    if columns[0] and clause.kind == "where" and clause.op not in ("truthy", "exists"):
        yield from _check_test(task, clause, columns[0], _type(schema, columns[0]), earlier)
    return all(columns)


def _check_test(task: Task, clause: Clause, column: Column, type: str, earlier: Schema | None) -> Iterator[Diagnostic]:
    name, port = clause.columns[0], input_of(task, clause.param)
    if clause.other or (port and port.value is None):
        if port:
            other, other_type = port.id.removeprefix("value."), OUTPUT_TYPES.get(port.kind, port.kind)
            other_type = other_type if port.fed and other_type != "str" else "any"
        elif earlier and (found := (yield from _column(earlier, clause.other or "", clause.span, "the earlier item"))):
            other, other_type = clause.other or "", _type(earlier, found)
        else:
            return
        if clause.op not in ("in", "not_in", "contains") and are_unlike(type, other_type):
            message = f"`{name}` is of type `{type}`, and cannot be compared with `{other}`, of type `{other_type}`"
            yield Diagnostic(clause.span, message, "declare both with one type")
        return
    value = json.loads(json.dumps(port.value) if port else clause.value)
    limits = column.output[1].limits if column.output else None
    if fault := futile_test(name, type, clause.op, value, limits.options if limits else ()):
        hint = "put the value in quotes, or declare the column with its type" if type == "str" else ""
        yield Diagnostic(clause.span, fault[0], fault[1] or hint)


def _type(schema: Schema, column: Column) -> str:
    """A column's type for comparisons. Text that no sheet declares as such may spell a number."""
    if column.type != "str":
        return "any" if column.output and column.output[1].switch else column.type
    return "str" if any(one.folds and column.cell in one.own for one in schema.ancestry()) else "any"
