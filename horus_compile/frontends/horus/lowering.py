"""From the models to the IR."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from horus_compile import ir
from horus_compile.diagnostics import Diagnostic, Span, listed, suggest
from horus_compile.frontends.horus.artifacts import BaseArtifact, is_custom
from horus_compile.frontends.horus.composition import lower_loop, lower_older_map, lower_sub, type_collections
from horus_compile.frontends.horus.execution import LocalTarget, SlurmTarget, SshTarget, TargetRef
from horus_compile.frontends.horus.recovery import SalvagedWorkflow
from horus_compile.frontends.horus.saved import SavedForms
from horus_compile.frontends.horus.tasks import BaseTask, Entry, LoopTask, MapOver, MapTask, OlderMapTask, SavedLoop
from horus_compile.frontends.horus.workflow import ROOT, HorusWorkflow, Nesting, SavedSub, SubTask, WorkflowEdge
from horus_compile.frontends.yaml_document import Location, YamlDocument
from horus_compile.ir.nodes import replace

Element = TypeVar("Element")


def _placed(elements: Iterable[Element], at: Location, key: str) -> Iterator[tuple[Element, Location]]:
    return ((element, (*at, key, index)) for index, element in enumerate(elements) if element is not None)


class Lowering:
    """Of one workflow. A sub-workflow has its own, which adds to the same problems."""

    def __init__(self, document: YamlDocument, model: HorusWorkflow) -> None:
        self.document, self.model = document, model
        self.problems: list[Diagnostic] = []
        self.targets = model.targets
        self.around: list[tuple[Nesting, Location]] = []  # innermost first
        self.unread = model.unread if isinstance(model, SalvagedWorkflow) else frozenset()
        self.ids = {task.id for task in model.tasks if task}

    def inside(self, entry: Nesting, at: Location, model: HorusWorkflow) -> Lowering:
        inner = Lowering(self.document, model)
        inner.problems, inner.targets = self.problems, self.targets | model.targets
        inner.around = [(entry, at), *self.around]
        return inner

    def span(self, at: Location, *steps: str | int, key: bool = False) -> Span:
        return self.document.span((*at, *steps), key=key)

    def refuse(self, span: Span, message: str, hint: str = "") -> None:
        self.problems.append(Diagnostic(span, message, hint))

    def workflow(self, at: Location = ()) -> ir.Workflow:
        model = self.model
        saved = SavedForms(filter(None, model.tasks))
        unread = set(self.unread)
        tasks: list[ir.Task] = []
        children: list[ir.SubWorkflow] = []
        implied: list[ir.Edge] = []
        feeds: dict[str, ir.Edge] = {}
        for entry, place in _placed(model.tasks, at, "tasks"):
            if entry.id in saved.added:
                continue
            if isinstance(entry, BaseTask):
                tasks.append(self.task(entry, place))
            elif isinstance(entry, LoopTask | SavedLoop):
                tasks.append(lower_loop(self, entry, place))
            elif isinstance(entry, SubTask | SavedSub) and (child := lower_sub(self, entry, place)):
                children.append(child)
            elif isinstance(entry, OlderMapTask) and (older := lower_older_map(self, entry, place)):
                tasks.append(older[0])
                implied += older[1]
                feeds |= {entry.id: older[1][0]} if entry.map.over else {}
            else:
                unread.add(entry.id)
        meant = ((saved.as_meant(edge), place) for edge, place in _placed(model.edges, at, "edges"))
        edges = [self.edge(edge, place) for edge, place in meant if edge]
        spelled_out = {_ends(edge) for edge in edges if edge.transfer}
        workflow = ir.Workflow(
            model.name,
            tuple(tasks),
            (*edges, *(edge for edge in implied if _ends(edge) not in spelled_out)),
            tuple(self.port(root, place) for root, place in _placed(model.artifacts, at, "artifacts")),
            tuple(children),
            unread=frozenset(unread),
            span=self.span(at),
            **({} if self.around else self.run_settings(at)),
        )
        return type_collections(workflow, feeds) if feeds else workflow

    def run_settings(self, at: Location) -> dict[str, Any]:
        """Only the outermost workflow's count."""
        model, home = self.model, self.model.orchestrator_target
        if home and not isinstance(home, LocalTarget):
            message = f"the orchestrator's target must be `local`, not `{home.kind}`"
            self.refuse(self.span(at, "orchestrator_target"), message, "start the plan on that machine")
        for key in model.capacity:
            if not key.startswith("local://"):
                self.refuse(self.span(at, "capacity", key), f"`capacity` is for `local://<hostname>`, not `{key}`")
        return {
            "run_directory": (home and home.working_directory) or ".",
            "keep_going": model.failure_policy == "continue",
            "max_concurrency": model.max_concurrency or None,
            "capacity": tuple((key.removeprefix("local://"), most.lowered()) for key, most in model.capacity.items()),
        }

    def port(self, artifact: BaseArtifact, at: Location) -> ir.Port:
        facts: dict[str, Any] = {"kind": artifact.kind, "name": artifact.name, "description": artifact.description}
        if is_custom(artifact):
            from horus_compile.frontends.horus.custom_kinds import plugin_of

            facts |= {"kind": "custom", "plugin": plugin_of(artifact)}
        else:
            facts |= artifact.port_fields()
        return ir.Port(id=artifact.id, path=os.fspath(artifact.path), span=self.span(at, "id"), **facts)

    def inputs(self, model: Entry, at: Location, known: Iterable[ir.Port] = ()) -> list[ir.Port]:
        """Those that the entry declares, but for any that is `known` already."""
        names = [port.id for port in known]
        inputs = []
        for artifact, place in _placed(model.inputs, at, "inputs"):
            if artifact.id not in names:
                port = self.port(artifact, place)
                # An input that states no value of its own reads its file.
                value = port.value if "value" in artifact.model_fields_set else None
                inputs.append(replace(port, value=value, tracked=port.id not in model.unfingerprinted_inputs))
        names += [port.id for port in inputs]
        for name, place in _placed(model.unfingerprinted_inputs, at, "unfingerprinted_inputs"):
            if name not in names:
                self.refuse(self.span(place), f"there is no input `{name}` to leave out", suggest(name, names))
        return inputs

    def task(self, model: BaseTask, at: Location, *blocks: tuple[Entry, Location]) -> ir.Task:
        """`blocks` are those that hold it within this workflow."""
        task_id = blocks[0][0].id if blocks else model.id
        layers: list[tuple[Entry, Location]] = [(model, at), *blocks, *self.around]

        def setter(setting: str) -> tuple[Entry, Location]:
            return next((layer for layer in layers if setting in layer[0].model_fields_set), layers[0])

        if model.runtime.kind not in model.executor.runs:
            message = f"the executor `{model.executor.kind}` of `{task_id}` cannot run a `{model.runtime.kind}` runtime"
            self.refuse(self.span(at, "executor", "kind"), message, f"it runs {listed(model.executor.runs)}")
        holder, holder_at = setter("target")
        target = self.target(holder, task_id, (*holder_at, "target"))
        resources = setter("resources")[0].resources
        secrets = {name: secret for entry, _ in reversed(layers) for name, secret in entry.secrets.items()}
        return ir.Task(
            model.id,
            self.body(model, (*at, "runtime")),
            tuple(self.inputs(model, at)),
            tuple(self.port(artifact, place) for artifact, place in _placed(model.outputs, at, "outputs")),
            model.name,
            model.description,
            map=self.map(model, at) if isinstance(model, MapTask) else None,
            executor=model.executor.lowered(self.span(at, "executor", "kind")),
            slurm=target.lowered(self.span(holder_at, "target")) if isinstance(target, SlurmTarget) else None,
            scratch=target.working_directory,
            resources=resources.lowered() if resources else ir.Resources(),
            secrets=tuple(ir.Secret(name, secret.value) for name, secret in secrets.items()),
            always=not all(entry.skip_if_complete for entry, _ in layers),
            retries=setter("retries")[0].retries,
            timeout=setter("timeout")[0].timeout,
            span=self.span(at, "id"),
        )

    def target(self, holder: Entry, task_id: str, at: Location) -> LocalTarget | SlurmTarget:
        target = holder.target
        if isinstance(target, TargetRef):
            if target.ref not in self.targets:
                message = f"there is no target `{target.ref}`, which `{holder.id or task_id}` asks for"
                self.refuse(self.span(at, "ref"), message, suggest(target.ref, self.targets))
            target = self.targets.get(target.ref, LocalTarget())
        if isinstance(target, SshTarget):
            hint = "start the plan on that machine; for a cluster, use a `slurm` target or `snakemake --executor`"
            message = f"`{holder.id or task_id}` has an `ssh` target, which plans do not support"
            self.refuse(self.span(at), message, hint)
            return LocalTarget()
        return target

    def body(self, task: BaseTask, at: Location) -> ir.Body:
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

    def origin(self, source: str, output: str | None, span: Span) -> tuple[str | None, str | None]:
        """A source and its output as the IR has them, where a root has no source."""
        if source in self.ids or not source.startswith(ROOT):
            return source, output
        root = source.removeprefix(ROOT)
        if output not in (None, root):
            hint = f"a root's only output is its own id, `{root}`"
            self.refuse(span, f"the root `{root}` has no output `{output}`", hint)
        return None, root

    def edge(self, model: WorkflowEdge, at: Location) -> ir.Edge:
        source, output = self.origin(model.source, model.source_output, self.span(at, "source_output"))
        if source is None and (model.source_output is None) != (model.target_input is None):
            message = f"the edge from `{model.source}` to `{model.target}` names only one of its ports"
            self.refuse(self.span(at, "source"), message)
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
