"""`--set NAME=VALUE`."""

from contextlib import chdir

import pytest
from scratch_project import edge, task

from horus_compile.api import Document, Refused, check_workflow


def test_only_what_reads_the_value_reruns(written):
    project = written(
        """
input text: file = "one"
param n: int = 1
task a(n) -> out: file = "a" { run "echo a >> $TRACE; echo $n > $out" }
task b(text) -> out: file = "b" { run "echo b >> $TRACE; cp $text $out" }
""",
        {"one": "1", "two": "2"},
    )

    def run(*settings):
        project.horus("compile", "wf.horus", "-o", "Makefile", *(f"--set={setting}" for setting in settings))
        return project.call("make").ran

    assert [run(), run("n=1"), run("n=5"), run("n=5", "text=two")] == [["a", "b"], [], ["a"], ["b"]]
    assert (project.read("a"), project.read("b")) == ("5\n", "2")


@pytest.mark.parametrize(
    ("declared", "typed", "value"),
    [
        ('str = ""', "a=b c", "a=b c"),
        ("int", "-3", -3),
        ("float = 1", "1e-3", 0.001),
        ("bool = true", "No", False),
        ("choice(1, 2) = 1", "2", 2),
        ("list = [1]", "2, 3.5", (2, 3.5)),
        ('list = ["a"]', "007,b", ("007", "b")),
        ("list = []", '[1, "b"]', (1, "b")),
        ('multichoice("a", "b") = []', "b,a", ("a", "b")),
    ],
)
def test_values_take_their_types(written, declared, typed, value):
    document = Document(written(f"param x: {declared}") / "wf.horus", settings={"x": typed})
    assert repr(check_workflow(document).roots[0].value) == repr(value)


@pytest.mark.parametrize(
    ("declared", "setting", "says"),
    [
        ("param x: int = 1", "x=1.5", "`x` must be a whole number"),
        ("param x: float = 1", "x=nan", "`x` must be a number"),
        ("param x: bool = true", "x=maybe", "true or false"),
        ("param x: int = 1 [max 3]", "x=4", "above its maximum of 3"),
        ("param x: list = [] [max 3]", "x=1,4", "above its maximum of 3"),
        ("param x: list = [1]", "x=a", "a list of numbers"),
        ('input x: file = "a"', "x=", "`x` must be a path"),
        ("param size: int = 1", "sise=1", "did you mean `size`?"),
    ],
)
def test_a_wrong_setting_is_refused(written, declared, setting, says):
    with pytest.raises(Refused) as refused:
        check_workflow(Document(written(declared) / "wf.horus", settings=dict([setting.split("=")])))
    assert says in str(refused.value)


def test_a_path_starts_where_it_was_typed(written):
    project = written("input x: file", {"data/here": ""})
    with chdir(project / "data"):
        assert check_workflow(Document("../wf.horus", settings={"x": "here"})).roots[0].path == "data/here"


def test_it_sets_the_roots_of_yaml(project):
    roots = [{"kind": "number", "id": "n", "path": "n.json", "value": 1}]
    show = task("show", "echo $n > $out", {"n": {"kind": "number"}}, {"out": "out"})
    project.define(show, artifacts=roots, edges=[edge("artifact-n.n", "show.n")])
    project.horus("compile", "wf.yaml", "-o", "Makefile", "--set", "n=2.5")
    project.call("make")
    assert project.read("out") == "2.5\n"
