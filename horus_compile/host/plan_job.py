"""The host's side of a typed pipeline: it loads the tasks, and does one action for a job."""

from __future__ import annotations

import gc
import json
import logging
from collections.abc import Iterator
from itertools import chain
from typing import Any

from horus_compile.host.memo.memo import Memo
from horus_compile.host.memo.packing import Unreadable, unpack_task
from horus_compile.host.memo.recording import StartAgain
from horus_compile.host.memo.reporting import Reporter
from horus_compile.host.recipe import load_recipe
from horus_compile.host.tracebacks import in_words
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import Failure, describe
from horus_compile.runtime.state.plan import Plan
from horus_compile.runtime.state.queue import Queue
from horus_compile.runtime.state.reporting import report_failure
from horus_compile.runtime.state.run import Run
from horus_compile.runtime.typed_steps.pipeline import FAILED, FORMAT, RAN, START_AGAIN, TypedPipeline
from horus_compile.runtime.typed_steps.records import TypedRecords
from horus_compile.typed.errors import TaskExecutionError
from horus_compile.typed.graph import inputs
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.running.job import JobStatus
from horus_compile.typed.running.runner import Walk


class PlanJob:
    """One job's work in the user's Python. Each public method is an action, and returns whether it succeeded."""

    def __init__(self, run: Run, file: str) -> None:
        self.run, self.plan = run, run.plan
        self.pipeline = TypedPipeline(run.plan, run.plan.task_in(file), run.choices)
        if self.pipeline.data.get("format") != FORMAT:
            raise Failure("its plan was compiled by another release of horus-compile; compile it again")
        reporter = Reporter(run)
        logging.basicConfig(level=run.choices.log_level or "INFO", handlers=[reporter])
        self.recipe = recipe = load_recipe(self.pipeline)
        self.job = recipe.job()
        self._check_models()
        context = recipe.options.context(self._correlation_id(), self.plan.layout.typed_scratch)
        self.memo = Memo(run, self.pipeline, self.job, context, reporter)
        for name, mapped in self.pipeline.sources().items():
            self.memo.outputs[name] = self._output_of(name, mapped)
        try:
            hooks = recipe.options.build_hooks()
        except Exception as error:
            raise Failure(f"a hook cannot be built: {in_words(error)}") from error
        self.walk = Walk(self.job, context, self.memo, hooks, recipe.options.timeout_seconds)

    def _check_models(self) -> None:
        """A plan follows edits of the code, except where its fingerprints were laid out by the input models."""
        for name, node in self.job.workflow.nodes.items():
            compiled, merges = self.pipeline.tasks[name].node, inputs.merged_fields(node, self.job.values_for(name))
            untracked = merges and compiled["merges"] and set(merges[1]) - set(compiled["merges"][1])
            if untracked or compiled["numbered"] != (node.key_type is int):
                raise Failure(f"the input model of `{name}` is not as it was compiled; compile again")

    def _correlation_id(self) -> str:
        """The generated id. The first job ever makes it, and it lasts as long as the records that may hold it."""
        path = self.plan.layout.correlation_id
        if not (known := files.read(path)):
            import uuid

            from horus_compile.runtime.state.locks import Lock

            lock = Lock(self.plan, "correlation-id")
            lock.take(float("inf"))
            if not (known := files.read(path)):
                files.replace(path, known := str(uuid.uuid4()).encode())
            lock.release()
        return known.decode(errors="replace")

    def _output_of(self, name: str, mapped: bool) -> Any:
        records = TypedRecords(self.plan, name, mapped)
        try:
            output = unpack_task(records).output
        except Unreadable as error:
            records.forget_all()
            raise Failure(f"the output of `{name}` cannot be loaded ({error}); the next run makes it again") from error
        return self.recipe.as_output(name, output)

    def task(self) -> bool:
        if not self.pipeline.writes_result:
            return self.walk.visit(*self.job.workflow.nodes.values())
        if self.pipeline.data["one_process"]:
            self.walk.run()
            self.memo.reporter.skipped(self.memo.held)
            if self.job.status == JobStatus.FAILED:
                return False
        name = self.pipeline.data["result"][0]
        try:
            text = self.memo.outputs[name].model_dump_json(indent=2)
        except Exception as error:
            raise Failure(f"the result, which is the output of `{name}`, is not JSON: {in_words(error)}") from error
        self.pipeline.result.write(self.run, self.memo.known, text)
        return True

    def _map(self) -> tuple[TaskNode, dict[inputs.Key, Any]]:
        """The map that has this pipeline to itself, and its items."""
        (node,) = self.job.workflow.nodes.values()
        try:
            return node, inputs.keyed_items(node, self.memo.outputs, self.job.values_for(node.name))
        except TypeError as error:
            raise Failure(str(error)) from error

    def list(self, path: str) -> bool:
        items = self.memo.listing(*self._map())[: self.pipeline.tasks[self.pipeline.task.id].limit]
        files.replace(path, json.dumps(items).encode())
        return True

    def lane(self, first: str, claims_more: bool = True) -> bool:
        queue, (node, items) = Queue(self.run, self.pipeline.task), self._map()
        self.memo.open(node, "")
        recording = self.memo.recording
        recording.records.items = {}  # the queue says all that a lane needs of them
        texts = {key: named for key, _, named in recording.task.node["items"] or ()}
        entries = chain(queue.entries(int(first)), queue.entries(None) if claims_more else ())

        def keys() -> Iterator[inputs.Key]:
            for entry in entries:
                key, slot = entry["key"], entry["slot"]
                recording.waiting[key] = (key, entry["digest"], texts.get(key, [])), entry["reason"]
                if entry["record"]:
                    recording.records.items[slot] = entry["record"]
                yield key

        stopped = False
        for attempt, _ in self.walk.items(node, items, keys()):
            if attempt.error is not None and (recording.task.node["fail_fast"] or recording.changes.shared):
                self.run.flag("halted")
                stopped = True
        recording.check_large_folders()
        try:
            if not recording.changes.shared:
                recording.look_for_changes()
        except TaskExecutionError as error:
            raise Failure(str(error)) from error
        return not stopped

    def batch(self, number: str) -> bool:
        return self.lane(number, claims_more=False)


def main(state: str, run_id: str, file: str, action: str, *arguments: str) -> int:
    gc.freeze()
    run = Run(Plan(state), run_id)
    try:
        status = RAN if getattr(PlanJob(run, file), action)(*arguments) else FAILED
    except (Failure, OSError) as error:
        report_failure(run, run.plan.task_in(file).id, describe(error))
        status = FAILED
    except StartAgain:
        status = START_AGAIN
    except KeyboardInterrupt:
        return 130
    run.plan.save_digests()
    return status
