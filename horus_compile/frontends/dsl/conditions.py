"""`when` lines, as conditions of the IR."""

from __future__ import annotations

import json
from typing import Any

from horus_compile import ir
from horus_compile.diagnostics import suggest
from horus_compile.frontends.dsl.literals import json_in, text_in, value_in
from horus_compile.frontends.dsl.ports import identifier, type_name
from horus_compile.frontends.dsl.statements import Reader
from horus_compile.frontends.dsl.symbols import Symbols
from horus_compile.frontends.dsl.syntax import List, Mistake, Value, When
from horus_compile.ir.workflow import Operator
from horus_compile.runtime.items.values import text_of

OPERATORS: dict[str, Operator] = {
    "": "truthy", "exists": "exists", "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
    "in": "in", "not in": "not_in", "contains": "contains",
}  # fmt: skip
COMPARABLE: dict[ir.Kind, tuple[type, ...]] = {
    "string": (str,), "number": (int, float), "boolean": (int,), "list": (list,), "multichoice": (list,),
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
        size = 2 if test[:1] == ["not"] else 1
        facts["op"] = OPERATORS[" ".join(test[:size])]
        if operand := test[size:]:
            value = json_in(operand[1], text_in(operand[1])) if len(operand) == 2 else _operand(operand[0])
            _check_operand(port, facts["op"], value, operand[-1])
            facts["value"] = json.dumps(value)
    condition = ir.Condition(source, output, span=reader.span(first), **facts)
    return identifier(when.via) if when.via else source, condition


def _operand(node: Value) -> object:
    if isinstance(node, List):
        return [*map(_operand, node.elements)]
    return None if node == "null" else value_in(node)


def _check_operand(port: ir.Port | None, op: Operator, value: object, at: Value) -> None:
    """Refuses a test that no value of the port could pass, since it would leave its task out unnoticed."""
    among = op in ("in", "not_in")
    if among and not isinstance(value, list | dict | str):
        raise Mistake(at, "`in` needs a list", 'write it as ["a", "b"]')
    if port is None or port.kind not in ir.VALUE_KINDS or port.switch:
        return
    subject = f"`{port.id}` is of type `{type_name(port)}`"
    options = port.limits.options if port.limits else ()
    types = COMPARABLE.get(port.kind, (object,))
    if op == "contains":
        if port.kind in ("number", "boolean"):
            raise Mistake(at, f"{subject}, so it contains nothing", "use `==`")
        types = types if port.kind == "string" else (object,)
    names_an_option = op == "contains" if port.kind == "multichoice" else op in ("eq", "ne") or isinstance(value, list)
    for operand in value if among and isinstance(value, list | dict) else [value]:
        if not isinstance(operand, types):
            raise Mistake(at, f"{subject}, and cannot be compared with {json.dumps(operand)}")
        if options and names_an_option and text_of(operand) not in map(text_of, options):
            message = f"`{text_of(operand)}` is not an option of `{port.id}`"
            raise Mistake(at, message, suggest(text_of(operand), map(text_of, options)))
