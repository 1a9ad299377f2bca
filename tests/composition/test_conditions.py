"""Edges that are live only if the data says so."""

import json

import pytest
from blocks import when
from scratch_project import edge, over, task

FACTS = {"n": 3, "zero": 0, "none": None, "name": "abc", "tags": ["x", 1], "deep": {"er": True}}
HOLD = [
    (None, "truthy", None), ("n", "truthy", None), ("deep.er", "truthy", None), ("zero", "exists", None),
    ("missing", "eq", None), ("n", "eq", 3.0), ("n", "ne", "3"), ("n", "lt", 4), ("n", "le", 3), ("name", "gt", "a"),
    ("n", "ge", 3), ("n", "in", [3]), ("none", "not_in", [3]), ("tags", "contains", "x"), ("name", "contains", "bc"),
]  # fmt: skip
DO_NOT = [
    ("zero", "truthy", None), ("none", "exists", None), ("tags.0", "truthy", None), ("n.deeper", "exists", None),
    ("n", "gt", 3), ("n", "lt", 3), ("n", "not_in", [3]), ("deep", "contains", "x"),
]  # fmt: skip


def ask(project, content):
    project.write({"given": content})
    return task("ask", "cp $i $o", {"i": "given"}, {"o": "o.json"})


def test_every_operator(project):
    cases = {f"yes{i}": case for i, case in enumerate(HOLD)} | {f"no{i}": case for i, case in enumerate(DO_NOT)}
    edges = [
        edge("ask", name, condition=when("o", key=key, op=op, value=value)) for name, (key, op, value) in cases.items()
    ]
    project.define(ask(project, json.dumps(FACTS)), *(task(name, "true") for name in cases), edges=edges)
    assert project.run().ran == sorted(["ask", *(name for name in cases if name.startswith("yes"))])


def test_a_text_that_a_task_writes_is_read_as_json_where_it_is_that(project):
    cases = {
        "word": ("yes", {"op": "eq", "value": "yes"}),
        "quoted": ('"yes"', {"op": "eq", "value": "yes"}),
        "number": ("2", {"op": "eq", "value": 2}),
        "numeral": ("2", {"op": "in", "value": ["2"]}),
        "object": ('{"a": 1}', {"key": "a"}),
        "false": ("false", {}),
    }
    outputs = {f"o_{name}": {"kind": "string"} for name in cases}
    writes = "\n".join(f"echo '{text}' > ${{o_{name}.path}}" for name, (text, _) in cases.items())
    edges = [edge("ask", name, condition=when(f"o_{name}", **test)) for name, (_, test) in cases.items()]
    project.define(task("ask", writes, outputs=outputs), *(task(name, "true") for name in cases), edges=edges)
    assert project.run().ran == sorted({"ask", *cases} - {"false"})


def test_branches_switch_and_a_join_runs_after_either(on_both):
    on_both.write({"in/a": "a"})
    tasks = [
        task("each", "cp $item $o/f", {"all": "in/"}, {"o": "each/"}, over=over("all")),
        task("then", "true"),
        task("other", "touch $o", outputs={"o": "other"}),
        task("join", "true"),
    ]
    edges = [edge("ask", "each", condition=when("o")), edge("ask", "other", condition=when("o", op="eq", value=False))]
    edges += [edge("each", "then"), edge("then", "join"), edge("other", "join")]
    on_both.define(ask(on_both, "true"), *tasks, edges=edges)
    assert on_both.run().trace == ["ask", "each[0]", "then", "join"]
    on_both.write({"given": "false"})
    assert on_both.run().trace == ["ask", "other", "join"]
    assert on_both.read("each/0/f") == "a"


def test_a_file_from_a_task_that_is_left_out_fails_even_if_an_old_one_is_there(project):
    tasks = [task("make", "touch $o", outputs={"o": "made"}), task("use", "true", {"i": "i"})]
    edges = [edge("ask", "make", condition=when("o")), edge("make.o", "use.i"), edge("ask", "use")]
    project.define(ask(project, "true"), *tasks, edges=edges)
    project.run()
    project.write({"given": "false"})
    result = project.run(fails=True)
    assert result.ran == ["ask"] and "which a condition left out" in result.output


def test_a_condition_can_read_a_third_task(project):
    third = task("ask", "sleep 0.2; echo 0 > $o", outputs={"o": "o.json"})
    edges = [edge("a", "b", condition=when("o", source_task="ask"))]
    project.define(task("a", "true"), task("b", "true"), third, edges=edges)
    assert project.run().ran == ["a", "ask"]


@pytest.mark.parametrize("content, message", [("{oops", "is not JSON"), ("{}", "`n` is null")])
def test_a_condition_that_cannot_be_told_fails_the_run(project, content, message):
    edges = [edge("ask", "b", condition=when("o", key="n", op="gt", value=1))]
    project.define(ask(project, content), task("b", "true"), edges=edges)
    result = project.run(fails=True)
    assert result.ran == ["ask"] and message in result.output


def test_a_function_decides(project):
    project.write({"gates.py": "def is_big(facts):\n    print('looking')\n    return facts['n'] > 2\n"})
    edges = [edge("ask", "b", condition={"kind": "python", "ref": "gates:is_big", "source_output": "o"})]
    for content, ran in [('{"n": 1}', ["ask"]), ('{"n": 3}', ["ask", "b"])]:
        project.define(ask(project, content), task("b", "true"), edges=edges)
        assert project.run().ran == ran
    project.write({"given": "{}"})
    assert "KeyError: 'n'" in project.run(fails=True).output


@pytest.mark.parametrize(
    "condition, message",
    [
        (when(), "names no output to read"),
        (when("p"), "has no output `p`"),
        (when("o", op="in", value=3), "needs a list"),
        (when("o", op="gte"), "did you mean"),
        ({"kind": "python", "ref": "nowhere:f", "source_output": "o"}, "No module named 'nowhere'"),
        ({"kind": "python", "ref": "os:getcwd", "source_output": "o"}, "must take one argument"),
    ],
)
def test_mistakes(project, condition, message):
    project.define(ask(project, "1"), task("b", "true"), edges=[edge("ask", "b", condition=condition)])
    refusal = project.refusal()
    assert message in refusal and refusal.count("error:") == 1
