"""The `map:` block."""

import pytest
from blocks import sub, template
from scratch_project import edge, ports, task

GATHER = task("sum", "cat $all/*/* > $o", {"all": "anywhere/"}, {"o": "sum"})


def older(command="cp $item $o", source="make.o", inputs=None, output="deep/r.txt", id="m", **block):
    source_task, _, source_output = source.partition(".")
    over = {"source_task": source_task, "source_output": source_output, "item_input": "item"}
    body = template(command, {"item": "item", **(inputs or {})}, {"o": output})
    return {"id": id, "map": {"over": over, "template": body, "gather": {"task": "sum", "input": "all"}} | block}


def test_one_changed_item_costs_one_slot(on_both):
    on_both.write({"in/a": "a", "in/b": "b", "shared": "-"})
    entry = older("cat $n $s $item > $o", "artifact-in.in", {"n": "n", "s": "s"}, index_input="n")
    roots = ports({"in": "in/", "s": "shared"})
    on_both.define(entry, GATHER, artifacts=roots, edges=[edge("artifact-s.s", "m.s")])
    on_both.run()
    assert (on_both.read("sum"), on_both.read("m.gathered/1/r.txt")) == ("0-a1-b", "1-b")
    on_both.write({"in/b": "c"})
    assert on_both.run().trace == ["m[1]", "sum"]


@pytest.mark.parametrize(
    "command, output",
    [
        ("echo '[1, 2]' > $o", "list.json"),
        ("echo '[1, 2]' > $o", {"kind": "file", "path": "list.json"}),
        ("echo '[1, 2]' > ${o.path}", {"kind": "list"}),
        ("mkdir $o; printf 1 > $o/a; printf 2 > $o/b", {"kind": "file", "path": "parts"}),
    ],
)
def test_the_collection_is_whatever_its_source_is(project, command, output):
    project.define(older(), task("make", command, outputs={"o": output}), GATHER)
    project.run()
    assert project.read("sum") == "12"


def test_over_a_child_and_then_over_the_map_itself(project):
    child = sub("c", task("t", "echo '[4, 5]' > $o", outputs={"o": "o.json"}), beside={"port_overrides": {"o": "p"}})
    first = older(source="c.p", id="first", gather=None)
    project.define(child, first, older("cp $item/r.txt $o", "first.o"), GATHER, edges=[edge("m.o", "sum.all")])
    project.run()
    assert project.read("sum") == "45"


def test_a_smaller_range_leaves_no_old_slots(project):
    for count, ran in [(3, ["m[0]", "m[1]", "m[2]", "sum"]), (2, ["sum"])]:
        project.define(older("cp $item $o/n", over=None, range=count, index_input="item", output="o/"), GATHER)
        assert project.run().ran == ran
    assert project.read("sum") == "01"


@pytest.mark.parametrize(
    "entry, message",
    [
        (older(range=2), "either `over` or `range`"),
        (older(over=None), "either `over` or `range`"),
        (older(template=template("true")), "exactly one output"),
        (older(source="make.p"), "has no output `p`"),
        (older(source="mak.o"), "did you mean `make`?"),
        (older(gather={"task": "sum", "input": "al"}), "did you mean `all`?"),
        (older(gather={"task": "sum", "inptu": "all"}), "did you mean `input`?"),
    ],
)
def test_each_mistake_is_one_error(project, entry, message):
    project.define(task("make", "true", outputs={"o": "o/"}), entry, GATHER)
    refusal = project.refusal()
    assert message in refusal and refusal.count("error:") == 1, refusal


def test_the_index_has_the_attributes_of_any_input(project):
    template = task("t", "echo ${n.id} ${n.kind} $(cat $n) > $out", {"n": "n"}, {"out": "out.txt"})
    project.define({"id": "m", "map": {"range": 1, "index_input": "n", "template": template}})
    project.run()
    assert project.read("m.gathered/0/out.txt") == "n file 0\n"
