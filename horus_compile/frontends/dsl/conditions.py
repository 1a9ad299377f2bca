"""`when` lines, as conditions of the IR."""

from __future__ import annotations

import json
from typing import Any

from horus_compile import ir
from horus_compile.frontends.dsl.literals import json_in, text_in, value_in
from horus_compile.frontends.dsl.ports import identifier, type_name
from horus_compile.frontends.dsl.statements import Reader
from horus_compile.frontends.dsl.symbols import Symbols
from horus_compile.frontends.dsl.syntax import List, Mistake, Value, When
from horus_compile.passes.comparisons import futile_test

OPERATORS: dict[str, ir.Operator] = {
    "": "truthy", "exists": "exists", "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
    "in": "in", "not in": "not_in", "contains": "contains",
}  # fmt: skip


def lower_when(reader: Reader, symbols: Symbols, when: When, asker: str) -> tuple[str | None, ir.Condition | None]:
    """Returns the task that a `when` depends on, and its test. Both are None if it reads a root that has a mistake."""
    first, steps, test = when.path[0], [*map(text_in, when.path)], when.test
    if test[:1] == ["ran"]:
        if len(steps) > 1 or when.via:
            raise Mistake(first, "`ran` follows the name of a task alone", f"write `when {first} ran`")
        return identifier(first), None
    source = None
    if len(steps) > 1 and (steps[0] in symbols.outputs or steps[0] not in symbols.roots):
        source = steps.pop(0)
        port = symbols.outputs.get(source, {}).get(steps[0])
        port = None if port and port.kind == "string" else port  # the text that a task writes may be any JSON
    elif (port := symbols.root(first, asker)) is None:
        return None, None
    output, *keys = steps
    if keys and port and port.kind in ir.VALUE_KINDS:
        raise Mistake(when.path[-len(keys)], f"`{output}` is of type `{type_name(port)}`, so it has no keys")
    facts: dict[str, Any] = {"key": ".".join(keys) if keys else None}
    if test[:1] == ["passes"]:
        if keys:
            raise Mistake(when.path[-1], "a function is given the whole output, not one key of it")
        facts["ref"] = text_in(test[1])
    else:
        facts["op"], operand = operator_of(test)
        if operand:
            value = operand_value(operand)
            _check_operand(port, facts["op"], value, operand[-1])
            facts["value"] = json.dumps(value)
    condition = ir.Condition(source, output, span=reader.span(first), **facts)
    return identifier(when.via) if when.via else source, condition


def operator_of(test: list[Any]) -> tuple[ir.Operator, list[Any]]:
    """Splits a test into its operator and the nodes of its operand."""
    size = 2 if test[:1] == ["not"] else 1
    return OPERATORS[" ".join(test[:size])], test[size:]


def operand_value(operand: list[Any]) -> object:
    if len(operand) == 2:
        return json_in(operand[1], text_in(operand[1]))
    node = operand[0]
    return _literal(node[0].saying(".".join(node)) if node.__class__ is tuple else node)


def _literal(node: Value) -> object:
    if isinstance(node, List):
        return [*map(_literal, node.elements)]
    return None if node == "null" else value_in(node)


def _check_operand(port: ir.Port | None, op: ir.Operator, value: object, at: Value) -> None:
    if port and port.kind in ir.VALUE_KINDS and not port.switch:
        fault = futile_test(port.id, type_name(port), op, value, port.limits.options if port.limits else ())
    else:
        fault = futile_test("", "any", op, value)
    if fault:
        raise Mistake(at, *fault)
