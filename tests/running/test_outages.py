"""A power cut can keep a record and lose the file that it describes."""

import os
import time

import pytest
from scratch_project import over, task

from horus_compile.api import plan_workflow
from horus_compile.runtime.state import restarts

LOST = "output lost when the machine went down"


@pytest.fixture
def finished(project):
    project.write({"in/a": "a", "in/b": "b"})
    project.define(
        task("each", "cp $item $out/f", {"i": "in/"}, {"out": "out/"}, over=over("i", key="name")),
        task("plain", "mkdir $o; echo text > $o/f", outputs={"o": "plain/"}),
    )
    project.run()
    return project


def reasons_after_a_restart(project, monkeypatch):
    monkeypatch.setattr(restarts, "booted_ns", lambda: time.time_ns() + 10**9)
    units = plan_workflow(project / "wf.yaml").units()
    return {unit["id"]: unit["reason"] for unit in units if unit["action"] != "skip"}


def test_what_the_run_had_just_written_is_checked(finished, monkeypatch):
    for name in ("out/a/f", "plain/f"):
        os.truncate(finished / name, 0)
    next(finished.folder.glob(".horus/*/runs/*/over")).unlink()  # the run never ended
    assert not any(unit["action"] == "run" for unit in plan_workflow(finished / "wf.yaml").units())
    assert reasons_after_a_restart(finished, monkeypatch) == {"each[a]": LOST, "plain": LOST}


def test_an_edit_after_the_run_is_still_kept(finished, monkeypatch):
    time.sleep(0.05)
    finished.write({"out/a/f": "mine", "plain/f": "mine"})
    assert reasons_after_a_restart(finished, monkeypatch) == {}
