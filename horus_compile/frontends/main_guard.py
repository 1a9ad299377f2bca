"""Refusing code of the running script that reads a global which the script has changed under its `__main__` guard.

A job imports the script, so it would get the other value.
"""

from __future__ import annotations

import ast
import json
import os
import subprocess
import sys
from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from horus_compile.diagnostics import Diagnostic, Span
from horus_compile.host.importer import is_own
from horus_compile.runtime.bodies.command import HOST
from horus_compile.typed.pickling import script_name

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
IMMUTABLE = str, bytes, int, float, tuple, frozenset, Path, type(None), ModuleType


def check_main_guard(bodies: Iterable[Any], span: Span) -> Iterator[Diagnostic]:
    """`bodies` are functions and classes."""
    script, name = sys.modules["__main__"], script_name()
    path = getattr(script, "__file__", None) or ""
    own = {getattr(body, "__name__", "") for body in bodies if getattr(body, "__module__", "") == "__main__"}
    if not (own and name and path.endswith(".py") and os.path.isfile(path)):
        return
    top = ast.parse(Path(path).read_bytes()).body
    definitions = {node.name: node for node in top if isinstance(node, DEFINITIONS)}
    guards = [node for node in top if isinstance(node, ast.If) and "'__main__'" in ast.dump(node.test)]
    read = {
        name
        for node in _reached([definitions[n] for n in own if n in definitions], definitions)
        for name in _globals(node)
    }
    others = {key: node for key, node in definitions.items() if key not in own}
    touched = {each for node in _reached(guards, others) for each in _touched(node, script)}
    if not (suspects := sorted(each for each in touched if each.partition(".")[0] in read)):
        return
    from horus_compile.host.script_globals import digest_at

    command = [sys.executable, *HOST, "globals", name, os.pathsep.join(sys.path), *suspects]
    imported = json.loads(subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout or b"{}")
    for each, digest in imported.items():
        if digest != digest_at(script, each):
            message = f"{Path(path).name} changes `{each}` under its `__main__` guard, which a job does not run"
            yield Diagnostic(span, message, "give the value to the task as an input")


def _reached(nodes: Collection[ast.stmt], definitions: dict[str, Any]) -> list[ast.stmt]:
    """The nodes, and the script's functions and classes that they name."""
    reached = list(nodes)
    for node in reached:  # it grows on the way
        reached += [
            definitions[name] for name in _globals(node) & definitions.keys() if definitions[name] not in reached
        ]
    return reached


def _locals(node: ast.AST) -> set[str]:
    if not isinstance(node, DEFINITIONS):
        return set()
    inside = list(ast.walk(node))
    bound = {each.id for each in inside if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    bound |= {each.arg for each in inside if isinstance(each, ast.arg)}
    return bound - {name for each in inside if isinstance(each, ast.Global) for name in each.names}


def _globals(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} - _locals(node)


def _touched(node: ast.AST, script: ModuleType) -> Iterator[str]:
    """The dotted names that it assigns, and those of the mutable objects that it uses."""
    local = _locals(node)
    for each in ast.walk(node):
        steps = ast.unparse(each).split(".") if isinstance(each, ast.Name | ast.Attribute) else [""]
        if not all(map(str.isidentifier, steps)) or steps[0] in local or not hasattr(script, steps[0]):
            continue
        first = getattr(script, steps[0])
        if isinstance(first, ModuleType) and not is_own(getattr(first, "__file__", None) or os.__file__):
            continue
        value = reduce(lambda holder, step: getattr(holder, step, None), steps[1:], first)
        if isinstance(getattr(each, "ctx", None), ast.Store) or not (callable(value) or isinstance(value, IMMUTABLE)):
            yield ".".join(steps)
