"""Real Apptainer, and Podman in Docker's place, each with an image of BusyBox."""

import os
import shutil
import signal
import uuid

import pytest
from scratch_project import Project, over, task, wait_until

pytestmark = pytest.mark.real
ODD = "a,b \"c\" 'd' $(echo e) \\f"


def podman(image="localhost/busybox:1", **keys):
    return {"kind": "docker", "exe": "podman", "image": image, **keys}


@pytest.fixture(params=["podman", "apptainer"])
def executor(request, components):
    if request.param == "podman":
        return podman()
    # As root inside another container, Apptainer works only without privileges.
    return {"kind": "apptainer", "image": str(components / "live/busybox.sif"), "extra_args": ["--no-privs", "-c"]}


@pytest.mark.parametrize("folder", ["work", "it's: a, b"])
def test_a_map_sees_its_files_variables_and_secrets_and_nothing_of_the_caller(tmp_path, executor, folder):
    command = """cat /etc/edition $item > $out/seen; echo "$TOKEN"; touch "$HORUS_SIDE_ARTIFACTS_DIR/side"
        printf '%s\\n' "$ODD" "$PLAIN" "$TOKEN" "[$TRACE]" >> $out/seen; ! grep -q bad $item"""
    executor |= {"env": {"ODD": ODD, "PLAIN": "$(echo x) y"}}
    each = task("each", "", {"items": "items/"}, {"out": "each/"}, over=over("items"), executor=executor)
    each |= {"runtime": {"kind": "command", "command": command}, "secrets": {"TOKEN": {"value": "s3cr3t" + ODD}}}
    with Project(tmp_path, folder=folder) as project:
        project.write({"../far/good": "good\n", "items/1": "bad\n"})
        (project / "items/0").symlink_to(tmp_path / "far/good")
        project.define(each, failure_policy="continue")
        output = project.run(fails=True).output
        assert "each[1] failed: exit status 1\n  | ********\n" in output and "s3cr3t" not in output
        assert project.read("each/0/seen").splitlines() == ["one", "good", ODD, "$(echo x) y", "s3cr3t" + ODD, "[]"]
        assert len(list(project.folder.glob(".horus/*/scratch/each/*/side/side"))) == 2
        project.write({"items/1": "mended\n"})
        assert "1 of 2 slots" in project.run().output


def test_an_image_that_changes_under_its_tag_reruns(project, components):
    image = f"localhost/{uuid.uuid4().hex}:1"
    project.define(task("a", "cat /etc/edition > $out", {}, {"out": "a.txt"}, executor=podman(image)))
    shutil.copytree(components / "live/rootfs", project / "root", symlinks=True)
    for edition in ("one", "two"):
        project.write({"root/etc/edition": edition})
        project.call("sh", "-c", f"tar -C root -c . | podman import -q - {image}")
        project.run()
        assert project.read("a.txt") == edition and "nothing to do" in project.run().output


def test_a_dockerfile_is_built_and_its_context_counts(project):
    dockerfile = "FROM localhost/busybox:1\nCOPY note /note\n"
    executor = podman(f"localhost/{uuid.uuid4().hex}:1", dockerfile=dockerfile, build_context="context")
    project.define(task("a", "cat /note > $out", {}, {"out": "a.txt"}, executor=executor))
    for note in ("one", "two"):
        project.write({"context/note": note})
        project.run()
        assert project.read("a.txt") == note


def test_the_container_of_a_killed_run_is_gone_before_its_body_runs_again(project):
    name = uuid.uuid4().hex
    executor = podman(extra_args=[f"--label={name}"])
    project.define(task("a", "touch $out; [ -e $out.go ] || sleep 300", {}, {"out": "a.txt"}, executor=executor))
    engine = project.start()
    running = ("podman", "ps", "-q", f"--filter=label={name}")
    wait_until(lambda: project.call(*running).output)
    os.killpg(engine.pid, signal.SIGKILL)
    assert project.call(*running).output
    project.write({"a.txt.go": ""})
    project.run()
    assert not project.call(*running).output
