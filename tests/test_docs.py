"""The manual's examples do what it shows, and its links lead somewhere."""

import re

import pytest
from scratch_project import ROOT

from horus_compile.api import format_text

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*/README.md")]


def test_the_readme_shows_its_example():
    shown = re.search(r"(?s)```horus\n(.*?)```", (ROOT / "README.md").read_text())[1]
    assert (ROOT / "examples/weather/workflow.horus").read_text().endswith(shown)


def fits(shown, output):
    """`...` stands for any text. A run's own lines, which start with `horus: `, are compared only where shown."""
    lines = [line for line in output.splitlines() if not line.startswith("horus: ") or line in shown.splitlines()]
    return re.fullmatch(".*".join(map(re.escape, shown.rstrip("\n").split("..."))), "\n".join(lines), re.S)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["tutorial", "recipes", "python-bodies", "from-snakemake", "from-horus"])
def test_the_page_runs_as_it_says(project, page):
    """A block is a file if it says `file=` or `append=`, or opens with `# name`. A console block is typed in."""
    commands = 0
    blocks = re.findall(r"(?ms)^```(\w+) ?(\w*)=?(\S*)\n(.*?)^```$", (ROOT / f"docs/{page}.md").read_text())
    for language, use, path, text in blocks:
        if named := re.match(r"# (\S+)\n", text):
            path = named[1]
        if path:
            whole = f"{project.read(path)}\n{text}" if use == "append" else text
            assert language != "horus" or format_text(whole) == whole
            project.write({path: whole})
        elif language == "console":
            for command, _, shown in (step.partition("\n") for step in re.split(r"(?m)^\$ ", text)[1:]):
                output = project.call("bash", "-eo", "pipefail", "-c", command, fails=shown.startswith("error:")).output
                assert fits(shown, output), f"$ {command}\n{output}"
                commands += 1
    assert commands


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
