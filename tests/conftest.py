"""A scratch project that tests fill, compile and run with the real engines."""

import pytest
from scratch_project import Project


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
