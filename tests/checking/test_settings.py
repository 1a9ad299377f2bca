"""Settings that both languages have reach the IR alike, and are refused where they cannot apply."""

import pytest
from scratch_project import over, task

from horus_compile import api

SCRIPT = {"kind": "python_script", "script": "s.py"}


def checked(project, text=None):
    if text:
        project.document = "wf.horus"
        project.write({"wf.horus": f"workflow w\n{text}\n"})
    return api.check_workflow(project / project.document)


def test_yaml_and_its_conversion_agree(project):
    resources = {"memory_gb": [0.5, 8, 32], "walltime": ["10m", "2h"]}
    own = {"keep": True, "ignores": ["*.log", "$TICKET"], "track_packages": True, "fresh_process": True}
    mapped = task("m", "", {"d": "d/"}, {"o": "o/"}, over=over("d"), runtime=SCRIPT, resources=resources, **own)
    project.define(mapped, keep_gb=0.25, capacity={"local://localhost": {"memory_gb": 1.5}})
    written = checked(project)
    converted = checked(project, api.convert_workflow(project / "wf.yaml").text.partition("\n")[2])
    for workflow in (written, converted):
        (one,) = workflow.tasks
        assert (one.keep, one.ignores, one.track_packages, one.process) == (True, ("*.log", "$TICKET"), True, "fresh")
        assert (one.resources.memory_gb, one.resources.later_memory_gb) == (0.5, (8, 32))
        assert (one.resources.walltime, one.resources.later_walltime) == ("10m", ("2h",))
        assert (workflow.keep_gb, workflow.capacity[0][1].memory_gb) == (0.25, 1.5)


def test_defaults_hold_where_they_can(project):
    workflow = checked(
        project,
        """capacity "local://localhost" { cpus 2 }
        defaults {
            fresh_process true
            ignores "*.log"
        }
        task shell() -> a: file, b: file = "b" {
            ignores "*.tmp"
            run "true"
        }
        task python() { code "1" }
        task forked() {
            fresh_process false
            code "1"
        }""",
    )
    shell = workflow.tasks[0]
    assert [one.process for one in workflow.tasks] == ["forked", "fresh", "forked"]
    assert shell.ignores == ("*.log", "*.tmp") and [port.default for port in shell.outputs] == [True, False]
    assert workflow.capacity[0][0] == "localhost"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('task t() {\nfresh_process true\nrun "x" }', "`fresh_process` does not apply to `t`"),
        ('task t() {\nreuse_process true\ncode "1" }', "only a function or a typed class"),
        ('task t() {\nreuse_process\nfresh_process\ncode "1" }', "cannot have both"),
        ('task t() {\nmemory_gb 8, 0\nrun "x" }', "`memory_gb` takes a number above 0"),
        ('task t() {\nignores "${X}"\nrun "x" }', "names no variable"),
        ('task t() {\nignores ""\nrun "x" }', "can match no path"),
        ('capacity "ssh://node" { cpus 1 }', "no machine can be called `ssh://node`"),
        ('capacity "localhost" { memory_gb 1, 2 }', "`memory_gb` takes a number"),
        ("keep_gb -1", "`keep_gb` takes a number above 0"),
    ],
)
def test_refused_in_the_dsl(project, text, said):
    with pytest.raises(api.Refused, match=said):
        checked(project, text)


def test_refused_in_yaml(project):
    project.define(task("t", "true", reuse_process=True), capacity={"local://*": {"memory_gb": [1, 2]}})
    said = project.refusal()
    assert all(words in said for words in ("`reuse_process` does not apply", "called `local://*`", "one `memory_gb`"))
    project.define(task("t", "true", resources={"memory_gb": []}), keep_gb=-1)
    assert project.refusal().count("error:") == 2
