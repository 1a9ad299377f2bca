"""Tasks, edges and the workflow."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field, JsonValue, field_validator, model_validator

from horus_compile.frontends.horus.artifacts import Artifact
from horus_compile.frontends.horus.execution import Executor, LocalTarget, Resources, Runtime, Target, TaskTarget
from horus_compile.frontends.horus.model import Count, Duration, Id, Model, Positive, Word
from horus_compile.ir.workflow import Operator


class Secret(Model):
    value: Word | None = Field(default=None, repr=False)
    name: str = ""
    description: str = ""


class BaseTask(Model):
    ignored = frozenset(
        {"definition_id", "status", "runs", "error", "skip_reason", "started_at", "finished_at", "interaction"}
    )
    id: Id
    name: str
    description: str = ""
    runtime: Runtime
    executor: Executor
    target: TaskTarget = Field(default_factory=LocalTarget)
    inputs: list[Artifact] = Field(default_factory=list)
    outputs: list[Artifact] = Field(default_factory=list)
    resources: Resources | None = None
    skip_if_complete: bool = True
    unfingerprinted_inputs: list[str] = Field(default_factory=list)
    secrets: dict[str, Secret] = Field(default_factory=dict)
    retries: Count = 0
    timeout: Duration | None = None

    @field_validator("target", mode="before")
    @classmethod
    def _a_ref_has_no_kind(cls, target: Any) -> Any:
        return {"kind": "ref", **target} if isinstance(target, dict) and "ref" in target else target


class HorusTask(BaseTask):
    kind: Literal["horus_task"] = "horus_task"


class MapOver(Model):
    input_id: Id
    item_id: Id = Field(validation_alias=AliasChoices("as", "item_id"), serialization_alias="as")
    key: Id | None = None
    glob: Id | None = None


class MapTask(BaseTask):
    kind: Literal["horus_map"] = "horus_map"
    over: MapOver
    zip: list[MapOver] = Field(default_factory=list)
    cross: list[MapOver] = Field(default_factory=list)
    max_concurrency: Count | None = None
    on_item_failure: Literal["fail", "drop", "collect_all"] = "fail"
    batch: Positive = 1


AnyTask = Annotated[HorusTask | MapTask, Field(discriminator="kind")]


class EdgeCondition(Model):
    kind: Literal["declarative"] = "declarative"
    source_task: Id | None = None
    source_output: Id | None = None
    key: str | None = None
    op: Operator = "truthy"
    value: JsonValue = None


class PythonCondition(Model):
    kind: Literal["python"] = "python"
    source_task: Id | None = None
    source_output: Id | None = None
    ref: Id


class WorkflowEdge(Model):
    source: Id
    source_output: Id | None = None
    target: Id
    target_input: Id | None = None
    transfer: bool = True
    condition: Annotated[EdgeCondition | PythonCondition, Field(discriminator="kind")] | None = None


class HorusWorkflow(Model):
    ignored = frozenset({"id", "status", "run_scope", "workflow_slug"})
    kind: Literal["horus_workflow"] = "horus_workflow"
    name: str
    tasks: list[AnyTask] = Field(default_factory=list)
    edges: list[WorkflowEdge] = Field(default_factory=list)
    artifacts: list[Artifact] = Field(default_factory=list)
    orchestrator_target: Target | None = None
    targets: dict[str, Target] = Field(default_factory=dict)
    failure_policy: Literal["fail_fast", "continue"] = "fail_fast"
    max_concurrency: Count | None = None
    capacity: dict[str, Resources] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _drop_anchor_holders(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if str(key)[:1] != "_"} if isinstance(data, dict) else data
