"""A real one-node SLURM, both ways: through a `slurm` target, and through Snakemake's executor plugin."""

import os
import signal
import subprocess
import sys

import pytest
from scratch_project import Project, edge, over, task, wait_until

pytestmark = pytest.mark.real
SLURM = {"kind": "slurm"}
# An item that says `bad` fails, and one that says `slow` waits while the file $HOLD exists, or until it is cancelled.
BODY = """trap 'exit 0' TERM; echo $SLURM_JOB_ID > $out/job; ! grep -q bad $item || { echo "a bad item" >&2; exit 3; }
while grep -q slow $item && [ -e "$HOLD" ]; do sleep 0.1; done"""
PLUGIN = [
    "--executor=slurm", "--slurm-status-command=squeue", "--slurm-no-account", "--scheduler=greedy",
    "--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1",
]  # fmt: skip


def define(project, items, **more):
    project.write({f"items/{number}": item for number, item in enumerate(items)} | {"hold": ""})
    project.env["HOLD"] = str(project / "hold")
    project.define(
        task("each", BODY, {"items": "items/"}, {"out": "each/"}, over=over("items"), **more), failure_policy="continue"
    )


def job_of(project, slot):
    path = project / f"each/{slot}/job"
    wait_until(lambda: path.exists() and path.read_text(), 120)
    return path.read_text().strip()


def state(job):
    return subprocess.check_output(["squeue", "-h", "-t", "all", "-j", job, "-o", "%T"], text=True).strip()


@pytest.mark.parametrize("way", ["plugin", "make", "snakemake"])
def test_a_failing_slot_a_cancelled_job_and_the_resume(tmp_path, components, way):
    with Project(tmp_path, "make" if way == "make" else "snakemake") as project:
        command = [str(components / "snakemake/bin/snakemake"), *PLUGIN] if way == "plugin" else [way]
        define(project, ["good", "bad", "slow"], target=SLURM | {"partition": "gpu"}, resources={"cpus": 2})
        project.compile()
        engine = project.start(*command, "-j", "3")
        jobs = [job_of(project, slot) for slot in range(3)]
        wait_until(lambda: all(state(job) in ("COMPLETED", "FAILED") for job in jobs[:2]), 120)
        subprocess.run(["scancel", jobs[2]], check=True)
        assert engine.wait(120) and len(set(jobs)) == 3
        assert project.call("squeue", "-h", "-t", "all", "-j", jobs[0], "-o", "%P %c").output == "gpu 2\n"
        output = project.log.read_text()
        assert "each[1]: exit status 3" in output and "CANCELLED" in output
        if way != "plugin":
            assert "| a bad item" in output and f"each[2] failed: SLURM job {jobs[2]} ended as CANCELLED" in output

        project.write({"items/1": "mended"})
        (project / "hold").unlink()
        assert project.call(*command, "-j", "3").ran == ["each[1]", "each[2]"]
        assert job_of(project, 0) == jobs[0] and project.call(*command, "-j", "3").ran == []


def test_a_batch_is_one_job_and_a_lost_one_keeps_what_it_finished(project):
    define(project, ["good", "good", "good", "good", "slow", "good"], target=SLURM, batch=3)
    engine = project.start()
    subprocess.run(["scancel", job_of(project, 4)], check=True)
    assert engine.wait(60) and job_of(project, 0) == job_of(project, 2) != job_of(project, 3) == job_of(project, 4)
    (project / "hold").unlink()
    assert project.run().ran == ["each[4]", "each[5]"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_jobs_of_a_stopped_run_are_cancelled(on_both, how):
    project = on_both
    define(project, ["slow"], target=SLURM)
    engine = project.start()
    job = job_of(project, 0)
    os.killpg(engine.pid, how)
    engine.wait(60)
    if how == signal.SIGINT:
        wait_until(lambda: state(job) == "CANCELLED")
    project.env["HOLD"] = str(project / "nothing")  # the old job would wait for ever
    assert project.run().ran == ["each[0]"] and state(job) == "CANCELLED"


@pytest.mark.parametrize("folder", ["100%j it's odd", "100%j \\ odder"])
def test_resources_secrets_and_a_container_reach_the_node(tmp_path, folder):
    resources = {"cpus": 2, "memory_gb": 1, "gpus": 1, "walltime": "90m"}
    show = 'squeue -h -j $SLURM_JOB_ID -o "%j %P %c %m %l %b" > $out; scontrol write batch_script $SLURM_JOB_ID $out.sh'
    secrets = {"STORED": {"value": "s3cr3t"}, "PASSED": {}}
    podman = {"kind": "docker", "exe": "podman", "image": "localhost/busybox:1"}
    echo = 'echo "$STORED $PASSED" > $out'
    with Project(tmp_path, folder=folder) as project:
        project.env["PASSED"] = "passed"
        project.define(
            task(
                "a", show, {}, {"out": "a"}, target=SLURM | {"partition": "gpu"}, resources=resources, secrets=secrets
            ),
            task("b", echo, {"raw": "a"}, {"out": "b"}, target=SLURM | {"ntasks": 2}, executor=podman, secrets=secrets),
            edges=[edge("a.out", "b.raw")],
        )
        project.run()
        assert project.read("a").replace("/", ":") == "a gpu 2 1G 1:30:00 gres:gpu:1\n"
        assert "s3cr3t" not in project.read("a.sh") and project.read("b") == "s3cr3t passed\n"
        assert "nothing to do" in project.run().output


def test_a_job_that_slurm_refuses_fails_in_its_words(project):
    define(project, ["good"], target=SLURM | {"partition": "nowhere"})
    assert "invalid partition specified: nowhere" in project.run(fails=True).output


def test_a_failure_withdraws_the_jobs_that_are_still_queued(project):
    project.write({"items/0": "good"})
    closed = {"target": SLURM | {"partition": "closed"}}
    queued = task("each", BODY, {"items": "items/"}, {"out": "each/"}, over=over("items"))
    fails = task("fails", "until [ $(squeue -h -p closed | wc -l) = 2 ]; do sleep 0.1; done; exit 1")
    project.define(queued | closed, task("plain", "true") | closed, fails)
    assert project.run(fails=True, jobs=3).ran == ["fails"]
    assert project.call("squeue", "-h", "-p", "closed").output == ""


def test_max_parallel_holds_across_the_tasks_of_a_target(project):
    target = SLURM | {"max_parallel": 1}
    alone = 'mkdir "$TRACE.busy" && sleep 0.5 && rmdir "$TRACE.busy"'
    project.write({"items/0": "", "items/1": ""})
    each = task("each", alone, {"items": "items/"}, {"out": "each/"}, over=over("items"), target=target)
    project.define(each, task("a", alone, target=target))
    assert len(project.run().ran) == 3


@pytest.mark.parametrize("engine", ["make", "snakemake"])
def test_horus_run_gives_no_local_core_to_bodies_on_slurm(project, engine):
    meet = 'until [ $(wc -l < "$TRACE") = 3 ]; do sleep 0.1; done'
    far = {"target": SLURM, "resources": {"cpus": 2}, "timeout": "40s"}
    project.define(task("a", meet, **far), task("b", meet, **far), task("here", meet, timeout="40s"))
    result = project.call(sys.executable, "-m", "horus_compile", "run", "wf.yaml", "-j1", "--engine", engine)
    assert result.ran == ["a", "b", "here"]
