"""What Docker and Apptainer are told, and how an image counts."""

import os
from itertools import pairwise

import pytest
from scratch_project import task

from horus_compile.runtime.bodies.launch import Launch
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.plan import Plan
from horus_compile.runtime.state.run import Run

SECRET = {"TOKEN": {"value": "hunter2"}}


def inside(command="cat $raw > $out", kind="docker", image="tool:1", keys=None, **more):
    executor = {"kind": kind, "image": image, **(keys or {})}
    return task("a", command, {"raw": "in/raw.txt"}, {"out": "out/a.txt"}, executor=executor, **more)


@pytest.fixture(autouse=True)
def _installed(project, programs):
    project.write({"in/raw.txt": "raw"})
    programs.install("docker")
    programs.install("singularity")


def test_docker_gets_the_folders_and_the_keys_and_no_secret_on_its_command_line(project, programs):
    keys = {"env": {"A": 1}, "volumes": {"./data": "/data:ro", "cache": "/cache"}, "network": "none", "user": 1000}
    project.define(inside('printf "$TOKEN" > $out', keys=keys | {"entrypoint": ""}, secrets=SECRET))
    project.run()
    [call] = programs.calls("run")
    mounts = [f"{project / name}:{project / name}" for name in ("in", "out")]
    wanted = {("-v", mount) for mount in (*mounts, f"{project / 'data'}:/data:ro", "cache:/cache")}
    wanted |= {("-e", "A=1"), ("-e", "TOKEN"), ("--network", "none"), ("--user", "1000"), ("--entrypoint", "")}
    assert wanted <= set(pairwise(call)) and call[1:3] == ["run", "--rm"] and call[-4:-1] == ["tool:1", "/bin/sh", "-c"]
    assert "hunter2" not in str(call) and project.read("out/a.txt") == "hunter2"


def test_a_tag_that_moves_reruns_and_an_image_that_is_pruned_does_not(project, programs):
    image_id = programs.log.with_suffix(".id")
    image_id.write_text("a")
    project.define(inside())
    project.run()
    assert project.run().ran == []
    image_id.write_text("b")
    assert "image `tool:1` changed" in project.run().output
    image_id.unlink()
    assert project.run().ran == []


def test_the_content_of_an_image_file_counts(project, programs):
    project.write({"tool.sif": "one"})
    project.define(inside(kind="singularity", image="tool.sif", keys={"nv": True}))
    project.run()
    assert programs.calls("exec")[0][-5:-2] == ["--nv", str(project / "tool.sif"), "/bin/sh"]
    assert project.run().ran == []
    project.write({"tool.sif": "two"})
    assert "image `tool.sif` changed" in project.run().output


@pytest.mark.parametrize("copy", ["COPY --chown=1 src/*.c \\\n  /app/", 'add ["src", "/app"]', "COPY . /app"])
def test_what_a_dockerfile_copies_counts_and_its_own_results_do_not(project, copy):
    project.write({"Dockerfile": f"FROM base\n{copy}\n", "src/main.c": "one", "notes": "one"})
    project.define(inside(keys={"dockerfile": "Dockerfile", "build_context": "."}))
    project.run()
    assert project.run().ran == []
    project.write({"notes": "two"})
    assert project.run().ran == (["a"] if " . " in copy else [])
    project.write({"src/main.c": "two"})
    assert project.run().ran == ["a"]


def test_a_container_that_times_out_is_killed_through_its_daemon(project, programs):
    project.define(inside("sleep 60", timeout="0.5s"))
    assert "timed out" in project.run(fails=True).output
    assert programs.calls("kill") == [["docker", "kill", "the-container"]]


def test_a_system_folder_is_not_mounted_over_the_image(project, programs):
    project.define(inside() | {"inputs": [{"kind": "file", "id": "raw", "path": "/etc/passwd"}]})
    project.run()
    [call] = programs.calls("run")
    assert "/etc/passwd:/etc/passwd" in call and "/etc:/etc" not in call


@pytest.mark.parametrize(("info", "user"), [("Security Options:\n  seccomp", "1000:{}"), ("    rootless: true", "0:0")])
def test_a_body_writes_as_the_user(project, programs, monkeypatch, info, user):
    programs.install("docker", f"print({info!r})")
    project.define(task("t", "true", executor={"kind": "docker", "image": "i"}))
    project.compile()
    monkeypatch.setenv("PATH", project.env["PATH"])
    monkeypatch.setattr(os, "getuid", lambda: 1000)
    monkeypatch.setenv("CALLS", project.env["CALLS"])
    plan = Plan(str(project / ".horus/wf.yaml"))
    launch = Launch(Run.aside(plan, Choices(), str(project / "run")), plan.task("t"))
    arguments, _, _ = launch.placed(["true"], {}, str(project / "scratch"))
    assert arguments[arguments.index("--user") + 1] == user.format(os.getgid())
