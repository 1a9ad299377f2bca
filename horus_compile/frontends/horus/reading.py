"""From a YAML document to models, keeping whatever is sound so that the passes can find more mistakes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError

from horus_compile import ir
from horus_compile.diagnostics import Diagnostic, Refused
from horus_compile.frontends.horus.execution import LocalTarget
from horus_compile.frontends.horus.kinds import by_kind
from horus_compile.frontends.horus.lowering import ROOT, Lowering
from horus_compile.frontends.horus.tasks import HorusTask
from horus_compile.frontends.horus.workflow import HorusWorkflow, SalvagedWorkflow, block_of
from horus_compile.frontends.named_code import with_code
from horus_compile.frontends.validation import explain
from horus_compile.frontends.yaml_document import Location, YamlDocument

LISTS = ("tasks", "edges", "artifacts")


def read(document: YamlDocument, folder: Path | None = None) -> tuple[ir.Workflow, list[Diagnostic]]:
    """The user's modules are looked for in `folder`, which is the document's unless given."""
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
    if "secret" in document.source.text:
        document.source.secrets += _secrets(data)
    problems = list(document.repeated_keys)
    if "kind" not in data:
        problems.append(Diagnostic(document.span(), "the key `kind` is missing", "add `kind: horus_workflow`"))
    context = {"folder": folder}
    try:
        return HorusWorkflow.model_validate(data, context=context), problems
    except ValidationError as error:
        problems += _mistakes(error, document)
        return _salvage(data, [fault["loc"] for fault in error.errors()], context | {"extra": "ignore"}), problems


def _mistakes(error: ValidationError, document: YamlDocument) -> Iterator[Diagnostic]:
    """Each once: a misspelled key is not also a missing one, and a mistake under an anchor is not one per alias."""
    faults = list(zip(error.errors(), explain(error, document, partial(_known_keys, document.data)), strict=True))
    meant = {(fault["loc"][:-1], found.hint) for fault, found in faults if fault["type"] == "extra_forbidden"}
    seen = set()
    for fault, found in faults:
        *parent, key = fault["loc"] or ("",)
        if fault["type"] == "missing" and (tuple(parent), f"did you mean `{key}`?") in meant:
            continue
        if (
            same := (found.span, fault["type"], key if isinstance(key, str) else "")
        ) not in seen or not found.span.line:
            seen.add(same)
            yield found


@cache
def _adapter(key: str) -> TypeAdapter[Any]:
    annotation: Any = HorusWorkflow.model_fields[key].annotation
    return TypeAdapter(annotation)


def _salvage(data: dict[Any, Any], faults: Sequence[Location], context: dict[str, Any]) -> SalvagedWorkflow:
    keys = {fault[0] for fault in faults if fault}
    sound = {key: value for key, value in data.items() if key not in keys and key not in LISTS}
    model = SalvagedWorkflow.model_validate({"name": ""} | sound, extra="ignore")
    if "targets" in keys and isinstance(data["targets"], dict):
        model.targets = {str(name): LocalTarget() for name in data["targets"]}
    inside: dict[Location, list[Location]] = {}
    for fault in faults:
        inside.setdefault(fault[:2], []).append(fault[2:])
    unread = set()
    for key in LISTS:
        for index, element in enumerate(data[key] if isinstance(data.get(key), list) else ()):
            if (key, index) in inside and isinstance(element, dict):
                # A broken edge leaves its ends unordered, which is not their fault.
                unread |= {str(element[name]) for name in ("id", "source", "target") if name in element}
                if key != "edges" and "id" not in element:  # under whichever key it was meant to have
                    unread |= {value for value in element.values() if isinstance(value, str)}
                element = None if key == "edges" else _with_sound_child(element, inside[key, index], context)
            try:
                getattr(model, key).extend(_adapter(key).validate_python([element], extra="ignore", context=context))
            except ValidationError:
                getattr(model, key).append(None)
    if not model.tasks:
        model.edges.clear()
        unread.add("")
    if not model.artifacts and keys - set(LISTS[:2]) - sound.keys():  # the key itself may be what is wrong
        unread |= {edge.source.removeprefix(ROOT) for edge in model.edges if edge and edge.source.startswith(ROOT)}
    model.unread = frozenset(unread)
    return model


def _with_sound_child(task: dict[Any, Any], faults: list[Location], context: dict[str, Any]) -> dict[Any, Any]:
    key = "body" if task.get("kind") == "subworkflow" and "sub" not in task else "sub"
    if not isinstance(task.get(key), dict):
        return task
    return task | {key: _salvage(task[key], [fault[1:] for fault in faults if fault and fault[0] == key], context)}


def _known_keys(value: Any, location: Location) -> Iterable[str]:
    models: list[Any] = [HorusWorkflow]
    tagged = None
    for step in location:
        if isinstance(value, dict) and value is not tagged and value.get("kind") == step:
            tagged = value  # pydantic's name for the member of a union
            continue
        fields = [model.model_fields[step] for model in models if step in model.model_fields]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
        value = value.get(step) if isinstance(value, dict) else value[int(step)] if isinstance(value, list) else None
        if len(models) > 1 and isinstance(value, dict):
            block = block_of(value) if HorusTask in models else None
            chosen = block or by_kind(tuple(models)).get(str(value.get("kind")))
            models = [chosen] if chosen else models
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
