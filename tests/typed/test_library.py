"""Building workflows in Python and running them in this process."""

import json
import logging
import os
import signal
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

import pytest
from pydantic import BaseModel, Field, JsonValue

import horus_compile
from horus_compile import (
    CycleDetectedError,
    EmptyConfig,
    ExecutionContext,
    HookError,
    IncompleteInputError,
    Job,
    JobConfiguration,
    JobStateError,
    MappedOutput,
    MappedTaskExecutionError,
    ObjectModel,
    Runner,
    Task,
    TaskExecutionError,
    TaskMap,
    TaskOutputTypeError,
    TaskTimeoutError,
    Workflow,
    WorkflowDefinitionError,
    WorkflowTaskError,
    collect,
)
from horus_compile.hooks import BaseHook, Event, Hook, LoggingHook, ResultPersistenceHook, TimingHook
from horus_compile.typed.fitting import fits


class Number(BaseModel):
    n: int


class Even(Number):
    pass


class Keyed(Number):
    key: str


class Pair(BaseModel):
    left: Number
    right: Number


class Numbers(BaseModel):
    numbers: dict[str, Number]


def task(takes, gives, body, name, **attributes):
    class Made(Task[takes, gives]):
        def run(self, input, ctx):
            return body(input, ctx)

    Made.name = name
    for attribute, value in attributes.items():
        setattr(Made, attribute, value)
    return Made


Double = task(Number, Number, lambda given, _: Number(n=2 * given.n), "double")
Next = task(Number, Number, lambda given, _: Number(n=given.n + 1), "next")
Add = task(Pair, Number, lambda pair, _: Number(n=pair.left.n + pair.right.n), "add")
Sum = task(Numbers, Number, lambda given, _: Number(n=sum(each.n for each in given.numbers.values())), "sum")
Invert = task(Keyed, Number, lambda given, _: Number(n=12 // given.n), "invert")


class Recorder(BaseHook):
    def __init__(self):
        self.seen = []
        for event in Event:
            setattr(self, f"on_{event}", lambda _, *facts, event=event: self.note(event, facts))

    def note(self, event, facts):
        self.seen.append(
            " ".join([event, *([facts[0].name] if facts else []), *map(str, facts[1:2] * ("item" in event))])
        )


def run_map(item_task, items, hooks=None, timeout=None, ctx=None, **options):
    builder = Workflow.builder("map")
    builder.map_task(item_task, name="each", **{"over": "items", "key_as": "key", "value_as": "n", **options})
    values = {"each": {"items": items}}
    return builder.build().run(EmptyConfig(), task_config=values, hooks=hooks, timeout_seconds=timeout, ctx=ctx)


def numbers(output):
    return [(key, each.n) for key, each in output.root.items()]


def test_every_public_name_resolves():
    assert {"Task", "compile_workflow", "load_workflow_from_yaml"} <= set(horus_compile.__all__)
    assert all(getattr(horus_compile, name) is not None for name in horus_compile.__all__)
    assert isinstance(TimingHook(), Hook)


def test_a_chain_runs_in_order_and_only_once():
    job = Job(Workflow("chain", [Next, Double]), Number(n=1))
    assert Runner().run(job).result == Number(n=4)
    assert [(result.task_name, result.output.n) for result in job.task_results] == [("next", 2), ("double", 4)]
    assert job.started_at <= job.completed_at
    with pytest.raises(JobStateError):
        Runner().run(job)


def test_handles_join_branches_and_the_smallest_ready_name_runs_first():
    builder = Workflow.builder("fan")
    last, first = builder.task(Double, name="z"), builder.task(Next, name="a")
    builder.task(Add, left=last, right=first)
    workflow = builder.build()
    assert [name for name, _ in workflow.topological_order()] == ["a", "z", "add"]
    assert workflow.get_dependencies("add") == {"left": "z", "right": "a"}
    assert (workflow.result_task, workflow.run(Number(n=5)).result.n) == (Add, 16)


def test_collect_keeps_the_written_order_and_routes_fields():
    class Both(BaseModel):
        listed: list[int]
        keyed: dict[str, Number]
        none: list[Number]

    builder = Workflow.builder("gather")
    double, after = builder.task(Double), builder.task(Next)
    edges = {"listed": collect(after.field("n"), (Double, "n")), "keyed": collect(y=after, x=double), "none": collect()}
    builder.task(task(Both, Both, lambda given, _: given, "both"), **edges)
    result = builder.build().run(Number(n=5)).result
    assert (result.listed, list(result.keyed), result.none) == ([6, 10], ["y", "x"], [])


def test_types_come_through_generic_bases_and_inner_classes_but_names_do_not():
    Model = TypeVar("Model", bound=BaseModel)

    class Passing(Task[Model, Model], Generic[Model]):
        name = "passing"

        def run(self, input, ctx):
            return input

    class PassNumber(Passing[Number]):
        pass

    class Narrow(PassNumber):
        Outputs = Even

    workflow = Workflow("types", [PassNumber, Narrow])
    assert [workflow.get_output_annotation(name) for name in ("PassNumber", "Narrow")] == [Number, Even]
    job = workflow.run(Number(n=1))
    assert (job.failed_task, type(job.exception)) == ("Narrow", TaskOutputTypeError)


def test_a_field_with_an_alias_is_fed_by_its_name():
    class Aliased(BaseModel):
        n: int = Field(0, alias="N")

    builder = Workflow.builder("alias")
    builder.task(task(Aliased, Aliased, lambda given, _: given, "take"), n=builder.task(Next).field("n"))
    assert builder.build().run(Number(n=1)).result.n == 2


@pytest.mark.parametrize(
    ("produced", "expected", "fitting"),
    [
        (Even, Number, True),
        (Number, Even, False),
        (int, float, False),
        (dict[str, list[int]], JsonValue, True),
        (Any, Even, True),
        (list[Even], Sequence[Number], True),
        (dict[str, Even], Mapping[str, Number], True),
        (dict[int, Even], dict[str, Number], False),
        (list, list[int], True),
        (int | None, int, False),
        (int, str | int | None, True),
        (int | str, str | int | None, True),
        (Literal["a"], str, True),
        (Literal["a"], Literal["a", "b"], True),
        (str, Literal["a"], False),
        (tuple[int, int], tuple[int, ...], True),
        (tuple[int, ...], tuple[int, int], False),
        (tuple[int, str], Sequence[int], False),
        (Annotated[int, Field(gt=0)], int, True),
        (MappedOutput[Even], MappedOutput[Number], True),
        (MappedOutput[Number], MappedOutput[Even], False),
        (ObjectModel[bool], ObjectModel[int], True),
        (ObjectModel[str], ObjectModel[int], False),
    ],
)
def test_fitting(produced, expected, fitting):
    assert fits(produced, expected) is fitting


@pytest.mark.parametrize(
    ("build", "kind", "words"),
    [
        (lambda b: b, WorkflowDefinitionError, "no tasks"),
        (lambda b: b.add_task(Next).add_task(Next), WorkflowDefinitionError, "two tasks are named `next`"),
        (lambda b: b.add_task(Next).add_task(Double), WorkflowDefinitionError, "`next`, `double`.*result_task"),
        (lambda b: b.add_task(Next, depends_on="nxt"), WorkflowDefinitionError, "did you mean `next`"),
        (lambda b: b.add_task(Next, depends_on=Double), WorkflowDefinitionError, "add it first"),
        (lambda b: b.add_task(Next, depends_on=Next), CycleDetectedError, "`next` -> `next`"),
        (lambda b: b.add_task(Next).add_task(Add, depends_on={"left": Next}), IncompleteInputError, "`right`"),
        (lambda b: b.add_task(Next).add_task(Add, depends_on=Next), WorkflowDefinitionError, "Number.*Pair"),
        (lambda b: b.add_task(Next, config_fields=["m"]), WorkflowDefinitionError, "`m`"),
        (lambda b: b.add_task(Number), WorkflowDefinitionError, "not a subclass of Task"),
        (lambda b: b.add_task(Next, depends_on=Workflow.builder("x").task(Next)), WorkflowDefinitionError, "different"),
        (
            lambda b: b.add_task(Next, name="a").add_task(Next, name="b").add_task(Double, depends_on=Next),
            WorkflowDefinitionError,
            "ambiguous.*`a`, `b`",
        ),
    ],
)
def test_the_builder_refuses(build, kind, words):
    with pytest.raises(kind, match=words):
        build(Workflow.builder("wrong")).build()


@pytest.mark.parametrize(
    "options",
    [{"over": ""}, {"value_as": "k"}, {"value_as": ["a", "a"]}, {"error_mode": "x"}, {"max_concurrency": True}],
)
def test_a_wrong_map_is_a_value_error(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        TaskMap(**{"over": "items", "key_as": "k", "value_as": "v", **options})


def test_a_job_refuses_input_that_does_not_fit():
    with pytest.raises(WorkflowDefinitionError, match="takes Number, but the job's input is EmptyConfig"):
        Job(Workflow("chain", [Next]), EmptyConfig())
    with pytest.raises(WorkflowDefinitionError, match=r"item `b`.*valid integer"):
        run_map(Invert, {"a": 1, "b": "many"})


def test_events_of_a_map_that_fails_fast():
    recorder = Recorder()
    job = run_map(Invert, {"b": 4, "zero": 0, "a": 3}, [recorder])
    assert recorder.seen == [
        "job_start",
        "task_start each",
        "map_item_start each b",
        "map_item_complete each b",
        "map_item_start each zero",
        "map_item_fail each zero",
        "task_fail each",
        "job_fail",
    ]
    assert [(each.task_name, each.status) for each in job.mapped_item_results["each"]] == [
        ("each[b]", "completed"),
        ("each[zero]", "failed"),
    ]
    assert job.result is None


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


Pid = task(Keyed, Number, lambda given, _: time.sleep(given.n / 100) or Number(n=os.getpid()), "pid")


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


@pytest.mark.parametrize("at_once", [1, 2])
def test_an_item_that_times_out_fails_alone_but_the_deadline_ends_the_job(at_once):
    Limited = task(Keyed, Number, lambda given, _: time.sleep(given.n) or given, "limited", timeout_seconds=0.2)
    options = {"error_mode": "collect_all", "max_concurrency": at_once}
    errors = run_map(Limited, {"stuck": 30, "fine": 0}, **options).exception.errors
    assert {key: str(error) for key, error in errors.items()} == {"stuck": "each[stuck] timed out after 0.2s"}
    job = run_map(Pid, [3000] * 5, timeout=0.2, **options)
    assert (type(job.exception), job.error) == (TaskTimeoutError, "Job timed out after 0.2s")
    assert len(job.mapped_item_results["each"]) == at_once


def test_an_outer_limit_still_holds_after_an_inner_one_has_ended():
    Quick = task(Number, Number, lambda given, _: given, "quick", timeout_seconds=30)
    Stuck = task(Number, Number, lambda given, _: time.sleep(30), "stuck")
    Nested = Workflow("inner", [Quick, Stuck]).as_task()
    Nested.timeout_seconds = 0.2
    before = signal.getsignal(signal.SIGALRM)
    job = Workflow("outer", [Nested]).run(Number(n=1), timeout_seconds=30)
    assert isinstance(job.exception, WorkflowTaskError)
    assert (job.exception.inner_job.failed_task, job.exception.inner_job.error) == (
        "stuck",
        "inner timed out after 0.2s",
    )
    assert (signal.getsignal(signal.SIGALRM), signal.getitimer(signal.ITIMER_REAL)) == (before, (0, 0))


def test_a_task_cannot_swallow_the_deadline():
    def stubborn(given, _):
        try:
            time.sleep(30)
        except Exception:
            return given

    job = Workflow("late", [task(Number, Number, stubborn, "stubborn")]).run(Number(n=1), timeout_seconds=0.05)
    assert job.error == "Job timed out after 0.05s"


def test_a_nested_workflow_is_one_task_and_may_end_in_a_map():
    inner = Workflow.builder("inner")
    inner.map_task(Invert, over="items", key_as="key", value_as="n")
    Nested = inner.build().as_task(job_configuration=JobConfiguration({"invert": {"items": [1, 2]}}))
    recorder = Recorder()
    outer = Workflow.builder("outer").add_task(Nested).add_task(Sum, depends_on={"numbers": Nested}).build()
    assert outer.run(EmptyConfig(), hooks=[recorder]).result.n == 18
    assert [event for event in recorder.seen if "start" in event] == ["job_start", "task_start inner", "task_start sum"]


def test_a_workflow_with_two_open_roots_cannot_be_nested():
    builder = Workflow.builder("two")
    builder.task(Add, left=builder.task(Next), right=builder.task(Double))
    with pytest.raises(WorkflowDefinitionError, match="`double`, `next`"):
        builder.build().as_task()


def test_child_contexts_never_collide(tmp_path):
    parent = ExecutionContext("run", scratch_dir=tmp_path)
    pairs = [("t", "a/b"), ("t", "a_b"), ("t", ".."), ("t", "x" * 300), ("t", "x" * 301), ("t:a", "b"), ("t", "a:b")]
    children = [parent.child(task_name=name, item_key=key) for name, key in pairs]
    assert len({child.correlation_id for child in children}) == len({child.scratch_dir for child in children}) == 7
    assert all(child.scratch_dir.parent == tmp_path and len(child.scratch_dir.name) < 120 for child in children)
    children[0].register("shared", 1)
    assert (parent.resolve("shared"), children[1].parent_correlation_id) == (1, "run")


def test_built_in_hooks_and_one_that_raises(tmp_path, caplog):
    class Broken(BaseHook):
        def on_job_start(self, job):
            raise RuntimeError("no")

    timing = TimingHook()
    with caplog.at_level(logging.INFO), pytest.warns(HookError, match="Broken"):
        job = run_map(Invert, {"a/b": 4}, [Broken(), LoggingHook(), timing, ResultPersistenceHook(tmp_path)])
    assert job.status == "completed"
    assert "Map item completed: each[a/b]" in caplog.messages
    assert timing.job_duration >= timing.task_timings["each"] >= timing.mapped_item_timings["each"]["a/b"] > 0
    saved = {path.name: json.loads(path.read_text()) for path in tmp_path.iterdir()}
    assert saved == {"each.json": {"a/b": {"n": 3}}, "each[a%2Fb].json": {"n": 3}}


def test_mermaid_shows_a_map_as_one_node_and_no_value():
    builder = Workflow.builder("drawn")
    each = builder.map_task(Invert, over="items", key_as="key", value_as="n")
    total = builder.task(Sum, numbers=each)
    nested = builder.task(Workflow("inner", [Next, Double]).as_task(), depends_on=total)
    builder.task(Sum, name="end", numbers=collect(only=nested))
    drawn = builder.build().to_mermaid(job_configuration=JobConfiguration({"invert": {"items": {"hidden": 1}}}))
    lines = [line.strip() for line in drawn.splitlines()]
    assert {
        'invert["invert<br/>map over: items"]',
        "_job_config_ -.->|items| invert",
        'invert -->|"numbers: .root: dict[str, Number]"| sum',
        'subgraph inner["inner"]',
        "sum -->|Number| inner__next",
        "n_end -->|Number| _end_",
    } <= set(lines)
    assert '{{"collect numbers"}}' in drawn
    assert "hidden" not in drawn
