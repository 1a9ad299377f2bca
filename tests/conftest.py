"""A scratch project that tests fill, compile and run with the real engines."""

import compileall

import pytest
from scratch_project import ROOT, Project


def pytest_sessionstart():
    # Under PYTHONDONTWRITEBYTECODE, each of hundreds of commands would compile the package anew.
    compileall.compile_dir(ROOT / "horus_compile", quiet=1)


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    """Marks as slow the tests in slow.txt, and each Snakemake case that is not `smoke`: it takes a second to start."""
    listed = set((ROOT / "tests/slow.txt").read_text().splitlines())
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        on_snakemake = any(isinstance(value, str) and value == "snakemake" for value in parameters)
        if item.nodeid.partition("[")[0] in listed or (on_snakemake and not item.get_closest_marker("smoke")):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def project(tmp_path):
    """Runs on Make, which is the quicker. For behaviour that lies in the shared runtime."""
    with Project(tmp_path) as scratch:
        yield scratch


@pytest.fixture(params=["make", "snakemake"])
def on_both(tmp_path, request):
    """The same project, once for each engine."""
    with Project(tmp_path, request.param) as scratch:
        yield scratch


@pytest.fixture
def written(project):
    """Writes a workflow's statements, under a `workflow` line, and returns the project."""

    def write(text, files=None):
        project.document = "wf.horus"
        project.write({"wf.horus": f"workflow test\n{text}", **(files or {})})
        return project

    return write
