"""Maps in this process, and in its forked children."""

import os
import signal
import threading
from pathlib import Path
from typing import Any

import pytest
from pydantic import BaseModel

from horus_compile import (
    EmptyConfig,
    ExecutionContext,
    MappedTaskExecutionError,
    ObjectModel,
    TaskExecutionError,
    TaskMap,
    Workflow,
    WorkflowDefinitionError,
)

from .sample_tasks import Invert, Keyed, Number, Pid, Recorder, Sum, numbers, run_map, task


@pytest.mark.parametrize(
    "options",
    [{"over": ""}, {"value_as": "k"}, {"value_as": ["a", "a"]}, {"error_mode": "x"}, {"max_concurrency": True}],
)
def test_a_wrong_map_is_a_value_error(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        TaskMap(**{"over": "items", "key_as": "k", "value_as": "v", **options})


@pytest.mark.parametrize("at_once", [1, 3])
def test_collect_all_keeps_each_original_error_in_item_order(at_once):
    job = run_map(Invert, {"z": 0, "fine": 1, "a": 0}, error_mode="collect_all", max_concurrency=at_once)
    assert isinstance(job.exception, MappedTaskExecutionError)
    assert [(key, type(error)) for key, error in job.exception.errors.items()] == [
        ("z", ZeroDivisionError),
        ("a", ZeroDivisionError),
    ]
    assert [each.status for each in job.mapped_item_results["each"]] == ["failed", "completed", "failed"]


def test_lists_and_integer_keys():
    class Indexed(Number):
        key: int

    Indexing = task(Indexed, Number, lambda given, _: Number(n=given.key * given.n), "index")
    assert numbers(run_map(Invert, [3, 3]).result) == [("0", 4), ("1", 4)]
    assert numbers(run_map(Indexing, [3, 3]).result) == [(0, 0), (1, 3)]
    assert numbers(run_map(Indexing, {7: 2, "5": 2}).result) == [(7, 14), (5, 10)]
    with pytest.raises(WorkflowDefinitionError, match="must be an integer"):
        run_map(Indexing, {True: 1})


def test_one_value_is_unpacked_into_several_fields():
    class Box(BaseModel):
        key: str
        width: int
        height: int = 1

    Area = task(Box, Number, lambda box, _: Number(n=box.width * box.height), "area")
    items = {"named": {"height": 2, "width": 3}, "listed": [4, 5], "flat": {"width": 7}, "model": Box(key="", width=9)}
    unpack = {"value_as": ["width", "height"]}
    assert numbers(run_map(Area, items, **unpack).result) == [("named", 6), ("listed", 20), ("flat", 7), ("model", 9)]
    for value, words in (
        ({"height": 2}, "no `width`"),
        ([1], "1 values"),
        (3, "int"),
        ({"width": 1, "hight": 2}, "hight"),
    ):
        with pytest.raises(WorkflowDefinitionError, match=words):
            run_map(Area, {"bad": value}, **unpack)


def test_the_items_of_an_upstream_collection_must_fit():
    class Found(BaseModel):
        names: list[str]

    class Opening(BaseModel):
        key: str
        path: Path

    def build(item_task, field):
        builder = Workflow.builder("found")
        found = builder.task(task(EmptyConfig, Found, lambda *_: Found(names=["a/b"]), "find"))
        builder.map_task(item_task, over=found.field("names"), key_as="key", value_as=field)
        return builder.build()

    Depth = task(Opening, Number, lambda given, _: Number(n=len(given.path.parts)), "depth")
    assert numbers(build(Depth, "path").run(EmptyConfig()).result) == [("0", 2)]
    with pytest.raises(WorkflowDefinitionError, match=r"each item in field `names` of `find` gives str.*takes int"):
        build(Invert, "n")


def test_a_map_over_a_map_unless_that_key_is_configured():
    class Holding(BaseModel):
        key: str
        held: Number

    builder = Workflow.builder("maps")
    builder.map_task(Invert, over="items", key_as="key", value_as="n")
    Again = task(Holding, Number, lambda given, _: Number(n=given.held.n + 1), "again")
    builder.task(Sum, numbers=builder.map_task(Again, over="invert", key_as="key", value_as="held"))
    workflow, values = builder.build(), {"invert": {"items": {"a": 1, "b": 2}}}
    assert workflow.run(EmptyConfig(), task_config=values).result.n == 13 + 7
    values["again"] = {"invert": {"c": {"n": 100}}}
    assert workflow.run(EmptyConfig(), task_config=values).result.n == 101


def test_items_overlap_in_children_and_keep_their_order():
    recorder = Recorder()
    pids = dict(numbers(run_map(Pid, {"slow": 30, "b": 0, "c": 0}, [recorder], max_concurrency=2).result))
    assert list(pids) == ["slow", "b", "c"]
    assert len({*pids.values(), os.getpid()}) == 3
    assert recorder.seen[2:4] == ["map_item_start each slow", "map_item_start each b"]


def test_forked_items_share_the_generated_id():
    Parent = task(Keyed, Keyed, lambda _, ctx: Keyed(key=ctx.parent_correlation_id, n=0), "parent")
    job = run_map(Parent, [0, 0], ctx=(ctx := ExecutionContext()), max_concurrency=2)
    assert {each.key for each in job.result.root.values()} == {ctx.correlation_id}


def test_items_take_turns_when_a_service_is_live():
    ctx = ExecutionContext()
    ctx.register("lock", threading.Lock())
    assert numbers(run_map(Pid, [0, 0], ctx=ctx, max_concurrency=2).result) == [("0", os.getpid()), ("1", os.getpid())]


def test_what_cannot_leave_a_child_fails_its_item_alone():
    class Awkward(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    def body(given, _):
        if given.key == "raises":
            raise Awkward("this", "that")
        if given.key == "dies":
            os.kill(os.getpid(), signal.SIGKILL)
        return ObjectModel[Any](value=threading.Lock() if given.key == "live" else 1)

    items = dict.fromkeys(["raises", "dies", "live", "fine"], 0)
    job = run_map(task(Keyed, ObjectModel[Any], body, "odd"), items, error_mode="collect_all", max_concurrency=2)
    errors = job.exception.errors
    assert list(errors) == ["raises", "dies", "live"]
    assert all(type(error) is TaskExecutionError for error in errors.values())
    assert ["this and that" in str(errors["raises"]), "SIGKILL" in str(errors["dies"])] == [True, True]
