"""Tests that no value of a type could pass. They would leave tasks or rows out unnoticed."""

from __future__ import annotations

import json
from collections.abc import Sequence

from horus_compile.diagnostics import suggest
from horus_compile.ir import Operator, Scalar
from horus_compile.runtime.items.values import text_of

COMPARABLE: dict[str, tuple[type, ...]] = {
    "str": (str,), "int": (int, float), "float": (int, float), "bool": (int,), "list": (list,), "multichoice": (list,),
    "file": (str,), "folder": (str,), "path": (str,),
}  # fmt: skip


def futile_test(
    name: str, type: str, op: Operator, value: object, options: Sequence[Scalar] = ()
) -> tuple[str, str] | None:
    """The message and hint if no value of `name` could pass this test. `type` is spelled as in the DSL."""
    among = op in ("in", "not_in")
    if among and not isinstance(value, list | dict | str):
        return "`in` needs a list", 'write it as ["a", "b"]'
    subject = f"`{name}` is of type `{type}`"
    types = COMPARABLE.get(type, (object,))
    if op == "contains":
        if type in ("int", "float", "bool"):
            return f"{subject}, so it contains nothing", "use `==`"
        types = types if str in types else (object,)
    names_an_option = op == "contains" if type == "multichoice" else op in ("eq", "ne") or isinstance(value, list)
    for operand in value if among and isinstance(value, list | dict) else [value]:
        if not isinstance(operand, types):
            return f"{subject}, and cannot be compared with {json.dumps(operand)}", ""
        if options and names_an_option and (text := text_of(operand)) not in map(text_of, options):
            return f"`{text}` is not an option of `{name}`", suggest(text, map(text_of, options))
    return None


def are_unlike(one: str, other: str) -> bool:
    """Whether no value of one type can equal a value of the other."""
    return one in COMPARABLE and other in COMPARABLE and set(COMPARABLE[one]).isdisjoint(COMPARABLE[other])
