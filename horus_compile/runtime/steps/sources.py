"""Listing the source of each of a task's collections: a folder, a sheet, a list, or another map's rows."""

from __future__ import annotations

import json
import os

from ..disk import looks
from ..disk.failure import Failure
from ..disk.fences import Fence
from ..items import clauses, pairing, snapshots, values
from ..items.columns import all_overs, input_of
from ..items.item import Listed
from ..items.listing import list_items, matching, scalar_items
from ..items.rows import PENDING, UNMADE, UNSURE, Unknown, Unlisted, flagged, why_unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any, Protocol

    from horus_compile.ir import Over, Port, Task

    from ..items.cells import Reader
    from ..items.columns import Schema, Schemas
    from ..items.rows import AnyRow, Row
    from ..state.plan import Plan
    from ..state.run import Run
    from .prediction import Prediction

    class Shared(Protocol):
        """What it needs of `Collections`."""

        plan: Plan
        run: Run | None
        reader: Reader
        schemas: Schemas
        headers: dict[int, list[str] | None]

        def ended(self, task: Task) -> list[Row]: ...


class Sources:
    """`earlier` has what is predicted of the tasks before; any other has ended."""

    def __init__(self, shared: Shared, task: Task, earlier: Mapping[str, Prediction], has_ended: bool) -> None:
        self.shared, self.plan, self.task, self.earlier, self.has_ended = shared, shared.plan, task, earlier, has_ended
        self.reader, self.schemas = shared.reader, shared.schemas
        self.notes: list[str] = []
        self.listed: dict[int, Listed] = {}  # by the collection's place among `all_overs`

    def is_pending(self, port: Port) -> bool:
        return any(
            name and name in self.earlier and self.earlier[name].pending for name in (port.source, *port.writers)
        )

    def value(self, port: Port) -> Any:
        if port.value is not None:
            return port.value == port.switch[0] if port.switch else port.value
        path = self._require(port)
        value = values.read_value(port, path) if values.holds_value(port) else values.read_json(path, f"`{port.id}`")
        return value.rstrip("\r\n") if isinstance(value, str) else value

    def _require(self, port: Port) -> str:
        path, name = self.plan.path(port.path), port.id.rpartition(".")[2]
        if port.value is None and not looks.exists(path):
            raise Failure(f"its input `{name}` does not exist: {port.path}")
        if port.kind == "folder" and not looks.isdir(path):
            raise Failure(f"its input `{name}` is not a folder: {port.path}")
        return path

    def rows(self, over: Over) -> Sequence[AnyRow]:
        port = input_of(self.task, over.input)
        if port and port.source and (over.chained or over.source == "map"):
            return self._of_map(over, port, self.plan.task(port.source))
        if port and self.is_pending(port):
            return [Unlisted(UNSURE)]
        number = next(at for at, each in enumerate(all_overs(self.task)) if each is over)
        saved = snapshots.load(self._snapshot(run, number)) if self.has_ended and (run := self.shared.run) else None
        listed = self.listed[number] = saved or self._list(over, port)
        self.shared.headers[id(over)] = listed.header
        self.notes += listed.notes
        return listed.items

    def _of_map(self, over: Over, port: Port, above: Task) -> Sequence[AnyRow]:
        predicted = self.earlier.get(above.id)
        rows: Sequence[AnyRow] | None = (
            predicted.rows if predicted and not predicted.is_proven else self.shared.ended(above)
        )
        if rows is None:
            return [Unlisted(UNSURE)]
        if any(name in self.earlier and self.earlier[name].pending for name in port.writers):
            rows = [flagged(row, PENDING) for row in rows]
        if over.glob is not None:
            kept = set(matching(over, [row.key for row in rows if not isinstance(row, Unlisted)], f"`{above.id}`"))
            rows = [row for row in rows if row.key in kept or isinstance(row, Unlisted)]
        if over.key not in (None, "name"):
            column = None if over.key == "stem" else self.schemas.of_map(above).column(over.key)
            rows = clauses.by(
                rows, [over.key], [self.reader.value(column) if column else lambda row: os.path.splitext(row.key)[0]]
            )
            clauses.check_distinct(rows, "")
        return rows

    def _list(self, over: Over, port: Port | None) -> Listed:
        if over.source in ("list", "range"):
            given = self.value(port) if port else json.loads(over.elements or "[]")
            if over.source == "range":
                if not isinstance(given, int | float) or given < 0 or given % 1:
                    raise Failure(f"`range` needs a whole number from 0 up, not {values.text_of(given)[:40]}")
                pairing.check_size(int(given))
            elif not isinstance(given, list):
                raise Failure(f"`{over.item}` needs a list to go over, not {values.text_of(given)[:40]}")
            return Listed(scalar_items(range(int(given)) if over.source == "range" else given, over.key is not None))
        assert port
        if port.optional and not looks.exists(self.plan.path(port.path)):
            return Listed([])
        path = self._require(port)
        if port.kind == "custom":
            from ..bodies.custom_items import custom_items

            looks.spoil_trail()
            return Listed(custom_items(self.plan, self.task.id, over, port, path))
        return list_items(over, port, path, port.path, self._fence(port))

    def _fence(self, port: Port | None) -> Fence:
        fence = self.plan.fence(port, self.task.ignores)
        # In Horus YAML litter is an item, as it is in the original.
        return fence if self.task.dialect.strict_fields else Fence(fence.paths, fence.ignores, litter=True)

    def inner_lister(self, over: Over, before: Schema) -> Callable[[Row], Sequence[AnyRow]]:
        assert over.column
        column, fence = before.column(over.column), self._fence(None)
        get, made = self.reader.getter(column, one=True), self.reader.made_of(column)

        def inner(left: Row) -> Sequence[AnyRow]:
            try:
                cell = get(left)
                if made and cell.flags & UNMADE:
                    raise Unknown
                path = made.found(cell) if made else cell
            except Unknown:
                return [Unlisted(why_unknown(left), 1)]
            if path is None:
                return []
            return list_items(over, made.port if made else None, path, self.plan.shown(path), fence).items

        return inner

    def _snapshot(self, run: Run, number: int) -> str:
        return f"{run.layout.queues}/{self.task.file}.{number}.items"

    def save_snapshots(self, run: Run) -> None:
        for number, listed in self.listed.items():
            snapshots.save(self._snapshot(run, number), listed)
