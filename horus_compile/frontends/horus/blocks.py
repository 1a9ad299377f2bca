"""The entries that repeat a task or hold a workflow: `loop:`, `sub:` and the older `map:`. Loaded only if needed."""

from typing import Any, Literal

from pydantic import model_validator

from horus_compile.frontends.horus.model import Count, Id, Model, Positive
from horus_compile.frontends.horus.tasks import Entry, HorusTask
from horus_compile.frontends.horus.workflow import HorusWorkflow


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
    form = "loop"
    kind: Literal["horus_task", "loop_controller"] = "horus_task"
    loop: LoopBlock


class SavedLoop(Entry):
    """A loop as the original saves it. Its own ports, runtime and executor stand for nothing."""

    form = "saved loop"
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
    form = "older map"
    kind: Literal["horus_task", "horus_map"] = "horus_task"
    map: MapBlock


class Nesting(Entry):
    port_overrides: dict[str, Id] = {}
    max_depth: Positive = 10


class SubTask(Nesting):
    form = "sub"
    kind: Literal["horus_task", "subworkflow"] = "horus_task"
    sub: HorusWorkflow


class SavedSub(Nesting):
    """A sub-workflow as the original saves it. Its own ports, runtime and executor stand for nothing."""

    form = "saved sub"
    ignored = Entry.ignored | {"inputs", "outputs", "runtime", "executor", "target"}
    kind: Literal["subworkflow"] = "subworkflow"
    body: HorusWorkflow


KINDS = (SavedSub, SavedLoop, SubTask, LoopTask, OlderMapTask)
