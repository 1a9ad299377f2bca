"""From a document in any language to a checked workflow."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from horus_compile.api.document import Document
from horus_compile.diagnostics import Diagnostic, Refused, Span
from horus_compile.frontends.source import read_source
from horus_compile.ir import Workflow
from horus_compile.passes import run_passes
from horus_compile.passes.values import apply_settings

if TYPE_CHECKING:
    from horus_compile.api.document import PathLike


def check_workflow(document: Document | PathLike) -> Workflow:
    """Writes nothing. Raises Refused, with all the mistakes that it can find."""
    workflow, problems = read_workflow(Document.of(document))
    workflow, more = run_passes(workflow)
    if problems or more:
        raise Refused(problems + more)
    return workflow


def read_workflow(document: Document) -> tuple[Workflow, list[Diagnostic]]:
    """The workflow as it is written, before any pass, with the front end's complaints."""
    workflow, problems = document.build() if document.build else _read(document)
    workflow = replace(workflow, document=document.name, folder=document.folder)
    try:
        return apply_settings(workflow, document.settings), problems
    except Refused as refused:
        return workflow, problems + refused.diagnostics


def _read(document: Document) -> tuple[Workflow, list[Diagnostic]]:
    source = read_source(Path(document.path))
    if os.path.splitext(document.path)[1].lower() == ".horus":
        from horus_compile.frontends.dsl import reading

        return reading.read(source)

    from horus_compile.frontends.yaml_document import parse_yaml

    parsed = parse_yaml(source)
    if document.input:
        raise Refused.because("`--input` is for typed workflows", "`--set NAME=VALUE` changes a root", Span(source))

    from horus_compile.frontends.horus.reading import read

    return read(parsed)
