"""Gives typed records of format 1 the parts that they lack, as those are now. A stale record stays stale."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

from horus_compile.host.memo.file_watch import CallFiles, TaskFiles
from horus_compile.host.memo.packing import unpack, unpack_task
from horus_compile.host.recipe import Recipe, load_recipe
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.plan import Plan
from horus_compile.runtime.typed_steps.pipeline import TypedPipeline
from horus_compile.runtime.typed_steps.records import TypedRecords, slot_of
from horus_compile.runtime.typed_steps.tasks import TypedTask
from horus_compile.typed.graph import inputs


def _inputs(recipe: Recipe, task: TypedTask) -> dict[str, Any]:
    """The input of each of a task's calls, by slot."""
    node, values = recipe.workflow.nodes[task.name], recipe.job().values_for(task.name)
    outputs = {
        name: recipe.as_output(name, unpack_task(TypedRecords(task.plan, name, mapped)).output)
        for name, mapped in task.node["upstream"].items()
    }
    if not node.task_map:
        return {"": inputs.task_input(node, outputs, values, recipe.job_input)}
    shared, items = inputs.field_values(node, outputs, values), inputs.keyed_items(node, outputs, values)
    return {
        slot_of(key): inputs.validated(node, shared | inputs.item_values(node, key, each))
        for key, each in items.items()
    }


def _upgrade(recipe: Recipe, task: TypedTask) -> None:
    given: dict[str, Any] = {}
    with suppress(Exception):  # a live or lost value, whose paths then count from the call's next run
        given = _inputs(recipe, task)
    texts = {slot_of(key): named for key, _, named in task.node["items"] or ()}
    paths, records = TaskFiles(task.files, task.node["named"]), task.records
    task.code.note_start()
    for record in records.all():
        if record.pop("format", None) is None:
            continue
        if record["state"] == "complete" and (record["slot"] or not records.mapped):
            watch, output = CallFiles(paths, texts.get(record["slot"]), ()), None
            with watch:
                watch.given(given.get(record["slot"]))
            with suppress(Exception):
                output = unpack(records, record).output
            watch.began = 2**63  # nothing was written just now
            found = watch.finish(output).parts
            # A text that has come to name a file made the record stale, and must go on doing so.
            named = set(task.files.named(watch.texts, globs=False)) - record["parts"].keys()
            added = {part: digest for part, digest in found.items() if part not in named}
            record["parts"] = {**task.code_parts, **added, **record["parts"]}
        records.put(record)


def main(state: str, *files: str) -> None:
    plan = Plan(state)
    pipelines = [TypedPipeline(plan, plan.task_in(file), Choices()) for file in files]
    for pipeline in pipelines:
        os.chdir(plan.path(pipeline.data["work"]))
        recipe = load_recipe(pipeline)
        for task in pipeline.tasks.values():
            _upgrade(recipe, task)
    plan.save_digests()
