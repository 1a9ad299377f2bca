"""A disk that really fills up, and one that really loses what was not yet written. Both are ext4 in a file."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack

import pytest
from scratch_project import Project, over, task, wait_until

pytestmark = pytest.mark.real
ITEMS = {f"in/{number:03}": f"{number}\n" * 300 for number in range(60)}


@pytest.fixture
def components():
    """Root is all that these need."""


@pytest.fixture
def mount(tmp_path):
    """Mounts `NAME.img` at the folder NAME, and gives a project there."""
    with (tmp_path / "disk.img").open("wb") as image:
        image.truncate(16 << 20)
    subprocess.run(["mkfs.ext4", "-q", "-m", "0", image.name], check=True)
    with ExitStack() as cleanup:

        def mounted(name):
            (tmp_path / name).mkdir()
            if subprocess.run(["mount", "-o", "loop", tmp_path / f"{name}.img", tmp_path / name]).returncode:
                pytest.skip("this machine does not let us mount a file")
            cleanup.callback(subprocess.run, ["umount", "--lazy", tmp_path / name], check=True)
            return cleanup.enter_context(Project(tmp_path, folder=name))

        yield mounted


def lay_out(project, more=""):
    project.write(ITEMS)
    project.define(
        task("each", f"{more}cat $item > $out/f", {"i": "in/"}, {"out": "out/"}, over=over("i")),
        task("gather", "cat $i/*/f > $o", {"i": "out/"}, {"o": "all"}),
    )
    project.compile()


def test_a_disk_that_fills_up_at_any_point_of_a_run(mount):
    project = mount("disk")
    lay_out(project)
    ballast, failures = project / "ballast", 0
    subprocess.run(["dd", "if=/dev/zero", f"of={ballast}", "bs=1k"], capture_output=True)
    subprocess.run(["sync", "--file-system", project.folder], check=True)
    while (result := project.call("make", "-j2", fails=None)).status:
        assert "No space left" in result.output and "Traceback" not in result.output
        failures += 1
        os.truncate(ballast, ballast.stat().st_size - 1024 * min(2 * failures, 40))
    assert failures > 5 and project.read("all") == "".join(ITEMS.values())


def test_a_body_that_ignores_a_full_disk_does_not_succeed(mount):
    project = mount("disk")
    project.define(task("t", "head -c 20M /dev/zero > $o; true", outputs={"o": "o"}))
    # With its records on the same disk, the run would fail for that reason alone.
    (project.folder.parent / "state").mkdir()
    (project / ".horus").symlink_to("../state")
    assert "its output may be cut short: No space left" in project.run(fails=True).output


def test_a_power_cut_that_keeps_the_records_and_loses_the_outputs(mount, tmp_path):
    project = mount("disk")
    lay_out(project, 'test ${item.path.name} != 040 || test -e "$TRACE.on" || sleep 300; ')
    subprocess.run(["sync", "--file-system", project.folder], check=True)
    engine = project.start("make")
    wait_until(lambda: "each[40]" in project.traced())
    os.killpg(engine.pid, signal.SIGKILL)
    subprocess.run(["sync", *project.folder.rglob("*.journal")], check=True)
    shutil.copy(tmp_path / "disk.img", tmp_path / "after.img")
    after = mount("after")
    if after.read("out/39/f"):
        pytest.skip("the kernel wrote the outputs back before the cut")

    project.trace.with_suffix(".on").touch()
    time.sleep(1.1)
    just_booted = ["unshare", "--fork", "--time", f"--boottime=-{int(time.clock_gettime(time.CLOCK_BOOTTIME))}"]
    after.call(*just_booted, "make", "-j2")
    assert after.read("all") == "".join(ITEMS.values())
