"""`horus run`: its flags, exit statuses and signals."""

import os
import resource
import signal
import subprocess
import time

import pytest
from commands.screening import EVERYTHING, HORUS, SLOTS, pids, release, run, screening, start_slow_run, status
from scratch_project import edge, over, task, wait_until
from test_layers import HEAVY, imported_by


@pytest.mark.smoke
def test_runs_fails_and_resumes_without_the_engines_chatter(on_both):
    screening(on_both, on_item_failure="collect_all")
    on_both.write({"ligands/caffeine.sdf": "bad\n"})
    failed = run(on_both, fails=True)
    assert (failed.status, failed.ran) == (1, [*SLOTS, "prepare"])
    assert all(line.startswith(("horus: ", "  ")) for line in failed.output.splitlines()), failed.output
    assert "  | no atoms" in failed.output
    assert failed.output.endswith(": 3 ran, 1 failed, 1 task not started\n")
    on_both.write({"ligands/caffeine.sdf": "mended\n"})
    mended = run(on_both)
    assert mended.ran == ["dock[1]", "rank"]
    assert mended.output.endswith(": 2 ran, 2 skipped\n")
    assert run(on_both).output == "horus: nothing to do: all is up to date\n"
    assert on_both.names(".") == [".horus", "grid", "ligands", "poses", "receptor", "top", "wf.yaml"]


def test_work_is_chosen_alike_on_both_engines(on_both):
    screening(on_both)
    assert run(on_both, "dock", "--limit", "2").ran == ["dock[0]", "dock[1]", "prepare"]
    assert run(on_both, "--force", "dock[aspirin]").ran == ["dock[0]", "dock[2]", "rank"]


@pytest.mark.slow
def test_the_flags_that_force_work(project):
    screening(project)
    run(project)
    assert run(project, "--no-skip", "prepare", "--no-skip", "rank", "--no-tui").ran == ["prepare", "rank"]
    assert run(project, "--force", "dock").ran == SLOTS
    assert run(project, "--force", "dock[2]", "--force", "dock[caffeine.sdf]").ran == SLOTS[1:]
    assert run(project, "--no-skip-all").ran == EVERYTHING
    beyond = run(project, "prepare", "--force", "rank")
    assert not beyond.ran and "`rank` is forced, but does not run" in beyond.output


def test_a_trigger_runs_what_follows_it_and_what_that_needs(project):
    def joined(name, *before):
        return task(name, "echo > $o", {other: other for other in before}, {"o": name})

    project.define(joined("a"), joined("b"), joined("c", "a", "b"), joined("d", "b"))
    assert run(project, "--trigger", "a").ran == ["a", "b", "c"]


@pytest.mark.slow
def test_a_limited_run_is_never_passed_off_as_complete(project):
    screening(project)
    for _ in range(2):  # the second has nothing to do
        assert "partial" in run(project, "--limit", "1").output
    assert not status(project)["complete"]
    assert run(project).ran == ["dock[1]", "dock[2]", "rank"]
    whole = project.read("top")
    run(project, "--limit", "1", "--force", "dock")
    assert project.names("poses") == ["0", "1", "2"]
    assert not run(project).ran
    assert project.read("top") == whole and status(project)["complete"]


def test_a_limit_does_not_unpair_a_map_from_the_collection_that_it_is_zipped_with(project):
    project.write({f"items/{name}": name for name in "abc"})
    keyed = over("items", key="name")
    pair = {"over": keyed, "zip": [over("copies", "copy", key="name")]}
    project.define(
        task("copy", "cp $item $out", {"items": "items/"}, {"out": "copies/"}, over=keyed),
        task("both", "ls $item $copy > $out/f", {"items": "items/", "copies": "copies/"}, {"out": "both/"}, **pair),
        edges=[edge("copy.out", "both.copies")],
    )
    assert run(project, "--limit", "2").ran == ["both[a]", "both[b]", "copy[a]", "copy[b]"]
    assert run(project).ran == ["both[c]", "copy[c]"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dok"], "did you mean `dock`?"),
        (["dock[0]"], "only a whole task"),
        (["--trigger", "nope"], "has no task `nope`"),
        (["--force", "dock[asprin]"], "did you mean `aspirin.sdf`?"),
        (["--force", "rank[0]"], "`rank` is not a map"),
        (["--limit", "0"], "--limit"),
    ],
)
def test_bad_choices_are_refused_before_anything_is_written(project, arguments, message):
    screening(project)
    refused = run(project, *arguments, fails=True)
    assert refused.status == 2 and message in refused.output
    assert not (project / ".horus").exists()


def test_a_mistaken_document_is_refused(project):
    project.write({"wf.yaml": "kind: horus_workflow\nname: x\ntasks: 3\n"})
    refused = run(project, fails=True)
    assert refused.status == 2 and "wf.yaml:3" in refused.output


@pytest.mark.slow
def test_compiles_only_when_the_document_changed(project):
    screening(project)
    run(project)
    project.write({"ligands/aspirin.sdf": "changed\n"})
    assert not HEAVY & imported_by(project, "run", "wf.yaml")
    assert project.read("poses/0/pose") == "changed\nr\n"
    for command in ("plan", "status", "logs"):
        assert not HEAVY & imported_by(project, command, "wf.yaml")
    screening(project, "echo new > $poses/pose")
    assert run(project).ran == [*SLOTS, "rank"]
    assert len(project.names(".horus/wf.yaml/engine")) == 1


def test_arguments_after_the_dashes_reach_the_engine(on_both):
    screening(on_both)
    dry = run(on_both, "prepare", "--", "--dry-run")
    assert not dry.ran and "dock" not in dry.output
    assert ("task prepare" if on_both.engine == "make" else "rule prepare") in dry.output
    wrong = run(on_both, "--", "--no-such-option", fails=True)
    assert wrong.status == 1 and "no-such-option" in wrong.output


def test_an_engines_dry_run_begins_no_run(on_both):
    screening(on_both)
    on_both.horus("run", "wf.yaml")
    run(on_both, "--", "--version")  # writes the engine's file
    (on_both / "poses/0/pose").unlink()
    before = on_both.snapshot()
    assert "dock" in run(on_both, "--", "-kn").output
    assert on_both.snapshot() == before
    assert "horus plan" in run(on_both, "--force", "rank", "--", "-n", fails=True).output


def test_debug_shows_the_engines_own_output(project):
    project.define(task("t", "exit 1"))
    assert "make: ***" in run(project, "--debug", fails=True).output


def test_an_engine_that_breaks_is_heard(project):
    screening(project)
    run(project, "prepare")
    next(project.folder.glob(".horus/wf.yaml/engine/*.mk")).write_text("not a rule\n")
    broken = run(project, fails=True)
    assert "the engine stopped with status 2" in broken.output and "make: " not in broken.output.partition("\n")[0]
    assert "missing separator" in broken.output


@pytest.mark.slow
def test_snakemake_serves_where_make_is_missing(project, tmp_path):
    project.define(task("t", "echo > $o", outputs={"o": "o"}))
    (project / "default").mkdir()  # which Snakemake would take for a profile
    (tmp_path / "bin").mkdir()
    for program in ("sh", "bash"):
        (tmp_path / "bin" / program).symlink_to(f"/bin/{program}")
    project.env["PATH"] = str(tmp_path / "bin")
    assert "GNU Make is not installed" in run(project, fails=True).output
    assert project.horus("run", "wf.yaml").ran == ["t"]


@pytest.mark.slow
def test_snakemake_does_not_spin_while_a_job_waits_for_a_core(project):
    def switches(seconds):
        project.define(*(task(name, f"sleep {seconds}") for name in "ab"))
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_nvcsw
        project.horus("run", "wf.yaml", "--engine", "snakemake", "-j1")
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_nvcsw - before

    # A spinning scheduler starts a timer's thread in each round, and waits for it.
    assert switches(1) < switches(0) + 1000


def living(group):
    rows = map(str.split, subprocess.check_output(["ps", "-A", "-o", "pgid=,stat=,args="], text=True).splitlines())
    return [row for row in rows if int(row[0]) == group and row[1][0] != "Z"]


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_a_signal_stops_every_body_and_leaves_no_orphan(on_both, send, number):
    screening(on_both)
    process = start_slow_run(on_both, *HORUS, "run", "wf.yaml", "-j2", "--engine", on_both.engine)
    send(process.pid, number)
    assert process.wait(30) == 130
    assert not living(process.pid)
    assert "Traceback" not in on_both.log.read_text()
    after = status(on_both)
    assert (after["state"], after["failures"]) == ("interrupted", [])
    release(on_both)
    assert "dock[1]" in on_both.horus("run", "wf.yaml").ran


@pytest.mark.slow
def test_a_body_that_ignores_the_signal_is_killed(project):
    project.define(task("t", 'trap "" TERM INT; echo $$$$ > "$TRACE.pids"; while :; do sleep 0.1; done'))
    process = project.start(*HORUS, "run", "wf.yaml")
    wait_until(lambda: pids(project))
    for _ in range(2):  # impatiently
        process.terminate()
        time.sleep(0.2)
    assert process.wait(30) == 130
    assert not living(process.pid)


def test_a_reader_that_goes_away_does_not_stop_the_run(project):
    screening(project)
    with subprocess.Popen([*HORUS, "run", "wf.yaml"], cwd=project.folder, env=project.env, stderr=-1) as process:
        process.stderr.close()
    assert process.returncode == 0 and sorted(project.traced()) == EVERYTHING
