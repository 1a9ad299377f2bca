"""Plain tasks and maps."""

from typing import Any, ClassVar, Literal

from pydantic import AliasChoices, Field, model_validator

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

    form: ClassVar[Literal["task", "map", "older map", "loop", "saved loop", "sub", "saved sub"]] = "task"
    ignored = frozenset({
        "definition_id", "status", "runs", "error", "skip_reason", "started_at", "finished_at", "interaction",
        "side_artifacts",
    })  # fmt: skip
    id: Id
    name: str = ""
    description: str = ""
    inputs: list[Artifact] = []
    outputs: list[Artifact] = []
    unfingerprinted_inputs: list[str] = []
    target: TaskTarget = Field(default_factory=LocalTarget)
    resources: Resources | None = None
    skip_if_complete: bool = True
    secrets: dict[str, Secret] = {}
    retries: Count = 0
    timeout: Duration | None = None
    keep: bool = False
    ignores: list[Id] = []
    track_packages: bool = False
    fresh_process: bool = False
    reuse_process: bool = False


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
    form = "map"
    kind: Literal["horus_map"] = "horus_map"
    over: MapOver
    zip: list[MapOver] = []
    cross: list[MapOver] = []
    max_concurrency: Count | None = None
    on_item_failure: Literal["fail", "drop", "collect_all"] = "fail"
    batch: Positive = 1
