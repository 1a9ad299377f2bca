"""Getting one column's cell out of any row."""

from __future__ import annotations

from operator import attrgetter

from ..disk.failure import Failure
from . import values
from .columns import MEMBERS
from .made import Made
from .rows import PLACEHOLDER, Unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..state.plan import Plan
    from .columns import Column

    Getter = Callable[[Any], Any]

MOST_SHOWN = 8
CONVERSIONS: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "bool": lambda text: text.lower() in ("true", "yes", "1"),
}


def typed(cell: Any, type: str) -> Any:
    """A sheet's cell as a value of its column's type."""
    return CONVERSIONS[type](cell) if isinstance(cell, str) and type in CONVERSIONS else cell


def some(texts: Sequence[str]) -> str:
    more = f", and {len(texts) - MOST_SHOWN:,} more" if len(texts) > MOST_SHOWN else ""
    return ", ".join(f"`{text}`" for text in texts[:MOST_SHOWN]) + more


class Reader:
    """Makes getters. The cell of an output is the slot that writes it, which its `Made` can ask for more."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._made: dict[tuple[str, str], Made] = {}

    def made(self, task_id: str, port_id: str) -> Made:
        if (task_id, port_id) not in self._made:
            task = self.plan.task(task_id)
            self._made[task_id, port_id] = Made(self.plan, task, next(p for p in task.outputs if p.id == port_id))
        return self._made[task_id, port_id]

    def made_of(self, column: Column) -> Made | None:
        return self.made(column.output[0].id, column.output[1].id) if column.output else None

    def getter(self, column: Column, one: bool = False, lenient: bool = False) -> Getter:
        """With `one`, a group's members must agree. Where they do not, a `lenient` getter gives None."""
        get, made = _leaf(column), self.made_of(column)
        steps: list[int] = []  # those since the last group
        for step in reversed(column.route):
            if step >= 0:
                steps.insert(0, step)
                continue
            get, steps = _inner(get, steps), []
            get = _each(get) if step == MEMBERS and not one else _agreed(get, column.name, made, lenient)
        return _inner(get, steps)

    def value(self, column: Column) -> Getter:
        """The getter of one typed value, as clauses compare it."""
        get, made, type = self.getter(column, one=True), self.made_of(column), column.type
        if made:
            return lambda row: made.cell(get(row))
        return (lambda row: typed(get(row), type)) if type in CONVERSIONS else get


def _leaf(column: Column) -> Getter:
    name = column.cell
    if column.leaf == "output":
        return lambda row: row.name is not None and row  # a row that is not listed has no name
    if column.leaf == "key":
        return _key
    if column.leaf == "path":
        return attrgetter("path")
    if column.leaf == "file":
        return lambda row: row.files.get(name)
    if column.optional:
        return lambda row: row.cells[name] or None

    def cell(row: Any) -> Any:
        try:
            return row.cells[name]
        except KeyError:
            if row.kind == "row" and row.value is None:  # sheets that a map writes can differ from slot to slot
                raise Failure(f"{row.label} has no column `{column.name}`") from None
            return None

    return cell


def _key(row: Any) -> str:
    if row.flags & PLACEHOLDER:
        raise Unknown
    return row.key  # type: ignore[no-any-return]


def _inner(get: Getter, steps: Sequence[int]) -> Getter:
    def inner(row: Any) -> Any:
        for step in steps:
            row = row.items[step]
        return get(row)

    return inner if steps else get


def _each(get: Getter) -> Getter:
    return lambda group: list(map(get, group.items))


def _agreed(get: Getter, name: str, made: Made | None, lenient: bool) -> Getter:
    known: dict[int, tuple[Any, Any]] = {}  # each of a group's many slots in a later map asks again

    def shared_cell(group: Any) -> Any:
        cells = list(map(get, group.items))
        shown = cells if not made or len(cells) == 1 else [cell and made.cell(cell) for cell in cells]
        if all(other == shown[0] for other in shown):
            return cells[0] if cells else None
        if lenient:
            return None
        texts = list(dict.fromkeys("" if cell is None else values.text_of(cell) for cell in shown))
        members = f"the members of the group `{group.key}`" if group.key else "its rows"
        raise Failure(f"one `{name}` is needed, and {members} have {some(texts)}")

    def agreed(group: Any) -> Any:
        if id(group) not in known:
            try:
                known[id(group)] = group, shared_cell(group)
            except (Unknown, Failure, OSError) as trouble:
                known[id(group)] = group, trouble
        if isinstance(cell := known[id(group)][1], Exception):
            raise cell.with_traceback(None)
        return cell

    return agreed
