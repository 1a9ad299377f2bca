"""From a YAML document to models, and on to the IR."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from horus_compile import ir
from horus_compile.diagnostics import Diagnostic, Refused
from horus_compile.frontends.horus.lowering import Lowering
from horus_compile.frontends.horus.workflow import HorusWorkflow
from horus_compile.frontends.named_code import with_code
from horus_compile.frontends.yaml_document import YamlDocument


def read(document: YamlDocument, folder: Path | None = None) -> tuple[ir.Workflow, list[Diagnostic]]:
    """Reads a Horus document. The user's modules are looked for in `folder`, by default the document's."""
    folder = Path(os.path.realpath(folder or os.path.dirname(document.source.name)))
    model, problems = validate(document, folder)
    lowering = Lowering(document, model)
    workflow, more = with_code(lowering.workflow(), folder)
    return workflow, problems + lowering.problems + more


def validate(document: YamlDocument, folder: Path) -> tuple[HorusWorkflow, list[Diagnostic]]:
    data = document.data
    if not isinstance(data, dict):
        message = "the document is empty" if data is None else "the document must be a mapping of keys to values"
        raise Refused.because(message, "`horus init` writes a workflow to start from", document.span())
    problems = list(document.repeated_keys)
    if "kind" not in data:
        problems.append(Diagnostic(document.span(), "the key `kind` is missing", "add `kind: horus_workflow`"))
    context = {"folder": folder}
    try:
        return _model(document, context), problems
    except ValidationError as error:
        from horus_compile.frontends.horus.recovery import mistakes, recover

        problems += mistakes(error, document, context)
        return recover(data, [fault["loc"] for fault in error.errors()], context | {"extra": "ignore"}), problems
    finally:
        document.source.secrets += _secrets(data) if "secret" in document.source.text else ()


def _model(document: YamlDocument, context: dict[str, Any]) -> HorusWorkflow:
    """Validates the document. Where text is wanted, `0123` and `3.10` are kept as they were written."""
    try:
        return HorusWorkflow.model_validate(document.data, context=context | {"respelled": document.respelled})
    except ValidationError as error:
        if not (respelled := [fault["loc"] for fault in error.errors() if fault["type"] == "respelled"]):
            raise
    for location in respelled:
        document.keep_as_text(location)
    return HorusWorkflow.model_validate(document.data, context=context)


def _secrets(value: object, under_secrets: bool = False) -> Iterator[str]:
    """Anything under a `secrets` key, even a malformed one, so that no diagnostic shows it."""
    if isinstance(value, dict):
        labels = ("name", "description") if under_secrets and "value" in value else ()
        for key in (key for key in value if key not in labels):
            yield from _secrets(value[key], under_secrets or str(key).startswith("secret"))
    elif isinstance(value, list):
        for element in value:
            yield from _secrets(element, under_secrets)
    elif under_secrets and value is not None:
        yield from filter(str.strip, str(value).splitlines())
