"""Running a job: its tasks in order, their items, and the events of both."""

from __future__ import annotations

import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import chain, count, islice
from typing import Any

from horus_compile.typed.context import ExecutionContext
from horus_compile.typed.errors import (
    HookError,
    JobStateError,
    MappedTaskExecutionError,
    TaskOutputTypeError,
    error_text,
)
from horus_compile.typed.graph import inputs
from horus_compile.typed.graph.fitting import classes_within
from horus_compile.typed.graph.inputs import Key
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.running.deadlines import Deadline, limited, raise_if_late
from horus_compile.typed.running.events import Event, Hook, has_own_handler
from horus_compile.typed.running.job import Job, JobStatus, TaskResult, TaskStatus
from horus_compile.typed.running.store import INPUT_WATCHERS, NO_CONTEXT, Attempt, Restart, Stage, Store
from horus_compile.typed.task import Input


class Runner:
    def __init__(self, hooks: Sequence[Hook] | None = None) -> None:
        self.hooks = list(hooks or ())

    def run(
        self, job: Job[Input], ctx: ExecutionContext | None = None, timeout_seconds: float | None = None
    ) -> Job[Input]:
        """Run every task in this process. A task's failure is not raised: it is in the job that comes back."""
        Walk(job, ExecutionContext() if ctx is None else ctx, Store(), self.hooks, timeout_seconds).run()
        return job


class Walk:
    """One pass of a job through its tasks. The store decides which of them run."""

    def __init__(
        self,
        job: Job[Any],
        ctx: ExecutionContext,
        store: Store,
        hooks: Sequence[Hook] = (),
        timeout_seconds: float | None = None,
    ) -> None:
        self.job, self.ctx, self.store, self.hooks = job, ctx, store, hooks
        self.heard_by_users = {event for hook in hooks for event in Event if has_own_handler(hook, event)}
        self.deadline = Deadline.after(timeout_seconds, "Job")
        ctx.correlation_id  # noqa: B018 (generated now, or each forked child would make its own)
        self.before_restart: dict[str, TaskResult] = {}

    def run(self) -> None:
        job = self.job
        if job.status != JobStatus.PENDING:
            raise JobStateError(f"a job runs once, and this one is {job.status}; make a new Job")
        job.status, job.started_at = JobStatus.RUNNING, datetime.now()
        self._emit(Event.JOB_START)
        while job.status == JobStatus.RUNNING:
            self.store.begin()
            try:
                if all(map(self.visit, job.workflow.nodes.values())):
                    job.result = self.store.result(job.workflow.result_task_name)
                    job.status = JobStatus.COMPLETED
            except Restart:
                for result in chain(job.task_results, *job.mapped_item_results.values()):
                    self.before_restart[result.task_name] = result
                job.task_results.clear()
                job.mapped_item_results.clear()
        job.completed_at = datetime.now()
        self._emit(Event.JOB_COMPLETE if job.status == JobStatus.COMPLETED else Event.JOB_FAIL)

    def visit(self, node: TaskNode) -> bool:
        """Run or reuse one task. False if it failed, which ends the job."""
        job = self.job
        if (items := self.store.reuse(node)) is not None:
            job.task_results.append(self._reused(node, None, self.store.outputs.get(node.name)))
            if node.task_map:
                job.mapped_item_results[node.name] = [self._reused(node, *item) for item in items.items()]
            return True
        attempt, values = Attempt(node), job.values_for(node.name)
        try:
            self._start(attempt)
            if node.task_map:
                attempt.output = self._map(node, values)
            else:
                self._call(attempt, inputs.task_input(node, self.store.outputs, values, job.config), self.ctx)
        except Exception as error:
            attempt.error = error
        job.task_results.append(result := self._end(attempt))
        if attempt.error is None:
            self._show_output(Event.TASK_COMPLETE, attempt)
            return True
        job.status, job.error, job.exception, job.failed_task = JobStatus.FAILED, result.error, attempt.error, node.name
        self._emit(Event.TASK_FAIL, attempt.task, attempt.error)
        return False

    def _emit(self, event: Event, *facts: Any) -> None:
        for hook in self.hooks:
            try:
                if handler := getattr(hook, f"on_{event}", None):
                    handler(self.job, *facts)
            except Exception as error:
                warnings.warn(f"Hook {type(hook).__name__} raised during {event}: {error!r}", HookError, stacklevel=1)

    def _show_output(self, event: Event, attempt: Attempt, *key: Any) -> None:
        if self.hooks:
            with self.store.around_hooks(attempt) if event in self.heard_by_users else NO_CONTEXT:
                self._emit(event, attempt.task, *key, attempt.output)

    def _reused(self, node: TaskNode, key: Key | None, output: Any) -> TaskResult:
        unit = Attempt(node, key)
        earlier = self.before_restart.get(unit.name)
        if earlier and earlier.output is output:
            return earlier
        return TaskResult(unit.name, TaskStatus.COMPLETED, output, unit.started_at, 0.0)

    def _start(self, attempt: Attempt) -> None:
        attempt.build()
        self.store.starting(attempt)
        if attempt.key is None:
            self._emit(Event.TASK_START, attempt.task)
        elif self.hooks:
            self._emit(Event.MAP_ITEM_START, attempt.task, attempt.key)
        raise_if_late(self.deadline)

    def _call(self, attempt: Attempt, given: Any, ctx: ExecutionContext) -> None:
        with self.store.around_call(attempt):
            for watcher in INPUT_WATCHERS:
                watcher(given)
            for tries in count(1):
                try:
                    attempt.output = self._try(attempt, given, ctx)
                    return
                except (Exception, SystemExit) as error:
                    is_late = self.deadline and time.monotonic() >= self.deadline.at
                    if is_late or not self.store.tries_again(attempt, given, error, tries):
                        raise
                attempt.build()

    def _try(self, attempt: Attempt, given: Any, ctx: ExecutionContext) -> Any:
        seconds, expected = attempt.task.timeout_seconds, attempt.node.item_type
        if seconds is None and self.deadline is None:
            output = self.store.call(attempt, given, ctx)
        else:
            with limited(self.deadline, Deadline.after(seconds, attempt.name)):
                output = self.store.call(attempt, given, ctx)
            raise_if_late(self.deadline)  # the task may have swallowed it
        if not isinstance(output, expected):
            message = f"Task '{attempt.name}' returned {type(output).__name__}, expected {expected.__name__}"
            raise TaskOutputTypeError(message)
        return output

    def _end(self, attempt: Attempt) -> TaskResult:
        attempt.seconds = seconds = time.monotonic() - attempt.began
        if attempt.error is None:
            try:
                self.store.keep(attempt)
                return TaskResult(attempt.name, TaskStatus.COMPLETED, attempt.output, attempt.started_at, seconds)
            except Exception as refusal:
                attempt.error = refusal
        self.store.failed(attempt)
        return TaskResult(attempt.name, TaskStatus.FAILED, None, attempt.started_at, seconds, error_text(attempt.error))

    def _map(self, node: TaskNode, values: Mapping[str, Any]) -> Any:
        assert node.task_map
        listed = self.job.mapped_item_results[node.name] = []
        items = inputs.keyed_items(node, self.store.outputs, values)
        if self.store.limit is not None:
            items = dict(islice(items.items(), self.store.limit))
        reused = self.store.reuse_items(node, items)
        results: dict[Any, TaskResult] = {key: self._reused(node, key, output) for key, output in reused.items()}
        listed += results.values()
        errors: dict[Any, Exception] = {}
        fail_fast = node.task_map.error_mode == "fail_fast"
        at_once = min(node.task_map.max_concurrency, len(items) - len(results))

        def waiting() -> Iterator[Key]:
            for key in items:
                if errors and fail_fast:
                    return
                if key not in results or not self.store.still_reusable():
                    yield key

        try:
            for attempt, result in self.items(node, items, waiting(), at_once):
                results[attempt.key] = result
                listed.append(result)
                if attempt.error is None:
                    self._show_output(Event.MAP_ITEM_COMPLETE, attempt, attempt.key)
                else:
                    errors[attempt.key] = attempt.error
                    self._emit(Event.MAP_ITEM_FAIL, attempt.task, attempt.key, attempt.error)
        finally:
            listed[:] = [results[key] for key in items if key in results]
        if errors:
            raise MappedTaskExecutionError(node.name, {key: errors[key] for key in items if key in errors})
        return node.output_type.model_construct({key: results[key].output for key in items})

    def items(
        self, node: TaskNode, items: Mapping[Key, Any], keys: Iterable[Key], at_once: int = 1
    ) -> Iterator[tuple[Attempt, TaskResult]]:
        """Run the items with these keys, taking each key only when its turn has come."""
        shared = inputs.field_values(node, self.store.outputs, self.job.values_for(node.name))

        def call(attempt: Attempt) -> None:
            assert attempt.key is not None
            given = inputs.validated(node, shared | inputs.item_values(node, attempt.key, items[attempt.key]))
            self._call(attempt, given, self.ctx.child(task_name=node.name, item_key=attempt.key))

        schedule = _in_turn
        if at_once > 1:
            from horus_compile.typed import pickling
            from horus_compile.typed.running import children

            portable = not any(map(pickling.may_lose_state, classes_within(node.item_type)))
            if portable and pickling.is_storable((shared, self.ctx.services, items)):
                schedule = partial(children.in_children, at_once=at_once)
        for attempt in schedule((Attempt(node, key) for key in keys), self._start, call, self.deadline):
            yield attempt, self._end(attempt)


def _in_turn(attempts: Iterator[Attempt], start: Stage, call: Stage, deadline: Deadline | None) -> Iterator[Attempt]:
    for attempt in attempts:
        try:
            start(attempt)
            call(attempt)
        except Exception as error:
            attempt.error = error
        yield attempt
        if attempt.error is not None:
            raise_if_late(deadline)  # which ends even `collect_all`
