"""What starts often stays light."""

import ast
import re
import subprocess
import sys

from scratch_project import ROOT, task

HEAVY = {"jinja2", "lark", "pydantic", "rich", "snakemake", "yaml"}


def test_the_runtime_needs_only_the_standard_library():
    for path in (ROOT / "horus_compile/runtime").rglob("*.py"):
        tree = ast.parse(path.read_text())
        tree.body = [
            node for node in tree.body if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING")
        ]
        modules = [alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names]
        modules += [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and not node.level]
        assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names, path


def test_what_decides_looks_at_the_disk_only_through_looks():
    """A look that no trail notes would let a proof outlive a change."""
    runtime = ROOT / "horus_compile/runtime"
    paths = [path for room in ("items", "outputs", "units", "steps") for path in (runtime / room).glob("*.py")]
    paths += [runtime / name for name in ("disk/digests.py", "disk/fences.py", "disk/folders.py", "state/records.py")]
    unnoted = r"os\.(path\.(l?exists|is(dir|file|link)|get\w+)|l?stat|access|listdir|scandir|readlink|walk)\b"
    found = {
        (path.name, look[0])
        for path in paths
        for look in re.finditer(rf"{unnoted}|(?<![\w.])(?<!def )open\((?!looks)|\bglob\(", path.read_text())
    }
    assert found == {
        ("digests.py", "open("),  # its cache
        # These clear, tidy or run, and decide nothing.
        *[("output.py", "os.access"), ("kept.py", "os.access"), ("records.py", "os.path.exists")],
        *[("records.py", "os.path.getsize"), ("snapshots.py", "open("), ("lanes.py", "open(")],
        # The parts of `uses` are in a proof's key.
        *[("inputs.py", "os.walk"), ("inputs.py", "glob("), ("code_parts.py", "os.path.exists")],
    }


def imported_by(project, *arguments):
    command = [sys.executable, "-X", "importtime", "-m", "horus_compile", *arguments]
    log = subprocess.run(
        command, cwd=project.folder, env=project.env, capture_output=True, text=True, check=True
    ).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_and_a_run_of_an_unchanged_document_load_no_library(project):
    project.define(task("t", "echo > $o", outputs={"o": "o"}))
    assert "pydantic" in imported_by(project, "run", "wf.yaml")
    assert not HEAVY & imported_by(project, "run", "wf.yaml")
    assert not HEAVY & imported_by(project, "--help")


def test_checking_plain_tasks_loads_neither_rarer_models_nor_pydantics_plugins(project):
    project.define(task("t", "echo > $o", outputs={"o": "o"}))
    script = (
        "import sys, horus_compile.api as api; api.check_workflow('wf.yaml'); print(*sys.modules, sep='\\n')\n"
        "import pydantic; pydantic.create_model('Own'); assert sys.modules['pydantic.plugin._loader'].__file__"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=project.folder, env=project.env, text=True)
    rare = {f"horus_compile.frontends.horus.{name}" for name in ("blocks", "environments", "recovery", "values")}
    assert "pydantic.main" in loaded.split() and not {*rare, "importlib.metadata"} & {*loaded.split()}


def test_taskmaestros_module_paths_work_under_our_name():
    from horus_compile.exceptions import MappedTaskExecutionError
    from horus_compile.yaml_config import load_workflow_from_yaml

    assert issubclass(MappedTaskExecutionError, Exception) and callable(load_workflow_from_yaml)
