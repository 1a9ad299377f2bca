"""Ids are unique, and mean one thing in a body."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterable, Iterator
from typing import TypeVar

from horus_compile.diagnostics import Diagnostic
from horus_compile.ir import Port, SubWorkflow, Task, Workflow
from horus_compile.ir.nodes import replace

Named = TypeVar("Named", bound=Task | Port | SubWorkflow)


def check_names(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    roots = yield from distinct(workflow.roots, "two roots are")
    tasks = yield from distinct(workflow.tasks, "two tasks are")
    for task in workflow.tasks:
        yield from distinct(task.inputs, f"two inputs of `{task.id}` are")
        yield from distinct(task.outputs, f"two outputs of `{task.id}` are")
        for port in (*task.inputs, *task.outputs):
            if port.id in reserved_names(task):
                hint = "in a body, `${task.id}` and the like speak of the task itself"
                yield Diagnostic(port.span, f"an artifact of `{task.id}` is called `task`, which is reserved", hint)
    repeated = {task.id for task in workflow.tasks if tasks[task.id] is not task}
    return replace(
        workflow, tasks=tuple(tasks.values()), roots=tuple(roots.values()), unread=workflow.unread | repeated
    )


def check_ignores(workflow: Workflow) -> Iterator[Diagnostic]:
    for task in workflow.tasks:
        for pattern in task.ignores:
            if not pattern.strip("!/ ") or re.search(r"[\0\n]", pattern):
                yield Diagnostic(task.span, f"`{task.id}` ignores {pattern!r}, which can match no path")
            elif pattern.startswith("$") and not re.fullmatch(r"\$[^\W\d]\w*", pattern):
                hint = "a variable is `$NAME`, and a file whose name starts with a dollar is `[$]name`"
                yield Diagnostic(task.span, f"`{task.id}` ignores `{pattern}`, which names no variable", hint)


def reserved_names(task: Task) -> tuple[str, ...]:
    """The names that no port or item may have. Strict fields allow `task`, since they catch any confusion."""
    return () if task.dialect.strict_fields else ("task",)


def distinct(nodes: Iterable[Named], subject: str) -> Generator[Diagnostic, None, dict[str, Named]]:
    """Reports repeated ids, and returns the first node of each."""
    first: dict[str, Named] = {}
    for node in nodes:
        if node.id in first:
            line = first[node.id].span.line
            hint = f"the first is on line {line}; rename one" if line else "rename one"
            yield Diagnostic(node.span, f"{subject} called `{node.id}`", hint)
        first.setdefault(node.id, node)
    return first
