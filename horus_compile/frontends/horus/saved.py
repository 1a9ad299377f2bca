"""Recognises the tasks and edges that horus-runtime adds to a document when it saves a run."""

from __future__ import annotations

import re
from collections.abc import Iterable

from horus_compile.frontends.horus.tasks import Entry
from horus_compile.frontends.horus.workflow import WorkflowEdge

CLONE = re.compile(r"(.+)\[[^\]]+\]")
ROUND = re.compile(r"(.+)[#~][0-9]+")


class SavedForms:
    def __init__(self, tasks: Iterable[Entry]) -> None:
        tasks = list(tasks)

        def ids(*forms: str) -> set[str]:
            return {task.id for task in tasks if task.form in forms}

        self.maps, self.loops, self.subs = ids("map"), ids("saved loop"), ids("saved sub")
        self.nestings, self.blocks = ids("sub", "saved sub"), ids("sub", "saved sub", "loop", "saved loop")
        self.added = {task.id for task in tasks if self._is_added(task.id)}

    def _is_added(self, task_id: str) -> bool:
        """Whether a run added this task: a map's clone, a loop's round or controller, or a task of a sub-workflow."""
        for pattern, makers in ((CLONE, self.maps), (ROUND, self.loops)):
            if makers and (match := pattern.fullmatch(task_id)) and match[1] in makers:
                return True
        return any(task_id[: slash.start()] in self.subs for slash in re.finditer("/", task_id))

    def as_meant(self, edge: WorkflowEdge) -> WorkflowEdge | None:
        """The edge as its author wrote it, or None if a run added it."""
        if edge.source in self.added or edge.target in self.added:
            return None
        if edge.source in self.blocks and str(edge.source_output).endswith(".fanout"):  # a loop's marker only orders
            return edge.model_copy(update={"source_output": None, "target_input": None})
        if edge.source in self.nestings or edge.target in self.nestings:  # saved with `transfer: false` throughout
            return edge.model_copy(update={"transfer": True})
        return edge
