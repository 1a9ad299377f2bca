"""`horus convert`: the `.horus` file means and does what the YAML did."""

import shutil

import pytest
import yaml
from generated_workflows import DATA, generated
from scratch_project import ROOT, Project, edge, over, task

from horus_compile.api import Refused, check_workflow
from horus_compile.api.authoring import convert as converting
from horus_compile.api.authoring.convert import convert_workflow
from horus_compile.api.authoring.fmt import format_text

EXAMPLES = sorted(path for path in ROOT.glob("examples/*/*.yaml") if "kind: horus_workflow" in path.read_text())


def facts(document):
    """What decides a run, gathered apart from the comparison that `convert` makes for itself."""
    workflow = check_workflow(document)
    tasks = {
        one.id: (
            (one.body, one.map, one.executor, one.slurm, one.resources, one.dialect, one.retries, one.timeout),
            {link.task for link in one.links},
            {(port.id, port.kind, port.path.replace(workflow.document, ""), port.value) for port in one.inputs},
            [(port.id, port.kind, port.path.replace(workflow.document, "")) for port in one.outputs],
        )
        for one in workflow.tasks
    }
    return tasks, {root.id: (root.path, root.value, root.limits) for root in workflow.roots}


def results(project, document):
    project.document = document
    project.run()
    written = (path for path in project.folder.rglob("*") if path.is_file() and path.name != "Makefile")
    names = {str(path.relative_to(project.folder)): path for path in written}
    return {name: path.read_bytes() for name, path in names.items() if not name.startswith(".horus/")}


def assert_both_give_the_same(project, document, tmp_path):
    convert_workflow(project / document, project / "converted.horus")
    twin = Project(tmp_path / "twin")
    shutil.copytree(project.folder, twin.folder, dirs_exist_ok=True)
    before = len(project.snapshot())
    made = results(project, document)
    assert len(made) > before
    assert results(twin, "converted.horus") == made


@pytest.mark.parametrize("seeds", [range(start, start + 30) for start in range(0, 120, 30)], ids=str)
@pytest.mark.slow
def test_generated_workflows_mean_the_same(project, seeds):
    for seed in seeds:
        project.write({"wf.yaml": yaml.safe_dump(generated(seed)), "env.yaml": "dependencies: []"})
        text = convert_workflow(project / "wf.yaml", project / "wf.horus", force=True).text
        assert facts(project / "wf.horus") == facts(project / "wf.yaml"), seed
        assert format_text(text) == text, seed
        assert "hunter2" not in text


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_generated_workflows_write_the_same_files(project, tmp_path, seed):
    project.write(DATA | {"wf.yaml": yaml.safe_dump(generated(seed, runnable=True))})
    assert_both_give_the_same(project, "wf.yaml", tmp_path)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.parent.name)
def test_examples_write_the_same_files(project, tmp_path, example):
    left_by_runs = shutil.ignore_patterns(".*", "results", "horus-out", "__pycache__")
    shutil.copytree(example.parent, project.folder, dirs_exist_ok=True, ignore=left_by_runs)
    if any(one.executor or one.slurm for one in check_workflow(project / example.name).tasks):
        convert_workflow(project / example.name, project / "converted.horus")
        assert facts(project / "converted.horus") == facts(project / example.name)
    else:
        assert_both_give_the_same(project, example.name, tmp_path)


def test_the_defaults_of_yaml_are_spelled_out(project):
    conda = {"kind": "conda_python_environment", "conda_requirements": ["vina"]}
    project.define(
        task("a", "true", {"docs": "docs/"}, {"out": "a/"}, over=over("docs"), executor=conda),
        task("b", "true", {"out": "a/"}, {"all": "all"}, executor=conda),
        edges=[edge("a.out", "b.out")],
    )
    text = convert_workflow(project / "wf.yaml").text
    for line in ("shell sh", "start_in scratch", "slots numbered", 'task b(a.out) -> all: file = "all" {'):
        assert f"{line}\n" in text
    assert (text.count('"vina"'), text.count("with conda")) == (1, 2)


def test_python_bodies_are_kept(project):
    bodies = {
        "python": {"code": 'print("$out")\n'},
        "python_function": {"func": "steps:work"},
        "python_script": {"script": "steps.py", "args": '"$out"', "python": "python3 -u"},
    }
    executors = {"python_script": "shell"}
    project.write({"steps.py": "def work(out): pass"})
    project.define(
        *(
            task(
                kind,
                "",
                {},
                {"out": kind},
                runtime={"kind": kind, **keys},
                executor={"kind": executors.get(kind, kind)},
            )
            for kind, keys in bodies.items()
        )
    )
    convert_workflow(project / "wf.yaml", project / "wf.horus")
    assert facts(project / "wf.horus") == facts(project / "wf.yaml")


@pytest.mark.slow
def test_the_command_names_its_file_and_overwrites_nothing(project):
    project.define(task("a", "true", secrets={"TOKEN": {"value": "hunter2"}}))
    assert "set `TOKEN` in the environment" in project.horus("convert", "wf.yaml").output
    project.write({"wf.horus": "mine"})
    assert "--force" in project.horus("convert", "wf.yaml", fails=True).output
    assert project.read("wf.horus") == "mine"
    assert "secrets TOKEN\n" in project.horus("convert", "wf.yaml", "-o", "-").output


def test_a_text_that_would_mean_something_else_is_refused(project, monkeypatch):
    printed = converting.print_workflow
    monkeypatch.setattr(converting, "print_workflow", lambda flow: printed(flow).replace("retries 2", ""))
    project.define(task("a", "true", retries=2))
    with pytest.raises(Refused, match="the `retries` of `a` would change"):
        convert_workflow(project / "wf.yaml", project / "wf.horus")
    assert project.names(".") == ["wf.yaml"]
