"""Plain tasks and maps, and the blocks that repeat one: `loop:` and the older `map:`."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import AliasChoices, Field, field_validator, model_validator

from horus_compile.frontends.horus.custom_kinds import Artifact
from horus_compile.frontends.horus.execution import Executor, LocalTarget, Resources, Runtime, TaskTarget
from horus_compile.frontends.horus.model import Count, Duration, Id, Model, Positive, Word


class Secret(Model):
    value: Word | None = Field(default=None, repr=False)
    name: str = ""
    description: str = ""

    @model_validator(mode="before")
    @classmethod
    def _a_bare_value(cls, data: Any) -> Any:
        return {"value": data} if isinstance(data, str) else data


class Entry(Model):
    """What every entry of `tasks` has. Beside a block, the settings hold for each body in it that has none."""

    ignored = frozenset({
        "definition_id", "status", "runs", "error", "skip_reason", "started_at", "finished_at", "interaction",
        "side_artifacts",
    })  # fmt: skip
    id: Id
    name: str = ""
    description: str = ""
    inputs: list[Artifact] = Field(default_factory=list)
    outputs: list[Artifact] = Field(default_factory=list)
    unfingerprinted_inputs: list[str] = Field(default_factory=list)
    target: TaskTarget = Field(default_factory=LocalTarget)
    resources: Resources | None = None
    skip_if_complete: bool = True
    secrets: dict[str, Secret] = Field(default_factory=dict)
    retries: Count = 0
    timeout: Duration | None = None
    keep: bool = False
    ignores: list[Id] = Field(default_factory=list)
    track_packages: bool = False
    fresh_process: bool = False
    reuse_process: bool = False

    @field_validator("target", mode="before")
    @classmethod
    def _a_ref_has_no_kind(cls, target: Any) -> Any:
        return {"kind": "ref", **target} if isinstance(target, dict) and "ref" in target else target


class BaseTask(Entry):
    name: str
    runtime: Runtime
    executor: Executor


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


class Template(HorusTask):
    """The task that a block repeats. It goes by the block's id and name."""

    id: str = ""
    name: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_a_task(cls, data: Any) -> Any:
        return data.stated() if isinstance(data, HorusTask) else data


class LoopBlock(Model):
    body: Template
    until: Id
    max_iterations: Positive
    index_input: Id | None = None


class LoopTask(Entry):
    kind: Literal["horus_task", "loop_controller"] = "horus_task"
    loop: LoopBlock


class SavedLoop(Entry):
    """A loop as the original saves it. Its own ports, runtime and executor stand for nothing."""

    ignored = Entry.ignored | {"inputs", "outputs", "runtime", "executor", "target"}
    kind: Literal["loop_controller"] = "loop_controller"
    loop_id: Id | None = None
    body_template: Template
    signal_output: Id
    max_iterations: Positive
    index_input: Id | None = None
    iteration: Count = 0


class MapSource(Model):
    source_task: Id
    source_output: Id
    item_input: Id


class Gather(Model):
    task: Id
    input: Id


class MapBlock(Model):
    over: MapSource | None = None
    range: Count | None = None
    index_input: Id | None = None
    template: Template
    gather: Gather | None = None


class OlderMapTask(Entry):
    kind: Literal["horus_task", "horus_map"] = "horus_task"
    map: MapBlock
