"""Running a job: its tasks in order, their items, and the events of both."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any

from horus_compile.typed import inputs
from horus_compile.typed.context import ExecutionContext
from horus_compile.typed.deadlines import Deadline, limited, raise_if_late
from horus_compile.typed.errors import (
    HookError,
    JobStateError,
    MappedTaskExecutionError,
    TaskOutputTypeError,
    error_text,
)
from horus_compile.typed.events import Event, Hook
from horus_compile.typed.inputs import Key
from horus_compile.typed.job import Job, JobStatus, TaskResult, TaskStatus
from horus_compile.typed.step import Step
from horus_compile.typed.store import Restart, Store
from horus_compile.typed.task import AnyTask, Input


class Runner:
    def __init__(self, hooks: Sequence[Hook] | None = None) -> None:
        self.hooks = list(hooks or ())

    def run(
        self, job: Job[Input], ctx: ExecutionContext | None = None, timeout_seconds: float | None = None
    ) -> Job[Input]:
        """Run every task in this process. A task's failure is not raised: it is in the job that comes back."""
        Walk(job, ExecutionContext() if ctx is None else ctx, Store(), self.hooks, timeout_seconds).run()
        return job


def unit_name(step: Step, key: Key | None) -> str:
    return step.name if key is None else f"{step.name}[{key}]"


class Attempt:
    """A task or item from its start event to its end event."""

    __slots__ = ("began", "key", "started_at", "step", "task")
    task: AnyTask

    def __init__(self, step: Step, key: Key | None) -> None:
        self.step, self.key = step, key
        self.started_at, self.began = datetime.now(), time.monotonic()

    def build(self) -> None:
        try:
            self.task = self.step.task()
        except Exception:
            self.task = _Unbuilt()
            self.task.name = self.step.name
            raise
        self.task.name = self.step.name


class Walk:
    """One job's way through its tasks. The store decides which of them run."""

    def __init__(
        self,
        job: Job[Any],
        ctx: ExecutionContext,
        store: Store,
        hooks: Sequence[Hook] = (),
        timeout_seconds: float | None = None,
    ) -> None:
        self.job, self.ctx, self.store, self.hooks = job, ctx, store, hooks
        self.deadline = Deadline.after(timeout_seconds, "Job")
        ctx.correlation_id  # noqa: B018 (generated now, or each forked child would make its own)
        self.before_restart: dict[str, TaskResult] = {}

    def emit(self, event: Event, *facts: Any) -> None:
        for hook in self.hooks:
            try:
                if handler := getattr(hook, f"on_{event}", None):
                    handler(self.job, *facts)
            except Exception as error:
                warnings.warn(f"Hook {type(hook).__name__} raised during {event}: {error!r}", HookError, stacklevel=1)

    def run(self) -> None:
        job = self.job
        if job.status != JobStatus.PENDING:
            raise JobStateError(f"a job runs once, and this one is {job.status}; make a new Job")
        job.status, job.started_at = JobStatus.RUNNING, datetime.now()
        self.emit(Event.JOB_START)
        while job.status == JobStatus.RUNNING:
            for result in chain(job.task_results, *job.mapped_item_results.values()):
                self.before_restart[result.task_name] = result
            job.task_results.clear()
            job.mapped_item_results.clear()
            self.store.begin()
            try:
                if all(map(self.visit, job.workflow.steps.values())):
                    job.result = self.store.result(job.workflow.result_task_name)
                    job.status = JobStatus.COMPLETED
            except Restart:
                continue
        job.completed_at = datetime.now()
        self.emit(Event.JOB_COMPLETE if job.status == JobStatus.COMPLETED else Event.JOB_FAIL)

    def visit(self, step: Step) -> bool:
        """Run or recall one task. False if it failed, which ends the job."""
        job = self.job
        if (items := self.store.recall(step)) is not None:
            job.task_results.append(self._recalled(step, None, self.store.outputs.get(step.name)))
            if step.task_map:
                job.mapped_item_results[step.name] = [self._recalled(step, *item) for item in items.items()]
            return True
        attempt, values = Attempt(step, None), job.values_for(step.name)
        try:
            self._start(attempt)
            if step.task_map:
                output = self._map(step, values)
            else:
                given = inputs.task_input(step, self.store.outputs, values, job.config)
                output = self._call(attempt, given, self.ctx)
        except Exception as error:
            self._end(attempt, None, error)
        else:
            self._end(attempt, output, None)
        return job.status != JobStatus.FAILED

    def _recalled(self, step: Step, key: Key | None, output: Any) -> TaskResult:
        earlier = self.before_restart.get(name := unit_name(step, key))
        if earlier and earlier.output is output:
            return earlier
        return TaskResult(name, TaskStatus.COMPLETED, output, datetime.now(), 0.0)

    def _start(self, attempt: Attempt) -> None:
        attempt.build()
        self.store.starting(attempt.step, attempt.key)
        if self.hooks:
            if attempt.key is None:
                self.emit(Event.TASK_START, attempt.task)
            else:
                self.emit(Event.MAP_ITEM_START, attempt.task, attempt.key)
        raise_if_late(self.deadline)

    def _call(self, attempt: Attempt, given: Any, ctx: ExecutionContext) -> Any:
        step, task = attempt.step, attempt.task
        with self.store.capturing(step, attempt.key):
            if task.timeout_seconds is None and self.deadline is None:
                output = task.run(given, ctx)
            else:
                with limited(self.deadline, Deadline.after(task.timeout_seconds, unit_name(step, attempt.key))):
                    output = task.run(given, ctx)
                raise_if_late(self.deadline)  # the task may have swallowed it
        if not isinstance(output, step.item_type):
            returned = f"Task '{unit_name(step, attempt.key)}' returned {type(output).__name__}"
            raise TaskOutputTypeError(f"{returned}, expected {step.item_type.__name__}")
        return output

    def _end(self, attempt: Attempt, output: Any, error: Exception | None) -> tuple[TaskResult, Exception | None]:
        job, step, key, seconds = self.job, attempt.step, attempt.key, time.monotonic() - attempt.began
        if error is None:
            try:
                self.store.keep(step, key, output, seconds)
            except Exception as refusal:
                error = refusal
        result = TaskResult(unit_name(step, key), TaskStatus.COMPLETED, output, attempt.started_at, seconds)
        if error is not None:
            self.store.failed(step, key, error, seconds)
            result.status, result.output, result.error = TaskStatus.FAILED, None, error_text(error)
        if key is not None:
            job.mapped_item_results[step.name].append(result)
            if self.hooks:
                event, fact = (Event.MAP_ITEM_COMPLETE, output) if error is None else (Event.MAP_ITEM_FAIL, error)
                self.emit(event, attempt.task, key, fact)
            return result, error
        job.task_results.append(result)
        if error is None:
            self.emit(Event.TASK_COMPLETE, attempt.task, output)
        else:
            job.status, job.error, job.exception, job.failed_task = JobStatus.FAILED, result.error, error, step.name
            self.emit(Event.TASK_FAIL, attempt.task, error)
        return result, error

    def _map(self, step: Step, values: Mapping[str, Any]) -> Any:
        assert step.task_map
        listed = self.job.mapped_item_results[step.name] = []
        items = inputs.keyed_items(step, inputs.collection(step, self.store.outputs, values))
        if self.store.limit is not None:
            items = dict(islice(items.items(), self.store.limit))
        results = {
            key: self._recalled(step, key, output) for key, output in self.store.recall_items(step, items).items()
        }
        listed += results.values()
        errors: dict[Key, Exception] = {}
        fail_fast = step.task_map.error_mode == "fail_fast"
        at_once = min(step.task_map.max_concurrency, len(items) - len(results))

        def waiting() -> Iterator[Key]:
            for key in items:
                if errors and fail_fast:
                    return
                if key not in results or not self.store.still_recalled(step, key):
                    yield key

        try:
            for key, result, error in self.items(step, items, waiting(), at_once):
                results[key] = result
                if error is not None:
                    errors[key] = error
        finally:
            listed[:] = [results[key] for key in items if key in results]
        if errors:
            raise MappedTaskExecutionError(step.name, {key: errors[key] for key in items if key in errors})
        return step.output_type.model_construct({key: results[key].output for key in items})

    def items(
        self, step: Step, items: Mapping[Key, Any], keys: Iterable[Key], at_once: int = 1
    ) -> Iterator[tuple[Key, TaskResult, Exception | None]]:
        """Run the items with these keys, taking each key only when its turn has come."""
        shared = inputs.field_values(step, self.store.outputs, self.job.values_for(step.name))
        self.job.mapped_item_results.setdefault(step.name, [])

        def call(attempt: Attempt) -> Any:
            assert attempt.key is not None
            given = inputs.validated(step, shared | inputs.item_values(step, attempt.key, items[attempt.key]))
            return self._call(attempt, given, self.ctx.child(task_name=step.name, item_key=attempt.key))

        attempts = (Attempt(step, key) for key in keys)
        ends: Iterator[tuple[Attempt, Any, Exception | None]] | None = None
        if at_once > 1:
            from horus_compile.typed import children, pickling

            if pickling.is_storable((shared, self.ctx.services, items)):
                ends = children.in_children(step, attempts, self._start, call, at_once, self.deadline)
        for attempt, output, error in ends or _in_turn(attempts, self._start, call, self.deadline):
            assert attempt.key is not None
            yield attempt.key, *self._end(attempt, output, error)


def _in_turn(
    attempts: Iterable[Attempt],
    start: Callable[[Attempt], None],
    call: Callable[[Attempt], Any],
    deadline: Deadline | None,
) -> Iterator[tuple[Attempt, Any, Exception | None]]:
    for attempt in attempts:
        try:
            start(attempt)
            output = call(attempt)
        except Exception as error:
            yield attempt, None, error
            raise_if_late(deadline)  # which ends even `collect_all`
        else:
            yield attempt, output, None


class _Unbuilt(AnyTask):
    """What hooks are shown of a task whose constructor raised."""

    def run(self, input: Any, ctx: ExecutionContext) -> Any:
        raise TypeError(f"task '{self.name}' could not be built")
