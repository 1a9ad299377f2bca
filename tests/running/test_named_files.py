"""A file that a DSL body names as a word, and that changes while the body runs."""

import pytest
from scratch_project import wait_until


def define(project, statements, files):
    project.document = "wf.horus"
    project.write({"wf.horus": f"workflow w\n{statements}", **files})


def define_task(project, body, files):
    define(project, f'task t() -> o: file = "o" {{ run """echo t >> $TRACE; {body}; touch $o""" }}', files)


@pytest.mark.parametrize("reading", ["cat data.txt > $o", "cp data.txt $o", "tee $o < data.txt"])
def test_an_edit_during_the_run_makes_it_run_again(project, reading):
    body = f'{reading}; until test -e "$TRACE.on"; do sleep 0.02; done'
    define_task(project, body, {"data.txt": "old"})
    engine = project.start()
    wait_until(lambda: (project / "o").exists() and project.read("o"))
    project.write({"data.txt": "new"})
    project.trace.with_suffix(".on").touch()
    assert engine.wait() == 0
    assert (project.run().ran, project.read("o"), project.run().ran) == (["t"], "new", [])


@pytest.mark.parametrize(
    "body",
    ["date | tee -a data.txt", "sed -i 's/a/b/;s/^/x/' data.txt", "sort -o data.txt $TRACE"],
)
def test_a_file_that_the_body_plainly_writes_does_not_count(project, body):
    define_task(project, body, {"data.txt": "old"})
    assert (project.run().ran, project.run().ran) == (["t"], [])


def test_a_file_that_a_script_changes_reruns_its_unit_until_it_is_ignored(project):
    define_task(project, "sh note.sh notes.txt", {"note.sh": 'echo x >> "$1"', "notes.txt": ""})
    for _ in range(3):
        result = project.run()
        assert result.ran == ["t"] and "`notes.txt` changed while t ran" in result.output and "ignores" in result.output
    project.write({"wf.horus": project.read("wf.horus").replace("{ run", '{ ignores "notes.*"\n run')})
    assert (project.run().ran, project.run().ran) == (["t"], [])


def test_a_file_that_the_body_made_stays_untracked(project):
    define_task(project, "sh note.sh notes.txt", {"note.sh": 'echo x >> "$1"'})
    assert (project.run().ran, project.run().ran) == (["t"], [])
    project.write({"note.sh": 'echo y >> "$1"'})
    assert (project.run().ran, project.run().ran) == (["t"], [])


@pytest.mark.parametrize("reading", ["tool --topology data.txt", "sed -i -f data.txt other", "tee other < data.txt"])
def test_a_word_near_a_target_stays_tracked(project, reading):
    define_task(project, f"true || {reading}", {"data.txt": "old"})
    project.run()
    project.write({"data.txt": "new"})
    assert project.run().ran == ["t"]


def test_a_slow_copy_that_outlasts_several_units_is_not_taken_for_their_doing(project):
    # The script stands in for a user's copy, which ends during the third slot of five.
    copying = 'test -e "$TRACE.on" || test $1 -gt 2 || echo $1 >> data.txt'
    text = 'map m() -> o: folder = "o" { range 5\n index n\n run "cat data.txt > $o/f; sh copying.sh $n" }'
    define(project, text, {"copying.sh": copying, "data.txt": ""})
    project.run(jobs=1)
    project.trace.with_suffix(".on").touch()
    assert "3 of 5 slots" in project.run().output
    assert {project.read(f"o/{slot}/f") for slot in range(5)} == {"0\n1\n2\n"}
