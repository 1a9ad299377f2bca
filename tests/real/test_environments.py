"""Real micromamba and uv."""

import shutil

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


def test_the_conformer_example(project):
    shutil.copytree(
        ROOT / "examples/conformers", project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "results")
    )
    project.document = "workflow.yaml"
    header, *rows = project.read("library.csv").splitlines(keepends=True)

    def made():
        return {path.parent.name: path.stat().st_mtime_ns for path in project.folder.glob("results/*/*/conformer.mol")}

    assert project.run().output.count("building the uv environment") == 1
    assert list(project.names("results/molecules")) == [row.partition(",")[0] for row in rows]
    assert "aspirin,0.55,180.16,18.91" in project.read("results/ranking.csv")

    before = made()
    rows.insert(0, "amantadine,NC12CC3CC(CC(C3)C1)C2\n")
    project.write({"library.csv": "".join([header, *rows])})
    assert "building" not in project.run().output
    assert dict(made().items() - before.items()).keys() == {"amantadine"}
    assert "amantadine" in project.read("results/ranking.csv")

    project.write({"library.csv": "".join([header, "broken,C1CC\n", *rows, "urea,NC(N)=O\n"])})
    output = project.run(fails=True, jobs=1).output
    assert "embed[broken] failed" in output and "unclosed ring" in output and len(output.splitlines()) < 20
    assert "urea" in made()
