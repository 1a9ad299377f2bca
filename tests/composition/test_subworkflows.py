"""Workflows inside workflows."""

import pytest
from blocks import loop, sub, when
from scratch_project import edge, over, ports, task


def shout(id, **beside):
    return sub(
        id,
        task("upper", "tr a-z A-Z < $text > $loud", {"text": "text"}, {"loud": "loud.txt"}),
        task("bang", "sed 's/$$/!/' $loud > $said", {"loud": "loud"}, {"said": "said.txt"}),
        artifacts=ports({"text": "default.txt"}),
        edges=[edge("artifact-text.text", "upper.text"), edge("upper.loud", "bang.loud")],
        beside=beside,
    )


@pytest.mark.slow
def test_one_child_feeds_another_and_only_the_changed_part_reruns(on_both):
    on_both.write({"default.txt": "hey\n"})
    on_both.define(
        shout("a"),
        shout("b", port_overrides={"text": "words", "said": "done"}),
        task("last", "cp $x $y", {"x": "x"}, {"y": "y"}),
        edges=[edge("a.said", "b.words"), edge("b.done", "last.x")],
        orchestrator_target={"kind": "local", "working_directory": "out"},
    )
    assert on_both.run().trace == ["a/upper", "a/bang", "b/upper", "b/bang", "last"]
    assert (on_both.read("out/y"), on_both.read("out/a/loud.txt")) == ("HEY!!\n", "HEY\n")
    on_both.write({"default.txt": "Hey\n"})
    assert on_both.run().ran == ["a/upper"]


@pytest.mark.parametrize("source", ["artifact-src.src", "make.o"])
def test_nested_children_pass_ports_through(project, source):
    project.write({"in.txt": "deep\n"})
    middle = sub("mid", shout("in"), artifacts=ports({"t": "unused"}), edges=[edge("artifact-t.t", "in.text")])
    project.define(
        middle,
        task("make", "cp $i $o", {"i": "in.txt"}, {"o": "made"}),
        task("last", "cp $x $y", {"x": "x"}, {"y": "y"}),
        artifacts=ports({"src": "in.txt"}),
        edges=[edge(source, "mid.t"), edge("make", "mid"), edge("mid.said", "last.x")],
    )
    assert project.run().trace == ["make", "mid/in/upper", "mid/in/bang", "last"]
    assert project.read("y") == project.read("mid/in/said.txt") == "DEEP!\n"


def scaled(id, **limits):
    number = {"n": {"kind": "number"}}
    return sub(
        id,
        task("t", "echo $n > $o", number, {"o": "o"}),
        artifacts=ports({"n": {"kind": "number", "value": 2, **limits}}),
        edges=[edge("artifact-n.n", "t.n")],
    )


def test_an_unfed_value_keeps_its_own_and_a_fed_one_takes_the_parents(project):
    roots = ports({"n": {"kind": "number", "value": 7}})
    project.define(scaled("own"), scaled("fed"), artifacts=roots, edges=[edge("artifact-n.n", "fed.n")])
    project.run()
    assert (project.read("own/o"), project.read("fed/o")) == ("2\n", "7\n")
    project.define(scaled("fed", max=5), artifacts=roots, edges=[edge("artifact-n.n", "fed.n")])
    assert "above its maximum of 5" in project.refusal()


def test_inputs_with_no_edge_start_in_the_childs_folder_and_scripts_at_the_document(project):
    project.write({"c/in.txt": "inner", "in.txt": "outer", "copy.py": "import shutil, sys; shutil.copy(*sys.argv[1:])"})
    runtime = {"kind": "python_script", "script": "copy.py", "args": "$i $o"}
    project.define(sub("c", task("t", "", {"i": "in.txt"}, {"o": "o"}, runtime=runtime)))
    project.run()
    assert project.read("c/o") == "inner"


def test_clashing_outputs_are_named_by_task(project):
    child = sub("c", task("a", "echo a > $o", outputs={"o": "a"}), task("b", "echo b > $o", outputs={"o": "b"}))
    taker = task("take", "cp $x $y", {"x": "x"}, {"y": "y"})
    project.define(child, taker, edges=[{**edge("c.o", "take.x"), "source_output": "b.o"}])
    project.run()
    assert project.read("y") == "b\n"
    project.define(child, taker, edges=[edge("c.o", "take.x")])
    assert "sub-workflow `c` has no output `o`" in project.refusal()


def test_a_consumer_of_one_output_waits_for_the_whole_child(project):
    slow = task("slow", 'sleep 0.3; echo end >> "$TRACE"')
    child = sub("c", task("quick", "touch $o", outputs={"o": "o"}), slow)
    project.define(child, task("after", "true", {"x": "x"}), edges=[edge("c.o", "after.x")])
    assert project.run().trace[-2:] == ["end", "after"]


@pytest.mark.parametrize("answer, ran", [("false", ["ask"]), ("true", ["after", "ask", "c/a", "c/b", "c/d/deep"])])
def test_a_false_condition_leaves_all_of_a_child_out(project, answer, ran):
    child = sub("c", task("a", "true"), task("b", "true"), sub("d", task("deep", "true")), edges=[edge("a", "b")])
    project.define(
        task("ask", f"echo {answer} > $o", outputs={"o": "o.json"}),
        child,
        task("after", "true"),
        edges=[edge("ask", "c", condition=when("o")), edge("c", "after")],
    )
    assert project.run().ran == ran


def test_a_child_that_leaves_out_its_own_last_task_is_not_left_out(project):
    ask = task("ask", "echo false > $o", outputs={"o": "o.json"})
    child = sub("c", ask, task("maybe", "true"), edges=[edge("ask", "maybe", condition=when("o"))])
    project.define(child, task("after", "true"), edges=[edge("c", "after")])
    assert project.run().trace == ["c/ask", "after"]


def test_a_condition_reads_a_childs_output(project):
    project.define(
        sub("c", task("ask", "echo 3 > $o", outputs={"o": "o.json"})),
        task("yes", "true"),
        task("no", "true"),
        edges=[edge("c", name, condition=when("o", op=op, value=3)) for name, op in [("yes", "eq"), ("no", "ne")]],
    )
    assert project.run().ran == ["c/ask", "yes"]


def test_maps_and_loops_in_a_child(project):
    project.write({"in/a": "1", "in/b": "2", "c/top.txt": "1"})
    each = task("each", "cp $item $o/f", {"all": "all/"}, {"o": "each/"}, over=over("all"))
    child = sub("c", each, loop("l"), artifacts=ports({"all": "in/"}), edges=[edge("artifact-all.all", "each.all")])
    project.define(child)
    assert project.run().ran == ["c/each[0]", "c/each[1]", "c/l#1", "c/l#2"]
    assert (project.read("c/each/1/f"), project.read("c/l.iter/2/got")) == ("2", "1")
    project.write({"in/b": "3"})
    assert project.run().ran == ["c/each[1]"]


def test_settings_beside_a_child_and_the_parents_targets_reach_its_tasks(project):
    inner = task("t", "pwd > $o", outputs={"o": "o"}, target={"ref": "fast"})
    targets = {"fast": {"kind": "local", "working_directory": "ssd"}}
    project.define(sub("c", inner, beside={"skip_if_complete": False}), targets=targets)
    assert project.run().ran == project.run().ran == ["c/t"]
    assert "/ssd/" in project.read("c/o")


@pytest.mark.parametrize(
    "tasks, edges, message",
    [
        ([shout("c"), task("t", "true", outputs={"o": "o"})], [edge("t.o", "c.txet")], "did you mean `text`?"),
        ([shout("c"), task("t", "true", {"i": "i"})], [edge("c.loud", "t.i")], "has no output `loud`"),
        ([shout("c", port_overrides={"sad": "x"})], [], "has no port `sad` to rename"),
        ([shout("c")], [edge("ghost.o", "c.text")], "there is no task `ghost`"),
        ([shout("c")], [edge("c.said", "c.text")], "wait for each other"),
        ([shout("c"), task("c", "true")], [], "two tasks are called `c`"),
        ([sub("c", task("a/b", "true"))], [], "holds a `/`"),
        ([sub("c")], [], "has no tasks"),
        ([sub("c", sub("d", task("t", "true"), beside={"max_depth": 1}))], [], "nested 2 deep"),
        ([sub("c", task("t", "true"), edges=[edge("t", "outer")]), task("outer", "true")], [], "no task `outer`"),
        ([shout("c", runtime={"kind": "command", "command": "true"})], [], "unknown key `runtime`"),
    ],
)
def test_each_mistake_is_one_error(project, tasks, edges, message):
    project.define(*tasks, edges=edges)
    refusal = project.refusal()
    assert message in refusal and refusal.count("error:") == 1, refusal
