"""Whether a typed workflow's tasks can each have a process of their own."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from enum import Enum
from functools import cache
from typing import Any, get_args, get_origin

from horus_compile.host.code import source_files
from horus_compile.host.importer import is_own
from horus_compile.host.recipe import modules_behind
from horus_compile.runtime.disk import files
from horus_compile.typed.graph.fitting import type_name, types_within
from horus_compile.typed.graph.graph import Graph
from horus_compile.typed.pickling import is_storable, may_lose_state
from horus_compile.typed.running.options import RunOptions
from horus_compile.typed.task import is_model

PLAIN_MODULES = {
    "datetime", "decimal", "fractions", "ipaddress", "pathlib", "uuid", "zoneinfo", "pydantic", "pydantic_core",
}  # fmt: skip
SCALARS = {"NoneType", "bool", "int", "float", "complex", "str", "bytes", "bytearray"}
CONTAINERS = {
    "list", "tuple", "set", "frozenset", "dict", "deque", "OrderedDict", "defaultdict", "Counter",
    "Sequence", "MutableSequence", "Mapping", "MutableMapping", "Set", "MutableSet",
}  # fmt: skip
REGISTERS = re.compile(rb"\.\s*register\s*\(")


def why_one_process(workflow: Graph, options: RunOptions) -> str:
    """The reason why the whole workflow must run in one process. It is empty if each task can have its own."""
    return next(_reasons(workflow, options), "")


def _reasons(workflow: Graph, options: RunOptions) -> Iterator[str]:
    if options.one_process:
        yield "`runner.one_process` is set"
    if options.hooks:
        yield "it has hooks"
    if options.timeout_seconds is not None:
        yield "it has a deadline, `runner.timeout_seconds`"
    read: set[str] = set()
    find = cache(source_files)
    for name, node in workflow.nodes.items():
        if part := next(filter(None, map(_why_opaque, types_within(node.item_type))), ""):
            yield f"the output of `{name}` may hold a live value: {part}"
        for path in sorted(set(find(modules_behind(node))) - read):
            read.add(path)
            if REGISTERS.search(files.read(path) or b""):
                yield f"the code of `{name}` calls `.register(`" + ("" if is_own(path) else ", in its package")


def _why_opaque(arm: Any) -> str:
    """Describes a type that is not plain data, whatever lies inside it. Empty for one that is."""
    kind = get_origin(arm) or arm
    if not isinstance(kind, type) or kind is Any:
        return type_name(arm)
    name, module = kind.__name__, kind.__module__.partition(".")[0]
    if module in ("builtins", "collections") and name in SCALARS | CONTAINERS:
        return f"a {name} of anything" if name in CONTAINERS and not get_args(arm) else ""
    if not is_storable(kind):
        return f"{name}, a class that another process cannot import"
    if may_lose_state(kind):
        return f"{name}, which has pickling code of its own"
    if is_model(kind):
        is_open = kind.__private_attributes__ or kind.model_config.get("extra") == "allow" or name == "BaseModel"
        return f"{name}, which has private attributes or extra fields" if is_open else ""
    is_record = is_dataclass(kind) or (issubclass(kind, tuple | dict) and hasattr(kind, "__annotations__"))
    return "" if is_record or issubclass(kind, Enum) or module in PLAIN_MODULES else name
