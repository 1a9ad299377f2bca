"""Documents in the form in which the original saves them, before a run and after."""

from blocks import loop
from scratch_project import edge, over, ports, task, workflow

STATE = {"status": "completed", "runs": 1, "error": None, "definition_id": None, "resources": None, "secrets": {}}
DUMMY = {"runtime": {"kind": "command", "command": "true"}, "executor": {"kind": "shell"}, **STATE}


def test_a_subworkflow_with_the_tasks_that_a_run_inlined(project):
    inner = task("t", "cp $i $o", {"i": "i"}, {"o": "o"}, **STATE)
    body = workflow(inner, artifacts=ports({"i": "i"}), edges=[edge("artifact-i.i", "t.i")], status="idle")
    dummies = {"inputs": ports({"i": "c.i.port"}), "outputs": ports({"o": "c.o.port"})}
    project.define(
        task("make", "echo hi > $o", outputs={"o": "made"}),
        {"kind": "subworkflow", "id": "c", "name": "c", "body": body, "max_depth": 10, **dummies, **DUMMY},
        task("use", "cp $i $o", {"i": "i"}, {"o": "used"}),
        inner | {"id": "c/t"},
        edges=[
            edge("make.o", "c.i", transfer=False),
            edge("c.o", "use.i", transfer=False),
            edge("make.o", "c/t.i"),
            edge("c/t.o", "use.i"),
        ],
    )
    assert project.run().trace == ["make", "c/t", "use"]
    assert project.read("used") == "hi\n"


def test_a_loop_with_its_rounds_and_controllers(project):
    project.write({"top.txt": "1"})
    block = loop("l")["loop"]
    saved = {"kind": "loop_controller", "loop_id": "l", "body_template": block["body"], "signal_output": "go", **DUMMY}
    saved |= {"max_iterations": 5, "index_input": "n", "outputs": ports({"l.fanout": "l.fanout.marker"})}
    project.define(
        saved | {"id": "l", "iteration": 0},
        block["body"] | {"id": "l#1", "name": "l#1"},
        saved | {"id": "l~1", "iteration": 1},
        task("after", "true"),
        edges=[edge("l#1", "l~1"), edge("l.x", "after.marker", transfer=False) | {"source_output": "l.fanout"}],
    )
    assert project.run().trace == ["l#1", "l#2", "after"]


def test_a_map_with_its_clones(project):
    project.write({"in/a": "a"})
    each = task("m", "cp $item $o/f", {"all": "in/"}, {"o": "out/"}, over={"input_id": "all", "item_id": "item"})
    clone = task("m[0]", "false", outputs={"o": "out/0/"}, **STATE)
    project.define(each, clone, edges=[edge("m", "m[0]", transfer=False)])
    assert project.run().ran == ["m[0]"]
    project.define(each | {"over": over("all")})
    assert project.run().ran == []


def test_a_boolean_saved_as_its_stand_in(project):
    switch = {"kind": "boolean", "on": {"value": "no", "label": None}, "off": {"value": "", "label": None}}
    flags = {"a": switch | {"value": "no"}, "b": switch | {"value": ""}}
    project.define(task("t", "printf '<%s>' $a $b > $o", flags, {"o": "o"}))
    project.run()
    assert project.read("o") == "<no><>"


def test_numbers_in_quotes_and_a_bare_secret(project):
    number = {"n": {"kind": "number", "value": "2", "max": "1e1"}}
    more = {"resources": {"cpus": "1", "memory_gb": 1.0}, "secrets": {"TOKEN": "abc"}}
    project.define(task("t", "echo $n $TOKEN ${task.resources.memory_gb} > $o", number, {"o": "o"}, **more))
    project.run()
    assert project.read("o") == "2 abc 1\n"
