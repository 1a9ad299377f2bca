"""From the models to the IR."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Any

from horus_compile import ir
from horus_compile.diagnostics import Diagnostic, Span, listed, suggest
from horus_compile.frontends.horus.artifacts import BaseArtifact
from horus_compile.frontends.horus.execution import LocalTarget, SlurmTarget, SshTarget, TargetRef
from horus_compile.frontends.horus.workflow import HorusTask, HorusWorkflow, MapOver, MapTask, WorkflowEdge
from horus_compile.frontends.yaml_document import Location, YamlDocument

ROOT = "artifact-"
CLONE = re.compile(r"(.+)\[[^\]]+\]")


class Lowering:
    """`positions` says where the elements of the top-level lists stood, if some were left out as unsound."""

    def __init__(self, document: YamlDocument, positions: dict[str, list[int]] | None = None) -> None:
        self.document, self.positions = document, positions
        self.problems: list[Diagnostic] = []

    def span(self, at: Location, *steps: str | int) -> Span:
        location = [*at, *steps]
        if self.positions and len(location) > 1 and location[0] in self.positions:
            location[1] = self.positions[str(location[0])][int(location[1])]
        return self.document.span(location)

    def workflow(self, model: HorusWorkflow, at: Location = ()) -> ir.Workflow:
        maps = {task.id for task in model.tasks if isinstance(task, MapTask)}
        clones = {task.id for task in model.tasks if (match := CLONE.fullmatch(task.id)) and match[1] in maps}
        ids = {task.id for task in model.tasks}
        tasks = [self.task(t, model, (*at, "tasks", i)) for i, t in enumerate(model.tasks) if t.id not in clones]
        edges = [
            self.edge(edge, ids, (*at, "edges", index))
            for index, edge in enumerate(model.edges)
            if clones.isdisjoint((edge.source, edge.target))
        ]
        home = model.orchestrator_target
        if home and not isinstance(home, LocalTarget):
            message = f"the orchestrator's target must be `local`, not `{home.kind}`"
            self.problems.append(
                Diagnostic(self.span(at, "orchestrator_target"), message, "start the plan on that machine")
            )
        for key in model.capacity:
            if not key.startswith("local://"):
                message = f"`capacity` is for `local://<hostname>`, not `{key}`"
                self.problems.append(Diagnostic(self.span(at, "capacity", key), message))
        return ir.Workflow(
            model.name,
            tuple(tasks),
            tuple(edges),
            tuple(self.port(root, (*at, "artifacts", index)) for index, root in enumerate(model.artifacts)),
            run_directory=(home and home.working_directory) or ".",
            keep_going=model.failure_policy == "continue",
            max_concurrency=model.max_concurrency or None,
            capacity=tuple((key.removeprefix("local://"), totals.lowered()) for key, totals in model.capacity.items()),
            span=self.span(at),
        )

    def port(self, artifact: BaseArtifact, at: Location) -> ir.Port:
        facts: dict[str, Any] = {
            "kind": artifact.kind,
            "name": artifact.name,
            "description": artifact.description,
        } | artifact.port_fields()
        return ir.Port(id=artifact.id, path=artifact.path, span=self.span(at, "id"), **facts)

    def task(self, model: HorusTask | MapTask, workflow: HorusWorkflow, at: Location) -> ir.Task:
        inputs = []
        for index, artifact in enumerate(model.inputs):
            port = self.port(artifact, (*at, "inputs", index))
            # An input that states no value of its own reads its file.
            value = port.value if "value" in artifact.model_fields_set else None
            inputs.append(replace(port, value=value, tracked=port.id not in model.unfingerprinted_inputs))
        names = [port.id for port in inputs]
        for index, name in enumerate(model.unfingerprinted_inputs):
            if name not in names:
                span = self.span(at, "unfingerprinted_inputs", index)
                self.problems.append(Diagnostic(span, f"task `{model.id}` has no input `{name}`", suggest(name, names)))
        if model.runtime.kind not in model.executor.runs:
            message = (
                f"the executor `{model.executor.kind}` of `{model.id}` cannot run a `{model.runtime.kind}` runtime"
            )
            self.problems.append(
                Diagnostic(self.span(at, "executor", "kind"), message, f"it runs {listed(model.executor.runs)}")
            )
        target = self.target(model, workflow, (*at, "target"))
        return ir.Task(
            model.id,
            self.body(model, (*at, "runtime")),
            tuple(inputs),
            tuple(self.port(artifact, (*at, "outputs", index)) for index, artifact in enumerate(model.outputs)),
            model.name,
            model.description,
            map=self.map(model, at) if isinstance(model, MapTask) else None,
            executor=model.executor.lowered(self.span(at, "executor", "kind")),
            slurm=target.lowered(self.span(at, "target")) if isinstance(target, SlurmTarget) else None,
            scratch=target.working_directory,
            resources=model.resources.lowered() if model.resources else ir.Resources(),
            secrets=tuple(ir.Secret(name, secret.value) for name, secret in model.secrets.items()),
            always=not model.skip_if_complete,
            retries=model.retries,
            timeout=model.timeout,
            span=self.span(at, "id"),
        )

    def target(self, task: HorusTask | MapTask, workflow: HorusWorkflow, at: Location) -> LocalTarget | SlurmTarget:
        target = task.target
        if isinstance(target, TargetRef):
            if target.ref not in workflow.targets:
                message = f"there is no target `{target.ref}`, which `{task.id}` asks for"
                self.problems.append(Diagnostic(self.span(at, "ref"), message, suggest(target.ref, workflow.targets)))
            target = workflow.targets.get(target.ref, LocalTarget())
        if isinstance(target, SshTarget):
            hint = "start the plan on that machine; for a cluster, use a `slurm` target or `snakemake --executor`"
            self.problems.append(
                Diagnostic(self.span(at), f"`{task.id}` has an `ssh` target, which plans do not support", hint)
            )
            return LocalTarget()
        return target

    def body(self, task: HorusTask | MapTask, at: Location) -> ir.Body:
        runtime = task.runtime
        if runtime.kind == "command":
            return ir.Command(ir.Text(runtime.command, span=self.span(at, "command")))
        if runtime.kind == "python_script":
            return ir.Script(runtime.script, ir.Text(runtime.args, span=self.span(at, "args")), runtime.python)
        if runtime.kind == "python":
            return ir.Code(ir.Text(runtime.code, span=self.span(at, "code")))
        return ir.Call(runtime.func, span=self.span(at, "func"))

    def map(self, model: MapTask, at: Location) -> ir.Map:
        def over(block: MapOver, *steps: str | int) -> ir.Over:
            return ir.Over(block.input_id, block.item_id, block.key, block.glob, span=self.span(at, *steps))

        return ir.Map(
            (over(model.over, "over"), *(over(block, "zip", index) for index, block in enumerate(model.zip))),
            tuple(over(block, "cross", index) for index, block in enumerate(model.cross)),
            model.max_concurrency or None,
            model.on_item_failure,
            model.batch,
        )

    def edge(self, model: WorkflowEdge, tasks: set[str], at: Location) -> ir.Edge:
        def origin(source: str, output: str | None, span: Span) -> tuple[str | None, str | None]:
            if source in tasks or not source.startswith(ROOT):
                return source, output
            root = source.removeprefix(ROOT)
            if output not in (None, root):
                message = f"the root `{root}` has no output `{output}`"
                self.problems.append(Diagnostic(span, message, f"a root's only output is its own id, `{root}`"))
            return None, root

        source, output = origin(model.source, model.source_output, self.span(at, "source_output"))
        if source is None and (model.source_output is None) != (model.target_input is None):
            message = f"the edge from `{model.source}` to `{model.target}` names only one of its ports"
            self.problems.append(Diagnostic(self.span(at, "source"), message))
        condition = None
        if written := model.condition:
            span = self.span(at, "condition")
            default = model.source_output if written.source_task in (None, model.source) else None
            reads, port = origin(written.source_task or model.source, written.source_output or default, span)
            if port is None:
                message = f"the condition on the edge from `{model.source}` to `{model.target}` names no output to read"
                self.problems.append(Diagnostic(span, message, "add `source_output`"))
            elif written.kind == "python":
                condition = ir.Condition(reads, port, ref=written.ref, span=span)
            else:
                condition = ir.Condition(reads, port, written.key, written.op, json.dumps(written.value), span=span)
        return ir.Edge(
            source,
            model.target,
            output,
            model.target_input,
            model.transfer,
            condition,
            gates=source is not None,
            span=self.span(at, "source"),
            target_span=self.span(at, "target"),
            output_span=self.span(at, "source_output"),
            input_span=self.span(at, "target_input"),
        )
