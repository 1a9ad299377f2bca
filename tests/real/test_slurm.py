"""A real SLURM, both ways: through a `slurm` target, and through Snakemake's executor plugin."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest
from scratch_project import Project, edge, over, task, wait_until

pytestmark = pytest.mark.real
SLURM = {"kind": "slurm"}
# An item that says `bad` fails, and one that says `slow` waits while the file $HOLD exists, or until it is cancelled.
BODY = """trap 'exit 0' TERM
echo ${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_JOB_ID:+_$SLURM_ARRAY_TASK_ID} > $out/job
! grep -q bad $item || { echo "a bad item" >&2; exit 3; }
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


def wrap(project, client, lines):
    """Put shell lines before a real client. They have `$real`, and `$n`, the number of the call."""
    path = project.trace.with_name("bin") / client
    path.parent.mkdir(exist_ok=True)
    start = f'#!/bin/sh\nreal={shutil.which(client)}\necho "$*" >> "$0.calls"\nn=$(wc -l < "$0.calls")'
    path.write_text(f'{start}\n{lines}\nexec $real "$@"\n')
    path.chmod(0o755)
    project.env["PATH"] = f"{path.parent}:{project.env['PATH']}"
    return lambda: path.with_suffix(".calls").read_text().splitlines()


def write(project, text):
    project.document = "wf.horus"
    project.write({"wf.horus": f'workflow w\nparam names: list = ["a", "b", "c", "d", "e"]\n{text}'})


def test_a_controller_that_times_out_is_away_or_is_full_runs_each_slot_once(project):
    refuse = 'echo "sbatch: error: {}" >&2; exit 1'.format
    script = f"""case $n in
        1) {refuse("Unable to contact slurm controller (connect failure)")};;
        2|3|4) {refuse("AssocMaxSubmitJobLimit")};;
        5) $real "$@" > /dev/null; {refuse("Socket timed out on send/recv operation")};;
        6) cat > "$0.late"; (sleep 2.5; $real "$@" < "$0.late") > /dev/null 2>&1 & {refuse("Socket timed out")};;
    esac"""
    calls = wrap(project, "sbatch", script)
    write(project, 'map m(n in names by value) -> out: folder {\nslurm {}\nrun "echo ${n.key} >> $TRACE; sleep 2"\n}')
    done = project.run()
    assert done.ran == list("abcde") and "trying again" in done.output and "waiting for a place" in done.output
    assert "--array=0-4" in calls()[0] and "--array" in calls()[-2]
    assert project.call("squeue", "-h", "-n", "m", "-t", "PENDING").output == ""


def test_rows_pass_through_arrays_and_a_retry_gets_more_memory(project):
    calls = wrap(project, "sbatch", "")
    wrap(project, "scontrol", '[ "$1" != show ] || { echo "MaxArraySize = 3"; exit; }')
    text = """map first(n in names by value) -> out: file {
        slurm {}
        timeout 60
        run "until [ ${n.key} != e ] || grep -q a $TRACE; do sleep 0.1; done; touch $out"
    }
    map second(n in first) -> to: file {
        slurm { partition "both" }
        cpus 16
        batch 2
        retries 1
        memory_gb 0.5, 1
        walltime "10m"
        run "echo ${n.key} ${task.attempt} $SLURM_MEM_PER_NODE | tee -a $TRACE | grep -v 'd 1'; cp ${n.out} $to"
    }"""
    write(project, text)
    assert project.run().ran == ["a 1 512", "b 1 512", "c 1 512", "d 1 512", "d 2 1024", "e 1 512"]
    asked = [re.findall(r"--(?:time=\S+|array=\S+|hold)", call) for call in calls()]
    assert asked == [
        ["--array=0-2"],
        ["--array=0-1"],
        ["--time=00:20:00", "--hold", "--array=0-1"],
        ["--time=00:10:00", "--hold"],
        ["--time=00:20:00"],
    ]


def test_a_requeued_job_goes_on_where_it_was(project):
    define(project, ["good", "slow"], target=SLURM, batch=2)
    engine, job = project.start(), job_of(project, 1)
    subprocess.run(["scontrol", "requeue", job], check=True)
    wait_until(lambda: state(job) == "PENDING")
    (project / "hold").unlink()
    while engine.poll() is None:  # SLURM would hold it back for two minutes
        time.sleep(1.1)
        subprocess.run(["scontrol", "update", f"JobId={job}", "StartTime=now"], capture_output=True)
    assert engine.returncode == 0 and project.traced() == ["each[0]", "each[1]", "each[1]"]
