"""The same commands on the DSL, on loops, and on both shapes of a typed plan."""

import json

import pytest
from commands.screening import ask, planned, reported, run, status
from scratch_project import task

SHOUTING = """\
workflow shouting
input words: folder = "words"
map shout(word in words) -> loud: folder {
    run "echo ${task.id} >> $TRACE; echo saying; tr a-z A-Z < $word > $loud/text"
}
task join(shout.loud) -> all: file {
    run "cat $loud/*/text > $all"
}
"""
TASKS = """\
import os

from pydantic import BaseModel

from horus_compile import Task


class Side(BaseModel):
    label: str
    side: int


class Area(BaseModel):
    area: int


class Areas(BaseModel):
    areas: dict[str, Area]


def note(line):
    with open(os.environ["TRACE"], "a") as trace:
        print(line, file=trace)


class Square(Task[Side, Area]):
    def run(self, input, ctx):
        note(f"square[{input.label}]")
        print("squaring", input.side)
        if input.side < 0:
            raise ValueError("a side cannot be negative")
        return Area(area=input.side**2)


class Total(Task[Areas, Area]):
    def run(self, input, ctx):
        note("total")
        return Area(area=sum(each.area for each in input.areas.values()))
"""
PLOTS = """\
workflow:
  name: plots
  tasks:
    - {task: plots.Square, name: square, map: {over: sides, key_as: label, value_as: side}}
    - {task: plots.Total, name: total, depends_on: {areas: square}}
runner: {one_process: %s}
"""
INPUT = "--input", "input.yaml"


def test_the_dsl(project):
    project.document = "wf.horus"
    project.write({"wf.horus": SHOUTING, "words/a b.txt": "a\n", "words/c.txt": "c\n"})
    assert list(planned(project)) == ["shout[a b.txt]", "shout[c.txt]", "join"]
    assert "2 slots" in ask(project, "graph", "wf.horus")
    run(project)
    assert run(project, "--force", "shout[a b]").ran == ["shout[a b.txt]"]
    assert status(project)["complete"] and ask(project, "logs", "c") == "saying\n"
    ask(project, "clean")
    assert project.names(".") == [".horus", "wf.horus", "words"]


def test_a_loop(project):
    body = task("", """echo round; echo '{"continue": true}' > $go""", outputs={"go": "go.json"})
    body = {key: value for key, value in body.items() if key not in ("id", "name")}
    project.define({"id": "refine", "loop": {"body": body, "until": "go", "max_iterations": 3}})
    assert "refine: from round 1" in ask(project, "plan", "wf.yaml")
    assert run(project).output.endswith(": 3 ran\n")
    assert run(project, "--force", "refine#2").ran == ["refine#2"]
    assert "3 rounds" in ask(project, "status") and ask(project, "logs", "refine#3") == "round\n"
    ask(project, "report")
    assert [unit["state"] for unit in reported(project).values()] == ["skipped", "ran", "skipped"]
    ask(project, "clean")
    assert project.names(".") == [".horus", "horus-report.html", "wf.yaml"]


@pytest.mark.parametrize("one_process", ["false", "true"])
@pytest.mark.slow
def test_a_typed_workflow_looks_the_same_in_both_shapes(project, one_process):
    def pending():
        units = json.loads(project.horus("plan", "wf.yaml", *INPUT, "--json").output)["units"]
        return {unit["id"]: unit["action"] for unit in units if unit["action"] != "skip"}

    def configure(**sides):
        project.write({"input.yaml": json.dumps({"square": {"sides": sides}})})

    project.write({"wf.yaml": PLOTS % one_process, "plots.py": TASKS})
    configure(north=2, south=-3)
    before = project.snapshot()
    assert pending() == dict.fromkeys(["square[north]", "square[south]", "total"], "run")
    graph = project.horus("graph", "wf.yaml", *INPUT).output
    assert "map over: sides<br/>2 slots" in graph and "north" not in graph and project.snapshot() == before

    assert ": 1 ran, 1 failed, 1 task not started" in run(project, *INPUT, fails=True).output
    assert [unit["id"] for unit in status(project)["failures"]] == ["square[south]"]
    assert "squaring -3" in ask(project, "logs", "--failed") and ask(project, "logs", "north") == "squaring 2\n"
    ask(project, "report")
    assert [unit["state"] for unit in reported(project).values()] == ["ran", "failed", "not run"]

    configure(north=2, south=3)
    assert pending() == {"square[south]": "run", "total": "run"}
    assert '"area": 13' in run(project, *INPUT).output
    assert [(each["id"], each["state"]) for each in status(project)["tasks"]] == [
        ("square", "complete"),
        ("total", "complete"),
    ]
    assert run(project, *INPUT, "--force", "square[north]").ran == ["square[north]"]
    ask(project, "clean", "total")
    assert not (project / "horus-out").exists()
    assert run(project, *INPUT).ran == ["total"]
    ask(project, "clean")
    assert run(project, *INPUT).ran == ["square[north]", "square[south]", "total"]

    configure(north=2, east=-1, south=4, west=5)
    assert run(project, *INPUT, fails=True).ran == ["square[east]"]
    ask(project, "report")
    assert {name: unit["state"] for name, unit in reported(project).items()} == {
        "square[north]": "skipped",
        "square[east]": "failed",
        **dict.fromkeys(["square[south]", "square[west]", "total"], "not run"),
    }


@pytest.mark.slow
def test_a_typed_run_up_to_a_task_prints_no_older_result(project):
    project.write({"wf.yaml": PLOTS % "false", "plots.py": TASKS, "input.yaml": "square: {sides: {a: 2}}"})
    assert '"area": 4' in run(project, *INPUT).output
    run(project, *INPUT)
    assert "area" not in run(project, *INPUT, "square").output
    project.write({"wf.yaml": PLOTS % "true"})
    assert "run in one process" in run(project, *INPUT, "square", fails=True).output
