"""From the models of tasks and artifacts to the IR."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from horus_compile import ir
from horus_compile.diagnostics import Diagnostic, Span, listed, suggest
from horus_compile.frontends.horus.artifacts import BaseArtifact, is_custom
from horus_compile.frontends.horus.custom_kinds import plugin_of
from horus_compile.frontends.horus.execution import LocalTarget, SlurmTarget, SshTarget, TargetRef
from horus_compile.frontends.horus.tasks import BaseTask, Entry, MapOver, MapTask
from horus_compile.frontends.horus.workflow import ROOT, HorusWorkflow
from horus_compile.frontends.task_settings import PROCESS_SETTINGS, with_process
from horus_compile.frontends.yaml_document import Location, YamlDocument
from horus_compile.ir.nodes import replace

Element = TypeVar("Element")


def with_locations(elements: Iterable[Element], at: Location, key: str) -> Iterator[tuple[Element, Location]]:
    return ((element, (*at, key, index)) for index, element in enumerate(elements) if element is not None)


def _process_wishes(entries: list[Entry]) -> dict[str, bool]:
    settings = PROCESS_SETTINGS.items()
    return {process: getattr(one, key) for one in entries for process, key in settings if key in one.model_fields_set}


class TaskLowering:
    """Lowers the tasks and ports of one workflow, and collects their problems."""

    def __init__(self, document: YamlDocument, model: HorusWorkflow) -> None:
        self.document, self.model = document, model
        self.problems: list[Diagnostic] = []
        self.targets = model.targets
        self.around: list[tuple[Entry, Location]] = []  # innermost first
        self.unread: frozenset[str] = getattr(model, "unread", frozenset())  # of a RecoveredWorkflow
        self.ids = {task.id for task in model.tasks if task}

    def span(self, at: Location, *steps: str | int, key: bool = False) -> Span:
        return self.document.span((*at, *steps), key=key)

    def refuse(self, span: Span, message: str, hint: str = "") -> None:
        self.problems.append(Diagnostic(span, message, hint))

    def port(self, artifact: BaseArtifact, at: Location) -> ir.Port:
        facts: dict[str, Any] = {"kind": artifact.kind, "name": artifact.name, "description": artifact.description}
        if is_custom(artifact):
            facts |= {"kind": "custom", "plugin": plugin_of(artifact)}
        else:
            facts |= artifact.port_fields()
        return ir.Port(id=artifact.id, path=os.fspath(artifact.path), span=self.span(at, "id"), **facts)

    def inputs(self, model: Entry, at: Location, known: Iterable[ir.Port] = ()) -> list[ir.Port]:
        """Lowers the inputs that an entry declares, except those that are `known` already."""
        names = [port.id for port in known]
        inputs = []
        for artifact, place in with_locations(model.inputs, at, "inputs"):
            if artifact.id not in names:
                port = self.port(artifact, place)
                # An input that states no value of its own reads its file.
                value = port.value if "value" in artifact.model_fields_set else None
                inputs.append(replace(port, value=value, tracked=port.id not in model.unfingerprinted_inputs))
        names += [port.id for port in inputs]
        for name, place in with_locations(model.unfingerprinted_inputs, at, "unfingerprinted_inputs"):
            if name not in names:
                self.refuse(self.span(place), f"there is no input `{name}` to leave out", suggest(name, names))
        return inputs

    def task(self, model: BaseTask, at: Location, *blocks: tuple[Entry, Location]) -> ir.Task:
        """Lowers a task. `blocks` are the `loop:` or `map:` entries that hold it within this workflow."""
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
        task = ir.Task(
            model.id,
            self.body(model, (*at, "runtime")),
            tuple(self.inputs(model, at)),
            tuple(self.port(artifact, place) for artifact, place in with_locations(model.outputs, at, "outputs")),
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
            ignores=tuple(pattern for entry, _ in reversed(layers) for pattern in entry.ignores),
            keep=setter("keep")[0].keep,
            track_packages=setter("track_packages")[0].track_packages,
            span=self.span(at, "id"),
        )
        if task.map:
            self._check_slots(task)
        # A block holds one body, so what stands beside it is that body's own.
        own = [entry for entry, _ in (*blocks, (model, at))]
        wishes = [*(_process_wishes([entry]) for entry, _ in reversed(self.around)), _process_wishes(own)]
        is_older_map = any(entry.form == "older map" for entry in own)
        judged, problem = with_process(replace(task, id=task_id, map=ir.Map(()) if is_older_map else task.map), wishes)
        if problem:
            setting = "reuse_process" if wishes[-1].get("reused") else "fresh_process"
            self.refuse(self.span(setter(setting)[1], setting), *problem)
        return replace(task, process=judged.process)

    def _check_slots(self, task: ir.Task) -> None:
        hint = "each item gets its own directory inside it"
        if len(task.outputs) > 1:
            has = listed(port.id for port in task.outputs)
            message = f"map `{task.id}` must have exactly one output, a folder; it has {has}"
            self.refuse(task.outputs[1].span, message, hint)
        elif task.outputs and (port := task.outputs[0]).kind != "folder":
            self.refuse(
                port.span, f"the output `{port.id}` of map `{task.id}` must be a folder, not a {port.kind}", hint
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
