"""What compiling can tell of each task's fingerprint, as data for the runtime."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from dataclasses import astuple
from functools import cache
from typing import TYPE_CHECKING, Any

from horus_compile.frontends.taskmaestro.definition import Definition
from horus_compile.frontends.taskmaestro.schema import Tracking
from horus_compile.host.code import seen_from, source_files
from horus_compile.host.digests import digest
from horus_compile.host.importer import is_own
from horus_compile.host.paths import path_like
from horus_compile.host.recipe import modules_behind, nodes_within
from horus_compile.typed.graph import inputs
from horus_compile.typed.graph.edges import Ref
from horus_compile.typed.graph.graph import Graph
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.nested import inner_workflow, is_wrapper
from horus_compile.typed.pickling import address

if TYPE_CHECKING:
    from horus_compile.runtime.typed_steps.data import Node, Taker


def nodes_of(definition: Definition) -> Iterator[Node]:
    workflow, job, options = definition.workflow, definition.job(), definition.options
    takers = _takers(workflow)
    context = digest((options.correlation_id, options.scratch_dir))
    root, find = os.path.realpath(definition.document.parent), cache(source_files)
    after_maps: set[str] = set()
    for name, node in workflow.nodes.items():
        if node.task_map or not after_maps.isdisjoint(node.upstream):
            after_maps.add(name)
        values, tracking = job.values_for(name), definition.tracking.get(name, Tracking())
        shared = inputs.shared_configuration(node, values)
        parts = {"task": digest(_identity(node)), "context": context}
        parts |= {f"input {field}": digest(value) for field, value in shared.items()}
        named = [*shared.values(), *_configured_inside(node)]
        if node.takes_job_input:
            parts["input"] = digest(job.config)
            named.append(job.config)
        merges, items = inputs.merged_fields(node, values), None
        if node.configured_key is not None:
            keyed = inputs.keyed_items(node, {}, values)
            items = [(key, digest(value), path_like([key, value])) for key, value in keyed.items()]
        yield {
            "name": name,
            "parts": parts,
            "takes": {} if merges else _takes(node, shared),
            "merges": merges,
            "upstream": {source: workflow.is_mapped_task(source) for source in node.upstream},
            "takers": takers[name],
            "named": path_like(named),
            "mapped": node.task_map is not None,
            "numbered": node.key_type is int,
            "fail_fast": node.task_map is None or node.task_map.error_mode == "fail_fast",
            "over": (node.over.task, node.over.field) if node.over else None,
            "items": items,
            "ignores": list(tracking.ignores),
            "track_packages": tracking.track_packages,
            "keep": tracking.keep,
            "follows": bool(node.over and node.over.task in after_maps),
            "code": [seen_from(root, path) for path in find(modules_behind(node), root) if is_own(path)],
        }


def _configured_inside(node: TaskNode) -> Iterator[Any]:
    """The configured values of the workflow that a node stands for, and of those nested in it."""
    for workflow, configuration in filter(None, (inner_workflow(each.task) for each in nodes_within(node))):
        for name in workflow.nodes:
            yield from configuration.get_config_for_task(name).values()


def _takes(node: TaskNode, configured: Collection[str]) -> dict[str, Any]:
    """The parts that come along edges: for each, how it is collected, and from which outputs and fields."""
    if isinstance(node.edges, Ref):
        return {"input": (None, [astuple(node.edges)])}
    takes: dict[str, Any] = {}
    for field, edge in node.named_edges.items():
        if field in configured:  # configuration wins
            continue
        if isinstance(edge, Ref):
            takes[f"input {field}"] = None, [astuple(edge)]
        else:
            takes[f"input {field}"] = "list" if edge.keys is None else edge.keys, list(map(astuple, edge.members))
    return takes


def _identity(node: TaskNode) -> Any:
    """What identifies a call, apart from its code and input. Concurrency and error mode change no output."""
    mapping = node.task_map and (node.task_map.key_as, node.task_map.value_as)
    merging = isinstance(node.edges, Ref) and bool(node.config_fields)
    if not (inner := inner_workflow(node.task)):
        return address(node.task), mapping, merging
    workflow, configuration = inner
    inside = [
        (
            name,
            _identity(each),
            repr((each.edges, each.over, each.configured_key)),
            configuration.get_config_for_task(name),
        )
        for name, each in workflow.nodes.items()
    ]
    return is_wrapper(node.task) or address(node.task), inside, workflow.result_task_name, mapping, merging


def _takers(workflow: Graph) -> dict[str, list[Taker]]:
    """For each output: who takes it, which field, and whether in one call or in several."""
    takers: dict[str, list[Taker]] = {name: [] for name in workflow.nodes}
    takers[workflow.result_task_name].append(("", None, 1))
    for name, node in workflow.nodes.items():
        for place, ref in node.refs():
            # Two takers of a field are enough to tell that it is shared.
            if len({taker for taker, field, _ in takers[ref.task] if field == ref.field} - {name}) < 2:
                takers[ref.task].append((name, ref.field, 2 if node.task_map and place[0] == "depends_on" else 1))
    return takers
