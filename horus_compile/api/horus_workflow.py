"""A Horus workflow as an object, which can be built up, saved, loaded, compiled, planned and run."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import PrivateAttr

from horus_compile.api.documents.check import check_workflow
from horus_compile.api.documents.compile import compile_workflow
from horus_compile.api.documents.document import Document, PathLike
from horus_compile.api.runs.plan import plan_workflow
from horus_compile.api.runs.run import run_workflow
from horus_compile.diagnostics import Refused, Source
from horus_compile.frontends.horus import reading, workflow
from horus_compile.frontends.horus.blocks import LoopTask, SubTask
from horus_compile.frontends.horus.saved import SavedForms
from horus_compile.frontends.horus.tasks import HorusTask
from horus_compile.frontends.horus.writing import as_data, as_yaml
from horus_compile.frontends.source import read_source
from horus_compile.frontends.yaml_document import YamlDocument, parse_yaml
from horus_compile.host.importer import being_imported
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.names import task_file

if TYPE_CHECKING:
    from horus_compile import ir
    from horus_compile.api.documents.compile import Engine
    from horus_compile.api.runs.plan import Forecast
    from horus_compile.frontends.horus.custom_kinds import Artifact


class _Built(Document):
    def options(self, start: str) -> list[str]:
        """The object may differ from the file that it came from, so its plan must not pass for that file's."""
        return [*super().options(start), "(built in Python)"]


class HorusWorkflow(workflow.HorusWorkflow):
    """Paths start at the folder of the file that it was loaded from, else at the working folder."""

    _file: Path | None = PrivateAttr(default=None)

    def add_task(self, task: workflow.AnyTask) -> None:
        self.tasks.append(task)

    def add_edge(self, edge: workflow.WorkflowEdge) -> None:
        self.edges.append(edge)

    def add_artifact(self, artifact: Artifact) -> None:
        self.artifacts.append(artifact)

    def subworkflow(
        self,
        id: str,
        body: workflow.HorusWorkflow | dict[str, Any],
        port_overrides: Mapping[str, str] | None = None,
        **settings: Any,
    ) -> SubTask:
        """Add a whole workflow as one task. `settings` are the other keys that go beside `sub:`."""
        task = SubTask.model_validate({"id": id, "sub": body, "port_overrides": port_overrides, **settings})
        self.add_task(task)
        return task

    def loop(
        self,
        id: str,
        body: HorusTask | dict[str, Any],
        until: str,
        max_iterations: int,
        index_input: str | None = None,
        **settings: Any,
    ) -> LoopTask:
        """Add a task that repeats. `settings` are the other keys that go beside `loop:`."""
        block = {"body": body, "until": until, "max_iterations": max_iterations, "index_input": index_input}
        task = LoopTask.model_validate({"id": id, "loop": block, **settings})
        self.add_task(task)
        return task

    @classmethod
    def from_yaml(cls, path: PathLike) -> Self:
        """Raises Refused if the document's form is wrong. `check` finds the mistakes in what it says."""
        file = Path(os.path.abspath(path))
        model, problems = reading.validate(parse_yaml(read_source(Path(path))), file.parent.resolve())
        if problems:
            raise Refused(problems)
        loaded, saved = cls(**model.stated()), SavedForms(model.tasks)
        loaded.tasks = [task for task in model.tasks if task.id not in saved.added]
        loaded.edges = [edge for edge in model.edges if saved.as_meant(edge)]
        loaded._file = file
        return loaded

    def to_yaml(self, path: PathLike) -> None:
        """Paths are saved as they are written, and a secret as a reference to the environment."""
        file = Path(os.path.realpath(path))
        files.replace(str(file), as_yaml(self, file.parent).encode())

    def as_document(self) -> Document:
        """What the functions of `horus_compile.api` take."""
        if ref := being_imported():
            hint = 'put the call under `if __name__ == "__main__":`'
            raise Refused.because(f"importing `{ref}` for a job would start the workflow again", hint)
        file = self._file or Path.cwd() / f"{task_file(self.name)}.workflow"
        return _Built(file, build=lambda: reading.read(YamlDocument(Source("", ""), as_data(self)), file.parent))

    def check(self) -> ir.Workflow:
        """Raises Refused, with all the mistakes that it can find."""
        return check_workflow(self.as_document())

    def compile(self, output: PathLike = "Snakefile", to: Engine | None = None, force: bool = False) -> ir.Workflow:
        return compile_workflow(self.as_document(), output, to, force)

    def plan(self, **options: Any) -> Forecast:
        """What `run` would do with the same options."""
        return plan_workflow(self.as_document(), **options)

    def run(self, trigger_id: str | None = None, **options: Any) -> int:
        """Returns the exit status of `horus run`. The options are those of `run_workflow`."""
        return run_workflow(self.as_document(), **{"trigger": trigger_id, **options})

    def __eq__(self, other: object) -> bool:
        """Where each was loaded from does not count."""
        return isinstance(other, workflow.HorusWorkflow) and dict(self) == dict(other)
