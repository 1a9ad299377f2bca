"""What compiling can tell of each task's fingerprint, as data for the runtime."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from horus_compile.frontends.taskmaestro.definition import Definition
from horus_compile.host.digests import digest
from horus_compile.host.recipe import steps_within
from horus_compile.typed.graph import inputs
from horus_compile.typed.graph.edges import Ref
from horus_compile.typed.graph.graph import Graph
from horus_compile.typed.graph.step import Step
from horus_compile.typed.nested import inner_workflow, is_wrapper
from horus_compile.typed.pickling import address

if TYPE_CHECKING:
    from horus_compile.runtime.steps.typed_tasks import Node, Taker

LONGEST_PATH = 4096


def nodes_of(definition: Definition) -> Iterator[Node]:
    workflow, job, setting = definition.workflow, definition.job(), definition.setting
    takers = _takers(workflow)
    context = digest((setting.correlation_id, setting.scratch_dir))
    for name, step in workflow.steps.items():
        values = job.values_for(name)
        shared = inputs.shared_configuration(step, values)
        parts = {"task": digest(_identity(step)), "context": context}
        parts |= {f"input {field}": digest(value) for field, value in shared.items()}
        named: list[Any] = list(shared.values())
        if step.takes_job_input:
            parts["input"] = digest(job.config)
            named.append(job.config)
        for each in steps_within(step):
            if inner := inner_workflow(each.task):
                named += [list(inner[1].get_config_for_task(task).values()) for task in inner[0].steps]
        takes: dict[str, Any] = {}
        for field, edge in step.named_edges.items():
            form = None if isinstance(edge, Ref) else "list" if edge.keys is None else edge.keys
            refs = [edge] if isinstance(edge, Ref) else edge.members
            takes |= {} if field in shared else {f"input {field}": (form, [(ref.task, ref.field) for ref in refs])}
        merges = inputs.merged_fields(step, values)
        if isinstance(step.edges, Ref) and not merges:
            takes["input"] = None, [(step.edges.task, step.edges.field)]
        items = None
        if step.configured_key is not None:
            keyed = inputs.keyed_items(step, {}, values)
            items = [(key, digest(value), path_like([key, value])) for key, value in keyed.items()]
        yield {
            "name": name,
            "parts": parts,
            "takes": takes,
            "merges": merges,
            "upstream": {source: workflow.is_mapped_task(source) for source in step.upstream},
            "takers": takers[name],
            "named": path_like(named),
            "mapped": step.task_map is not None,
            "numbered": step.key_type is int,
            "fail_fast": step.task_map is None or step.task_map.error_mode == "fail_fast",
            "over": (step.over.task, step.over.field) if step.over else None,
            "items": items,
        }


def _identity(step: Step) -> Any:
    """What a call is, apart from its code and its input. How many items overlap, or fail, changes no output."""
    mapping = step.task_map and (step.task_map.key_as, step.task_map.value_as)
    merging = isinstance(step.edges, Ref) and bool(step.config_fields)
    if not (inner := inner_workflow(step.task)):
        return address(step.task), mapping, merging
    workflow, configuration = inner
    inside = [
        (
            name,
            _identity(each),
            repr((each.edges, each.over, each.configured_key)),
            configuration.get_config_for_task(name),
        )
        for name, each in workflow.steps.items()
    ]
    return is_wrapper(step.task) or address(step.task), inside, workflow.result_task_name, mapping, merging


def _takers(workflow: Graph) -> dict[str, list[Taker]]:
    """For each output: who takes it, which field, and whether in one call or in several."""
    takers: dict[str, list[Taker]] = {name: [] for name in workflow.steps}
    takers[workflow.result_task_name].append(("", None, 1))
    for name, step in workflow.steps.items():
        for place, ref in step.refs():
            # Two takers of a field are enough to tell that it is shared.
            if len({taker for taker, field, _ in takers[ref.task] if field == ref.field} - {name}) < 2:
                takers[ref.task].append((name, ref.field, 2 if step.task_map and place[0] == "depends_on" else 1))
    return takers


def path_like(values: list[Any]) -> list[str]:
    """Each text, at any depth, that could name a file."""
    found: dict[str, None] = {}
    seen: set[int] = set()
    while values:
        value = values.pop()
        if isinstance(value, str | PurePath):
            text = os.fspath(value)
            if 0 < len(text) <= LONGEST_PATH and "\0" not in text:
                found[str.__str__(text)] = None
        elif not isinstance(value, int | float) and id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, Mapping):
                values += [*value, *value.values()]
            elif isinstance(value, list | tuple | set | frozenset):
                values += value
            elif isinstance(value, BaseModel) or hasattr(value, "__dataclass_fields__"):
                values += getattr(value, "__dict__", {}).values()
    return sorted(found)
