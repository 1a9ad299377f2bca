"""`python_function` bodies."""

import json
import pickle

import pytest
from blocks import loop
from scratch_project import edge, over, ports, task

NOTE = """\
import os

def note(task):
    with open(os.environ["TRACE"], "a") as trace:
        print(task.id, file=trace)

"""


def call(id, func, inputs=None, outputs=None, **more):
    body = {"runtime": {"kind": "python_function", "func": func}, "executor": {"kind": "python_function"}}
    return task(id, "", inputs, outputs, **body, **more)


def run(project, fails=False):
    """In a new process each time, which sees the modules as they now are."""
    return project.horus("run", project.document, "--engine", project.engine, fails=fails)


def test_artifacts_read_and_write_by_their_kind(on_both):
    code = """
def make(task, n, rows, parts, bag, total, text, copy, unused=5):
    note(task)
    bag.write({n.read(), *rows.read()})
    total.write(n.value + unused)
    text.write((parts.read() / "a").read_text() + parts.path.name)
    copy.write(parts.path)

async def use(**given):
    given["o"].write({"total": given["total"].read(), "names": sorted(given)})
"""
    on_both.write({"kinds.py": NOTE + code, "rows.json": "[1]", "parts/a": "é"})
    number = {"kind": "number"}
    outputs = {"bag": {"kind": "pickle"}, "total": number, "text": "text", "copy": "copy/"}
    on_both.define(
        call("make", "kinds:make", {"n": number, "rows": "rows.json", "parts": "parts/"}, outputs),
        call("use", "kinds:use", {"total": number}, {"o": "o.json"}),
        artifacts=ports({"n": number | {"value": 2}}),
        edges=[edge("artifact-n.n", "make.n"), edge("make.total", "use.total")],
    )
    assert on_both.run().ran == ["make"]
    assert pickle.loads((on_both / "bag").read_bytes()) == {1, 2}
    assert (on_both.read("text"), on_both.read("copy/a")) == ("éparts", "é")
    assert json.loads(on_both.read("o.json")) == {"total": 7, "names": ["o", "task", "total"]}
    assert "__pycache__" not in on_both.names(".")


@pytest.mark.slow
def test_an_edit_of_the_code_or_of_what_it_imports_reruns_it(project):
    body = "from words import WORD\n\ndef f(task, o):\n    note(task)\n    o.write(WORD)\n"
    project.write({"steps.py": NOTE + body, "words.py": "WORD = 'a'", "other.py": ""})
    project.define(call("t", "steps:f", outputs={"o": "o"}))
    assert run(project).ran == ["t"]
    project.write({"other.py": "x = 1"})
    assert run(project).ran == []
    project.write({"words.py": "from other import WORD", "other.py": "WORD = 'b'"})
    assert (run(project).ran, project.read("o")) == (["t"], "b")
    project.write({"other.py": "WORD = 'c'"})
    assert (run(project).ran, project.read("o")) == (["t"], "c")


@pytest.mark.parametrize("more, reran", [("", ["m[1]"]), (", all", ["m[0]", "m[1]"]), (", **_", ["m[0]", "m[1]"])])
@pytest.mark.slow
def test_a_slot_depends_on_the_collection_only_if_the_function_takes_it(project, more, reran):
    body = f"""
def f(task, item, o{more}):
    note(task)
    (o.path / "r").write_text(f"{{item.read()['x']}} {{len(task.inputs)}}")
"""
    project.write({"steps.py": NOTE + body, "all.json": '[{"x": 1}, {"x": 2}]'})
    project.define(call("m", "steps:f", {"all": "all.json"}, {"o": "out/"}, over=over("all")))
    run(project)
    project.write({"all.json": '[{"x": 1}, {"x": 3}]'})
    assert run(project).ran == reran
    assert project.read("out/1/r") == ("3 2" if more else "3 1")


def test_a_function_as_a_loops_body(project):
    project.write({"rounds.py": "def f(n, got, go):\n got.write(n.read())\n go.write({'continue': n.read() == '0'})"})
    entry = loop("l")
    entry["loop"]["body"] = call("", "rounds:f", {"n": "n"}, {"got": "got", "go": "go.json"})
    project.define(entry)
    project.run()
    assert (project.names("l.iter"), project.read("l.iter/2/got")) == (["1", "2"], "1")


def test_an_exception_fails_the_task_and_is_shown(project):
    project.write({"raises.py": "def f():\n    raise ValueError('no good')\n"})
    project.define(call("t", "raises:f"))
    assert "ValueError: no good" in project.run(fails=True).output


@pytest.mark.parametrize(
    "func, message",
    [
        ("faulty", "write it as `module:name`"),
        ("absent:f", "No module named 'absent'"),
        ("faulty:scroe", "did you mean `score`?"),
        ("faulty:NUMBER", "is no function"),
        ("faulty:score", "takes `otu`, and `t` has no artifact of that id"),
        ("explodes:f", "ZeroDivisionError"),
    ],
)
def test_mistakes_are_found_when_compiling(project, func, message):
    project.write({"faulty.py": "NUMBER = 1\ndef score(otu): pass", "explodes.py": "1 / 0"})
    project.define(call("t", func, outputs={"out": "o"}))
    refusal = project.refusal()
    assert message in refusal and refusal.count("error:") == 1 and "wf.yaml:" in refusal
