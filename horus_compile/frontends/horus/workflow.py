"""The workflow, its edges, and the tasks that hold a workflow of their own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, model_validator

from horus_compile.frontends.horus.custom_kinds import Artifact
from horus_compile.frontends.horus.execution import Resources, Target
from horus_compile.frontends.horus.kinds import ByKind
from horus_compile.frontends.horus.model import Count, Id, Model, Positive, Reference, Room
from horus_compile.frontends.horus.tasks import Entry, HorusTask, LoopTask, MapTask, OlderMapTask, SavedLoop
from horus_compile.ir.workflow import Operator

ROOT = "artifact-"  # before the id of a root, where an edge names its source


class EdgeCondition(Model):
    kind: Literal["declarative"] = "declarative"
    source_task: Id | None = None
    source_output: Id | None = None
    key: str | None = None
    op: Operator = "truthy"
    value: JsonValue = None


class PythonCondition(Model):
    ignored = frozenset({"label"})
    kind: Literal["python"] = "python"
    source_task: Id | None = None
    source_output: Id | None = None
    ref: Reference

    @model_validator(mode="before")
    @classmethod
    def _func_is_ref(cls, data: Any) -> Any:
        if isinstance(data, dict) and "func" in data:
            return {"ref": data["func"]} | {k: v for k, v in data.items() if k != "func" and v is not None}
        return data


class WorkflowEdge(Model):
    source: Id
    source_output: Id | None = None
    target: Id
    target_input: Id | None = None
    transfer: bool = True
    condition: Annotated[EdgeCondition | PythonCondition, ByKind()] | None = None


class Nesting(Entry):
    port_overrides: dict[str, Id] = Field(default_factory=dict)
    max_depth: Positive = 10


class SubTask(Nesting):
    kind: Literal["horus_task", "subworkflow"] = "horus_task"
    sub: HorusWorkflow


class SavedSub(Nesting):
    """A sub-workflow as the original saves it. Its own ports, runtime and executor stand for nothing."""

    ignored = Entry.ignored | {"inputs", "outputs", "runtime", "executor", "target"}
    kind: Literal["subworkflow"] = "subworkflow"
    body: HorusWorkflow


BLOCKS: dict[str, type[Entry]] = {"sub": SubTask, "loop": LoopTask, "map": OlderMapTask}


def block_of(task: Mapping[Any, Any]) -> type[Entry] | None:
    return next((model for key, model in BLOCKS.items() if key in task), None)


def _block(task: dict[Any, Any], context: object) -> tuple[type[Entry], dict[Any, Any]] | None:
    return (model, task) if (model := block_of(task)) else None


AnyTask = Annotated[HorusTask | MapTask | SavedSub | SavedLoop | SubTask | LoopTask | OlderMapTask, ByKind(_block)]


class HorusWorkflow(Model):
    ignored = frozenset({"id", "status", "run_scope", "workflow_slug"})
    kind: Literal["horus_workflow"] = "horus_workflow"
    name: str
    orchestrator_target: Target | None = None
    targets: dict[str, Target] = Field(default_factory=dict)
    failure_policy: Literal["fail_fast", "continue"] = "fail_fast"
    max_concurrency: Count | None = None
    keep_gb: Room = 10
    capacity: dict[str, Resources] = Field(default_factory=dict)
    artifacts: list[Artifact] = Field(default_factory=list)
    tasks: list[AnyTask] = Field(default_factory=list)
    edges: list[WorkflowEdge] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _drop_anchor_holders(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if str(key)[:1] != "_"} if isinstance(data, dict) else data
