"""Plain functions over the IR. A check yields diagnostics, a rewrite returns a workflow, and some do both.

Each pass copes with the mistakes that earlier ones have reported, so that all come in one go.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from horus_compile.diagnostics import MOST_SHOWN, Diagnostic
from horus_compile.ir import Workflow
from horus_compile.passes.bodies import parse_bodies
from horus_compile.passes.calls import bind_calls
from horus_compile.passes.collections import mark_chains
from horus_compile.passes.edges import check_edges, check_types
from horus_compile.passes.fingerprints import fingerprint_tasks
from horus_compile.passes.inline import inline_subworkflows
from horus_compile.passes.maps import check_loops, check_maps, place_items
from horus_compile.passes.names import check_ignores, check_names
from horus_compile.passes.order import order_tasks
from horus_compile.passes.paths import check_paths, resolve_paths
from horus_compile.passes.patterns import fill_paths
from horus_compile.passes.pipelines import fuse_maps
from horus_compile.passes.placement import check_placement
from horus_compile.passes.readers import trace_rows
from horus_compile.passes.rules import name_tasks
from horus_compile.passes.sharing import share_paths
from horus_compile.passes.skips import fence_paths
from horus_compile.passes.values import check_values

Passes = tuple[Callable[[Workflow], Workflow | Iterator[Diagnostic]], ...]

PASSES: Passes = (
    fill_paths,
    inline_subworkflows,
    check_names,
    check_ignores,
    check_edges,
    check_types,
    check_maps,
    check_loops,
    check_placement,
    resolve_paths,
    check_values,
    check_paths,
    order_tasks,
    share_paths,
    mark_chains,
    parse_bodies,
    bind_calls,
    place_items,
    fence_paths,
    trace_rows,
    fuse_maps,
    name_tasks,
    fingerprint_tasks,
)
# An editor wants only the mistakes, and these passes neither find any nor prepare for one that does.
CHECKS = tuple(
    step for step in PASSES if step not in (place_items, fence_paths, fuse_maps, name_tasks, fingerprint_tasks)
)


def run_passes(workflow: Workflow, passes: Passes = PASSES) -> tuple[Workflow, list[Diagnostic]]:
    """The workflow is fit for a back end only if there are no diagnostics."""
    diagnostics: list[Diagnostic] = []
    for step in passes:
        result = step(workflow)
        try:
            while not isinstance(result, Workflow):
                diagnostics.append(next(result))
                if len(diagnostics) > MOST_SHOWN:
                    return workflow, diagnostics
            workflow = result
        except StopIteration as end:
            workflow = end.value or workflow
    return workflow, diagnostics
