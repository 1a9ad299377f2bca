"""The workflow and its edges."""

from typing import Annotated, Any, Literal

from pydantic import JsonValue, model_validator

from horus_compile.frontends.horus.custom_kinds import Artifact
from horus_compile.frontends.horus.execution import Resources, Target
from horus_compile.frontends.horus.kinds import ByKind, Choice
from horus_compile.frontends.horus.model import Count, Id, Model, Reference, Room
from horus_compile.frontends.horus.tasks import Entry, HorusTask, MapTask
from horus_compile.ir import Operator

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


def _block(task: dict[Any, Any], context: object) -> Choice | None:
    """A block is known by its key, whatever its `kind`."""
    key = next((key for key in ("sub", "loop", "map") if key in task), None)
    return next((model, task) for model in TASKS.members() if key in model.model_fields) if key else None


TASKS = ByKind(HorusTask, MapTask, more_in="blocks", special=_block)
AnyTask = Annotated[Entry, TASKS]


class HorusWorkflow(Model):
    ignored = frozenset({"id", "status", "run_scope", "workflow_slug"})
    kind: Literal["horus_workflow"] = "horus_workflow"
    name: str
    orchestrator_target: Target | None = None
    targets: dict[str, Target] = {}
    failure_policy: Literal["fail_fast", "continue"] = "fail_fast"
    max_concurrency: Count | None = None
    keep_gb: Room = 10
    capacity: dict[str, Resources] = {}
    artifacts: list[Artifact] = []
    tasks: list[AnyTask] = []
    edges: list[WorkflowEdge] = []

    @model_validator(mode="before")
    @classmethod
    def _drop_anchor_holders(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if str(key)[:1] != "_"} if isinstance(data, dict) else data
