"""Reading typed documents: what is refused, and where."""

import pytest

from horus_compile import ConfigLoadError, WorkflowLookupError, load_registered_workflow, load_workflow_from_yaml

from .sample_entries import MAP, TOTAL

FIRST = "task: tasks.Double, name: first"


def test_all_mistakes_come_together_each_at_its_line(typed):
    typed.tasks(
        MAP % ", error_mode: onward", "task: tasks.Summ, name: lost", FIRST, "task: tasks.Sum, depends_on: first"
    )
    typed.write({"input.yaml": "first:\n  n: seven\nfrist: {}\n"})
    lines = typed.refusal().splitlines()
    places = [line.strip().removeprefix("--> ").rpartition(":")[0] for line in lines if "-->" in line]
    assert places == ["input.yaml:2", "input.yaml:3", "wf.yaml:4", "wf.yaml:5", "wf.yaml:7"]
    assert "hint: did you mean `Sum`?" in lines
    assert "error: `first` gives Number, but task `Sum` takes Numbers" in lines


@pytest.mark.parametrize(
    ("entries", "values", "words"),
    [
        ([MAP % ""], {"each": {"item": {}}}, ["`each`", "`items`", "did you mean `item`"]),
        ([MAP % ""], {"each": {"items": {1: 1}}}, ["item `1`", "in quotes", "wf.yaml"]),
        ([MAP % ""], {"each": {"items": {}, "key": "x"}}, ["`key`", "`key_as`"]),
        ([MAP % ", max_concurency: 2"], {"each": {"items": {}}}, ["did you mean `max_concurrency`"]),
        ([FIRST, "task: tasks.Double, depend_on: first"], {"first": {"n": 1}}, ["did you mean `depends_on`"]),
        ([FIRST, "task: tasks.Negate, depends_on: [first]"], {"first": {"n": 1}}, ["`[task, field]`"]),
        ([FIRST, "task: tasks.Sum, depends_on: {numbers: {gather: []}}"], {"first": {"n": 1}}, ["gather", "collect"]),
        (["task: tasks.Double", "task: tasks.Negate, depends_on: Double"], {}, ["write `tasks.Double`"]),
        ([FIRST, MAP.replace("items", "first") % ""], {"first": {"n": 1}}, ["`first`", "not a dict or a list"]),
        ([f"{FIRST}, depends_on: b", "task: tasks.Double, name: b, depends_on: first"], {}, ["`first` -> `b`"]),
        ([MAP % "", "task: tasks.Double, depends_on: each"], {"each": {"items": {}}, "Double": {"n": 1}}, ["merged"]),
        ([FIRST, "task: tasks.Double, depends_on: [first, n]"], {"first": {"n": 1}, "Double": {"n": 1}}, ["merged"]),
        (
            [FIRST, "task: tasks.Sum, depends_on: {numbers: {collect: {a: first}}}"],
            {"first": {"n": 1}, "Sum": {"numbers": {}}},
            ["`numbers`", "collected and configured"],
        ),
        (["task: tasks.Task"], {}, ["does not declare", "does not define `run`"]),
        (["task: tasks.Negate, name: each, map: {over: x}"], {}, ["`key_as` is missing (in task `each`)"]),
        (["task: Double"], {}, ["`module.Class`"]),
        (["workflow: gone.yaml"], {}, ["gone.yaml"]),
        (["workflow: wf.yaml"], {}, ["contains itself"]),
        (["name: bare"], {}, ["`bare`", "exactly one of `task` and `workflow`"]),
        ([f"{FIRST}, workflow_input: input.yaml"], {}, ["`workflow_input`"]),
    ],
)
def test_refusals(typed, entries, values, words):
    typed.tasks(*entries)
    typed.inputs(**values)
    refusal = typed.refusal()
    assert [word for word in words if word not in refusal] == [], refusal


@pytest.mark.parametrize(
    "text",
    ["workflow:", "workflow: 3", "workflow: {name: x, tasks: []}", "workflow: {name: x, tasks: [3, null, []]}"]
    + [
        f"workflow: {{name: x, tasks: [{{task: tasks.Negate, {odd}}}]}}"
        for odd in ("map: 1", "map: {}", "depends_on: 1")
    ]
    + [
        f"workflow: {{name: x, tasks: [{{task: tasks.Double}}]}}\n{odd}"
        for odd in ("runner: 1", "runner: {hooks: [1]}")
    ],
)
def test_a_malformed_document_is_refused_at_a_line(typed, text):
    typed.write({"wf.yaml": text})
    assert "--> wf.yaml:" in typed.refusal()


def test_a_mistake_in_a_nested_document_names_both(typed):
    typed.write({"parts/inner.yaml": "workflow: {name: inner, tasks: [{task: tasks.Nothing}]}"})
    typed.tasks("workflow: parts/inner.yaml", "task: tasks.Double")
    refusal = typed.refusal()
    assert (refusal.count("error:"), "parts/inner.yaml:1" in refusal, "wf.yaml" in refusal) == (1, True, True)


def test_hooks_are_checked_but_not_built(typed):
    typed.code("""
        class Loud(BaseHook):
            def __init__(self, volume):
                raise AssertionError("built")
    """)
    typed.inputs(first={"n": 1})
    typed.tasks(FIRST, runner={"hooks": [{"hook": "tasks.Loud", "params": {"volume": 11}}]})
    assert "it has hooks" in typed.checked().notes[0]
    typed.tasks(FIRST, runner={"hooks": [{"hook": "taskmaestro.hooks.BaseHook", "params": {"volume": 11}}]})
    assert "volume" in typed.refusal()


def test_a_value_that_the_models_own_validator_converts_is_not_refused(typed):
    typed.code("""
        from pydantic import field_validator

        class Length(Number):
            @field_validator("n", mode="before")
            @classmethod
            def without_unit(cls, text):
                return text.removesuffix("cm")

        class Measure(Task[Length, Number]):
            def run(self, input, ctx):
                return input
    """)
    typed.tasks("task: tasks.Measure")
    typed.inputs(Measure={"n": "5cm"})
    with typed.afresh():
        assert load_workflow_from_yaml("wf.yaml", "input.yaml").run().result.n == 5


def test_loading_in_process_remembers_nothing_and_raises_the_librarys_errors(typed, monkeypatch):
    monkeypatch.setenv("TRACE", str(typed.trace))
    typed.tasks(MAP % "", TOTAL, context={"correlation_id": "mine"})
    typed.write({"input.yaml": "\ufeffeach:\r\n  items: {<<: {a: 1}, b: 2}\r\ntotal:\r\n"})
    for _ in range(2):
        with typed.afresh():
            loaded = load_workflow_from_yaml("wf.yaml", "input.yaml")
        assert (loaded.run().result.n, loaded.context.correlation_id) == (-3, "mine")
    assert typed.traced() == ["a", "b", "total"] * 2
    assert typed.names(".") == ["input.yaml", "tasks.py", "wf.yaml"]
    with typed.afresh(), pytest.raises(ConfigLoadError, match=r"gone\.yaml"):
        load_workflow_from_yaml("wf.yaml", "gone.yaml")
    with typed.afresh(), pytest.raises(WorkflowLookupError, match="nobody"):
        load_registered_workflow("nobody", "input.yaml")


def test_two_documents_may_each_have_a_module_of_one_name(typed):
    make = "from tasks import *\nclass Make(Task[EmptyConfig, Number]):\n    def run(self, *_): return Number(n=%d)"
    with typed.afresh():
        for n in 1, 2:
            document = "workflow: {name: w, tasks: [{task: steps.Make}]}"
            typed.write({f"{n}/tasks.py": typed.read("tasks.py"), f"{n}/steps.py": make % n, f"{n}/wf.yaml": document})
            assert load_workflow_from_yaml(f"{n}/wf.yaml").run().result.n == n


def test_a_configured_file_may_be_one_that_an_earlier_task_makes(typed):
    typed.code("""
        class Reading(Number):
            path: __import__("pydantic").FilePath

        class Read(Task[Reading, Number]):
            def run(self, input, ctx): ...
    """)
    typed.tasks(FIRST, "task: tasks.Read")
    typed.inputs(first={"n": 1}, Read={"path": "not-yet.txt"})
    assert [task.id for task in typed.checked().tasks] == ["first", "Read", "result"]


def test_nested_workflows_that_multiply_are_refused(typed):
    twice = "workflow: {name: w, tasks: [{workflow: %d.yaml, name: a}, {workflow: %d.yaml, name: b}]}"
    typed.write({f"{depth}.yaml": twice % (depth + 1, depth + 1) for depth in range(40)})
    typed.write({"40.yaml": "workflow: {name: w, tasks: [{task: tasks.Double}]}"})
    typed.tasks("workflow: 0.yaml")
    assert "past the limit of 20,000 tasks" in typed.refusal()
