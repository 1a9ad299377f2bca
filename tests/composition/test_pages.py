"""The examples in the pages on composition and the Python API do what the pages show."""

import re

import pytest
from scratch_project import ROOT


@pytest.mark.parametrize("page", ["composition.md", "python-api.md", "python-bodies.md"])
@pytest.mark.slow
def test_the_examples(project, page):
    """A block that opens with `# name` is a file. In a console block, each command prints the lines below it."""
    commands = 0
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S):
        if language != "console":
            project.write({re.match(r"# (\S+)\n", text)[1]: text})
            continue
        for command, _, shown in (step.partition("\n") for step in re.split(r"^\$ ", text, flags=re.M)[1:]):
            output = project.call("sh", "-c", command).output
            assert [line for line in output.splitlines() if not line.startswith("horus: ")] == shown.splitlines()
            commands += 1
    assert commands
