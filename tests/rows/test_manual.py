"""The examples of docs/dsl.md are one workflow, which writes what the page shows."""

import re

import pytest
from scratch_project import ROOT

from horus_compile.api import check_workflow, format_text

BLOCKS = re.findall(r"(?ms)^```(\w+) ?(\w*)=?(\S*)\n(.*?)^```$", (ROOT / "docs/dsl.md").read_text())
DOCUMENT = "\n".join(text for language, use, _, text in BLOCKS if language == "horus" and use != "unrun")


def test_the_examples_are_laid_out():
    example = ROOT / "examples/short-reads/workflow.horus"
    assert check_workflow(example).tasks
    for text in (DOCUMENT, example.read_text()):
        assert format_text(text) == text


@pytest.mark.slow
def test_the_page_runs_as_it_says(project):
    project.document = "wf.horus"
    project.write({"wf.horus": DOCUMENT, **{path: text for _, use, path, text in BLOCKS if use == "file"}})
    project.run()
    shown = {pattern: text for _, use, pattern, text in BLOCKS if use == "shows"}
    written = {pattern: "".join(path.read_text() for path in sorted(project.folder.glob(pattern))) for pattern in shown}
    assert written == shown and len(shown) > 3
    assert not list(project.folder.glob("horus-out/pack/packed/*/packed*"))
