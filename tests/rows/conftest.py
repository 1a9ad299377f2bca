"""Projects whose document is a `.horus` file."""

import pytest


@pytest.fixture
def written(project):
    """Writes a workflow's statements, under a `workflow` line, and returns the project."""

    def write(text, files=None):
        project.document = "wf.horus"
        project.write({"wf.horus": f"workflow test\n{text}", **(files or {})})
        return project

    return write
