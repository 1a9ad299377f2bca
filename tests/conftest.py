"""A scratch project that tests fill, compile and run with the real engines."""

import compileall

import pytest
from scratch_project import ROOT, Project


def pytest_sessionstart():
    # Under PYTHONDONTWRITEBYTECODE, each of hundreds of commands would compile the package anew.
    compileall.compile_dir(ROOT / "horus_compile", quiet=1)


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
