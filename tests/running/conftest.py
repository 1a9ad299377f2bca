"""Workflows in the DSL, run from the test's own process, which spares most of a short run's time."""

import textwrap

import pytest

from horus_compile.api import plan_workflow, run_workflow


class Flow:
    def __init__(self, project, capfd):
        self.project, self.capfd, self.said = project, capfd, ""

    def __truediv__(self, name):
        return self.project / name

    def define(self, text, files=None, document="wf.horus"):
        self.project.document = document
        self.project.write({document: f"workflow test\n{textwrap.dedent(text)}", **(files or {})})
        return self

    def edit(self, name, old, new):
        assert old in self.project.read(name)
        self.project.write({name: self.project.read(name).replace(old, new)})

    @property
    def path(self):
        return self.project / self.project.document

    def run(self, status=0, **choices):
        """Returns the sorted lines that bodies added to $TRACE."""
        self.project.trace.write_text("")
        self.capfd.readouterr()
        result = run_workflow(self.path, **{"jobs": 2, **choices})
        self.said = self.capfd.readouterr().err
        assert result == status, self.said
        return sorted(self.project.traced())

    def plan(self, **choices):
        return {
            unit["id"]: unit["action"]
            for unit in plan_workflow(self.path, **choices).units()
            if unit["action"] != "skip"
        }

    def words(self, name):
        return self.project.read(name).split()

    def texts_in(self, pattern):
        paths = [path for top in self.project.folder.glob(pattern) for path in top.rglob("*") if path.is_file()]
        return sorted(path.read_text() for path in paths if path.suffix not in (".journal", ".jsonl", ".log"))


@pytest.fixture
def flow(project, capfd, monkeypatch):
    monkeypatch.setenv("PATH", project.env["PATH"])
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    return Flow(project, capfd)
