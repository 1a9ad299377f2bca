"""How a run treats the processes and the files around it."""

import os
import signal
import subprocess
import sys

import pytest
from scratch_project import edge, over, task, wait_until

from horus_compile.runtime.disk import files

PROGRAM = """\
import subprocess
from horus_compile import run_workflow
bystander = subprocess.Popen(["sleep", "300"])
print("status", run_workflow("wf.yaml"), "bystander", bystander.poll())
"""


def test_tasks_in_a_row_share_a_job_and_branches_do_not(project):
    names = ["a", "b", "c", "left", "right", "join"]
    pairs = ["a b", "b c", "c left", "c right", "left join", "right join"]
    tasks = [task(name, "echo $PPID > $o", outputs={"o": name}) for name in names]
    project.define(*tasks, edges=[edge(*pair.split()) for pair in pairs])
    trace = project.run().trace
    assert trace[:3] == ["a", "b", "c"] and trace[-1] == "join"
    assert project.read("a") == project.read("c") and len({project.read(name) for name in names}) == 4


def test_a_failure_elsewhere_stops_a_row_of_tasks(project):
    wait = "until ls ${w.path.parent}/.horus/wf.yaml/runs/*/halted; do sleep 0.02; done"
    fail = 'until grep -q first "$TRACE"; do sleep 0.02; done; false'
    project.define(
        task("first", wait, {"w": "wf.yaml"}), task("next", ""), task("bad", fail), edges=[edge("first", "next")]
    )
    assert project.run(fails=True).ran == ["bad", "first"]


def test_interrupting_a_run_from_python_spares_the_callers_other_children(project):
    project.define(task("t", "sleep 300"))
    process = project.start(
        sys.executable, "-c", "import signal; signal.signal(2, signal.default_int_handler)\n" + PROGRAM
    )
    wait_until(project.traced)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0 and "status 130 bystander None" in project.log.read_text()


def test_long_crossed_keys_have_a_log(project):
    project.write({"k.json": f'["{"k" * 100}"]'})
    axes = [over("k", name, key="value") for name in "abc"]
    project.define(task("m", "echo said", {"k": "k.json"}, {"o": "o/"}, over=axes[0], cross=axes[1:]))
    project.run()
    assert [log.read_text() for log in project.folder.rglob("*.log")] == ["said\n"]


def without_privilege():
    return ["setpriv", "--bounding-set", "-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


def test_an_unreadable_file_in_an_input_folder_is_no_obstacle(project):
    project.write({"data/mine": "x", "data/theirs": "", "data/lost+found/f": ""})
    for name in ("theirs", "lost+found"):
        (project / "data" / name).chmod(0)
    project.define(task("t", "cp $i/mine $o; ! cat $i/theirs", {"i": "data/"}, {"o": "o"}))
    project.compile()
    assert project.call(*without_privilege(), "make").ran == ["t"]
    assert project.call(*without_privilege(), "make").ran == []
    (project / "data/lost+found").chmod(0o700)


@pytest.mark.skipif(sys.platform != "linux", reason="needs setpriv under root")
def test_read_only_folders_of_our_own_can_be_removed(tmp_path):
    (tmp_path / "scratch/copy").mkdir(parents=True)
    (tmp_path / "scratch/copy/f").touch()
    (tmp_path / "scratch/copy").chmod(0o500)
    code = f"from {files.__name__} import remove; remove('scratch')"
    subprocess.run([*without_privilege(), sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert not (tmp_path / "scratch").exists()


def test_a_remembered_listing_notices_a_new_file_whatever_the_dates(project):
    project.write({"data/inner/a": ""})
    project.define(task("t", "ls $i/inner > $o", {"i": "data/"}, {"o": "o"}))
    project.run()
    assert project.run().ran == []
    before = (project / "data/inner").stat()
    project.write({"data/inner/b": ""})
    os.utime(project / "data/inner", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.run().ran == ["t"] and project.read("o") == "a\nb\n"
