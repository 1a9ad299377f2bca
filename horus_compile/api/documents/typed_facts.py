"""What can be asked about a typed workflow: whether it is valid, its picture, its description, how its run ended."""

from __future__ import annotations

import os

from horus_compile.runtime.disk import files
from horus_compile.runtime.state.plan import Plan
from horus_compile.runtime.state.run import Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from horus_compile.api.documents.document import Document
    from horus_compile.frontends.taskmaestro.definition import Definition
    from horus_compile.ir.drawing import Picture
    from horus_compile.runtime.state.events import Event


def typed_definition(document: Document) -> Definition | None:
    """None for a document in another language. With no input file, only what holds without one is checked."""
    from pathlib import Path

    from horus_compile.api.documents.check import define_typed, is_typed
    from horus_compile.frontends.source import read_source
    from horus_compile.frontends.yaml_document import parse_yaml

    if document.is_named:
        return define_typed(document, configured=False)
    if document.build or document.path.lower().endswith(".horus"):
        return None
    parsed = parse_yaml(read_source(Path(document.path)))
    return define_typed(document, parsed, configured=False) if is_typed(parsed) else None


def typed_picture(document: Document) -> Picture | None:
    """The picture of a typed document. The node or group of the task `name` has the key `(name,)`."""
    if (definition := typed_definition(document)) is None:
        return None
    from horus_compile.typed.describe.picture import picture_of

    return picture_of(definition.workflow)


def describe_typed(document: Document) -> dict[str, Any]:
    from horus_compile.diagnostics import Refused
    from horus_compile.typed.describe.description import describe_workflow

    if (definition := typed_definition(document)) is None:
        raise Refused.because(f"`{document.path}` is not a typed workflow", "`horus graph` draws any workflow")
    source = {"kind": "yaml", "path": os.path.abspath(document.path)}
    if document.is_named:
        source = {"kind": "python" if ":" in document.path else "entry_point", "name": document.path}
    return describe_workflow(definition.workflow, definition.configuration) | {"source": source}


def result_text(plan: Plan) -> str | None:
    """The JSON of a typed workflow's result. None for another kind of workflow, or if it has not completed."""
    if (work := getattr(plan.outline, "work", None)) is None:
        return None
    from horus_compile.runtime.typed_steps.result import RESULT

    data = files.read(plan.path(f"{work}/{RESULT}"))
    return None if data is None else data.decode()


def first_failure(plan: Plan) -> Event | None:
    """The first failure of the latest run: a whole task's if there is one, else an item's."""
    run = Run.latest(plan)
    failures = sorted(run.events.read("fail"), key=lambda event: event["time"]) if run else []
    return next((event for event in failures if event.get("summary")), failures[0] if failures else None)
