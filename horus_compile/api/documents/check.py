"""From a document in any language to a checked workflow."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from horus_compile.api.documents.document import Document, PathLike
from horus_compile.diagnostics import Diagnostic, Refused, Source, Span
from horus_compile.frontends.source import read_source
from horus_compile.ir import Workflow
from horus_compile.passes import run_passes
from horus_compile.passes.values import apply_settings

if TYPE_CHECKING:
    from horus_compile.frontends.taskmaestro.definition import Definition
    from horus_compile.frontends.yaml_document import YamlDocument


def check_workflow(document: Document | PathLike) -> Workflow:
    """Returns the checked workflow, and writes nothing. Raises Refused, with all the mistakes that it can find."""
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
    if document.is_named:
        return _lowered(document, None)
    source = read_source(Path(document.path))
    if os.path.splitext(document.path)[1].lower() == ".horus":
        from horus_compile.frontends.dsl import reading

        _refuse_input(document, source)
        return reading.read(source)

    from horus_compile.frontends.yaml_document import parse_yaml

    parsed = parse_yaml(source)
    if is_typed(parsed):
        return _lowered(document, parsed)
    _refuse_input(document, source)

    from horus_compile.frontends.horus.reading import read

    return read(parsed)


def _refuse_input(document: Document, source: Source) -> None:
    if document.input:
        message = "`--input` is for typed workflows, whose documents start with the key `workflow`"
        raise Refused.because(message, "`--set NAME=VALUE` changes a root", Span(source))


def is_typed(parsed: YamlDocument) -> bool:
    return isinstance(parsed.data, dict) and "workflow" in parsed.data and "kind" not in parsed.data


def define_typed(document: Document, parsed: YamlDocument | None = None, *, configured: bool = True) -> Definition:
    """Raises Refused. With no input file nothing is configured or, if not `configured`, that is left unknown."""
    from horus_compile.frontends.taskmaestro.definition import define_document, define_named

    input_path = None if document.input is None else Path(document.input)
    if document.is_named:
        return define_named(document.path, input_path, configured=configured)
    return define_document(Path(document.path), input_path, parsed, configured=configured)


def _lowered(document: Document, parsed: YamlDocument | None) -> tuple[Workflow, list[Diagnostic]]:
    from horus_compile.frontends.taskmaestro.lowering import lower

    if document.settings:
        raise Refused.because(f"`--set` does not apply to {document.path}, a typed workflow", "use `--input FILE`")
    return lower(define_typed(document, parsed)), []
