"""Whether a typed workflow's tasks can each have a process of their own."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from enum import Enum
from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

from horus_compile.host.code import source_files
from horus_compile.host.importer import is_own
from horus_compile.host.recipe import modules_behind
from horus_compile.runtime.disk import files
from horus_compile.typed.graph.fitting import arms, type_name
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
        if part := next(_opaque_parts(node.item_type, set()), ""):
            yield f"the output of `{name}` may hold a live value: {part}"
        for path in sorted(set(find(modules_behind(node))) - read):
            read.add(path)
            if REGISTERS.search(files.read(path) or b""):
                yield f"the code of `{name}` calls `.register(`" + ("" if is_own(path) else ", in its package")


def _opaque_parts(annotation: Any, seen: set[Any]) -> Iterator[str]:
    """The parts of a type that are not plain data."""
    for arm in arms(annotation):
        kind, given = get_origin(arm) or arm, get_args(arm)
        if kind is Literal or arm is ... or repr(arm) in seen:
            continue
        seen.add(repr(arm))
        name, module = getattr(kind, "__name__", ""), getattr(kind, "__module__", "").partition(".")[0]
        if not isinstance(kind, type) or kind is Any:
            yield type_name(arm)
        elif module in ("builtins", "collections") and name in SCALARS | CONTAINERS:
            if name in CONTAINERS and not given:
                yield f"a {name} of anything"
            for argument in given:
                yield from _opaque_parts(argument, seen)
        elif not is_storable(kind):
            yield f"{name}, a class that another process cannot import"
        elif may_lose_state(kind):
            yield f"{name}, which has pickling code of its own"
        elif is_model(kind):
            if kind.__private_attributes__ or kind.model_config.get("extra") == "allow" or name == "BaseModel":
                yield f"{name}, which has private attributes or extra fields"
            for field in kind.model_fields.values():
                yield from _opaque_parts(field.annotation, seen)
        elif dataclasses.is_dataclass(kind) or (issubclass(kind, tuple | dict) and hasattr(kind, "__annotations__")):
            try:
                members = list(get_type_hints(kind).values())
            except NameError:
                members = [Any]
            for member in members:
                yield from _opaque_parts(member, seen)
        elif not issubclass(kind, Enum) and module not in PLAIN_MODULES:
            yield name
