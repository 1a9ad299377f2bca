"""What the process of a function or a typed body is told, and what it answers."""

from __future__ import annotations

import json
import os

from ..disk import files
from ..items.values import holds_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from horus_compile.ir import Parameter, Task

    from ..items.bindings import Binding
    from ..state.plan import Plan

    Call = tuple[dict[str, Any], dict[str, Any]]  # what holds for all units of the task, and for this one
    # Plain data and "", or paths and the kind of what lies there, or rows and the kinds of their columns of paths.
    Given = tuple[Any, str | dict[str, str]]

ANSWER = "answer.json"
START = """\
import json, sys
sys.path[:] = filter(None, sys.path)
try:
    import horus_compile
except ImportError:
    error = "a `function` or `typed` body needs horus-compile installed in its Python, " + sys.executable
    with open(sys.argv[2], "w") as answer:
        json.dump({"error": error + "; a `script` needs nothing"}, answer)
    sys.exit(error)
from horus_compile.host.calls import main
sys.exit(main(*sys.argv[1:]))
"""


def keeps_values(task: Task) -> bool:
    """Whether the task is a map whose outputs all come back as values, so that its slots need no files."""
    return any(port.inline for port in task.outputs)


def call_of(plan: Plan, task: Task, bindings: Mapping[str, Binding], suffix: str) -> Call:
    """A function that takes values is given just its parameters. Any other body gets all the ports."""
    body = task.body
    assert body.kind == "call"
    setup = {"ref": body.ref, "of": body.of, "root": plan.root, "state": plan.state, "file": task.file}
    if body.parameters is None:
        ports = {name: binding.facts() for name, binding in bindings.items()}
        # The paths in its items' cells, which a typed body need not watch, since they count already.
        items = bindings.values() if body.of == "typed" else ()
        cells = [path for each in items for path in getattr(each, "files", {}).values()]
        return setup, {"suffix": suffix, "ports": ports, "cells": cells}
    given = {each.name: found for each in body.parameters if (found := _given(task, each, bindings))}
    paths = None if keeps_values(task) else {port.id: bindings[port.id].path for port in task.outputs}
    return setup, {"suffix": suffix, "given": given, "paths": paths}


def _given(task: Task, parameter: Parameter, bindings: Mapping[str, Binding]) -> Given | None:
    name = parameter.name
    if not parameter.item:
        if (binding := bindings.get(name)) is None:
            return None
        if binding.value is None and any(port.id == name and port.optional for port in task.inputs):
            return (binding.path, binding.kind) if os.path.exists(binding.path) else (None, "")
        if binding.value is None or any(port.id == name for port in task.outputs):
            return binding.path, "file" if holds_value(binding) else binding.kind  # type: ignore[arg-type]
        return binding.value, ""
    if name == "key" and task.map:
        return "/".join(str(bindings[over.item].words("key")) for over in (*task.map.over[:1], *task.map.cross)), ""
    item: Any = bindings[parameter.item]
    if parameter.from_row:
        return _from_row(name, *item.typed(""))
    value, kind = item.typed("" if name == parameter.item else name)
    return (item.words(""), "file") if parameter.is_path and isinstance(kind, dict) else (value, kind)


def _from_row(name: str, row: Any, kinds: str | dict[str, str]) -> Given | None:
    """A column that may not exist, of a row or of a group. None if it holds nothing."""
    is_group = isinstance(kinds, dict) and isinstance(row, list)
    if is_group:  # a header and rows, which become one row of lists
        row = {column[0]: list(column[1:]) for column in zip(*row, strict=True)}
    cell = row.get(name) if isinstance(row, dict) else None
    if cell is None or (is_group and all(each is None for each in cell)):
        return None
    return cell, kinds.get(name, "") if isinstance(kinds, dict) else ""


def arguments(call: Call, scratch: str) -> list[str]:
    """Python's arguments for a process that makes this one call."""
    files.replace(f"{scratch}/call.json", json.dumps(call).encode(), 0o600)
    files.remove(f"{scratch}/{ANSWER}")
    return ["-c", START, f"{scratch}/call.json", f"{scratch}/{ANSWER}"]
