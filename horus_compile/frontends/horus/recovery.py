"""Recovers the valid parts of a document with mistakes, so that the passes can check them in the same go."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from horus_compile.frontends.horus.execution import LocalTarget
from horus_compile.frontends.horus.workflow import ROOT, HorusWorkflow
from horus_compile.frontends.yaml_document import Location

LISTS = ("tasks", "edges", "artifacts")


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
