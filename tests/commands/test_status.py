"""`horus status` and `horus logs`."""

import os
import re
import signal
import sys

import pytest
from commands.screening import ask, release, reported, run, screening, start_slow_run, status
from scratch_project import task, wait_until


def test_after_a_bare_engine_failed(on_both):
    screening(on_both, on_item_failure="collect_all")
    on_both.write({"ligands/caffeine.sdf": "bad\n"})
    on_both.run(fails=True)
    before = on_both.snapshot()
    shown = ask(on_both, "status")
    assert shown.startswith("wf.yaml: the last run failed ")
    assert "  dock     failed    2 of 3 slots complete, 1 failed\n" in shown
    assert "  dock[1] (caffeine.sdf)  exit status 3\n" in shown
    assert (
        ask(on_both, "logs", "--failed") == "==> dock[1] (caffeine.sdf) failed: exit status 3\ndocking bad\nno atoms\n"
    )
    assert on_both.snapshot() == before


@pytest.mark.slow
def test_during_a_run_and_after_it(on_both):
    screening(on_both)
    process = start_slow_run(on_both)
    wait_until(lambda: status(on_both)["tasks"][1]["slots"] == {"complete": 2, "running": 1})
    during = status(on_both)
    assert (during["state"], during["tasks"][1]["state"]) == ("running", "running")
    assert [unit["item"] for unit in during["running"]] == ["caffeine.sdf"]
    assert "2 of 3 slots complete, 1 running" in ask(on_both, "status")
    assert ask(on_both, "logs", "caffeine") == "docking slow\n"
    assert "in progress" in ask(on_both, "clean", status=2)
    release(on_both)
    assert process.wait(60) == 0
    after = status(on_both)
    assert (after["state"], after["complete"], after["slowest"][0]["id"]) == ("succeeded", True, "dock[1]")


def test_a_killed_run_is_not_taken_for_a_running_one(project):
    screening(project)
    process = start_slow_run(project)
    os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: status(project)["state"] == "killed")
    assert not status(project)["running"]


def test_a_failure_with_no_body_has_its_cause(project):
    screening(project)
    (project / "receptor").unlink()
    project.run(fails=True)
    assert [unit["id"] for unit in status(project)["failures"]] == ["prepare"]
    assert "prepare failed: its input `receptor` does not exist" in ask(project, "logs", "--failed")


def test_logs_by_task_slot_or_item(project):
    screening(project)
    run(project)
    for name in ("dock[1]", "dock[caffeine.sdf]", "dock[caffeine]", "caffeine"):
        assert ask(project, "logs", name) == ask(project, "logs", "wf.yaml", name) == "docking caffeine\n"
    assert ask(project, "logs", "dock").count("==> dock[") == 3
    assert ask(project, "logs", "dock[1]", "--path").endswith("/units/dock/logs/1.log\n")
    assert ask(project, "logs", "rank") == "nothing was printed\n"
    assert ask(project, "logs", "--failed") == "nothing has failed\n"
    assert "did you mean `caffeine.sdf`?" in ask(project, "logs", "dock[cafeine]", status=2)
    assert "did you mean `dock`?" in ask(project, "logs", "dok[1]", status=2)
    assert "no task or item `zzz`" in ask(project, "logs", "zzz", status=2)


def test_a_private_log_hides_no_other(project, monkeypatch):
    screening(project, on_item_failure="collect_all")
    project.write({"ligands/aspirin.sdf": "bad\n", "ligands/nicotine.sdf": "bad too\n"})
    run(project, fails=True)

    def open_as_a_colleague(path, *arguments, real=open, **options):  # permissions do not bind root, whom CI runs as
        if str(path).endswith("logs/0.log"):
            raise PermissionError(13, "Permission denied", path)
        return real(path, *arguments, **options)

    monkeypatch.setattr("builtins.open", open_as_a_colleague)
    shown = ask(project, "logs", "--failed")
    assert "dock[0] (aspirin.sdf): its log is private\n" in shown and "docking bad too" in shown
    assert "its log is private" in ask(project, "logs", "aspirin", status=2)
    ask(project, "report")
    assert [reported(project)[f"dock[{n}]"]["log"][:20] for n in (0, 2)] == [
        "[its log is private]",
        "docking bad too\nno a",
    ]


def test_the_largest_use_stands_beside_what_was_asked_for(project):
    first_try = '[ -e "$TRACE.tried" ] || { touch "$TRACE.tried"; sleep 0.2; exit 1; }'
    grow = f"{sys.executable} -S -c 'b\"x\" * 60_000_000'"
    project.define(task("t", f"{first_try}\n{grow}", retries=1, resources={"cpus": 2, "memory_gb": 1}))
    run(project)
    (found,) = status(project)["tasks"]
    assert found["asked"] == {"cpus": 2, "memory_gb": 1}
    assert (
        found["largest"]["attempts"] == 2
        and found["largest"]["seconds"] > 0.2
        and found["largest"]["peak_memory_mb"] > 55
    )
    assert re.search(r"\n  t  [\d.]+ m?s  +\d+ MB of 1 GB  \d\.\d of 2\n", ask(project, "status"))


def test_follows_an_edit_and_outlives_a_broken_one(project):
    screening(project)
    run(project)
    screening(project, "true")
    assert status(project)["tasks"][1]["slots"] == {"to run": 3}
    project.write({"wf.yaml": "tasks: ["})
    assert "wf.yaml has changed since it was compiled" in ask(project, "status")
    assert not status(project)["complete"]
    assert ask(project, "logs", "aspirin") == "docking aspirin\n"


def test_remembers_the_options_of_the_last_run(project):
    value = {"kind": "number", "id": "n", "path": "n.json", "value": 1}
    feed = {"source": "artifact-n", "source_output": "n", "target": "t", "target_input": "n"}
    project.define(task("t", "cat $n > $o", {"n": "n.json"}, {"o": "o"}), artifacts=[value], edges=[feed])
    run(project, "--set", "n=2")
    assert status(project)["complete"]
    assert not status(project, "--set", "n=3")["complete"]


def test_the_document_may_go_unnamed_only_where_that_is_clear(project):
    screening(project)
    assert "name its document" in ask(project, "status", status=2)
    assert status(project, "wf.yaml")["state"] == "never ran"
    project.compile()
    project.write({"other.yaml": project.read("wf.yaml")})
    project.document = "other.yaml"
    project.compile()
    assert "name one of: other.yaml, wf.yaml" in ask(project, "clean", status=2)
    assert "missing.yaml" in ask(project, "status", "missing.yaml", status=2)
