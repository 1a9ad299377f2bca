"""From a YAML document to models, keeping whatever is sound so that the passes can find more mistakes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError

from horus_compile import ir
from horus_compile.diagnostics import Diagnostic, Refused
from horus_compile.frontends.horus.lowering import Lowering
from horus_compile.frontends.horus.workflow import HorusWorkflow
from horus_compile.frontends.validation import explain
from horus_compile.frontends.yaml_document import Location, YamlDocument

LISTS = ("tasks", "edges", "artifacts")


def read(document: YamlDocument) -> tuple[ir.Workflow, list[Diagnostic]]:
    data = document.data
    if not isinstance(data, dict):
        message = "the document is empty" if data is None else "the document must be a mapping of keys to values"
        raise Refused.because(message, "`horus init` writes a workflow to start from", document.span())
    document.source.secrets += _secrets(data)
    problems = list(document.repeated_keys)
    if "kind" not in data:
        problems.append(Diagnostic(document.span(), "the key `kind` is missing", "add `kind: horus_workflow`"))
    try:
        model, positions, unread = HorusWorkflow.model_validate(data), None, frozenset[str]()
    except ValidationError as error:
        problems += explain(error, document, _known_keys)
        model, positions, unread = _salvage(data, [problem["loc"] for problem in error.errors()])
    lowering = Lowering(document, positions)
    workflow = lowering.workflow(model)
    return replace(workflow, unread=workflow.unread | unread), problems + lowering.problems


def _salvage(data: dict[Any, Any], faults: list[Any]) -> tuple[HorusWorkflow, dict[str, list[int]], frozenset[str]]:
    """The sound part of a document, where its elements stood, and the ids of those that are not sound."""
    faulty = {fault[:2] for fault in faults}
    keys = {fault[0] for fault in faults if fault}
    model = HorusWorkflow.model_validate(
        {"name": ""} | {k: v for k, v in data.items() if k not in keys and k not in LISTS}
    )
    positions: dict[str, list[int]] = {key: [] for key in LISTS}
    unread = set()
    for key in LISTS:
        annotation: Any = HorusWorkflow.model_fields[key].annotation
        adapter = TypeAdapter(annotation)
        for index, element in enumerate(data[key] if isinstance(data.get(key), list) else ()):
            if (key, index) in faulty and isinstance(element, dict):
                # A broken edge leaves its ends unordered, which is not their fault.
                unread |= {element[name] for name in ("id", "source", "target") if isinstance(element.get(name), str)}
                if key == "edges":
                    continue
            try:
                getattr(model, key).extend(adapter.validate_python([element], extra="ignore"))
            except ValidationError:
                continue
            positions[key].append(index)
    if ("tasks",) in faulty or "tasks" not in data:
        model.edges.clear()
    return model, positions, frozenset(unread)


def _known_keys(location: Location) -> Iterable[str]:
    models = [HorusWorkflow]
    tagged = False
    for step in location:
        kinds = [m for m in models if "kind" in m.model_fields and step in get_args(m.model_fields["kind"].annotation)]
        inner = [
            found
            for m in models
            if step in m.model_fields
            for found in _models_in(m.model_fields[str(step)].annotation)
        ]
        models, tagged = (kinds, True) if kinds and not tagged else (inner or models, False)
    return [field.serialization_alias or name for model in models for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> list[Any]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]


def _secrets(value: object, inside: bool = False) -> list[str]:
    """Anything under a `secrets` key, even a malformed one, so that no diagnostic shows it."""
    if isinstance(value, dict):
        shown = ("name", "description") if inside and "value" in value else ()
        return [
            s for k, v in value.items() if k not in shown for s in _secrets(v, inside or str(k).startswith("secret"))
        ]
    if isinstance(value, list):
        return [secret for element in value for secret in _secrets(element, inside)]
    return [line for line in str(value).splitlines() if line.strip()] if inside and value is not None else []
