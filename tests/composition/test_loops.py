"""Tasks that repeat until they say stop."""

import os
import signal

import pytest
from blocks import loop, when
from scratch_project import edge, task, wait_until


def test_a_consumer_reads_the_last_round_and_old_rounds_go(on_both):
    on_both.write({"top.txt": "2"})
    on_both.define(loop("l"), task("use", "cp $x $y", {"x": "x"}, {"y": "y"}), edges=[edge("l.got", "use.x")])
    assert on_both.run().trace == ["l#1", "l#2", "l#3", "use"]
    assert on_both.read("y") == "2"
    on_both.write({"top.txt": "0"})
    assert on_both.run().trace == ["l#1", "use"]
    assert (on_both.read("y"), on_both.names("l.iter"), on_both.attic()) == ("0", ["1"], [])


def test_a_new_cap_keeps_the_rounds_below_it(project):
    project.write({"top.txt": "99"})
    for cap, ran, last in [(2, ["l#1", "l#2", "use"], "1"), (3, ["l#3", "use"], "2"), (1, ["use"], "0"), (1, [], "0")]:
        use = task("use", "cp $x $y", {"x": "x"}, {"y": "y"})
        project.define(loop("l", cap=cap), use, edges=[edge("l.got", "use.x")])
        assert (project.run().trace, project.read("y"), len(project.names("l.iter"))) == (ran, last, cap)


def test_a_round_builds_on_the_one_before(project):
    project.write({"top.txt": "2"})
    project.define(loop("l", "(cat ${got.path.parent.parent}/$(cat $n)/got 2>/dev/null; echo x) > $got"))
    project.run()
    assert project.read("l.iter/3/got") == "x\nx\nx\n"
    (project / "l.iter/2/got").unlink()
    assert project.run().ran == ["l#2"]
    project.write({"l.iter/1/got": "mine\n"})
    assert project.run().ran == ["l#2", "l#3"]
    assert project.read("l.iter/3/got") == "mine\nx\nx\n"


def test_a_round_sees_no_later_round_of_an_earlier_run(project):
    project.define(loop("l", "ls ${got.path.parent.parent} | xargs > $got"))
    for top in ("3", "1"):
        project.write({"top.txt": top})
        project.run()
    assert (project.read("l.iter/1/got"), project.read("l.iter/2/got"), project.attic()) == ("1\n", "1 2\n", [])


def test_an_edge_feeds_the_body_and_a_condition_can_leave_the_loop_out(project):
    for top, ran in [(1, ["make", "l#1", "l#2"]), (0, ["make"])]:
        make = task("make", f"echo {top} > $o", outputs={"o": "o.json"})
        project.define(make, loop("l"), edges=[edge("make.o", "l.top", condition=when())])
        assert project.run().trace == ran


def test_an_index_declared_as_a_number_is_its_value(project):
    entry = loop("l", "echo $n > $got", cap=2, signal="""echo '{"continue": true}' > $go""")
    entry["loop"]["body"]["inputs"] = [{"kind": "number", "id": "n", "path": "n"}]
    project.define(entry)
    project.run()
    assert project.read("l.iter/2/got") == "1\n"


@pytest.mark.parametrize("said", ["true", '{"continue": 1}', '{"go": true}', "nonsense", ""])
def test_any_other_signal_fails_the_round(project, said):
    project.write({"top.txt": "0"})
    project.define(loop("l", signal=f"printf '{said}' > $go"), task("after", "true"), edges=[edge("l", "after")])
    for _ in range(2):
        result = project.run(fails=True)
        assert result.ran == ["l#1"] and "its output `go`" in result.output


def test_a_killed_loop_resumes_at_its_round(project):
    project.write({"top.txt": "2"})
    project.define(loop("l", 'cat $n > $got; if test $(cat $n) = 1 -a ! -e "$TRACE.on"; then sleep 60; fi'))
    process = project.start()
    wait_until(lambda: (project / "l.iter/2/got").exists())
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    project.trace.with_suffix(".on").touch()
    assert project.run().trace == ["l#2", "l#3"]


def test_a_stray_round_goes_to_the_attic(project):
    project.write({"top.txt": "0"})
    project.define(loop("l"))
    project.run()
    project.write({"l.iter/4/got": "mine", "l.iter/notes.txt": "notes"})
    assert project.run().ran == []
    assert (project.names("l.iter"), project.attic()) == (["1", "notes.txt"], ["mine"])


def test_a_round_is_named_by_its_id(project):
    project.write({"top.txt": "0"})
    project.define(loop("l", "echo ${task.name} > $got", name="Nice"))
    project.run()
    assert project.read("l.iter/1/got") == "l#1\n"


def test_until_must_name_an_output(project):
    entry = loop("l")
    entry["loop"]["until"] = "goo"
    project.define(entry)
    assert "loop `l` has no output `goo`" in project.refusal()


def test_a_round_goes_by_one_name_everywhere(project):
    project.document = "wf.horus"
    block = 'until again\n max_iterations 3\n retries 1\n run "exit 1"'
    project.write({"wf.horus": f"workflow w\nloop climb() -> again: json {{\n{block}\n}}"})
    said = [project.run(fails=True).output, project.read(".horus/wf.horus/failures.json")]
    for command in ("plan", "plan --json", "status", "status --json", "logs --failed"):
        said.append(project.horus(*command.split(), "wf.horus").output)
    assert all("climb#1" in text and "climb[1]" not in text for text in said), said
