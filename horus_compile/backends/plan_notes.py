"""Small files of a plan that few jobs read: secrets' names, walltimes, and the text and places of bodies."""

from __future__ import annotations

import json
import os
import re

from horus_compile.backends.engine_file import command_lines, walltimes
from horus_compile.diagnostics import Span
from horus_compile.ir import Secret, Workflow


def plan_notes(workflow: Workflow) -> dict[str, bytes]:
    """They are no part of the plan's id, which a new comment must not change."""
    notes = {
        "secret-names.json": {
            task.id: {secret.name: _reference(secret) for secret in task.secrets}
            for task in workflow.tasks
            if task.secrets
        },
        "commands.json": {task.id: command_lines(task) for task in workflow.tasks},
        "walltimes.json": {task.id: times for task in workflow.tasks if task.slurm and (times := walltimes(task))},
        "bodies.json": {
            task.id: _place(task.body.text.span, workflow.folder)
            for task in workflow.tasks
            if task.body.kind == "command" and task.dialect.shell == "bash" and task.body.text.span.line
        },
    }
    return {name: json.dumps(note).encode() + b"\n" for name, note in notes.items() if note}


def _reference(secret: Secret) -> str | None:
    found = re.fullmatch(r"\$\{secret:([^}]+)\}", secret.value or "")
    return found[1] if found else secret.name if secret.value is None else None


def _place(span: Span, folder: str) -> tuple[str, int]:
    above, name = os.path.split(span.source.name)
    return os.path.relpath(os.path.join(os.path.realpath(above), name), folder), span.line
