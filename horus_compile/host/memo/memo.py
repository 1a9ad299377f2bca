"""The store of a plan's jobs: it reuses the tasks that need not run, and has the others recorded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from horus_compile.host.digests import digest
from horus_compile.host.memo.alterations import Changes, Watch
from horus_compile.host.memo.leftovers import Leftovers
from horus_compile.host.memo.packing import Unreadable, unpack_task
from horus_compile.host.memo.recording import Recording
from horus_compile.host.memo.reporting import Reporter
from horus_compile.host.memo.snapshots import Snapshot
from horus_compile.host.tracebacks import in_words
from horus_compile.runtime.state.run import Run
from horus_compile.runtime.typed_steps.pipeline import TypedPipeline
from horus_compile.runtime.typed_steps.records import WHOLE, data_of, is_live, slot_of
from horus_compile.runtime.typed_steps.tasks import LIVE_NEEDED, RESTORE, TypedTask
from horus_compile.runtime.units.decision import DAMAGED
from horus_compile.typed.context import ExecutionContext
from horus_compile.typed.errors import as_failure
from horus_compile.typed.graph.inputs import Key, shared_configuration
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.pickling import is_storable
from horus_compile.typed.running.job import Job
from horus_compile.typed.running.store import Attempt, Restart, Store

if TYPE_CHECKING:
    from horus_compile.runtime.state.records import CallData
    from horus_compile.runtime.typed_steps.data import TypedItem


@dataclass
class Held:
    """A task as this process has it, whether run or reused. It outlasts a restart of the walk."""

    parts: dict[str, str | None]
    data: CallData
    output: Any  # None for a live value that an earlier process made
    items: dict[Key, Any]
    services: dict[str, Any]
    changes: Changes = field(default_factory=Changes)


class Memo(Store):
    recording: Recording  # of the task that runs now

    def __init__(
        self, run: Run, pipeline: TypedPipeline, job: Job[Any], ctx: ExecutionContext, reporter: Reporter
    ) -> None:
        super().__init__()
        self.run, self.pipeline, self.job, self.services, self.reporter = run, pipeline, job, ctx.services, reporter
        self.first_services = dict(ctx.services)
        self.watch = Watch(pipeline, self.outputs, self.services)
        self.held: dict[str, Held] = {}
        self.needed: set[str] = set()  # tasks that must run again for their live values
        self.changed_by_hooks: set[str] = set()  # tasks whose recorded digests are of the unchanged output
        self.leftovers = Leftovers()
        self.begin()

    def begin(self) -> None:
        self.known = self.pipeline.known()
        self.lost_services: dict[str, str] = {}  # those that are only a token, and who registered each
        self.services.clear()
        self.services.update(self.first_services)

    def reuse(self, node: TaskNode) -> Mapping[Key, Any] | None:
        name, task = node.name, self.pipeline.tasks[node.name]
        for source in self.changed_by_hooks.intersection(node.upstream):
            if not is_live(self.known.digest(source)):
                self.known.outputs[source] = Snapshot(self.outputs[source]).table
        parts = task.parts(self.known)
        if name in self.held and self.held[name].parts != parts:
            # It ran before a restart, and must run again: not on what it changed then.
            self._restart_without(self.held.pop(name).changes.unshared.keys() & self.held.keys())
        if name not in self.held and (reason := self._load(node, parts)):
            self.open(node, reason)
            return None
        self._advance(name)
        return self.held[name].items

    def _load(self, node: TaskNode, parts: dict[str, str | None]) -> str:
        """Holds a task that is complete or kept. For any other, it makes way and returns why the task must run."""
        name, task = node.name, self.pipeline.tasks[node.name]
        action, reason = ("run", LIVE_NEEDED) if name in self.needed else task.decide(parts, self.known)
        if action == "restore" and not node.task_map:  # a map restores its items as it opens
            task.make_way(self.run, [("", RESTORE)])
            self.reporter.restored(name)
            action = "skip"
        if action == "skip":
            with suppress(Unreadable):
                self._hold(name, _restored(node, task, parts))
                self.watch.reused.add(name)
                return ""
        self._require([*self._lost_outputs(node.upstream), *self.lost_services.values()])
        if action == "run" and not node.task_map:
            task.make_way(self.run, [("", ("run", reason))])
        return DAMAGED if action == "skip" else reason

    def _hold(self, name: str, held: Held) -> None:
        self.held[name] = held
        self.watch.of_outputs.pop(name, None)

    def _advance(self, name: str) -> None:
        """Put a held task's output, services and changes in force."""
        held = self.held[name]
        self.known.outputs |= held.changes.outputs
        self.known.services |= held.changes.services
        self.known.advance(self.pipeline.tasks[name].node, held.data)
        self.outputs[name] = held.output
        for key, service in held.services.items():
            if self.services.get(key) is not service:
                self.watch.of_services.pop(key, None)
            self.services[key], self.watch.registrars[key] = service, name
        for key in held.data.get("services", ()):
            self.lost_services.pop(key, None)
            if key not in map(str, held.services):
                self.lost_services[key] = name

    def _lost_outputs(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.outputs[name] is None]

    def _require(self, producers: list[str]) -> None:
        """Starts the walk again, if any of these tasks must run for the sake of its live value."""
        self.needed.update(producers)
        self._restart_without(set(producers))

    def _restart_without(self, names: set[str]) -> None:
        for name in names:
            del self.held[name]
        if names:
            raise Restart

    def result(self, name: str) -> Any:
        self._require(self._lost_outputs([name]))
        return self.outputs[name]

    def open(self, node: TaskNode, reason: str) -> None:
        """Begins to record the task that runs now."""
        task, configured = self.pipeline.tasks[node.name], None
        if node.task_map:
            configured = shared_configuration(node, self.job.values_for(node.name))
        elif node.takes_job_input and self.pipeline.data["shares_input"]:
            configured = self.job.config
        self.watch.reused.discard(node.name)
        self.limit = task.limit
        self.recording = Recording(task, self.known, self.watch, configured, self.run, reason)

    def listing(self, node: TaskNode, items: Mapping[Key, Any]) -> list[TypedItem]:
        """The items of a collection that another task made."""
        source = self.known.digest(node.over.task) if node.over else None
        return [(key, source if source and is_live(source) else digest(value), []) for key, value in items.items()]

    def reuse_items(self, node: TaskNode, items: Mapping[Key, Any]) -> Mapping[Key, Any]:
        listed = self.recording.task.items(self.known) or self.listing(node, items)
        outputs = self.recording.reuse_items(listed)
        self.reporter.listed(node.name, len(listed), len(listed) - len(outputs), self.recording.restored)
        return outputs

    def still_reusable(self) -> bool:
        return self.recording.items_still_hold()

    def starting(self, attempt: Attempt) -> None:
        if self.run.flagged("over"):
            raise KeyboardInterrupt  # the engine is gone, and the next run is waiting
        self.reporter.started(attempt, *self.recording.started(attempt))

    @contextmanager
    def around_call(self, attempt: Attempt) -> Iterator[None]:
        with self.reporter.capturing(attempt), self.recording.watching_files(attempt):
            yield

    def call(self, attempt: Attempt, given: Any, ctx: ExecutionContext) -> Any:
        """Also waits for the processes that the call leaves behind, or ends them if it fails."""
        self._as_given = Snapshot(given).table[WHOLE] if self.run.retries else None
        services = dict(self.services)
        self.leftovers.begin()
        try:
            output = attempt.task.run(given, ctx)
            if self.leftovers.living():
                added = [each for name, each in self.services.items() if services.get(name) is not each]
                if is_storable((output, added)):  # a live value may stand for a process that later tasks use
                    self.leftovers.wait(self.recording.call_files.places(output), partial(self.reporter.say, attempt))
        except (Exception, SystemExit):
            self.leftovers.end()
            raise
        return output

    def tries_again(self, attempt: Attempt, given: Any, error: BaseException, tries: int) -> bool:
        if tries > self.run.retries:
            return False
        unspoilt = is_live(self._as_given) or Snapshot(given).table[WHOLE] == self._as_given
        verdict = "trying again" if unspoilt else "not tried again, since it has changed its input in place"
        self.reporter.say(attempt, f"{in_words(as_failure(error))}; {verdict}")
        return unspoilt

    def keep(self, attempt: Attempt) -> None:
        name, recording = attempt.node.name, self.recording
        if attempt.key is not None:
            recording.commit(attempt)
        else:
            items = dict(attempt.output.root) if attempt.node.task_map else {}
            data = recording.close_map(list(items)) if attempt.node.task_map else recording.commit(attempt)
            held = Held(recording.parts, data, attempt.output, items, recording.registered, recording.changes)
            self._hold(name, held)
            self.needed.discard(name)
            self._advance(name)
        self.reporter.completed(attempt)

    @contextmanager
    def around_hooks(self, attempt: Attempt) -> Iterator[None]:
        """A hook hears nothing of skipped work. So if it changes an output, that unit must run every time."""
        records, slot = self.recording.records, slot_of(attempt.key)
        live = is_live(data_of(records.get(slot))["digests"][WHOLE])
        before = None if live else Snapshot(attempt.output).table
        yield
        if before and Snapshot(attempt.output).table != before:
            records.disown(slot)
            self.changed_by_hooks.add(attempt.node.name)

    def failed(self, attempt: Attempt) -> None:
        assert attempt.error is not None
        self.reporter.failed(attempt)
        self.recording.failed(attempt, in_words(attempt.error))


def _restored(node: TaskNode, task: TypedTask, parts: dict[str, str | None]) -> Held:
    data, stored = data_of(task.records.own), unpack_task(task.records)
    if not node.task_map:
        return Held(parts, data, stored.output, {}, stored.services)
    output = None if is_live(data["digests"][WHOLE]) else node.output_type.model_construct(dict(stored.output))
    return Held(parts, data, output, stored.output, stored.services)
