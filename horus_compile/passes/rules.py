"""What each task is called in an engine, and on disk."""

from __future__ import annotations

import re

from horus_compile.ir import Task, Workflow
from horus_compile.ir.nodes import replace
from horus_compile.runtime.disk.names import task_file

# Names that mean something else to Make, to Snakemake, or in our own templates.
RESERVED = {
    "all", "define", "else", "endef", "endif", "export", "ifdef", "ifeq", "ifndef", "ifneq", "include", "load",
    "makefile", "override", "private", "sinclude", "undefine", "unexport", "vpath",
}  # fmt: skip


def name_tasks(workflow: Workflow) -> Workflow:
    """A rule's name is its task's id, as far as both engines allow. It has no `__`, which marks a map's own rules."""
    taken = set(RESERVED)
    wanted = {task.id: re.sub(r"[^A-Za-z0-9]+", "_", task.id).strip("_")[:80] for task in workflow.tasks}
    rules = {}
    for task_id in sorted(wanted, key=lambda task_id: wanted[task_id] != task_id):
        rule = base = wanted[task_id] if wanted[task_id][:1].isalpha() else f"task_{wanted[task_id]}".rstrip("_")
        number = 1
        while rule.lower() in taken:
            number += 1
            rule = f"{base}_{number}"
        taken.add(rule.lower())
        rules[task_id] = rule

    def named(task: Task) -> Task:
        fused = task.fused or ((task.id,) if task.map else ())
        return replace(
            task, rule=rules[task.id], file=task_file(task.id), pipeline=task.pipeline or task.id, fused=fused
        )

    return replace(workflow, tasks=tuple(map(named, workflow.tasks)))
