"""Disks on which a lock binds one machine only, and a machine sees another's writing late."""

import os
import threading
from types import SimpleNamespace

import pytest

from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import Refusal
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
