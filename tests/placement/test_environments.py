"""Environments are built once, count in the fingerprint, and survive kills and moves."""

import os
import signal
import sys

import pytest
from scratch_project import over, task, wait_until

SHOW = 'cat "$CONDA_PREFIX/definition" > $out'


def conda(**keys):
    return {"kind": "conda_python_environment", **keys}


def shows(name, executor):
    return task(name, SHOW, outputs={"out": f"{name}.txt"}, executor=executor)


def each(command, executor, **more):
    return task("each", command, {"items": "items/"}, {"out": "each/"}, over=over("items"), executor=executor, **more)


def test_one_environment_serves_all_that_declare_it(project, programs):
    programs.install("conda")
    same = conda(python_version="3.12", channels=["conda-forge"], conda_requirements=["numpy>=2"])
    project.write({f"items/{number}": "" for number in range(5)})
    project.define(shows("a", same), shows("b", same | {"environment_dir": "../.b"}), each(SHOW + "/seen", same))
    assert len(project.run(jobs=4).ran) == 7
    [create] = programs.calls("create")
    assert create[5:] == ["-c", "conda-forge", "python=3.12", "numpy>=2"]
    assert project.read("a.txt") == project.read("each/4/seen") == " ".join(create[1:])
    assert project.run().ran == []


def test_a_changed_definition_reruns_and_another_program_does_not(project, programs):
    programs.install("micromamba")
    project.define(shows("a", conda(conda_requirements=["x"])))
    project.run()
    project.define(shows("a", conda(conda_requirements=["x"], conda="micromamba")))
    assert project.run().ran == []
    project.define(shows("a", conda(conda_requirements=["y"])))
    assert "running a (environment changed)" in project.run().output
    assert project.read("a.txt").endswith("python y")


@pytest.mark.parametrize("name", ["envs/env.yaml", "envs/pins.txt", "envs/more.txt"])
def test_the_environment_file_and_what_it_includes_count(project, programs, name):
    programs.install("conda")
    project.write({"envs/env.yaml": "dependencies:\n- pip:\n  - -r pins.txt\n", "envs/more.txt": "six\n"})
    project.write({"envs/pins.txt": "\ufeff-r more.txt\r\n"})
    project.define(shows("a", conda(environment_file="./envs/env.yaml")))
    project.run()
    project.write({name: project.read(name) + "# edited\n"})
    assert f"environment `{name}` changed" in project.call("make").output
    assert len(programs.calls("create")) == 2


def test_a_file_edited_during_a_map_leaves_no_slot_of_the_old_environment(project, programs):
    programs.install("conda")
    project.write({"env.yaml": "old", "items/0": "", "items/1": ""})
    edit = f'; [ "$(cat {project / "env.yaml"})" = new ] || printf new > {project / "env.yaml"}'
    project.define(each(SHOW + "/seen" + edit, conda(environment_file="env.yaml")))
    project.run(jobs=1)
    assert project.run().ran == ["each[0]"]
    assert project.read("each/0/seen") == project.read("each/1/seen") == "new"


def test_a_build_that_was_killed_starts_afresh(project, programs):
    programs.install("conda")
    hold = programs.log.with_suffix(".hold")
    hold.touch()
    project.define(shows("a", conda()))
    engine = project.start()
    wait_until(lambda: list(project.folder.glob(".horus/*/environments/*/bin")))
    os.killpg(engine.pid, signal.SIGKILL)
    hold.unlink()
    assert project.run().ran == ["a"]


def test_a_failed_build_is_tried_once_a_run_and_shows_its_log(project, programs):
    programs.install("conda")
    broken = conda(conda_requirements=["no-such-package"])
    project.define(shows("a", broken), shows("b", broken), failure_policy="continue")
    result = project.run(fails=True)
    assert result.ran == [] and result.output.count("| nothing provides no-such-package") == 2
    assert len(programs.calls("create")) == 1
    project.run(fails=True)
    assert len(programs.calls("create")) == 2


def test_recreate_builds_once_in_each_run(project, programs):
    programs.install("conda")
    project.define(*(shows(name, conda(recreate=True)) | {"skip_if_complete": False} for name in "ab"))
    project.run()
    project.run()
    assert len(programs.calls("create")) == 2


def test_a_moved_project_reruns_nothing_and_rebuilds_when_it_must(project, programs):
    programs.install("conda")
    project.define(shows("a", conda()))
    project.run()
    project.folder = project.folder.rename(project.folder.with_name("moved"))
    assert project.run().ran == []
    (project / "a.txt").unlink()
    project.run()
    assert "/moved/" in project.read("a.txt")


def test_an_absolute_directory_holds_it_beside_what_is_there(project, programs, tmp_path):
    programs.install("conda")
    project.write({"../disk/mine": "kept"})
    project.define(shows("a", conda(environment_dir=str(tmp_path / "disk"))))
    project.run()
    assert f"-p {tmp_path}/disk/" in project.read("a.txt") and project.read("../disk/mine") == "kept"


@pytest.mark.slow
def test_python_code_runs_in_the_python_of_a_real_virtualenv(project):
    code = "import os, sys; open('$out', 'w').write(f'{sys.prefix} {os.environ[\"GREETING\"]}')"
    executor = {"kind": "virtualenv_python_environment", "python": sys.executable, "env": {"GREETING": "$(hello)"}}
    project.define(shows("a", executor) | {"runtime": {"kind": "python", "code": code}})
    project.run()
    prefix, greeting = project.read("a.txt").split()
    assert "/environments/virtualenv-" in prefix and greeting == "$(hello)"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"executor": conda()}, "it needs conda, mamba or micromamba, which is not on PATH"),
        ({"executor": conda(conda="tools/conda")}, "its `conda` names the program `tools/conda`"),
        ({"executor": conda(environment_file="env.yaml")}, "its environment file env.yaml does not exist"),
        ({"executor": {"kind": "uv_python_environment"}}, "it needs uv"),
        ({"executor": {"kind": "virtualenv_python_environment", "python": "3.4"}}, "needs `python3.4`"),
        ({"executor": {"kind": "docker", "image": "i"}}, "it needs docker or podman"),
        ({"executor": {"kind": "apptainer", "image": "i.sif"}}, "it needs singularity or apptainer"),
        ({"target": {"kind": "slurm"}}, "`sbatch` is not on PATH"),
    ],
)
def test_what_is_missing_is_named_once_before_any_body(project, programs, keys, message):
    project.write({f"items/{number}": "" for number in range(3)})
    project.define(each("true", {"kind": "shell"}) | keys, failure_policy="continue")
    result = project.run(fails=True)
    assert result.ran == [] and result.output.count("each failed: ") == 1 and message in result.output


def test_pip_is_never_the_callers_own(project, programs):
    programs.install("conda")
    project.write({"env.yaml": "channels:\n  - conda-forge  # ours\n  - nodefaults\ndependencies: [jq]\n"})
    executor = {"kind": "conda_python_environment", "environment_file": "env.yaml", "requirements": ["six"]}
    project.define(task("t", "true", executor=executor))
    project.run()
    (_, _, _, _, prefix, *added), pip = programs.calls("install")[0], programs.calls("run")[0]
    assert added == ["-c", "conda-forge", "pip"] and pip[4:] == [f"{prefix}/bin/python", "-m", "pip", "install", "six"]
