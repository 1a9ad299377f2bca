"""Maps: slots, what each depends on, and failures."""

import json

import pytest
from scratch_project import edge, over, task

GATHER = task("gather", "find $all -type f | sort | xargs cat > $o", {"all": "out/"}, {"o": "all"})


def upper(body="grep -v bad $item > $out/f", inputs=None, **more):
    more.setdefault("over", over("notes"))
    return task("up", body, {"notes": "notes/", **(inputs or {})}, {"out": "out/"}, **more)


def notes(project, *names, **texts):
    project.write({f"notes/{name}": f"{text}\n" for name, text in ({name: name for name in names} | texts).items()})


@pytest.mark.parametrize("count", [3, 11], ids=["a job each", "lanes"])
@pytest.mark.smoke
def test_one_changed_item_costs_one_item(on_both, count):
    names = [f"n{number:02}" for number in range(count)]
    notes(on_both, *names)
    on_both.define(upper(), GATHER)
    assert len(on_both.run().ran) == count + 1
    assert on_both.read("all").split() == names
    assert on_both.names("out")[-1] == str(count - 1) and len(on_both.names("out")[0]) == len(str(count - 1))
    notes(on_both, n01="new")
    assert on_both.run().trace == [f"up[{'1'.zfill(len(str(count - 1)))}]", "gather"]


@pytest.mark.slow
def test_what_a_slot_depends_on(project):
    notes(project, "a", "b")
    project.write({"shared": "1"})
    project.define(upper(inputs={"shared": "shared"}))
    project.run()
    (project / "notes/b").rename(project / "notes/bb")
    assert project.run().ran == ["up[1]"]
    (project / "out/0/f").unlink()
    assert project.run().ran == ["up[0]"]
    project.write({"shared": "2"})
    assert project.run().ran == ["up[0]", "up[1]"]
    project.define(upper("cat $notes/* > $out/f"))
    project.run()
    notes(project, a="changed")
    assert project.run().ran == ["up[0]", "up[1]"]


@pytest.mark.slow
def test_children_of_every_sort(project):
    project.write({"notes/.hidden": "", "notes/Z": "", "notes/box/in": "", "target": "1"})
    (project / "notes/link").symlink_to("../target")
    (project / "notes/box/up").symlink_to("..")
    project.define(upper("echo ${item.path.name} ${item.kind} > $out/f"), GATHER)
    project.run()
    assert project.read("all") == ".hidden file\nZ file\nbox folder\nlink file\n"
    (project / "notes/box/up").unlink()
    project.run()
    project.write({"target": "2"})
    assert project.run().ran == ["up[3]"]
    (project / "target").unlink()
    assert "up[3] (item link) failed: its item does not exist" in project.run(fails=True).output


def test_old_slots_go_and_the_users_files_do_not(project):
    notes(project, "a", "b", "c")
    project.write({"out/9/f": "unknown"})
    project.define(upper())
    project.run()
    project.write({"out/README": "readme", "out/2/remark": "remark", "out/1/f": "edited"})
    for name in "bc":
        (project / "notes" / name).unlink()
    assert project.run().ran == []
    assert project.names("out") == ["0", "README"] and project.attic() == ["edited", "remark", "unknown"]


@pytest.mark.slow
def test_json_lists(project):
    project.write({"list.json": '["é", {"a": 1.50}, 3]'})
    project.define(task("up", "cat $item > $out/f", {"l": "list.json"}, {"out": "out/"}, over=over("l")), GATHER)
    project.run()
    assert project.read("all") == '"\\u00e9"{"a": 1.5}3'
    project.write({"list.json": '["é",  4]', "list.items/2.json": "edited"})
    assert project.run().ran == ["gather", "up[1]"]
    assert project.names("list.items") == ["0.json", "1.json"] and project.attic() == ["edited"]
    project.write({"list.json": "[]"})
    assert project.run().ran == ["gather"] and project.names("out") == []
    for text, cause in [
        ("7", "list or object"),
        ("[1,", "line 1"),
        ('{"a":1,"a":2}', "twice"),
        ("[" * 10**5, "deeply"),
    ]:
        project.write({"list.json": text})
        assert cause in project.run(fails=True).output


def test_a_failure_stops_the_map_and_names_the_item(on_both):
    notes(on_both, "c", "d", a="a", b="bad")
    on_both.define(upper(max_concurrency=1), GATHER)
    result = on_both.run(fails=True)
    assert result.ran == ["up[0]", "up[1]"] and "up[1] (item b) failed: exit status 1" in result.output


@pytest.mark.parametrize("policy", [{"on_item_failure": "collect_all"}, {"failure_policy": "continue"}], ids=str)
def test_trying_every_item(on_both, policy):
    notes(on_both, "b", a="bad", c="bad")
    of_map, of_workflow = (policy, {}) if "on_item_failure" in policy else ({}, policy)
    on_both.define(upper(**of_map), GATHER, **of_workflow)
    result = on_both.run(fails=True, jobs=1)
    assert result.ran == ["up[0]", "up[1]", "up[2]"]
    assert "2 failed" in result.output and "  up[2] (c): exit status 1" in result.output
    failures = json.loads(on_both.read(".horus/wf.yaml/failures.json"))
    assert [(entry["id"], entry["item"]) for entry in failures] == [("up[0]", "a"), ("up[2]", "c")]
    notes(on_both, "a", "c")
    assert on_both.run().ran == ["gather", "up[0]", "up[2]"]
    assert not (on_both / ".horus/wf.yaml/failures.json").exists()


def test_dropped_items_leave_gaps_all_down_a_chain(on_both):
    notes(on_both, "a", "c", b="bad")
    second = task("next", "cp $item/f $o", {"i": "x/"}, {"o": "next/"}, over=over("i"))
    on_both.define(upper(on_item_failure="drop"), second, edges=[edge("up.out", "next.i")])
    assert "up[1] (b): exit status 1; dropped" in on_both.run().output
    assert on_both.names("out") == on_both.names("next") == ["0", "2"]
    notes(on_both, "b")
    assert on_both.run().trace == ["up[1]", "next[1]"]


def test_a_map_fails_if_it_drops_every_item(project):
    notes(project, a="bad")
    project.define(upper(on_item_failure="drop"), GATHER)
    assert project.run(fails=True).ran == ["up[0]"]


def test_slots_overlap(on_both):
    notes(on_both, "a", "b")
    on_both.define(upper('until test $(wc -l < "$TRACE") = 2; do sleep 0.02; done', timeout="60s"))
    assert len(on_both.run().ran) == 2


def test_max_concurrency_keeps_them_apart(on_both):
    notes(on_both, *"abcd")
    on_both.define(upper('mkdir "$TRACE.busy" && sleep 0.1 && rmdir "$TRACE.busy"', max_concurrency=1))
    assert len(on_both.run(jobs=4).ran) == 4


def test_a_batch_shares_a_job_and_not_a_record(on_both):
    notes(on_both, *"abcde")
    on_both.define(upper("echo $PPID > $out/f", batch=5), GATHER)
    on_both.run()
    assert len(set(on_both.read("all").split())) == 1
    notes(on_both, c="new")
    on_both.define(upper("echo $PPID > $out/f", batch=2), GATHER)
    assert on_both.run().ran == ["gather", "up[2]"]


def test_a_large_shared_folder_that_changes_midway_is_noticed(project):
    notes(project, *"abc")
    project.write({f"ref/{number}": "x" for number in range(200)} | {"once": ""})
    body = "if test ${item.path.name} = b && rm $ref/../once; then echo y > $ref/7; printf x > $ref/7; fi"
    project.define(upper(body, {"ref": "ref/"}))
    assert "input `ref` changed while" in project.run(jobs=1).output
    assert "up[1]" in project.run().ran
    assert project.run().ran == []
