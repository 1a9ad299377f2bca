"""`horus clean` removes what runs wrote, and nothing of the user's."""

import os
import signal

from commands.screening import EVERYTHING, SLOTS, ask, planned, release, run, screening, start_slow_run, status
from scratch_project import edge, over, task, wait_until


def files_of(project):
    return {name: content for name, content in project.snapshot().items() if not name.startswith(".horus/")}


def test_shows_first_then_leaves_the_folder_as_it_was(on_both):
    screening(on_both)
    on_both.compile()
    fresh = files_of(on_both)
    on_both.run()
    before = on_both.snapshot()
    listed = ask(on_both, "clean", "-n").splitlines()
    assert listed[:-1] == [f"would remove {name}" for name in sorted(files_of(on_both).keys() - fresh.keys())]
    assert on_both.snapshot() == before
    assert ask(on_both, "clean").startswith("removed 5 files")
    assert files_of(on_both) == fresh and not (on_both / "poses").exists()
    assert status(on_both)["state"] == "never ran"
    assert on_both.call(on_both.engine, "-j2").ran == EVERYTHING


def test_one_task(project):
    screening(project)
    run(project)
    ask(project, "clean", "dock")
    assert (project / "top").exists() and (project / "grid").exists() and not (project / "poses").exists()
    assert run(project).ran == SLOTS
    assert "did you mean `dock`?" in ask(project, "clean", "dok", status=2)


def test_what_the_user_edited_or_added_stays_and_outlives_the_next_run(project):
    screening(project)
    run(project)
    theirs = {"top": "edited", "poses/0/pose": "tuned", "poses/1/notes": "noted", "poses/extra/file": "extra"}
    project.write(theirs | {"poses/README": "read me"})
    for _ in range(2):
        assert "kept top: edited since it was written" in ask(project, "clean")
        assert {name: project.read(name) for name in theirs} == theirs
    assert project.names("poses") == ["0", "1", "README", "extra"] and project.names("poses/1") == ["notes"]
    assert run(project).ran == EVERYTHING
    assert project.attic() == sorted(theirs.values()) and project.read("poses/README") == "read me"


def test_an_output_that_was_there_first_or_lies_behind_a_link_stays(project, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/data").write_text("theirs")
    project.write({"results/mine": "mine", "log": "earlier\n"})
    body = f"echo new > $results/new; ln -s {tmp_path}/elsewhere $results/link; echo more >> $log"
    project.define(task("t", body, outputs={"results": "results/", "log": "log"}))
    run(project)
    ask(project, "clean")
    assert project.names("results") == ["mine"] and project.read("log") == "earlier\nmore\n"
    assert (tmp_path / "elsewhere/data").read_text() == "theirs"


def test_what_a_killed_body_left_stays(project):
    screening(
        project,
        'echo half > $poses/half; echo $$$$ >> "$TRACE.pids"; [ -e "$TRACE.go" ] || sleep 60; touch $poses/pose',
    )
    process = start_slow_run(project)
    os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: status(project)["state"] == "killed")
    assert "half: left by an interrupted run" in ask(project, "clean")
    release(project)
    assert run(project).ran == EVERYTHING and "half\n" in project.attic()


def test_tasks_that_change_one_file_are_cleaned_together(project):
    project.define(
        task("first", "echo 1 > $f", outputs={"f": "f"}),
        task("second", "echo 2 >> $f", outputs={"f": "f"}),
        edges=[edge("first", "second")],
    )
    run(project)
    ask(project, "clean", "second")
    assert not (project / "f").exists()
    assert run(project).ran == ["first", "second"] and not project.attic()


def test_the_items_of_a_list_go_too(project):
    project.write({"list.json": '["a", "b"]'})
    project.define(task("m", "cp $item $out", {"list": "list.json"}, {"out": "out/"}, over=over("list")))
    run(project)
    assert (project / "list.items").exists()
    ask(project, "clean")
    assert project.names(".") == [".horus", "list.json", "wf.yaml"]


def test_a_value_goes_unless_it_has_become_an_input(project):
    roots = [{"kind": "number", "id": name, "path": f"{name}.json", "value": 1} for name in "ab"]
    project.define(task("t", "true"), artifacts=roots)
    run(project)
    project.define(task("t", "cat $b", {"b": "b.json"}), artifacts=roots[:1])
    ask(project, "clean")
    assert project.names(".") == [".horus", "b.json", "wf.yaml"]


def test_nothing_is_written_where_nothing_ran(project):
    screening(project)
    project.write({"top": "the user's"})
    assert ask(project, "clean", "wf.yaml") == "nothing to remove\n"
    assert ask(project, "clean", "wf.yaml", "--attic") == "the attic is empty\n"
    assert not (project / ".horus").exists() and project.read("top") == "the user's"


def test_only_attic_empties_the_attic(project):
    screening(project)
    run(project)
    project.write({"top": "x" * 1500})
    run(project, "--force", "rank")
    assert "Attic: 1 file, 1.5 kB in .horus/wf.yaml/attic" in ask(project, "status")
    ask(project, "clean", "prepare")
    ask(project, "clean", "--attic", "-n")
    ask(project, "clean", "--attic", "rank", status=2)
    assert project.attic()
    assert ask(project, "clean", "--attic") == "removed 1 file (1.5 kB) from the attic\n"
    assert not project.attic() and planned(project)["rank"][0] == "maybe"
