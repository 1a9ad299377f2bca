"""A body's processes: those that it leaves behind, the signals that stop it, and what is told of its end."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from commands.screening import HORUS, status
from scratch_project import wait_until

from horus_compile.runtime.bodies import processes
from horus_compile.runtime.state.records import Records

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a job adopt orphans")
LISTENER = """\
import os, select, signal, subprocess
wake, end = os.pipe()
os.set_blocking(end, False)
signal.set_wakeup_fd(end)
for number in signal.SIGTERM, signal.SIGINT, signal.SIGHUP:
    signal.signal(number, lambda *_: None)
trace = open(os.environ["TRACE"], "a", buffering=1)
print("listening", file=trace)
select.select([wake], [], [], 60)
subprocess.run("sleep 0.3; echo tidied >> $TRACE", shell=True)
print(*os.read(wake, 10), file=trace)
raise SystemExit(1)
"""


def define(project, text, **files):
    project.document = "wf.horus"
    project.write({"wf.horus": f"workflow w\n{text}", **files})


def alive(pid):
    return Path(f"/proc/{pid}").exists() and ") Z" not in Path(f"/proc/{pid}/stat").read_text()


@linux
def test_leftovers_are_awaited_after_a_success_and_ended_after_a_failure(project):
    define(
        project,
        '''task late() -> out: file = "late" {
            retries 1
            run """
                if [ ${task.attempt} = 1 ]; then (setsid sleep 300 & echo $! > orphan); exit 1; fi
                if kill -0 $(cat orphan); then exit 2; fi
                (sleep 0.01 & echo $! > brief)
                while kill -0 $(cat brief); do sleep 0.05; done
                seq 3 > >(sleep 0.2; cat > $out)
            """
        }
        task count(late.out) -> n: file = "n" { run "wc -l < $out > $n" }''',
    )
    project.run()
    assert project.read("n").strip() == "3"
    record = Records(str(project / ".horus/wf.horus/units/late")).load()[""]
    assert record["attempts"] == 2 and record["host"] and record["seconds"] > 0.2
    assert 0 < record["cpu_seconds"] < record["seconds"] and record["peak_memory_mb"] > 1


@linux
@pytest.mark.parametrize(
    ("command", "timeout", "said"),
    [
        (
            "touch out; (exec 3> out; sleep 0.4; echo all >&3) & sleep 300 < out & echo $! > reader",
            None,
            "exit status 0 all",
        ),
        ("touch out; sleep 300 >> out & echo $! > reader", 0.4, "timed out after 0.4s"),
    ],
)
def test_only_a_writer_is_awaited_for_long(tmp_path, command, timeout, said):
    program = f"""
import os, {processes.__name__} as p
p.PATIENCE = 0.1
ending = p.Family({timeout}).see_out(lambda: p.spawn(["sh", "-c", {command!r}], os.environ, ".", 2), ["out"])
print(ending, open("out").read())"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, stdout=subprocess.PIPE, text=True, timeout=60)
    reader = int((tmp_path / "reader").read_text())
    assert alive(reader) == (timeout is None)
    if timeout is None:
        os.kill(reader, signal.SIGKILL)
    assert done.stdout.strip().endswith(said) and f"which has {tmp_path}/out open" in done.stdout


@pytest.mark.parametrize(
    ("command", "send", "number", "heard"),
    [
        ([*HORUS, "run", "wf.horus"], os.kill, signal.SIGHUP, signal.SIGTERM),
        ([*HORUS, "run", "wf.horus"], os.killpg, signal.SIGTERM, signal.SIGTERM),
        (["make"], os.kill, signal.SIGTERM, signal.SIGTERM),
        (["make"], os.killpg, signal.SIGINT, signal.SIGINT),
    ],
)
@pytest.mark.slow
def test_one_stop_is_one_signal_and_spares_the_clean_up(project, command, send, number, heard):
    define(project, 'task t() -> out: file { run "python body.py; touch $out" }', **{"body.py": LISTENER})
    project.compile()
    process = project.start(*command)
    wait_until(project.traced)
    send(process.pid, number)
    assert process.wait(30)
    assert project.traced() == ["listening", "tidied", str(int(heard))]
    assert status(project)["state"] == "interrupted"


def test_under_nohup_a_hangup_stops_nothing(project):
    define(project, 'task t() -> out: file { run "echo >> $TRACE; until [ -e go ]; do sleep 0.02; done; touch $out" }')
    process = project.start("nohup", *HORUS, "run", "wf.horus")
    wait_until(project.traced)
    os.killpg(process.pid, signal.SIGHUP)
    project.write({"go": ""})
    assert process.wait(30) == 0


def test_a_failure_names_its_line(project):
    text = '''failure_policy continue
param note: str = "two\\nlines"
task plain(note) -> out: file {
    run """
        echo $note
        false || true
        test -e nothing
        touch $out
    """
}
task inner() -> out: file {
    run """
        step() {
            cat nothing
        }
        step
    """
}
task piped() -> out: file { run "seq 1000000 | head -1 > $out" }
task chosen() -> out: file {
    run """
        set +e; false
        exit 1
    """
}'''
    define(project, text)
    output = project.run(fails=True).output
    assert "plain failed: exit status 1 at wf.horus:8: test -e nothing\n" in output
    assert "inner failed: exit status 1 at wf.horus:15: cat nothing\n" in output
    assert "141 (a broken pipe" in output and ") at wf.horus:20: seq 1000000 | head -1 > $out\n" in output
    assert "chosen failed: exit status 1\n" in output
    assert project.read(".horus/wf.horus/units/plain/task.log").endswith("at wf.horus:8: test -e nothing\n")
