"""The store of a plan's jobs: it keeps each call in the runtime's records, and recalls the ones that need not run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from horus_compile.runtime import files
from horus_compile.runtime.processes import SIDE_VARIABLE
from horus_compile.runtime.run import Run
from horus_compile.runtime.typed_steps import TypedStep
from horus_compile.runtime.typed_units import (
    DAMAGED,
    LIVE,
    LIVE_NEEDED,
    WHOLE,
    Known,
    Units,
    is_live,
    slot_of,
    value_file,
)
from horus_compile.typed.alterations import Changes, Watch
from horus_compile.typed.context import ExecutionContext
from horus_compile.typed.digests import digest
from horus_compile.typed.errors import TaskExecutionError
from horus_compile.typed.inputs import Key, shared_configuration
from horus_compile.typed.job import Job
from horus_compile.typed.packing import LARGEST_INLINE, Unreadable, pack, unpack
from horus_compile.typed.step import Step
from horus_compile.typed.store import Restart, Store
from horus_compile.typed.telling import Teller

if TYPE_CHECKING:
    from horus_compile.runtime.typed_units import Item


@dataclass
class Held:
    """A task as this process has it, whether run or recalled. It outlasts a restart of the walk."""

    parts: dict[str, str | None]
    data: Mapping[str, Any] = field(default_factory=dict)
    output: Any = None  # None for a live value that an earlier process made
    items: dict[Key, Any] = field(default_factory=dict)
    services: dict[str, Any] = field(default_factory=dict)
    changes: Changes = field(default_factory=Changes)


class Memory(Store):
    def __init__(self, run: Run, rule: TypedStep, job: Job[Any], ctx: ExecutionContext, teller: Teller) -> None:
        super().__init__()
        self.run, self.rule, self.job, self.services, self.teller = run, rule, job, ctx.services, teller
        self.limit, self.alone = run.choices.limit, rule.data["one_process"]
        self.first_services = dict(ctx.services)
        self.watch = Watch(rule.data["nodes"], self.outputs, self.services)
        self.held: dict[str, Held] = {}
        self.needed: set[str] = set()  # tasks that must run again for their live values
        self.marker = {"lane": os.path.basename(os.environ.get(SIDE_VARIABLE, ""))}  # which items a crash cut short
        self.begin()

    def begin(self) -> None:
        self.known: Known = self.rule.known()
        self.lost_services: dict[str, str] = {}  # those that are only a token, and who registered each
        self.services.clear()
        self.services.update(self.first_services)

    # Recalling.

    def recall(self, step: Step) -> Mapping[Key, Any] | None:
        units = self.rule.units[step.name]
        parts = units.parts(self.known)
        if step.name in self.held and self.held[step.name].parts != parts:
            # It ran before a restart, and must run again: not on what it changed then.
            altered = self.held.pop(step.name).changes.unshared.keys() & self.held.keys()
            for name in altered:
                del self.held[name]
            if altered:
                raise Restart
        if step.name not in self.held:
            action, reason = ("run", LIVE_NEEDED) if step.name in self.needed else units.verdict(parts, self.known)
            if action == "skip":
                with suppress(Unreadable):
                    self.held[step.name] = self._restored(step, units, parts)
            if step.name not in self.held:
                self._require([*self._lost_outputs(step.upstream), *self.lost_services.values()])
                self.open(step, reason if action == "run" else DAMAGED)
                return None
            self.watch.tables.pop(step.name, None)
        self._advance(step, self.held[step.name])
        return self.held[step.name].items

    def _restored(self, step: Step, units: Units, parts: dict[str, str | None]) -> Held:
        assert units.own
        held = Held(parts, units.own["data"])
        if not step.task_map:
            held.output, held.services = unpack(units.own, value_file(units.folder, ""))
            return held
        for key in held.data["keys"]:
            held.items[key], services = unpack(units.recorded.get(slot := slot_of(key)), value_file(units.folder, slot))
            held.services |= services
        if not held.data["digests"][WHOLE].startswith(LIVE):
            held.output = step.output_type.model_construct(dict(held.items))
        return held

    def _advance(self, step: Step, held: Held) -> None:
        self.known.outputs |= held.changes.outputs
        self.known.services |= held.changes.services
        self.known.advance(self.rule.units[step.name].node, held.data)
        self.outputs[step.name] = held.output
        for name, service in held.services.items():
            if self.services.get(name) is not service:
                self.watch.service_digests.pop(name, None)
            self.services[name] = service
        for name in held.data.get("services", ()):
            self.lost_services.pop(name, None)
            if name not in map(str, held.services):
                self.lost_services[name] = step.name

    def _lost_outputs(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.outputs[name] is None]

    def _require(self, producers: list[str]) -> None:
        self.needed.update(producers)
        for name in set(producers):
            del self.held[name]
        if producers:
            raise Restart

    def result(self, name: str) -> Any:
        self._require(self._lost_outputs([name]))
        return self.outputs[name]

    def recall_items(self, step: Step, items: Mapping[Key, Any]) -> Mapping[Key, Any]:
        units, now = self.units, self.now
        listed = units.items(self.known) or self.listing(step, items)
        self.shared_files = units.open_map(now.parts, self.known, listed, self.run.id)
        for item, record, (action, reason) in units.judge(now.parts, listed):
            if action == "skip" and record:
                reason = LIVE_NEEDED if is_live(record["data"]) else DAMAGED
                if reason == DAMAGED:
                    with suppress(Unreadable):
                        now.items[item[0]], services = unpack(record, value_file(units.folder, record["slot"]))
                        self._take_services(services, record["data"])
                        reason = "an item before it changed what they share"  # should it have to run after all
            self.waiting[item[0]] = item, reason
        self.teller.listed(step.name, len(listed), len(listed) - len(now.items))
        return dict(now.items)

    def still_recalled(self, step: Step, key: Key) -> bool:
        if self.unlooked and self.watch.can_afford_a_look():
            self.look_for_changes(step)
        return not self.now.changes.shared

    def listing(self, step: Step, items: Mapping[Key, Any]) -> list[Item]:
        """The items of a collection that another task made."""
        source = self.known.digest(step.over.task, None) if step.over else None
        live = source if source and source.startswith(LIVE) else None
        return [(key, live or digest(value), []) for key, value in items.items()]

    # Running.

    def open(self, step: Step, reason: str) -> None:
        """The step is the one that runs now."""
        self.units = self.rule.units[step.name]
        self.now = Held(self.units.parts(self.known))
        self.reason = reason
        self.waiting: dict[Key, tuple[Item, str]] = {}  # the items that must run, and why
        self.ran: list[str] = []
        self.unlooked = False  # a call has ended since the last look for changes
        self.seen_services = dict(self.services)
        given = shared_configuration(step, self.job.values_for(step.name)) if step.task_map else None
        several = step.takes_job_input and self.rule.data["shares_input"]
        self.watch.before(self.units.node, self.known, self.job.config if several else given)

    def starting(self, step: Step, key: Key | None) -> None:
        if self.run.flagged("over"):
            raise KeyboardInterrupt  # the engine is gone, and the next run is waiting
        if key is not None:
            self.units.write(slot_of(key), "started", run=self.run.id, label=str(key), data=self.marker)
        elif not step.task_map:
            self.units.write("", "started", run=self.run.id)
        self.teller.started(step.name, key, self.reason if key is None else self.waiting[key][1])

    def capturing(self, step: Step, key: Key | None) -> AbstractContextManager[None]:
        return self.teller.capturing(step.name, key)

    def _take_services(self, services: dict[str, Any], data: Mapping[str, Any]) -> None:
        if services:
            for holder in (self.services, self.seen_services, self.now.services):
                holder.update(services)
            self.watch.registered(services, data["services"])

    def keep(self, step: Step, key: Key | None, output: Any, seconds: float) -> None:
        seconds = round(seconds, 4)
        if key is None and step.task_map:
            self.look_for_changes(step)
            self.now.items = dict(output.root)
            facts = {"altered": self.now.changes.unshared} if self.now.changes.unshared else {}
            record = self.units.close_map(list(output.root), self.ran, self.shared_files, self.run.id, **facts)
            data = record["data"]
        else:
            data = self._commit(step, key, output, seconds)
        if key is None:
            self.now.output, self.now.data = output, data
            self.held[step.name] = self.now
            self.needed.discard(step.name)
            self.watch.tables.pop(step.name, None)
            self._advance(step, self.now)
        self.teller.completed(step.name, key, seconds)

    def _commit(self, step: Step, key: Key | None, output: Any, seconds: float) -> dict[str, Any]:
        units, changes, seen = self.units, self.now.changes, self.seen_services
        slot = "" if key is None else slot_of(key)
        registered = {name: each for name, each in self.services.items() if name not in seen or seen[name] is not each}
        if again := key is not None and not changes.shared and not seen.keys().isdisjoint(registered):
            changes.shared.append("a service")  # by registering it anew, for the items after it
        self.unlooked = True
        # A look costs as much as the shared values are large, so a map looks ever more rarely, and at its end.
        if again or not len(self.ran) & (len(self.ran) + 1):
            self.look_for_changes(step, registered)
        data = pack(output, registered, value_file(units.folder, slot), by_field=key is None)
        if not self.alone and (registered or is_live(data)):
            raise needs_one_process("it registers a service" if registered else "its output does not pickle")
        self._take_services(registered, data)
        if changes.shared:
            data["alters"] = True
        if changes.unshared:
            data["altered"] = changes.unshared
        if not self.alone and step.name == self.rule.data["result"][0]:
            with suppress(Exception):  # the rule that writes the result reports it
                whole = output if key is None else step.output_type.model_construct({key: output})
                if len(text := whole.model_dump_json(indent=2)) <= LARGEST_INLINE:
                    data["json"] = text
        if "file" not in data and key is None:
            files.remove(value_file(units.folder, slot))
        parts = self.now.parts | units.named_files(units.node["named"])
        if key is None:
            units.write("", "complete", parts, run=self.run.id, seconds=seconds, data=data)
        else:
            item = self.waiting[key][0]
            parts |= {"item": item[1], **units.named_files(item[2])}
            units.write(slot, "complete", parts, run=self.run.id, seconds=seconds, label=str(key), data=data)
            self.ran.append(slot)
        return data

    def look_for_changes(self, step: Step, replaced: Iterable[str] = ()) -> None:
        """If the step has altered what others take, none of its calls is remembered: the change must be made again."""
        changes, self.unlooked = self.now.changes, False
        self.watch.look(self.units.node, changes, replaced)
        if not changes.shared:
            return
        self.units.disown()
        if not self.alone:
            raise needs_one_process(f"it changes {changes.shared[0]} in place, which other calls also take")
        from horus_compile.ir.graph import reach, reversed_graph

        # The tasks that handed the value on must hand on the very same one next time.
        graph = {name: each.upstream for name, each in self.job.workflow.steps.items()}
        between = reach(graph, [step.name]) & reach(reversed_graph(graph), changes.outputs)
        for name in between - {step.name, *changes.outputs}:
            self.rule.units[name].disown()

    def failed(self, step: Step, key: Key | None, error: Exception, seconds: float) -> None:
        if key is None and step.task_map:
            with suppress(TaskExecutionError):
                self.look_for_changes(step)
        text = self.teller.failed(step.name, key, error, round(seconds, 4))
        if key is not None:
            self.units.write(slot_of(key), "failed", run=self.run.id, label=str(key), error=text)
        elif not step.task_map:
            self.units.write("", "failed", run=self.run.id, error=text)


def needs_one_process(because: str) -> TaskExecutionError:
    return TaskExecutionError(f"{because}, so the tasks must share a process: set `runner: {{one_process: true}}`")
