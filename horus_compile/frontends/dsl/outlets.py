"""What a sub-workflow offers to the workflow around it."""

from __future__ import annotations

from horus_compile.ir import Port, SubWorkflow
from horus_compile.passes.inline import Inlined, _adopt


def offered_ports(child: SubWorkflow) -> dict[str, Port]:
    """A sub-workflow's outputs, by the names that its parent uses. Its mistakes are left for the pass to report."""
    adopting = _adopt(child)
    try:
        while True:
            next(adopting)
    except StopIteration as end:
        inlined: Inlined = end.value
    ports = {(task.id, port.id): port for task in inlined.workflow.tasks for port in task.outputs}
    return {name: ports[origin] for name, origin in inlined.outlets.items()}
