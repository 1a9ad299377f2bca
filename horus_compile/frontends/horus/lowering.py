"""From the model of a whole workflow to the IR."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from horus_compile import ir
from horus_compile.frontends.horus.execution import LocalTarget
from horus_compile.frontends.horus.saved import SavedForms
from horus_compile.frontends.horus.task_lowering import TaskLowering, with_locations
from horus_compile.frontends.horus.tasks import BaseTask, Entry
from horus_compile.frontends.horus.workflow import WorkflowEdge
from horus_compile.frontends.task_settings import HOST_HINT, is_host_name
from horus_compile.frontends.yaml_document import Location
from horus_compile.passes.edges import half_named
from horus_compile.passes.patterns import escaped

if TYPE_CHECKING:
    from horus_compile.frontends.horus.blocks import SavedSub, SubTask


class Lowering(TaskLowering):
    """Lowers one workflow. A sub-workflow gets its own instance, which adds to the same problems."""

    def workflow(self, at: Location = ()) -> ir.Workflow:
        model = self.model
        saved = SavedForms(filter(None, model.tasks))
        unread = set(self.unread)
        tasks: list[ir.Task] = []
        children: list[ir.SubWorkflow] = []
        implied: list[ir.Edge] = []
        for entry, place in with_locations(model.tasks, at, "tasks"):
            if entry.id in saved.added:
                continue
            member, edges = (self.task(entry, place), []) if isinstance(entry, BaseTask) else self.block(entry, place)
            implied += edges
            if isinstance(member, ir.Task):
                tasks.append(member)
            elif member:
                children.append(member)
            else:
                unread.add(entry.id)
        meant = ((saved.as_meant(edge), place) for edge, place in with_locations(model.edges, at, "edges"))
        edges = [self.edge(edge, place) for edge, place in meant if edge]
        spelled_out = {_ends(edge) for edge in edges if edge.transfer}
        workflow = ir.Workflow(
            model.name,
            tuple(tasks),
            (*edges, *(edge for edge in implied if _ends(edge) not in spelled_out)),
            tuple(self.port(root, place) for root, place in with_locations(model.artifacts, at, "artifacts")),
            tuple(children),
            unread=frozenset(unread),
            span=self.span(at),
            **({} if self.around else self.run_settings(at)),
        )
        if not implied:
            return workflow
        from horus_compile.frontends.horus.composition import type_collections

        return type_collections(workflow, implied)

    def block(self, entry: Entry, at: Location) -> tuple[ir.Task | ir.SubWorkflow | None, list[ir.Edge]]:
        """Lowers a `loop:`, a `sub:` or an older `map:`, with the edges that it implies. None after a mistake."""
        from horus_compile.frontends.horus import blocks, composition

        if isinstance(entry, blocks.LoopTask | blocks.SavedLoop):
            return composition.lower_loop(self, entry, at), []
        if isinstance(entry, blocks.OlderMapTask):
            return composition.lower_older_map(self, entry, at) or (None, [])
        assert isinstance(entry, blocks.SubTask | blocks.SavedSub)
        return self.sub(entry, at), []

    def run_settings(self, at: Location) -> dict[str, Any]:
        """The settings of the run as a whole, which only the outermost workflow gives."""
        model, home = self.model, self.model.orchestrator_target
        if home and not isinstance(home, LocalTarget):
            message = f"the orchestrator's target must be `local`, not `{home.kind}`"
            self.refuse(self.span(at, "orchestrator_target"), message, "start the plan on that machine")
        for key, most in model.capacity.items():
            place = (*at, "capacity", key)
            if not key.startswith("local://"):
                self.refuse(self.span(place), f"`capacity` is for `local://<hostname>`, not `{key}`")
            elif not is_host_name(key.removeprefix("local://")):
                self.refuse(self.span(place, key=True), f"no machine can be called `{key}`", HOST_HINT)
            if isinstance(most.memory_gb, list):
                self.refuse(self.span(place, "memory_gb"), "a `capacity` takes one `memory_gb`, its total")
            if most.walltime:
                self.refuse(self.span(place, "walltime"), "a `capacity` has no `walltime`")
        return {
            "keep_gb": model.keep_gb,
            "run_directory": escaped((home and home.working_directory) or "."),
            "keep_going": model.failure_policy == "continue",
            "max_concurrency": model.max_concurrency or None,
            "capacity": tuple((key.removeprefix("local://"), most.lowered()) for key, most in model.capacity.items()),
        }

    def sub(self, entry: SubTask | SavedSub, at: Location) -> ir.SubWorkflow | None:
        limit, span = entry.max_depth, self.span(at, "id")
        if len(self.around) >= limit:
            message = f"the sub-workflow `{entry.id}` is nested {len(self.around) + 1} deep, and `max_depth` is {limit}"
            self.refuse(span, message, "raise `max_depth` beside its `sub:`")
            return None
        key = "sub" if entry.form == "sub" else "body"
        body = getattr(entry, key)
        inner = Lowering(self.document, body)
        inner.problems, inner.targets = self.problems, self.targets | body.targets
        inner.around = [(entry, at), *self.around]
        child = inner.workflow((*at, key))
        return ir.SubWorkflow(entry.id, child, tuple(entry.port_overrides.items()), span=span)

    def edge(self, model: WorkflowEdge, at: Location) -> ir.Edge:
        source, output = self.origin(model.source, model.source_output, self.span(at, "source_output"))
        if source is None and (model.source_output is None) != (model.target_input is None):
            self.problems.append(half_named(model.source, model.target, self.span(at, "source")))
        return ir.Edge(
            source,
            model.target,
            output,
            model.target_input,
            model.transfer,
            self.condition(model, at),
            gates=source is not None,
            span=self.span(at, "source"),
            target_span=self.span(at, "target"),
            output_span=self.span(at, "source_output"),
            input_span=self.span(at, "target_input"),
        )

    def condition(self, edge: WorkflowEdge, at: Location) -> ir.Condition | None:
        if not (written := edge.condition):
            return None
        span = self.span(at, "condition")
        default = edge.source_output if written.source_task in (None, edge.source) else None
        source, output = self.origin(written.source_task or edge.source, written.source_output or default, span)
        if output is None:
            message = f"the condition on the edge from `{edge.source}` to `{edge.target}` names no output to read"
            self.refuse(span, message, "add `source_output`")
            return None
        if written.kind == "python":
            return ir.Condition(source, output, ref=written.ref, span=span)
        if written.op in ("in", "not_in") and not isinstance(written.value, list | dict | str):
            self.refuse(self.span(at, "condition", "value"), f"`{written.op}` needs a list as its `value`")
        return ir.Condition(source, output, written.key, written.op, json.dumps(written.value), span=span)


def _ends(edge: ir.Edge) -> tuple[str | None, ...]:
    return edge.source, edge.output, edge.target, edge.input
