"""The parts of a fingerprint that a unit's items give it, and those cells on their way to a lane."""

from __future__ import annotations

import os
from functools import cached_property
from itertools import chain

from ..disk import files
from ..disk.failure import Failure, describe
from ..disk.fences import Fence
from ..disk.names import column_name, digest_of
from ..items import values
from ..items.cells import Reader
from ..items.columns import input_of
from ..items.item import Item, row_text
from ..items.rows import UNSURE, Row, Unknown
from .large_folders import LargeFolders
from .uses import uses_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
    from typing import Any

    from horus_compile.ir import Over, Task

    from ..disk.stats import Stats
    from ..items.cells import Getter
    from ..items.columns import Column, Schema
    from ..items.made import Made
    from ..state.plan import Plan
    from .inputs import Observation
    from .uses import Use

    Digester = Callable[[Any, Stats | None], str]
    Cells = Sequence[Any] | Mapping[int, Any]
    Facts = Mapping[str, dict[str, Any] | None]  # of the slots that a lane has just done, by task


def overs_of(task: Task) -> Sequence[Over]:
    return [*task.map.over, *task.map.cross] if task.map else task.gathers


def item_file(over: Over, slot: str) -> str:
    """Where Horus YAML writes an item that is no file yet."""
    return f"{over.items_folder}/{slot}{'' if over.numbered_files else '.json'}"


class ItemInputs:
    """A unit's `cells` has one for each of the `uses`. One that cannot be told yet is the class Unknown."""

    def __init__(self, plan: Plan, task: Task, uses: Sequence[Use], fence: Fence) -> None:
        self.plan, self.task, self.uses, self.fence, self.reader = plan, task, uses, fence, Reader(plan)
        self.overs = {over.item: over for over in overs_of(task)}
        self.made = [self.reader.made(*use.output) if use.output else None for use in uses]
        self.large = LargeFolders()
        self.getters: list[Getter] = []
        self._parts: dict[str, list[tuple[int, Digester]]] = {}
        for number, use in enumerate(uses):
            if use.part:
                self._parts.setdefault(use.part, []).append((number, self._digester(use, self.made[number], fence)))

    @classmethod
    def listing(cls, plan: Plan, task: Task, schemas: Iterable[Schema], fence: Fence) -> ItemInputs:
        """For a job that has the rows themselves. `schemas` has one for each item."""
        found: list[tuple[int, Use, Column | None]] = [
            (number, use, column)
            for number, (over, schema) in enumerate(zip(overs_of(task), schemas, strict=True))
            for use, column in uses_of(task, over, schema, first=bool(task.map) and not number)
        ]
        inputs = cls(plan, task, [use for _, use, _ in found], fence)
        for number, use, column in found:
            if column:
                get = inputs.reader.getter(column.changed(route=(number, *column.route)), lenient=use.in_row)
            else:
                get = _item_getter(number)
            inputs.getters.append(get)
        return inputs

    def typed_columns(self) -> Iterator[tuple[str, str]]:
        return ((use.name, use.type) for use in self.uses if use.in_row and use.type != "any")

    def parts_of(self, row: Row) -> dict[str, str | None]:
        """Those of `parts`, without getting the cells that none depends on."""
        try:
            return self.parts({number: get(row) for number, get in self._counted})
        except Unknown:
            return self.parts(self.cells(row))

    def parts_for(self, row: Row, cells: Sequence[Any], former: bool = False) -> dict[str, str | None]:
        """None of them can be told of a group that may yet lose or gain members."""
        parts = self.sparing(row, cells).parts(cells, former)
        return dict.fromkeys(parts) if row.flags & UNSURE and not row.tests else parts

    def sparing(self, row: Row, cells: Sequence[Any]) -> ItemInputs:
        """These inputs without the slot's own outputs, where it publishes them into a folder that it reads."""
        if not row.paths:
            return self
        ports = [port for port in self.task.outputs if port.pattern]
        own = [
            self.plan.path(path + end)
            for port, path in zip(ports, row.paths, strict=True)
            for end in ("", *port.companions)
        ]
        if Fence(own).above.isdisjoint(map(os.path.normpath, chain(self.paths(cells), self._made_folders(cells)))):
            return self
        return ItemInputs(self.plan, self.task, self.uses, Fence([*own, *self.fence.paths], self.fence.ignores))

    def _made_folders(self, cells: Sequence[Any]) -> Iterator[str]:
        for use, made, cell in zip(self.uses, self.made, cells, strict=True):
            if made and made.port.kind == "folder" and cell is not Unknown:
                slots = filter(None, cell if use.many else [cell])
                yield from (made.path(slot) for slot in slots if slot.paths or not made.port.pattern)

    @cached_property
    def _counted(self) -> list[tuple[int, Getter]]:
        return [(number, get) for number, get in enumerate(self.getters) if self.uses[number].part]

    def cells(self, row: Row) -> list[Any]:
        try:
            return [get(row) for get in self.getters]
        except Unknown:
            return [_or_unknown(get, row) for get in self.getters]

    def load_digests(self) -> None:
        for use, made in zip(self.uses, self.made, strict=True):
            if use.part and use.kind != "text":
                (made.digests if made else self.plan.digests(self._origin(use))).load()

    def _origin(self, use: Use) -> str:
        port = input_of(self.task, self.overs[use.item].input) if use.kind == "item" else None
        return port.path if port else use.origin

    def _digester(self, use: Use, made: Made | None, fence: Fence) -> Digester:
        plan, digests, large = self.plan, self.plan.digests(self._origin(use)), self.large

        def content(path: str, stats: Stats | None) -> str:
            return large.digest(path, fence, digests, lambda seen: digests.content(path, fence, seen), stats)

        def of_path(path: str | None, stats: Stats | None) -> str:
            if path is None or fence.ignored(path):
                return plan.shown(path or "")
            return f"{content(path, stats)} {plan.shown(path)}"

        def of_output(slot: Row | None, stats: Stats | None) -> str:
            assert made
            if slot is None:
                return ""
            if made.port.inline and not any(use.fields.values()):
                return made.digest(slot)
            if fence.ignores and fence.ignored(made.path(slot)):
                return made.place(slot)
            # What stands for the item itself is named as it is in its folder.
            place = made.place(slot)
            if made.port.kind == "folder" and not (slot.flags or slot.facts):
                digest = large.digest(place, fence, made.digests, lambda seen: made.digest(slot, fence, seen), stats)
            else:
                digest = made.digest(slot, fence, stats)
            return f"{digest} {place if use.name or made.port.pattern else slot.name}"

        def of_item(item: Item, stats: Stats | None) -> str:
            if item.kind == "child":
                try:
                    return f"{content(item.path, stats)} {item.path.removeprefix(digests.top)[1:]}"
                except FileNotFoundError:
                    raise Failure(f"its item does not exist, or is a link to nothing: {item.label}") from None
            text = item.text()
            if stats is not None and self.overs[use.item].items_folder:
                _check_file(plan, item_file(self.overs[use.item], item.slot), text)
            for column in sorted(item.files):
                text += "" if fence.ignored(path := item.files[column]) else content(path, stats)
            return digest_of(text)

        one: Digester = {"item": of_item, "made": of_output, "path": of_path}.get(use.kind) or _of_text  # type: ignore[assignment]
        return (lambda cells, stats: digest_of("\0".join([one(cell, stats) for cell in cells]))) if use.many else one

    def _part(self, sources: list[tuple[int, Digester]], cells: Cells, stats: Stats | None) -> str:
        digests = []
        for number, digest_now in sources:
            if cells[number] is Unknown:
                raise Unknown
            digests.append(digest_now(cells[number], stats))
        if len(digests) == 1:
            return digests[0]
        return digest_of("\0".join([*digests, *(self.uses[number].name for number, _ in sources)]))

    def parts(self, cells: Cells, former: bool = False) -> dict[str, str | None]:
        parts: dict[str, str | None] = {}
        for name, sources in (self._former_parts if former else self._parts).items():
            try:
                number, digest_now = sources[0]
                single = len(sources) == 1 and cells[number] is not Unknown
                parts[name] = digest_now(cells[number], None) if single else self._part(sources, cells, None)
            except Unknown:
                parts[name] = None
            except (Failure, OSError) as error:  # this unit's trouble alone, which running it reports
                parts[name] = describe(error)
        return parts

    @cached_property
    def _former_parts(self) -> dict[str, list[tuple[int, Digester]]]:
        """In format 1, a slot depends on each item with all its declared columns, and litter counts."""
        parts: dict[str, list[tuple[int, Digester]]] = {}
        for number, use in enumerate(self.uses):
            if not use.name:
                digest_now = self._digester(use, self.made[number], Fence(litter=True))
                if not use.part and (port := input_of(self.task, self.overs[use.item].input)):
                    digest_now = _only_declared(digest_now, [column_name(c.name) for c in port.columns or ()])
                parts["item" if not parts else f"item {use.item}"] = [(number, digest_now)]
        return parts

    def observe(self, cells: Sequence[Any]) -> Observation:
        observed: Observation = {}
        for name, sources in self._parts.items():
            stats: Stats = []
            observed[name] = self._part(sources, cells, stats), stats
        return observed

    def paths(self, cells: Sequence[Any]) -> Iterator[str]:
        """The files and folders of the user's that a unit reads."""
        for use, cell in zip(self.uses, cells, strict=True):
            if cell is not Unknown and use.kind == "path":
                yield from filter(None, cell if use.many else [cell])
            elif cell is not Unknown and use.kind == "item":
                yield from [cell.path] if cell.kind == "child" else cell.files.values()

    def packed(self, cells: Sequence[Any]) -> list[Any]:
        """As JSON data. Only a unit whose cells are all known goes to a lane."""
        return [
            cell.packed()
            if use.kind == "item"
            else cell
            if use.kind != "made"
            else list(map(pack_slot, cell))
            if use.many
            else pack_slot(cell)
            for use, cell in zip(self.uses, cells, strict=True)
        ]

    def unpacked(self, data: Sequence[Any], fresh: Facts) -> list[Any]:
        cells = list(data)
        for number, use in enumerate(self.uses):
            if use.kind == "item":
                cells[number] = Item(*data[number])
            elif use.kind == "made" and use.many:
                cells[number] = [slot and unpack_slot(slot, "", {}) for slot in data[number]]
            elif use.kind == "made":
                cells[number] = data[number] and unpack_slot(data[number], use.output[0], fresh)
        return cells


def _check_file(plan: Plan, name: str, text: str) -> None:
    if files.read(plan.path(name)) != text.encode():
        raise Failure(f"{name} does not hold its item any more; does another project use that folder?")


def pack_slot(slot: Row | None) -> list[Any] | None:
    return [slot.name, slot.key, slot.paths, slot.facts] if slot else None


def unpack_slot(data: list[Any], task_id: str, fresh: Facts) -> Row:
    slot = Row(data[1], data[1], data[0], data[1], ())
    slot.paths, slot.facts = data[2], fresh.get(task_id, data[3])
    return slot


def _item_getter(number: int) -> Getter:
    return lambda row: row.items[number].kind and row.items[number]  # one that is not listed has no kind


def _or_unknown(get: Getter, row: Row) -> Any:
    try:
        return get(row)
    except Unknown:
        return Unknown


def _of_text(cell: Any, _: Stats | None) -> str:
    return values.short(cell)


def _only_declared(digest_now: Digester, columns: list[str]) -> Digester:
    def narrowed(item: Item, stats: Stats | None) -> str:
        item = item.copy()
        item.value = row_text({name: item.cells[name] for name in columns})
        return digest_now(item, stats)

    return narrowed
