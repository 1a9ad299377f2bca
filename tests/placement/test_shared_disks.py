"""Disks on which a lock binds one machine only, and a machine sees another's writing late."""

import os

import pytest

from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import Refusal
from horus_compile.runtime.state import locks
from horus_compile.runtime.state.plan import Plan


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
