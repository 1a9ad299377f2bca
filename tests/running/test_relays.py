"""Under Make, tasks share jobs. That must never show in what runs, or when."""

import os
import signal

import pytest
from scratch_project import edge, task, wait_until

NOTE_JOB = "echo $PPID > $o"
MANY = [f"t{number:02}" for number in range(12)]


def fan(project, command=NOTE_JOB, **more):
    """A first task, twelve that wait for it, and a last that waits for them."""
    project.define(
        task("first", "echo > $o", outputs={"o": "first"}),
        *(task(name, command, outputs={"o": f"out/{name}"}, **more) for name in MANY),
        task("last", "ls $i > $o", {"i": "out/"}, {"o": "last"}),
        edges=[edge("first", name) for name in MANY],
    )


def jobs_of(project):
    return {project.read(f"out/{name}") for name in project.names("out")}


def test_a_chain_runs_in_one_job_with_few_descriptors(project):
    names = [f"t{number:02}" for number in range(60)]
    project.define(
        *(task(name, NOTE_JOB, outputs={"o": f"out/{name}"}) for name in names),
        edges=list(map(edge, names, names[1:])),
        max_concurrency=1,
    )
    project.compile()
    assert project.call("sh", "-c", "ulimit -n 40; make -j 2").trace == names
    assert len(jobs_of(project)) == 1


def test_tasks_side_by_side_share_as_many_jobs_as_j(project):
    # No body ends until three have begun.
    fan(project, f'{NOTE_JOB}; until [ "$(ls ${{o.path.parent}} | wc -l)" -ge 3 ]; do sleep 0.01; done', timeout=30)
    trace = project.run(jobs=3).trace
    assert (trace[0], sorted(trace[1:-1]), trace[-1]) == ("first", MANY, "last")
    assert len(jobs_of(project)) == 3 and project.read("last").split() == MANY
    (project / "out/t07").unlink()
    assert project.run().ran == ["last", "t07"]


def test_a_failure_stops_the_others_unless_make_keeps_going(project):
    fan(project, f"{NOTE_JOB}; [ ${{task.id}} != t02 ]")
    assert project.run(fails=True, jobs=1).trace == ["first", "t00", "t01", "t02"]
    assert project.run("-k", fails=True, jobs=1).trace == MANY[2:]


def test_a_task_waits_for_nothing_more_than_its_edges_say(project):
    """`after` waits for `t11` alone, and the others wait for `after`'s file."""
    wait = "until [ -e ${o.path.parent}/../after ]; do sleep 0.01; done"
    project.define(
        *(task(name, f"{wait}; {NOTE_JOB}", outputs={"o": f"out/{name}"}, timeout=30) for name in MANY[:-1]),
        task("t11", NOTE_JOB, outputs={"o": "out/t11"}),
        task("after", "echo > $o", outputs={"o": "after"}),
        edges=[edge("t11", "after")],
    )
    assert project.run(jobs=12).ran == ["after", *MANY]


def test_the_limits_on_bodies_hold_within_a_job(project):
    alone = "mkdir ${o.path.parent}/../busy; sleep 0.02; rmdir ${o.path.parent}/../busy"
    fan(project, f"set -e; {alone}; {NOTE_JOB}", resources={"cpus": 2})
    assert project.run(jobs=2).ran == ["first", "last", *MANY]


@pytest.mark.parametrize("kill", [os.killpg, os.kill], ids=["group", "engine"])
@pytest.mark.slow
def test_a_kill_costs_only_the_bodies_in_flight(project, kill):
    fan(project, "echo once >> $o; sleep 0.1")
    engine = project.start()
    wait_until(lambda: len(project.traced()) >= 5)
    kill(engine.pid, signal.SIGKILL)
    engine.wait()
    trace = project.call("make", "-j2", keep_trace=True).trace
    assert set(trace) == {"first", *MANY, "last"} and len(trace) <= len(MANY) + 4
    assert {project.read(f"out/{name}") for name in MANY} == {"once\n"}
