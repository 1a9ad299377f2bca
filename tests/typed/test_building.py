"""Building workflows in Python, and running them in this process."""

from typing import Generic, TypeVar

import pytest
from pydantic import BaseModel, Field

import horus_compile
from horus_compile import (
    CycleDetectedError,
    EmptyConfig,
    IncompleteInputError,
    Job,
    JobConfiguration,
    JobStateError,
    Runner,
    Task,
    TaskOutputTypeError,
    Workflow,
    WorkflowDefinitionError,
    collect,
)
from horus_compile.hooks import Hook, TimingHook

from .sample_tasks import Add, Double, Even, Invert, Next, Number, Recorder, Sum, run_map, task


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


def test_a_job_refuses_input_that_does_not_fit():
    with pytest.raises(WorkflowDefinitionError, match="takes Number, but the job's input is EmptyConfig"):
        Job(Workflow("chain", [Next]), EmptyConfig())
    with pytest.raises(WorkflowDefinitionError, match=r"item `b`.*valid integer"):
        run_map(Invert, {"a": 1, "b": "many"})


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
