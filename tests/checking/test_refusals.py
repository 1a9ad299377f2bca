"""Mistakes are caught before anything runs, all at once, each at its place."""

import pytest
from scratch_project import edge, over, task

BAKE = task("bake", "echo > $loaf", outputs={"loaf": "out/loaf"})
SLICE = task("slice", "cp $bread $toast", {"bread": "in"}, {"toast": "out/toast"})


def a_map(inputs=None, outputs=None, **more):
    more.setdefault("over", over("stones"))
    return task(
        "polish", more.pop("command", "true"), inputs or {"stones": "stones/"}, outputs or {"gems": "gems/"}, **more
    )


def sheet(**columns):
    return {"stones": {"kind": "table", "columns": columns}}


def value(kind, value, **limits):
    return {"artifacts": [{"kind": kind, "id": "knob", "path": "knob", "value": value, **limits}]}


CASES = {
    "unknown source": ([BAKE, SLICE], {"edges": [edge("bkae", "slice")]}, "no task `bkae`", "did you mean `bake`?"),
    "unknown output": ([BAKE, SLICE], {"edges": [edge("bake.laof", "slice.bread")]}, "no output `laof`", "`loaf`?"),
    "unknown input": ([BAKE, SLICE], {"edges": [edge("bake.loaf", "slice.bred")]}, "no input `bred`", "`bread`?"),
    "unknown root": ([SLICE], {"edges": [edge("artifact-flour.flour", "slice.bread")]}, "no root `flour`"),
    "one port": ([BAKE, SLICE], {"edges": [edge("bake", "slice", source_output="loaf")]}, "only one of its ports"),
    "two feeds": ([BAKE, SLICE], {"edges": [edge("bake.loaf", "slice.bread")] * 2}, "two edges feed"),
    "cycle": ([BAKE, SLICE], {"edges": [edge("bake", "slice"), edge("slice", "bake")]}, "wait for each other"),
    "self cycle": ([BAKE], {"edges": [edge("bake", "bake")]}, "bake -> bake"),
    "cycle through paths": (
        [task("a", "", {"x": "x"}, {"y": "y"}), task("b", "", {"y": "y"}, {"x": "x"})],
        {},
        "this is a cycle",
    ),
    "repeated task": ([BAKE, BAKE], {}, "two tasks are called `bake`"),
    "reserved id": ([task("t", "", {"task": "x"})], {}, "reserved"),
    "file into folder": (
        [BAKE, a_map()],
        {"edges": [edge("bake.loaf", "polish.stones")]},
        "is a file",
        "takes a folder",
    ),
    "unordered writers": ([BAKE, task("roast", "", outputs={"x": "./out//loaf"})], {}, "`bake` and `roast` both write"),
    "one path twice": ([task("t", "", outputs={"a": "x", "b": "./x"})], {}, "are both at `x`"),
    "output on the document": ([task("t", "", outputs={"a": "wf.yaml"})], {}, "take the place of the document"),
    "value on an output": ([task("t", "", outputs={"a": "knob"})], value("number", 1), "and so is `a`"),
    "map without input": ([a_map(over=over("stone"))], {}, "no input `stone`", "did you mean `stones`?"),
    "map over a file": ([a_map({"stones": "stones"})], {}, "cannot go over `stones`"),
    "item name taken": ([a_map(over=over("stones", "gems"))], {}, "calls its item `gems`"),
    "map into a file": ([a_map(outputs={"gems": "gems"})], {}, "must be a folder"),
    "map with two outputs": ([a_map(outputs={"a": "a/", "b": "b/"})], {}, "exactly one output"),
    "map onto its input": ([a_map({"stones": "gems/"})], {}, "is also its output"),
    "two maps in one folder": (
        [a_map(), a_map() | {"id": "again"}],
        {"edges": [edge("polish", "again")]},
        "both keep their slots",
    ),
    "map into the home": ([a_map(outputs={"gems": "./"})], {}, "take the place of the document"),
    "folder keyed by field": ([a_map(over=over("stones", key="stm"))], {}, "did you mean `stem`?"),
    "misspelled column": (
        [a_map(sheet(carat="int"), command="echo ${item.carrat}")],
        {},
        "no column `carrat`",
        "`carat`?",
    ),
    "misspelled key column": ([a_map(sheet(carat="int"), over=over("stones", key="karat"))], {}, "no column `karat`"),
    "bad timeout": ([task("t", "", timeout="soon")], {}, "not a length of time"),
    "key like a tag": ([BAKE], {"horus_workflow": 1}, "unknown key `horus_workflow`"),
    "unknown policy": ([BAKE], {"failure_policy": "contine"}, "did you mean `continue`?"),
    "unknown unfingerprinted": ([task("t", "", {"raw": "x"}, unfingerprinted_inputs=["rwa"])], {}, "no input `rwa`"),
    "wrong executor": ([BAKE | {"executor": {"kind": "python"}}], {}, "cannot run a `command` runtime"),
    "ssh": ([BAKE | {"target": {"kind": "ssh", "host": "h"}}], {}, "`ssh` target", "slurm"),
    "too large": ([], value("number", 7, max=5), "above its maximum of 5"),
    "off step": ([], value("number", 0.35, min=0.1, step=0.1), "not a step of 0.1"),
    "no option": ([], value("choice", "c", options=[{"value": "a"}]), "not among its options"),
    "pattern": ([], value("string", "abc1", pattern="[a-z]+"), "does not match"),
    "broken pattern": ([], value("string", "a", pattern="("), "no regular expression"),
    "too few": ([], value("list", [1], min_items=2), "needs at least 2"),
    "not unique": ([], value("list", [1, 1], unique=True), "an element twice"),
}


@pytest.mark.parametrize("case", CASES)
def test_is_refused_once_at_a_line(project, case):
    tasks, more, *words = CASES[case]
    project.define(*tasks, **more)
    message = project.refusal()
    assert message.count("error:") == 1 and "--> wf.yaml:" in message and "^" in message, message
    assert all(word in message for word in words), message


def test_independent_mistakes_come_together(project):
    project.write(
        {
            "wf.yaml": """\
kind: horus_workflow
name: two
tasks:
  - {kind: horus_task, id: a, name: a, runtime: {kind: command, command: x}, executor: {kind: shell}, retires: 1}
  - {kind: horus_task, id: b, name: b, runtime: {kind: command, command: x}, executor: {kind: shell}}
edges:
  - {source: a, target: bb}
"""
        }
    )
    result = project.horus("check", "wf.yaml", fails=True)
    assert result.status == 2
    assert result.output.splitlines()[:2] == ["error: unknown key `retires` (in `a`)", " --> wf.yaml:4:103"]
    assert result.output.endswith(
        "error: there is no task `bb`\n"
        " --> wf.yaml:7:25\n"
        "7 |   - {source: a, target: bb}\n"
        "  |                         ^^\n"
        "hint: did you mean `b`?\n"
    )
    assert project.names(".") == ["wf.yaml"]


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 8}]\n" for n in range(1, 30))
DEEP_BY_ALIAS = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b"- a", "must be a mapping", id="list"),
        pytest.param(b"a: [1", "not valid YAML", id="unclosed"),
        pytest.param(b"a:\n\tb: 1", "not tabs", id="tab"),
        pytest.param(b"a: 2026-13-45", "put it in quotes", id="date"),
        pytest.param(b"a: !!python/object:os.system x", "not valid YAML", id="tag"),
        pytest.param(b"name: caf\xe9", "not UTF-8", id="latin-1"),
        pytest.param(b"name: a\nname: b", "written twice", id="repeated key"),
        pytest.param(b"a: &a [*a]", "no finished anchor", id="recursive"),
        pytest.param(b"[" * 500 + b"]" * 500, "nested deeper than the limit", id="deep"),
        pytest.param(DEEP_BY_ALIAS.encode(), "nested deeper than the limit", id="deep by alias"),
        pytest.param(BOMB.encode(), "past the limit", id="bomb"),
    ],
)
def test_text_that_is_no_document(project, text, cause):
    project.write({"wf.yaml": text})
    assert cause in project.refusal()


def test_a_huge_document_is_refused_unread(project):
    with (project / "wf.yaml").open("w") as file:
        file.truncate(2**34)
    assert "larger than the limit" in project.refusal()


def test_a_missing_document(project):
    assert "cannot read `wf.yaml`: No such file" in project.refusal()


def test_bom_and_crlf_change_nothing(project):
    project.define(BAKE)
    project.run()
    project.write({"wf.yaml": b"\xef\xbb\xbf" + project.read("wf.yaml").replace("\n", "\r\n").encode()})
    assert project.run().ran == []


@pytest.mark.parametrize(
    "keys, hint",
    [
        ("tasks: [{kind: horus_task, target: {ref: far, knid: 1}}]", "did you mean `kind`?"),
        ("tasks: [{id: s, sub: {name: n, artifacts: [{kind: boolean, on: {lable: x}}]}}]", "did you mean `label`?"),
        ("targets: {1.5: {kind: local, other: 1}}", "unknown key `other`"),
    ],
)
def test_an_unknown_key_is_explained_wherever_it_stands(project, keys, hint):
    project.write({"wf.yaml": f"kind: horus_workflow\nname: w\n{keys}\n"})
    assert hint in project.refusal()
