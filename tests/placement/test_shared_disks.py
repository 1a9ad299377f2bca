"""Disks on which a lock binds one machine only, and a machine sees another's writing late."""

import os
import threading
from types import SimpleNamespace

import pytest

from horus_compile.runtime.bodies.attempts import Attempts, NeedsAnotherJob
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import Refusal
from horus_compile.runtime.engines.snakemake import SnakemakePlan
from horus_compile.runtime.state import locks
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.plan import Plan
from horus_compile.runtime.state.run import Run
from horus_compile.runtime.state.written import await_written, note_written


def test_a_run_on_another_machine_is_known_by_its_heartbeat(tmp_path, monkeypatch):
    plan = Plan(str(tmp_path / ".horus/wf.yaml"))
    monkeypatch.setattr(locks, "BEAT", 0.05)
    monkeypatch.setattr(locks, "GRACE", 0)
    with monkeypatch.context() as there:
        there.setattr(files, "HOST", "node2")
        theirs = locks.lead(plan)
    with pytest.raises(Refusal, match="in progress;"):
        locks.lead(plan)
    os.close(theirs.descriptor)  # as if its lock were not seen here
    assert locks.is_running(plan)
    with pytest.raises(Refusal, match="in progress on node2"):
        locks.lead(plan)

    theirs.heartbeat.beating = False  # it is killed
    monkeypatch.setattr(locks, "SILENCE", 0.2)
    locks.lead(plan).release()
    assert not locks.is_running(plan) and not os.path.exists(theirs.heartbeat.path)


def test_a_consumer_waits_until_it_sees_what_a_node_wrote(tmp_path):
    plan, task = Plan(str(tmp_path / ".horus/wf.yaml")), SimpleNamespace(id="far", file="far", map=None, outputs=())
    run, output = Run.aside(plan, Choices(cluster=True), str(tmp_path / "run")), tmp_path / "out"
    (output / "deep").mkdir(parents=True)
    (output / "deep/new").write_text("new")
    run.written.add(str(output))
    note_written(run, task, None)
    (output / "deep/new").rename(tmp_path / "cached away")
    appears = threading.Timer(0.2, os.rename, [tmp_path / "cached away", output / "deep/new"])
    appears.start()
    await_written(run, task)
    assert (output / "deep/new").exists()


def test_attempts_go_on_from_job_to_job(project, monkeypatch):
    project.document = "wf.horus"
    project.write({"wf.horus": 'workflow w\ntask t() -> o: file {\nretries 3\nmemory_gb 1, 1, 4\nrun "false"\n}'})
    project.compile()
    plan = Plan(str(project / ".horus/wf.horus"))
    run = Run.aside(plan, Choices(cluster=True), str(project / "run"))

    def job(sending):
        monkeypatch.setenv("HORUS_SENDING", str(sending))
        return Attempts(run, plan.task("t")).of("")

    assert next(job(1)) == 1
    requeued = job(1)
    assert (next(requeued), next(requeued)) == (1, 2)
    with pytest.raises(NeedsAnotherJob):
        next(requeued)
    assert list(job(3)) == [3, 4]

    # The Snakemake inside a job must not retry, as it would stay within what that job asked for.
    for is_job, retries in ((False, 3), (True, 0)):
        engine = SimpleNamespace(options=SimpleNamespace(executor="slurm"), is_job=is_job)
        assert SnakemakePlan.retries(SimpleNamespace(engine=engine), 3) == retries
