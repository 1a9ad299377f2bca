"""The README shows the example that it runs, and the manual's links lead somewhere."""

import re

import pytest
from scratch_project import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*/README.md")]


def test_the_readme_shows_its_example():
    shown = re.search(r"(?s)```horus\n(.*?)```", (ROOT / "README.md").read_text())[1]
    assert (ROOT / "examples/word-counts/workflow.horus").read_text().endswith(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_names_the_versions_that_ci_tests():
    readme = " ".join((ROOT / "README.md").read_text().split())
    oldest, newest = re.findall(r"(?m)^\w+_python=([\d.]+)$", (ROOT / ".ci/run").read_text())
    project = (ROOT / "pyproject.toml").read_text()
    snakemake = re.search(r'"snakemake>=([\d.]+)', project)[1]
    assert f'requires-python = ">={oldest}"' in project
    assert f"({oldest} and {newest} are tested)" in readme and f"Snakemake {snakemake} or later" in readme
