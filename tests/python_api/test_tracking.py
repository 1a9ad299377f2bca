"""The modules, variables and packages that count for a body."""

import ast

import pytest
from scratch_project import ROOT

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.plans import DraftPlan
from horus_compile.runtime.code.sources import Source
from horus_compile.runtime.units.code_parts import digesters
from horus_compile.runtime.units.inputs import Inputs

FILES = {
    "step.py": '"""import spare"""\nimport json, helper  # import spare\n'
    "from pkg import (\n    inner as i,\n)\nimport editable",
    "helper.py": "import os\ndef get(name):\n    return os.environ[name]\n"
    "get('BY_HELPER'), get('A_TOKEN')  # 'UNNAMED'",
    "spare.py": "",
    "pkg/__init__.py": "",
    "pkg/__main__.py": "from . import inner",
    "pkg/inner.py": "from .deep import *",
    "pkg/deep.py": "import yaml",
    "pkg/unused.py": "",
    "bin/extends.py": "import sys, pathlib\n"
    "sys.path.append(str(pathlib.Path(__file__).parents[1] / 'lib'))\nimport far",
    "lib/far.py": "",
    "tool.sh": "echo $BY_TOOL",
    "../elsewhere/editable.py": "",
}
PACKAGE = ["module pkg/__init__.py", "module pkg/deep.py", "module pkg/inner.py"]
STEP = ["module editable.py", "module helper.py", *PACKAGE, "variable BY_HELPER"]


@pytest.mark.parametrize(
    "body, expected",
    [
        ('script "step.py"', STEP),
        ('run "time python3 -u step.py | sort"', STEP),
        ('code "import step"', [*STEP, "module step.py"]),
        ('run "python -m pkg"\ntrack_packages true', [*PACKAGE, "module pkg/__main__.py", "package pyyaml"]),
        ("run \"python -c 'import spare; print(1)'\"", ["module spare.py"]),
        ('script "bin/extends.py"', ["module lib/far.py"]),
        (
            'run "sh tool.sh ${NAMED:-1} $((SUM + 1)) $UNSET $HOME $SLURM_JOB_ID $A_TOKEN"',
            ["variable BY_TOOL", "variable NAMED", "variable SUM"],
        ),
        ('run "echo $NAMED $SUM"\nignores "$SUM"', ["variable NAMED"]),
        ('run "echo $NAMED"\ndocker "image"', []),
    ],
)
def test_what_a_body_reaches(project, monkeypatch, body, expected):
    project.write(FILES | {"wf.horus": f"workflow w\ntask t() -> out: file {{\n{body}\n}}\n"})
    for name in ("BY_HELPER", "BY_TOOL", "NAMED", "UNNAMED", "SUM", "A_TOKEN", "SLURM_JOB_ID"):
        monkeypatch.setenv(name, "value")
    monkeypatch.setenv("PATH", project.env["PATH"])
    monkeypatch.setenv("PYTHONPATH", str(project.folder.parent / "elsewhere"))
    plan = DraftPlan(Document(project / "wf.horus"))
    assert sorted(name for name, _ in digesters(plan, plan.task("t"))) == sorted(expected)


def test_a_typed_bodys_default_paths_count(project):
    code = """\
from pathlib import Path
from pydantic import BaseModel
from horus_compile import EmptyConfig, Task
class Sources(BaseModel):
    folder: Path
    offset: Path = Path("offset.txt")
    here: Path = Path(".")
class Add(Task[Sources, EmptyConfig]):
    def run(self, input, ctx): ...
"""
    document = 'workflow w\nparam folder: str = "data"\ntask t(folder) -> out: json { typed "defaults.Add" }\n'
    project.write({"defaults.py": code, "wf.horus": document, "offset.txt": "", "data/a": ""})
    plan = DraftPlan(Document(project / "wf.horus"))
    parts = Inputs(plan, plan.task("t")).parts()
    assert [name for name in parts if name.startswith("file ")] == ["file data", "file offset.txt"]


def test_the_patterns_find_the_imports_that_pythons_parser_finds():
    for path in [*(ROOT / "horus_compile/host").glob("*.py"), *(ROOT / "horus_compile/runtime/code").glob("*.py")]:
        found = set(Source(path.read_text()).imports("a.b"))
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                above = ["", "a.b.", "a."][getattr(node, "level", 0)] + (
                    f"{node.module}." if getattr(node, "module", "") else ""
                )
                assert {above + alias.name for alias in node.names} <= found, path


@pytest.mark.slow
def test_a_new_version_is_named_and_counts_only_on_request(project):
    site = project.folder.parent / "site-packages"
    project.write({"../site-packages/units.py": "", "../site-packages/si_units-1.0.dist-info/RECORD": "units.py,,\n"})
    project.write({"step.py": "import os, sys, units\nprint(sys.argv[1], file=open(os.environ['TRACE'], 'a'))"})
    tasks = [
        f'task {name}() -> out: file {{\nrun "python step.py {name} > $out"\n{more}\n}}\n'
        for name, more in [("loose", ""), ("strict", "track_packages true")]
    ]
    project.write({"wf.horus": "workflow w\n" + "".join(tasks)})
    project.document, project.env["PYTHONPATH"] = "wf.horus", str(site)
    project.run()
    (site / "si_units-1.0.dist-info").rename(site / "si_units-1.1.dist-info")
    assert project.run().ran == ["strict"]
    said = project.horus("plan", "wf.horus").output
    assert "package `si_units` is now 1.1, and was 1.0 when `loose` ran" in said and "`strict` ran" not in said


@pytest.mark.slow
@pytest.mark.parametrize("body", ['script "$step"\nargs "$out"', 'run "python -u $step $out | cat"'])
def test_a_script_that_is_an_item_reruns_for_its_own_modules_and_variables(project, body):
    noting = "import os, sys, {0}\nprint('{0}', {0}.N, file=open(os.environ['TRACE'], 'a'))"
    project.write({"steps/a.py": noting.format("one"), "steps/b.py": noting.format("two")})
    project.write({"steps/one.py": "N = 1", "steps/two.py": "import os\nN = os.environ.get('LEVEL')"})
    each = f'map each(step in steps match "{{name}}.py" where name in ["a", "b"]) -> out: folder {{\n{body}\n}}'
    project.write({"wf.horus": f'workflow w\ninput steps: folder = "steps"\n{each}\n'})
    project.document = "wf.horus"
    assert (project.run().ran, project.run().ran) == (["one 1", "two None"], [])
    project.write({"steps/one.py": "N = 2"})
    assert "module `steps/one.py` changed" in project.horus("plan", "wf.horus").output
    assert project.run().ran == ["one 2"]
    project.env["LEVEL"] = "3"
    assert project.run().ran == ["two 3"]
