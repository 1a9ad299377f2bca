"""From a task's collections to its rows: applying the clauses in order, and pairing the collections."""

from __future__ import annotations

import json

from ..items import clauses, pairing
from ..items.cells import Reader
from ..items.columns import Schema, Schemas, all_overs, input_of, maps_above, paired, with_clause
from ..items.made import facts_of, has_facts
from ..items.rows import (
    ABSENT,
    DROPPED,
    HELD,
    OUTSIDE,
    PLACEHOLDER,
    WAITING,
    Row,
    Unknown,
    flagged,
)
from ..items.slot_paths import fill_paths
from ..state.fates import shortfall
from .sources import Sources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from horus_compile.ir import Clause, Map, Over, Task

    from ..items.clauses import Side
    from ..items.pairing import Narrowing
    from ..items.rows import AnyRow
    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.run import Run
    from .prediction import Prediction

    Narrow = Callable[["Evaluation", list[Row]], list[Row]]  # from a map's rows to those that a scan is to decide

FLAGS = {"failed": HELD, "held back": HELD, "waiting": WAITING, "dropped": ABSENT | DROPPED}


class Collections:
    """Those of one scan or one job. In a job, `run` says what became of the maps that have ended."""

    def __init__(self, plan: Plan, choices: Choices, run: Run | None = None, narrow: Narrow | None = None) -> None:
        self.narrow = narrow
        self.plan, self.choices, self.run, self.reader = plan, choices, run, Reader(plan)
        self.headers: dict[int, list[str] | None] = {}
        self.schemas = Schemas(plan.task, lambda _, over: self.headers.get(id(over)))
        self.evaluations: list[Evaluation] = []  # of a job
        self._ended: dict[str, list[Row]] = {}

    def ended(self, task: Task) -> list[Row]:
        """The rows of a map that has nothing more to do in this run."""
        if task.id not in self._ended:
            for each in (*maps_above(self.plan.task, task, self._ended.__contains__), task):
                rows = self._ended[each.id] = Evaluation(self, each, {}, has_ended=True).slots()
                fates = shortfall(self.run, each.id) if self.run else {}
                if fates:
                    for row in rows:
                        row.flags |= FLAGS.get(fates.get(row.name, ""), 0)
                if has_facts(each):
                    slots = {row.name: row for row in rows if not row.flags & (ABSENT | PLACEHOLDER)}
                    for record in self.plan.records(each).each():
                        if slot := slots.get(record["slot"]):
                            slot.facts = facts_of(record)
        return self._ended[task.id]


class Evaluation:
    """Of one task's collections. `earlier` has what is predicted of the tasks before; any other has ended."""

    def __init__(
        self, shared: Collections, task: Task, earlier: Mapping[str, Prediction], has_ended: bool = False
    ) -> None:
        self.shared, self.task, self.earlier = shared, task, earlier
        self.reader, self.schemas, self.sources = (
            shared.reader,
            shared.schemas,
            Sources(shared, task, earlier, has_ended),
        )
        self.notes, self.listed = self.sources.notes, self.sources.listed
        self.item_schemas: list[Schema] = []
        self.schema = Schema()  # of a map's items together
        self._tests: list[clauses.Where] = []
        if shared.run:
            shared.evaluations.append(self)

    def slots(self) -> list[Row]:
        assert self.task.map
        spec = self.task.map
        if spec.over:
            rows, self.schema = self._combined(
                spec, limited=not any(over.chained or over.source == "map" for over in all_overs(self.task))
            )
        else:
            from ..items.listing import numbered

            rows = self._limited([Row(name, name, name, name, ()) for name in numbered(spec.count or 0)])  # type: ignore[assignment]
        self.item_schemas = [schema for _, _, schema in self.schema.parents]
        fill_paths(self.reader, self.task, self.schema, rows)
        self.notes += [note for test in self._tests for note in test.notes()]
        return rows

    def gathered(self) -> Row:
        """The one row of a task that is no map: for each of its collections, a group of all the rows."""
        choices, groups = self.shared.choices, []
        # Under `--limit` a task gets what is complete. Under `--where` it waits for the rest.
        left_out = ABSENT | (0 if choices.where else WAITING)
        for over in self.task.gathers:
            rows = self._collection(over, Schema())[0]
            groups.append(
                clauses.as_one([row for row in rows if not row.flags & left_out or row.flags & (HELD | ABSENT) == HELD])
            )
            self.item_schemas.append(self.schemas.of_over(self.task, over))
        self.notes += [note for test in self._tests for note in test.notes()]
        return Row("", "", "", "", groups, clauses.as_one(groups).flags & ~OUTSIDE)

    def _limited(self, rows: Sequence[AnyRow]) -> Sequence[AnyRow]:
        limit = self.shared.choices.limit
        if limit is None:
            return rows
        inside = {id(row) for row in [row for row in rows if not row.flags & ABSENT][:limit]}
        return [row if id(row) in inside else flagged(row, OUTSIDE) for row in rows]

    def _combined(self, spec: Map, limited: bool = False) -> tuple[list[Row], Schema]:
        first, *others = [*spec.over, *spec.cross]
        items, schema, _ = self._collection(first, Schema())
        rows, before = (
            pairing.first_items(self._limited(items) if limited else items),
            paired(Schema(), first, schema, False),
        )
        for number, over in enumerate(others, 1):
            items, schema, narrow = self._collection(over, before)
            both = paired(before, over, schema, zipped=number < len(spec.over))
            if number < len(spec.over):
                rows = pairing.zipped(rows, items, (self._title(first), self._title(over)), narrow)
            else:
                rows = self._crossed(rows, over, items, before, schema, narrow)
            if over.pair_clauses:
                rows = self._apply(rows, both, over.pair_clauses, both)  # type: ignore[assignment]
                for row in rows:
                    row.name = row.slot
                clauses.check_distinct(rows, "")
            before = both
        return rows, before

    def _title(self, over: Over) -> str:
        port = input_of(self.task, over.input)
        name = port and (port.source if over.source == "map" else port.id.rpartition(".")[2])
        return f"`{name}` (as `{over.item}`)" if name else f"`{over.item}`"

    def _crossed(
        self,
        rows: list[Row],
        over: Over,
        items: Sequence[AnyRow],
        before: Schema,
        schema: Schema,
        narrow: Narrowing | None,
    ) -> list[Row]:
        width = max(1, len(schema.keys))
        if not over.on:
            if not narrow:
                pairing.check_size(sum(not row.flags & ABSENT for row in rows) * len(items))
            return pairing.crossed(rows, lambda row: narrow(row, items) if narrow else items, width)
        lefts, rights = (
            [self.reader.value(side.column(pair[at])) for pair in over.on] for at, side in enumerate((before, schema))
        )
        join = pairing.Join(items, lefts, rights, width)
        rows = pairing.crossed(
            rows, lambda row: narrow(row, join.partners(row)) if narrow else join.partners(row), width
        )
        self.notes += join.notes(", ".join(f"`{left}`" for left, _ in over.on), rows)
        return rows

    def _collection(self, over: Over, before: Schema) -> tuple[Sequence[AnyRow], Schema, Narrowing | None]:
        """Its rows and their schema. What depends on the items before is left for the narrowing."""
        rows = [] if over.column else self._combined(over.parts)[0] if over.parts else self.sources.rows(over)
        schema = self.schemas.of_source(self.task, over, before)
        split = 0 if over.column else next((at for at, one in enumerate(over.clauses) if one.other), len(over.clauses))
        rows = self._apply(rows, schema, over.clauses[:split], before)
        rekeyed = over.match or any(clause.kind == "by" for clause in over.clauses)
        for clause in over.clauses[:split]:
            schema = with_clause(schema, clause)
        later, narrow = over.clauses[split:], None
        if later or over.column:
            stages = [self._stage(schema_then, clause, before) for schema_then, clause in _along(schema, later)]
            inner = self.sources.inner_lister(over, before) if over.column else None

            def narrow(left: Row, partners: Sequence[AnyRow]) -> Sequence[AnyRow]:
                partners = inner(left) if inner else partners
                for stage in stages:
                    partners = stage(partners, left)
                if rekeyed:
                    clauses.check_distinct(partners, f" in `{over.item}`")
                return partners

            for clause in later:
                schema = with_clause(schema, clause)
        elif rekeyed:
            clauses.check_distinct(rows, f" in {self._title(over)}")
        return rows, schema, narrow

    def _apply(
        self, rows: Sequence[AnyRow], schema: Schema, every: Sequence[Clause], before: Schema
    ) -> Sequence[AnyRow]:
        for schema_then, clause in _along(schema, every):
            stage = self._stage(schema_then, clause, before)
            # After `on`, both sides of a test are in the row itself.
            rows = [stage([row], row)[0] for row in rows] if clause.other else stage(rows, None)  # type: ignore[arg-type]
        return rows

    def _stage(
        self, schema: Schema, clause: Clause, before: Schema
    ) -> Callable[[Sequence[AnyRow], Row | None], Sequence[AnyRow]]:
        columns = [schema.column(name) for name in clause.columns]
        if clause.kind == "where":
            self._tests.append(test := clauses.Where(self.reader, columns[0], clause))
            operand = (
                clauses.side_of(self.reader, before.column(clause.other)) if clause.other else self._operand(clause)
            )
            return lambda rows, left: test.apply(rows, lambda: operand(left))
        getters = list(map(self.reader.value, columns))
        # A key is spelled as its cell is.
        spelled = [
            get if column.output else self.reader.getter(column, one=True)
            for get, column in zip(getters, columns, strict=True)
        ]
        if clause.kind == "by":
            return lambda rows, _: clauses.by(rows, clause.columns, spelled)
        return lambda rows, _: clauses.group(rows, getters, spelled, self.notes)

    def _operand(self, clause: Clause) -> Callable[[Any], Side]:
        port = input_of(self.task, clause.param)
        if port and self.sources.is_pending(port):
            return _unknown
        value = self.sources.value(port) if port else json.loads(clause.value)
        return lambda _: (None, value)


def _along(schema: Schema, every: Sequence[Clause]) -> list[tuple[Schema, Clause]]:
    """Each clause with the schema of the rows that it gets."""
    pairs = []
    for clause in every:
        pairs.append((schema, clause))
        schema = with_clause(schema, clause)
    return pairs


def _unknown(_: object) -> Side:
    raise Unknown
