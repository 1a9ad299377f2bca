"""Kills, twins, damage and bad bodies: a clear error or a rerun, never a false success."""

import json
import os
import shutil
import signal
import time

import pytest
from scratch_project import over, task, wait_until

from horus_compile.runtime.disk import digests

HANG = 'while test -e "$TRACE.hang" && test ${item.path.name} = c; do sleep 0.05; done'


def lay_out(project, body=HANG, **more):
    project.write({f"in/{name}": f"{name}\n" for name in "abcd"})
    body = f"cat $item >> $out/f\n{body}\necho end >> $out/f"
    project.define(
        task("each", body, {"i": "in/"}, {"out": "out/"}, over=over("i"), max_concurrency=1, **more),
        task("gather", "cat $i/*/f > $o", {"i": "out/"}, {"o": "all"}),
    )


def start_and_hang(project):
    hang = project.trace.with_suffix(".hang")
    hang.touch()
    process = project.start()
    wait_until(lambda: (project / "out/2/f").exists() and project.read("out/2/f"))
    return process, hang


def is_right(project):
    return project.read("all") == "a\nend\nb\nend\nc\nend\nd\nend\n"


def is_alive(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_after_sigkill_the_same_command_goes_on(on_both):
    lay_out(on_both)
    process, hang = start_and_hang(on_both)
    os.killpg(process.pid, signal.SIGKILL)
    hang.unlink()
    assert on_both.run().trace == ["each[2]", "each[3]", "gather"]
    assert is_right(on_both) and on_both.attic() == ["c\n"]


def test_a_second_run_is_refused(on_both):
    lay_out(on_both)
    process, hang = start_and_hang(on_both)
    second = on_both.start(on_both.engine, "-j2")
    assert second.wait() != 0 and "another run of wf.yaml is in progress" in on_both.log.read_text()
    hang.unlink()
    assert process.wait() == 0 and is_right(on_both)


@pytest.mark.slow
def test_the_plan_cannot_change_under_a_run(project):
    lay_out(project)
    process, hang = start_and_hang(project)
    lay_out(project, "false")
    assert "another run" in project.horus("compile", "wf.yaml", "-o", "Makefile", fails=True).output
    hang.unlink()
    assert process.wait() == 0


@pytest.mark.slow
def test_the_jobs_of_a_killed_engine_are_waited_for(on_both):
    lay_out(on_both)
    process, hang = start_and_hang(on_both)
    process.kill()
    process.wait()
    second = on_both.start()
    wait_until(lambda: "waiting for the jobs of a killed run" in on_both.log.read_text())
    hang.unlink()
    assert second.wait() == 0
    assert on_both.traced() == ["each[3]", "gather"] and is_right(on_both)


def test_python_may_be_a_wrapper_that_stays(project):
    project.define(task("a", "sleep 0.5; touch $out", outputs={"out": "a.txt"}))
    project.compile()
    project.write({"python": '#!/bin/sh\npython3 "$@" || exit'})
    (project / "python").chmod(0o755)
    assert project.call("make", "HORUS_PYTHON=./python").ran == ["a"] and (project / "a.txt").exists()


def test_a_make_that_is_killed_while_python_starts_blocks_no_later_run(project):
    lay_out(project)
    project.compile()
    hang = project.trace.with_suffix(".hang")
    hang.touch()
    project.write({"python": '#!/bin/sh\necho $$ > leader; kill -9 $PPID; sleep 0.1; exec python3 "$@"'})
    (project / "python").chmod(0o755)
    project.start("make", "HORUS_PYTHON=./python").wait()
    wait_until(lambda: not is_alive(int(project.read("leader"))), seconds=20)
    hang.unlink()
    project.run()
    assert is_right(project)


@pytest.mark.skipif(not os.path.exists("/proc/self"), reason="orphans are found through /proc")
def test_a_body_that_outlives_its_job_is_ended_before_its_twin_starts(project):
    lay_out(project, f'echo $$$$ $PPID > "$TRACE.pids"; {HANG}')
    process, hang = start_and_hang(project)
    time.sleep(0.2)
    body, job = map(int, project.trace.with_suffix(".pids").read_text().split())
    os.kill(job, signal.SIGKILL)
    process.wait()
    second = project.start()
    wait_until(lambda: project.traced() == ["each[2]"])
    assert not is_alive(body)
    hang.unlink()
    assert second.wait() == 0 and is_right(project)


@pytest.mark.skipif(not os.path.exists("/proc/self"), reason="daemons are found through /proc")
@pytest.mark.slow
def test_a_timeout_ends_the_whole_tree(on_both):
    body = 'trap "" TERM; (setsid sleep 300 & echo $! > $o); sleep 300 & echo $! >> $o; wait'
    on_both.define(task("t", body, outputs={"o": "o"}, timeout="1s"))
    assert "t failed: timed out after 1s" in on_both.run(fails=True).output
    assert [is_alive(pid) for pid in on_both.read("o").split()] == [False, False]


def test_a_daemon_that_a_body_starts_blocks_no_later_run(project):
    project.define(task("t", "sleep 300 & echo $! >> ${w.path.parent}/pids", {"w": "wf.yaml"}))
    for _ in range(2):
        assert project.start().wait(60) == 0
    assert all(is_alive(pid) for pid in project.read("pids").split()) or not os.path.exists("/proc/self")


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: b"\0[{\n" * 9])
@pytest.mark.slow
def test_damaged_bookkeeping_costs_a_rerun(project, damage):
    lay_out(project)
    project.run()
    for path in (project / ".horus/wf.yaml").rglob("*"):
        if path.is_file() and "plan" not in path.parts:
            path.write_bytes(damage(path.read_bytes()))
    assert "each[3]" in project.run().ran and is_right(project)
    assert project.run().ran == []


@pytest.mark.slow
def test_a_garbled_start_note_cannot_revive_an_old_success(project):
    lay_out(project)
    project.run()
    project.write({"in/c": "other\n"})
    project.trace.with_suffix(".hang").touch()
    process = project.start()
    wait_until(lambda: project.traced() and (project / "out/2/f").exists())
    os.killpg(process.pid, signal.SIGKILL)
    project.trace.with_suffix(".hang").unlink()
    for journal in project.folder.rglob("*.journal"):
        journal.write_bytes(journal.read_bytes().replace(b'"started"', b"garbage"))
    project.write({"in/c": "c\n"})
    assert project.run().ran == ["each[2]"] and project.read("out/2/f") == "c\nend\n"


def test_a_garbled_record_costs_its_own_slot_alone(project):
    lay_out(project)
    project.run()
    records = project / ".horus/wf.yaml/units/each/records.jsonl"
    records.write_bytes(records.read_bytes().replace(b'{"slot":"1"', b"garbage"))
    assert project.run().ran == ["each[1]"]
    project.write({"out/0/f": "mine"})
    assert project.run().ran == ["gather"] and project.read("out/0/f") == "mine"


def test_records_of_a_newer_release_are_left_alone(project):
    lay_out(project)
    project.run()
    records = project / ".horus/wf.yaml/units/each/records.jsonl"
    records.write_text(json.dumps({"format": 99}) + "\n")
    assert "newer horus-compile" in project.run(fails=True).output and project.names("out") == list("0123")


@pytest.mark.slow
def test_running_out_of_room_is_an_error_and_the_next_run_recovers(project):
    project.write({f"in/{number}": "x" for number in range(200)})
    project.define(task("each", "cp $item $out/f", {"i": "in/"}, {"out": "out/"}, over=over("i")))
    project.run()
    shutil.rmtree(project / "out")
    # A limit on the size of files fails a write as a full disk does, and needs no privilege.
    for blocks in (0, 2, 16, 64):
        result = project.call("sh", "-c", f"ulimit -f {blocks}; make -j1", fails=True)
        assert "File too large" in result.output and "Traceback" not in result.output
    project.run()
    assert [project.read(f"out/{slot}/f") for slot in project.names("out")] == ["x"] * 200


def test_an_output_that_cannot_be_made(project):
    project.write({"blocked": "a file"})
    project.define(task("t", "echo > $o", outputs={"o": "blocked/inner/o"}))
    result = project.run(fails=True)
    assert "t failed: Not a directory" in result.output and project.read("blocked") == "a file"


@pytest.mark.slow
def test_a_body_that_floods_its_output(project):
    project.define(task("t", "head -c 100000000 /dev/zero | tr '\\0' x; printf '\\n\\033[2Jlast\\n'; false"))
    output = project.run(fails=True).output
    assert len(output) < 10_000 and "\\x1b[2Jlast" in output


def test_unchanged_content_is_read_once(tmp_path, monkeypatch):
    data, cache, reads = tmp_path / "data", str(tmp_path / "cache"), []
    data.write_bytes(b"a" * 2**21)
    read_digest = digests._read_digest
    monkeypatch.setattr(digests, "_read_digest", lambda *arguments: reads.append(1) or read_digest(*arguments))

    def in_a_new_job():
        job = digests.Digests(str(data), cache)
        digest = job.content(str(data))
        job.save()
        return digest

    assert in_a_new_job() == (first := in_a_new_job()) and len(reads) == 1
    before = data.stat()
    data.write_bytes(b"b" * 2**21)
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert in_a_new_job() != first
