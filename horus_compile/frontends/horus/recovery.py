"""A document with mistakes: explains them, and recovers the valid parts, so that the passes check those too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from types import NoneType
from typing import Any, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from horus_compile.diagnostics import Diagnostic
from horus_compile.frontends.horus.execution import LocalTarget
from horus_compile.frontends.horus.kinds import ByKind
from horus_compile.frontends.horus.workflow import ROOT, HorusWorkflow
from horus_compile.frontends.validation import explain
from horus_compile.frontends.yaml_document import Location, YamlDocument, inside

LISTS = ("tasks", "edges", "artifacts")


def mistakes(error: ValidationError, document: YamlDocument, context: dict[str, Any]) -> Iterator[Diagnostic]:
    """Reports each mistake once: a misspelled key is not also missing, and an anchor's is not repeated per alias."""
    explained = explain(error, document, partial(_known_keys, document.data, context))
    faults = list(zip(error.errors(), explained, strict=True))
    meant = {(fault["loc"][:-1], found.hint) for fault, found in faults if fault["type"] == "extra_forbidden"}
    seen = set()
    for fault, found in faults:
        *parent, key = fault["loc"] or ("",)
        if fault["type"] == "missing" and (tuple(parent), f"did you mean `{key}`?") in meant:
            continue
        same = found.span, fault["type"], key if isinstance(key, str) else ""
        if same not in seen or not found.span.line:
            seen.add(same)
            yield found


def _known_keys(value: Any, context: dict[str, Any], location: Location) -> list[str]:
    """The keys of the model that read the mapping at a location."""
    model: Any = HorusWorkflow
    steps = list(location)
    while steps and steps[0] in model.model_fields:
        step = steps.pop(0)
        value, model = inside(value, step), model.model_fields[step].rebuild_annotation()
        while inner := [one for one in get_args(model) if one is not NoneType]:
            if steps and get_origin(model) in (list, dict):
                value = inside(value, steps.pop(0))
            model = inner[-1]
            if isinstance(model, ByKind) and isinstance(value, dict):
                model = model.choose(value, context)[0]
        if not hasattr(model, "model_fields"):  # under a key that is no text, or in a class of the user's
            return []
    return [field.serialization_alias or name for name, field in model.model_fields.items()]


class RecoveredWorkflow(HorusWorkflow):
    """Its lists hold None for each element that could not be read."""

    unread: frozenset[str] = frozenset()  # ids whose mistakes are reported already


def recover(data: dict[Any, Any], faults: Sequence[Location], context: dict[str, Any]) -> RecoveredWorkflow:
    """Builds a workflow from the valid parts of `data`. `faults` are the locations at which validation failed."""
    broken = {fault[0] for fault in faults if fault}
    sound = {key: value for key, value in data.items() if key not in broken and key not in LISTS}
    model = RecoveredWorkflow.model_validate({"name": ""} | sound, extra="ignore")
    if "targets" in broken and isinstance(data["targets"], dict):
        model.targets = {str(name): LocalTarget() for name in data["targets"]}
    faults_in: dict[Location, list[Location]] = defaultdict(list)
    for fault in faults:
        faults_in[fault[:2]].append(fault[2:])
    unread = set()
    for key in LISTS:
        if not isinstance(data.get(key), list):
            continue
        for index, element in enumerate(data[key]):
            if (key, index) in faults_in and isinstance(element, dict):
                unread |= _ids_in(element, key)
                element = None if key == "edges" else _with_sound_child(element, faults_in[key, index], context)
            getattr(model, key).append(_element(key, element, context))
    if not model.tasks:
        model.edges.clear()
        unread.add("")
    if not model.artifacts and broken - {"tasks", "edges"}:  # the key `artifacts` may be what is misspelled
        unread |= {edge.source.removeprefix(ROOT) for edge in model.edges if edge and edge.source.startswith(ROOT)}
    model.unread = frozenset(unread)
    return model


def _ids_in(element: dict[Any, Any], key: str) -> set[str]:
    """The ids that a broken element may concern: an edge's ends, or any text if the key `id` is missing."""
    ids = {str(element[name]) for name in ("id", "source", "target") if name in element}
    if key != "edges" and "id" not in element:
        ids |= {value for value in element.values() if isinstance(value, str)}
    return ids


def _with_sound_child(task: dict[Any, Any], faults: list[Location], context: dict[str, Any]) -> dict[Any, Any]:
    key = "body" if task.get("kind") == "subworkflow" and "sub" not in task else "sub"
    if not isinstance(task.get(key), dict):
        return task
    return task | {key: recover(task[key], [fault[1:] for fault in faults if fault and fault[0] == key], context)}


def _element(key: str, data: object, context: dict[str, Any]) -> Any:
    try:
        return _adapter(key).validate_python([data], extra="ignore", context=context)[0]
    except ValidationError:
        return None


@cache
def _adapter(key: str) -> TypeAdapter[Any]:
    annotation: Any = HorusWorkflow.model_fields[key].annotation
    return TypeAdapter(annotation)
