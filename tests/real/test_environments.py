"""Real micromamba and uv."""

import shutil
import sys

import pytest
from scratch_project import ROOT, over, task

pytestmark = pytest.mark.real


def test_micromamba_builds_from_lists_with_pip_and_from_a_file(project):
    conda = {"kind": "conda_python_environment", "conda": "micromamba"}
    listed = conda | {"python_version": "3.12", "channels": ["conda-forge"], "requirements": ["six==1.16.0"]}
    code = "import six, sys; open('$out/seen', 'w').write(f'{sys.version[:4]} {six.__version__}')"
    each = task("each", "", {"items": "items/"}, {"out": "each/"}, over=over("items"), executor=listed)
    project.write({"env.yaml": "name: tools\nchannels: [conda-forge, nodefaults]\ndependencies: [jq]\n"})
    project.write({f"items/{number}": "" for number in range(4)})
    project.define(
        each | {"runtime": {"kind": "python", "code": code}},
        task("tool", "command -v jq > $out", {}, {"out": "jq"}, executor=conda | {"environment_file": "env.yaml"}),
    )
    assert project.run().output.count("building the conda environment") == 2
    assert project.read("each/3/seen") == "3.12 1.16.0" and "/environments/conda-" in project.read("jq")
    assert {log.read_text() for log in project.folder.glob(".horus/*/units/each/logs/*")} == {""}
    assert "nothing to do" in project.run().output


def test_uv_builds_once_and_its_packages_can_count(project):
    body = 'script "step.py"\nargs "$out"\nuv { requirements ["six==1.16.0"] }\ntrack_packages true'
    project.write({"wf.horus": f"workflow w\nmap each(n in range 3) -> out: file {{\n{body}\n}}\n"})
    project.write({"step.py": "import six, sys\nopen(sys.argv[1], 'w').write(six.__version__)"})
    project.document = "wf.horus"
    assert project.run().output.count("building the uv environment") == 1
    assert project.read("horus-out/each/out/2/out") == "1.16.0"
    assert any('"package six":"1.16.0"' in path.read_text() for path in project.folder.glob(".horus/*/units/each/*l"))
    assert "nothing to do" in project.run().output


def copy_example(project, name, *packages):
    ignored = shutil.ignore_patterns(".*", "results", "horus-out")
    shutil.copytree(ROOT / "examples" / name, project.folder, dirs_exist_ok=True, ignore=ignored)
    project.env["PYTHONPATH"] = site = str(project.folder.parent / "site-packages")
    project.env.pop("PYTHONDONTWRITEBYTECODE", None)
    project.call("uv", "pip", "install", "-p", sys.executable, "--target", site, *packages)


def test_the_sweep_example_agrees_with_a_plain_loop(project):
    copy_example(project, "cross-validation", "scikit-learn")
    project.horus("run", "workflow.horus", "-j", "2")
    assert "agrees" in project.call(sys.executable, "plain_loop.py").output


def test_the_conformer_example(project):
    copy_example(project, "conformers", "rdkit==2026.9.3")
    header, *rows = project.read("library.csv").splitlines(keepends=True)

    def made():
        return {path.stem: path.stat().st_mtime_ns for path in project.folder.glob("results/*.mol")}

    def run(fails=False):
        return project.horus("run", "workflow.horus", "-j", "2", fails=fails).output

    run()
    assert sorted(made()) == [row.partition(",")[0] for row in rows]
    assert "aspirin,0.55,180.16,18.91" in project.read("results/ranking.csv")

    before = made()
    rows.insert(0, "amantadine,NC12CC3CC(CC(C3)C1)C2\n")
    project.write({"library.csv": "".join([header, *rows])})
    run()
    assert dict(made().items() - before.items()).keys() == {"amantadine"}
    assert "amantadine" in project.read("results/ranking.csv")

    project.write({"library.csv": "".join([header, "broken,C1CC\n", *rows, "urea,NC(N)=O\n"])})
    output = run(fails=True)
    assert "embed[broken] failed" in output and "unclosed ring" in output
    assert "urea" in made()
