"""Workflows that are built in Python."""

import sys
from pathlib import Path

import pytest
import yaml
from blocks import loop, sub, when
from scratch_project import edge, over, ports, task

import horus_compile as hc


def shell(id, command, kind=hc.HorusTask, **more):
    runtime = hc.CommandRuntime(command=f'echo ${{task.id}} >> "$TRACE"; {command}')
    return kind(id=id, name=id, runtime=runtime, executor=hc.ShellExecutor(), **more)


def doubling():
    flow = hc.HorusWorkflow(name="doubling")
    flow.add_artifact(hc.ListArtifact(id="ns", path=Path("ns.json"), value=[1, 2]))
    flow.add_task(
        shell(
            "twice",
            "echo $(( $(cat $n) * 2 )) > $o/r",
            hc.MapTask,
            over=hc.MapOver(input_id="ns", item_id="n"),
            inputs=[hc.JSONArtifact(id="ns", path="in")],
            outputs=[hc.FolderArtifact(id="o", path="out")],
        )
    )
    flow.add_edge(hc.WorkflowEdge(source="artifact-ns", source_output="ns", target="twice", target_input="ns"))
    return flow


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("TRACE", str(project.trace))
    return project


def test_an_object_with_no_file_plans_runs_and_remembers(here):
    flow = doubling()
    assert flow.plan().predictions["twice"].pending and here.names(".") == []
    assert flow.run(jobs=1) == 0
    flow.artifacts[0].value[1] = 5
    assert [unit["id"] for unit in hc.plan_workflow(flow).units() if unit["action"] == "run"] == ["twice[1]"]
    assert hc.run_workflow(flow) == 0
    assert (here.traced(), here.read("out/1/r")) == (["twice[0]", "twice[1]", "twice[1]"], "10\n")


def test_its_plan_runs_on_the_bare_engines(on_both, monkeypatch):
    monkeypatch.chdir(on_both.folder)
    doubling().compile("Makefile" if on_both.engine == "make" else "Snakefile")
    assert on_both.call(on_both.engine, "-j", "2").ran == ["twice[0]", "twice[1]"]


def test_a_loaded_workflow_keeps_its_folder_and_its_changes_stay_out_of_the_files_plan(here, monkeypatch):
    doubling().to_yaml("wf.yaml")
    flow = hc.HorusWorkflow.from_yaml("wf.yaml")
    monkeypatch.chdir(here.folder.parent)
    flow.artifacts[0].value[0] = 4
    assert (flow.run(), here.read("out/0/r")) == (0, "8\n")
    assert (here.horus("run", "wf.yaml").ran, here.read("out/0/r")) == (["twice[0]"], "2\n")


def test_subworkflows_and_loops(here):
    flow = hc.HorusWorkflow(name="outer")
    flow.subworkflow("child", doubling(), port_overrides={"o": "doubled"})
    ports = {"inputs": [hc.FolderArtifact(id="d", path="d")], "outputs": [hc.JSONArtifact(id="go", path="go")]}
    body = shell("any", """test -e $d/1/r && echo '{"continue": true}' > $go""", **ports)
    flow.loop("again", body, until="go", max_iterations=2)
    flow.add_edge(hc.WorkflowEdge(source="child", source_output="doubled", target="again", target_input="d"))
    assert flow.run(jobs=1) == 0
    assert here.traced() == ["child/twice[0]", "child/twice[1]", "again#1", "again#2"]
    flow.to_yaml("wf.yaml")
    assert hc.HorusWorkflow.from_yaml("wf.yaml") == flow


def test_a_document_with_every_form_survives_saving(here):
    values = {
        "s": {"kind": "string", "value": "two\nlines \x85 \n"},
        "b": {"kind": "boolean", "on": {"value": "yes"}},
        "c": {"kind": "multichoice", "options": [{"value": "1"}, {"value": 2}], "value": [2]},
    }
    numbers = {"stated": {"kind": "number", "value": 0}, "read": {"kind": "number"}}
    docker = {"kind": "docker", "image": "i", "env": {"A": 1}}
    here.define(
        task("t", "true", numbers, {"o": "o.json"}, executor=docker, target={"ref": "big"}, timeout="2m"),
        task("m", "true", {"a": "a/", "t": {"kind": "table"}}, {"o": "m/"}, over=over("a"), cross=[over("t", "row")]),
        loop("l", resources={"cpus": 2}),
        sub("c", task("t", "true")),
        artifacts=ports(values),
        edges=[edge("t", "c", condition=when("o", op="in", value=[None, "x"]))],
        targets={"big": {"kind": "slurm", "partition": "p"}},
    )
    flow = hc.HorusWorkflow.from_yaml("wf.yaml")
    flow.to_yaml("saved.yaml")
    assert hc.HorusWorkflow.from_yaml("saved.yaml") == flow != doubling()
    assert hc.check_workflow("saved.yaml").tasks[0] == hc.check_workflow("wf.yaml").tasks[0]
    assert flow.check() == hc.check_workflow("wf.yaml")
    assert yaml.safe_load(here.read("saved.yaml"))["tasks"][1]["over"] == {"input_id": "a", "as": "item"}


def test_a_secret_is_used_but_never_saved(here):
    outputs = [hc.FileArtifact(id="o", path="o")]
    secrets = {"TOKEN": hc.Secret(value="hunter2")}
    flow = hc.HorusWorkflow(name="s", tasks=[shell("t", "printenv TOKEN > $o", outputs=outputs, secrets=secrets)])
    assert (flow.run(), here.read("o")) == (0, "hunter2\n")
    flow.to_yaml("wf.yaml")
    assert "hunter2" not in here.read("wf.yaml") + repr(flow)
    here.env["HORUS_SECRET_TASKS_0_SECRETS_TOKEN_VALUE"] = "swordfish"
    here.horus("run", "wf.yaml", "--force-all")
    assert here.read("o") == "swordfish\n"


def test_mistakes_made_after_construction_are_refused(here):
    flow = doubling()
    flow.tasks[0].retries = "often"
    flow.add_edge(hc.WorkflowEdge(source="twice", target="nobody"))
    with pytest.raises(hc.Refused) as refused:
        flow.compile()
    assert "`retries` must be a whole number" in str(refused.value) and "no task `nobody`" in str(refused.value)
    assert here.names(".") == []


def test_a_function_that_no_job_could_import_is_refused():
    with pytest.raises(ValueError, match="top level"):
        hc.PythonFunctionRuntime(func=lambda: None)


SCRIPT = """
from horus_compile import *

def greet(o):
    o.write("hello")

def wanted(text):
    return True

class Few(BaseArtifact[str], IterableArtifact):
    kind: str = "few"

    async def items(self, target):
        return [FileArtifact(id="few:0", path=self.path)]

def copy(item, o):
    o.path.joinpath("f").write_text(item.read())

def call(kind, id, func, **more):
    return kind(id=id, name=id, runtime=PythonFunctionRuntime(func=func), executor=PythonFunctionExecutor(), **more)

flow = HorusWorkflow(name="script", tasks=[
    call(HorusTask, "t", greet, outputs=[JSONArtifact(id="o", path="o")]),
    call(MapTask, "m", copy, over=MapOver(input_id="all", item_id="item"),
         inputs=[Few(id="all", path="o")], outputs=[FolderArtifact(id="o", path="out")]),
], edges=[WorkflowEdge(source="t", target="m", condition=PythonCondition(func=wanted, source_output="o"))])
"""


@pytest.mark.slow
def test_code_in_the_running_script_even_in_another_folder(project):
    ending = "if __name__ == '__main__':\n    flow.to_yaml('wf.yaml')\n    raise SystemExit(flow.run())\n"
    project.write({"scripts/build.py": SCRIPT + ending})
    project.call(sys.executable, "scripts/build.py")
    assert project.read("out/0/f") == '"hello"'
    (project / "out/0/f").unlink()
    project.horus("run", "wf.yaml")
    assert project.read("out/0/f") == '"hello"'


def test_a_script_that_would_run_itself_again_is_told_how_not_to(project):
    project.write({"build.py": SCRIPT + "raise SystemExit(flow.run())\n"})
    assert 'if __name__ == "__main__"' in project.call(sys.executable, "build.py", fails=True).output
