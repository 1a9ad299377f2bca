"""Single units, for the commands that look at one: what it is given, what it reads and what it writes."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from horus_compile.api.documents.naming import no_such_slot, slots_named, split_unit, tasks_named, unit_noun, unit_title
from horus_compile.api.documents.predictions import STATES, look_at_slots, look_at_task
from horus_compile.api.history.task_rows import UNTOLD, Read, TaskRows, task_rows
from horus_compile.runtime.bodies.task_fields import TaskBinding, fields_named
from horus_compile.runtime.disk.failure import Failure, Refusal, describe, printable
from horus_compile.runtime.engines.supervision import usable_cores
from horus_compile.runtime.items import values
from horus_compile.runtime.items.bindings import bind_ports
from horus_compile.runtime.items.columns import all_overs
from horus_compile.runtime.items.rows import Unknown
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.secrets import masked, secrets_of
from horus_compile.runtime.steps.loops import LoopStep, Round
from horus_compile.runtime.steps.prediction import UnitPrediction
from horus_compile.runtime.steps.slot_unit import SlotUnit
from horus_compile.runtime.typed_steps.records import data_of
from horus_compile.runtime.units.item_bindings import bind_items

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from horus_compile.ir import Port
    from horus_compile.runtime.items.bindings import Binding
    from horus_compile.runtime.scan.scan import Scan
    from horus_compile.runtime.state.plan import Plan
    from horus_compile.runtime.state.records import Record


def untold(problem: Failure | OSError | Unknown) -> str:
    return (
        "it takes a value that an earlier unit has yet to make" if isinstance(problem, Unknown) else describe(problem)
    )


def typed_paths(record: Record | None) -> list[str]:
    """Those that a typed call wrote."""
    data: Mapping[str, Any] = data_of(record)
    return list(data.get("made", ()))


def _value_at(port: Port, path: str) -> Any:
    """None for a port that holds no value, or none yet."""
    with suppress(*UNTOLD):
        return values.read_value(port, path) if values.holds_value(port) else None
    return None


class TaskUnits:
    """The units of one task, or the slots that a scan was narrowed to."""

    def __init__(self, scan: Scan, task_id: str) -> None:
        self.scan, self.plan, self.task = scan, scan.plan, scan.plan.task(task_id)
        self.prediction = scan.predictions[task_id]
        self.slots = {slot.slot: slot for slot in self.prediction.slots or ()}

    @cached_property
    def records(self) -> dict[str, Record]:
        wanted = self.slots if self.prediction.is_narrowed else None
        return {record["slot"]: record for record in self.plan.records(self.task).each(wanted)}

    @cached_property
    def rows(self) -> TaskRows | None:
        return task_rows(self.scan, self.task)

    @cached_property
    def ports(self) -> dict[str, Binding]:
        return bind_ports(self.plan, self.task)

    @cached_property
    def shared_reads(self) -> list[Read]:
        """The ports that every unit reads."""
        collections, reads = {over.input for over in all_overs(self.task)}, []
        for port in self.task.inputs:
            of_a_map = port.source and self.plan.task(port.source).map
            if port.id in collections and not port.tracked and (port.kind == "folder" or of_a_map):
                continue  # a unit reads only its own items
            name = port.id.rpartition(".")[2]
            if port.value is None:
                reads.append(Read(name, [port.path], _value_at(port, self.plan.path(port.path))))
            else:
                reads.append(Read(name, [], port.value))
        return reads

    def named(self, name: str | None) -> Unit:
        task, noun = self.task.id, unit_noun(self.plan, self.task.id)
        if not noun:
            if name is not None:
                raise Refusal(printable(f"`{task}` is not a map, so it has no slot `{name}`"))
            return Unit(self, "")
        known = {slot: (slot, record.get("label", slot)) for slot, record in self.records.items() if slot}
        names = list((known | {slot: (slot, it.key, it.label) for slot, it in self.slots.items()}).values())
        found = [each[0] for each in names] if name is None else slots_named([name], names)[name]
        if name is not None and not found:
            raise no_such_slot(task, name, names)
        if name is None or len(found) > 1:
            choices = ", ".join(self.plan.unit_id(task, slot) for slot in found[:5]) + ", ..." * (len(found) > 5)
            hint = f", such as {choices}" if found else "; none is known yet"
            raise Refusal(printable(f"name one {noun} of `{task}`{hint}"))
        return Unit(self, found[0])


class Unit:
    """Its record is of its last run. All else is as a run would find it now, with the inputs that are on disk."""

    def __init__(self, of: TaskUnits, slot: str) -> None:
        self.of, self.plan, self.task, self.slot = of, of.plan, of.task, slot
        self.id = self.plan.unit_id(self.task.id, slot)
        self.suffix = self.id[len(self.task.id) :]

    @property
    def record(self) -> Record | None:
        return self.of.records.get(self.slot)

    @property
    def item(self) -> str:
        predicted = self.of.slots.get(self.slot)
        return predicted.label if predicted else (self.record or {}).get("label", self.slot)

    @property
    def title(self) -> str:
        return unit_title(self.id, self.slot, self.item)

    @property
    def prediction(self) -> UnitPrediction:
        whole = self.of.prediction
        if not self.slot or self.slot in self.of.slots or whole.slots is None:
            return self.of.slots.get(self.slot, whole)
        if self.task.loop and whole.pending:
            return UnitPrediction("maybe", "a round before it will run")
        return UnitPrediction("left out", "it is no longer among the slots")

    @property
    def state(self) -> str:
        failed = self.record is not None and self.record["state"] == "failed"
        return "failed" if failed else STATES[self.prediction.action]

    def cells(self) -> dict[str, str]:
        return self.of.rows.cells(self.slot) if self.of.rows else {}

    def own_bindings(self) -> dict[str, Binding]:
        """Those that other units of its task do not share."""
        if self.task.loop:
            step = self.of.scan.steps.of(self.task)
            assert isinstance(step, LoopStep)
            return Round(step, int(self.slot)).bindings()
        if self.task.body.kind == "typed" or not (self.task.map or self.task.gathers):
            return {}
        rows = self.of.rows
        if not rows or (row := rows.by_slot.get(self.slot)) is None:
            raise Failure(f"its row cannot be listed: {self.prediction.reason}")
        cells = rows.items.cells(row)
        if any(cell is Unknown for cell in cells):
            raise Unknown
        return SlotUnit(rows.shape, row, cells).bindings() if self.slot else bind_items(rows.items, cells, "")

    def bindings(self) -> dict[str, Binding]:
        """May raise one of UNTOLD, and so may their words."""
        bindings = self.of.ports | self.own_bindings()
        if "task" not in bindings and fields_named(self.task):
            as_in_a_run: Any = SimpleNamespace(choices=Choices(usable_cores()))
            checkpoints = self.plan.layout.units(self.task.id) + "/checkpoints"
            bindings["task"] = TaskBinding(as_in_a_run, self.task, 1, checkpoints)
        return bindings

    def outputs(self) -> Iterator[Read]:
        record = self.record or {}
        yield from (Read("file", [self.plan.shown(path)]) for path in typed_paths(self.record))
        with suppress(*UNTOLD):
            own = self.own_bindings()
            if self.task.body.kind != "typed":
                for port in self.task.outputs:
                    path = own[port.id].path if port.id in own else self.plan.path(port.path)
                    value = record.get("values", {}).get(port.id)
                    paths = [self.plan.shown(path + end) for end in ("", *port.companions) if value is None]
                    yield Read(port.id, paths, _value_at(port, path) if value is None else value)

    def reads(self) -> Iterator[Read]:
        """Its ports, what it takes from its items, and the further files that counted when it last ran."""
        index = getattr(self.task.loop or self.task.map, "index", None) if self.slot.isdecimal() else None
        for read in self.of.shared_reads:
            yield Read(read.name, [], int(self.slot) - bool(self.task.loop)) if read.name == index else read
        if self.of.rows:
            yield from self.of.rows.reads(self.slot)
        if self.task.loop and self.slot != "1":
            yield Read("round before", [f"{self.task.loop.folder}/{int(self.slot) - 1}"])
        named: dict[str, list[str]] = {}
        for kind, _, path in (part.partition(" ") for part in (self.record or {}).get("parts", ())):
            if kind in ("script", "module", "file", "uses", "environment", "image") and path:
                named.setdefault(kind, []).append(path)
        yield from (Read(kind, paths) for kind, paths in named.items())

    def missing_input(self) -> str | None:
        ports = [port for port in self.task.inputs if port.tracked and port.value is None and not port.optional]
        paths = [port.path for port in ports if self.task.body.kind != "typed"]
        if self.of.rows:
            paths += [path for read in self.of.rows.reads(self.slot) if read.value is None for path in read.paths]
        return next((path for path in paths if not os.path.exists(self.plan.path(path))), None)


def masked_data(plan: Plan, data: Any) -> Any:
    """JSON data without the document's secrets, which a body may have written into a value."""

    def mask(data: Any) -> Any:
        if isinstance(data, dict):
            return {key: mask(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return list(map(mask, data))
        return masked(plan, data) if isinstance(data, str) else data

    return mask(data) if secrets_of(plan).spellings() else data


def find_unit(plan: Plan, written: str) -> Unit:
    """`written` is a task, `task[slot]`, `task[item]` or `loop#round`."""
    task, name = split_unit(plan, written)
    if (inside := tasks_named(plan, task)) != [task]:
        raise Refusal(printable(f"`{task}` is a sub-workflow; name one of its tasks, such as `{inside[0]}`"))
    scan = look_at_task(plan, task) if name is None else look_at_slots(plan, task, [name])
    return TaskUnits(scan, task).named(name)
