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
    ["date | tee -a data.txt", "sed -i 's/a/b/;s/^/x/' data.txt", "cp $TRACE data.txt", "sort -o data.txt $TRACE"],
)
def test_a_file_that_the_body_plainly_writes_does_not_count(project, body):
    define_task(project, body, {"data.txt": "old"})
    assert (project.run().ran, project.run().ran) == (["t"], [])


def test_a_file_that_a_script_writes_costs_one_unit_one_more_run(project):
    text = 'map m() -> o: folder { range 4\n run "echo ${task.id} >> $TRACE; sh note.sh notes.txt" }'
    define(project, text, {"note.sh": 'echo x >> "$1"', "notes.txt": ""})
    assert [len(project.run(jobs=1).ran) for _ in range(3)] == [4, 1, 0]


def test_a_slow_copy_that_outlasts_several_units_is_not_taken_for_their_doing(project):
    # The script stands in for a user's copy, which ends during the third slot of five.
    copying = 'test -e "$TRACE.on" || test $1 -gt 2 || echo $1 >> data.txt'
    text = 'map m() -> o: folder = "o" { range 5\n index n\n run "cat data.txt > $o/f; sh copying.sh $n" }'
    define(project, text, {"copying.sh": copying, "data.txt": ""})
    project.run(jobs=1)
    project.trace.with_suffix(".on").touch()
    assert "3 of 5 slots" in project.run().output
    assert {project.read(f"o/{slot}/f") for slot in range(5)} == {"0\n1\n2\n"}
