"""One call of a typed workflow for `horus debug`: on the stored outputs before it, and recording nothing."""

from __future__ import annotations

import logging
import sys
from typing import Any

from horus_compile.host.memo.packing import Unreadable, unpack_task
from horus_compile.host.recipe import recipe_of
from horus_compile.host.tracebacks import LOG_FORMAT
from horus_compile.runtime.disk.failure import Failure
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.plan import Plan
from horus_compile.runtime.typed_steps.pipeline import TypedPipeline
from horus_compile.runtime.typed_steps.records import WHOLE, TypedRecords, data_of, is_live, slot_of
from horus_compile.typed.graph import inputs
from horus_compile.typed.running.runner import Walk
from horus_compile.typed.running.store import Store


class Trial:
    """Makes the call. A task's exception is raised, so that it reaches the debugger."""

    def __init__(self, plan: Plan, name: str, scratch: str) -> None:
        self.plan, self.name = plan, name
        self.pipeline = TypedPipeline(plan, plan.task(plan.task(name).pipeline), Choices())
        self.recipe = recipe_of(self.pipeline)
        self.job, self.store = self.recipe.job(), Store()
        self.walk = Walk(self.job, self.recipe.options.context("debug", scratch), self.store)

    def _records(self, name: str) -> TypedRecords:
        return TypedRecords(self.plan, name, self.plan.task(name).map is not None)

    def prepare(self) -> None:
        """Load what the call is given. A live value cannot be loaded, so the task that makes it runs here too."""
        nodes = self.job.workflow.nodes
        earlier = list(nodes)[: list(nodes).index(self.name)]
        needed, live = set(nodes[self.name].upstream), set()
        for name in reversed(earlier):
            data = data_of(self._records(name).own)
            services = data.get("services", {}).values()
            if services:
                needed.add(name)
            if name in needed and any(map(is_live, [data.get("digests", {}).get(WHOLE), *services])):
                live.add(name)
                needed.update(nodes[name].upstream)
        for name in filter(needed.__contains__, [*self.pipeline.sources(), *earlier]):
            if name in live:
                print(f"horus: running {name} first, for its live value", file=sys.stderr)
                self._visit(name)
            else:
                self._load(name)

    def _load(self, name: str) -> None:
        records = self._records(name)
        if not records.own or records.own["state"] != "complete":
            raise Failure(f"it takes the output of `{name}`, which is not complete; run that first")
        try:
            stored = unpack_task(records)
        except Unreadable as error:
            raise Failure(f"the output of `{name}` cannot be loaded: {error}") from error
        self.walk.ctx.services.update(stored.services)
        self.store.outputs[name] = self.recipe.as_output(name, stored.output)

    def _visit(self, name: str) -> Any:
        if not self.walk.visit(self.job.workflow.nodes[name]):
            raise self.job.exception or Failure(f"`{name}` failed")
        return self.store.outputs[name]

    def call(self, slot: str) -> Any:
        node = self.job.workflow.nodes[self.name]
        if not node.task_map:
            return self._visit(self.name)
        items = inputs.keyed_items(node, self.store.outputs, self.job.values_for(self.name))
        for attempt, _ in self.walk.items(node, items, [key for key in items if slot_of(key) == slot]):
            if attempt.error is not None:
                raise attempt.error
            return attempt.output
        raise Failure(f"`{self.name}` no longer has the item `{slot}`")


def main(state: str, name: str, slot: str, scratch: str) -> int:
    logging.basicConfig(level="INFO", format=LOG_FORMAT)
    try:
        trial = Trial(Plan(state), name, scratch)
        trial.prepare()
        print(repr(trial.call(slot)))
    except Failure as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 2
    return 0
