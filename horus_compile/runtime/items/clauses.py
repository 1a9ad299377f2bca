"""`where`, `by` and `group`: each takes rows, and gives rows."""

from __future__ import annotations

from ..disk.failure import Failure
from ..disk.names import slot_names
from . import values
from .cells import some
from .comparisons import passes
from .rows import (
    ABSENT,
    DROPPED,
    INHERITED,
    OUTSIDE,
    PLACEHOLDER,
    STUCK,
    UNSURE,
    Row,
    Unknown,
    Unlisted,
    flagged,
    parts_of,
    why_unknown,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

    from horus_compile.ir import Clause

    from .cells import Getter, Reader
    from .columns import Column
    from .item import Ident
    from .made import Made
    from .rows import AnyRow

    Side = tuple[Made | None, Any]  # of a test: an output with its slot, or a value
    Test = tuple[str, str, Side, Side]  # its operator, its column's name, and both sides


def side_of(reader: Reader, column: Column) -> Callable[[Any], Side]:
    made = reader.made_of(column)
    get = reader.getter(column, one=True) if made else reader.value(column)
    return lambda row: (made, get(row))


def holds(test: Test, label: str) -> bool:
    """Raises Unknown."""
    op, name, *sides = test
    cell, operand = (made.cell(held) if made else held for made, held in sides)
    return passes(cell, op, operand, name, label)


class Where:
    """One test. It may be applied many times, with an operand from each row of the collections before."""

    def __init__(self, reader: Reader, column: Column, clause: Clause) -> None:
        self.side, self.value, self.name, self.op = (
            side_of(reader, column),
            reader.value(column),
            column.name,
            clause.op,
        )
        self.tested = self.removed = 0
        self.seen: dict[str, None] = {}

    def apply(self, rows: Iterable[AnyRow], operand: Callable[[], Side]) -> list[AnyRow]:
        return [row if row.flags & ABSENT else self._tested(row, operand) for row in rows]

    def _tested(self, row: AnyRow, operand: Callable[[], Side]) -> AnyRow:
        self.tested += 1
        test: Test | None = None
        try:
            if holds(test := (self.op, self.name, self.side(row), operand()), row.label):
                return row
        except Unknown:
            row = flagged(row, why_unknown(row))
            row.tests += (test,)
            return row
        self.removed += 1
        if len(self.seen) < 100:
            self.seen["" if (value := self.value(row)) is None else values.text_of(value)] = None
        return flagged(row, ABSENT)

    def notes(self) -> list[str]:
        return [removal_note(self.name, self.removed, self.tested, list(self.seen))] if self.removed else []


def removal_note(column: str, removed: int, tested: int, seen: Sequence[str]) -> str:
    if removed == tested:
        return f"`where {column}` leaves no row; the values that it saw are {some(seen)}"
    return f"`where {column}` left out {removed:,} of {tested:,} rows"


def text_for_key(value: Any) -> str:
    return "" if value is None else values.text_of(value)


def _key_parts(row: AnyRow, getters: Sequence[Getter]) -> list[Any]:
    parts = []
    for get in getters:
        try:
            parts.append(get(row))
        except Unknown:
            parts.append(Unknown)
        except Failure:
            if not row.flags & ABSENT:
                raise
            parts.append(Unknown)
    return parts


def ident_of(parts: Sequence[Any]) -> Ident:
    texts = tuple(None if part is Unknown else text_for_key(part) for part in parts)
    return texts[0] if len(texts) == 1 and texts[0] is not None else texts


def name_slots(rows: Sequence[AnyRow]) -> None:
    """Give rows the keys and the slots that go with their idents. Each part of a key is a folder."""
    columns = zip(*(parts_of(row.ident) for row in rows), strict=True)
    distinct = [[part for part in dict.fromkeys(column) if part is not None] for column in columns]
    names: list[dict[Any, str]] = [dict(zip(keys, slot_names(keys), strict=True)) for keys in distinct]
    for row in rows:
        if isinstance(row.ident, str):
            row.key, row.slot = row.ident, names[0][row.ident]
        else:
            row.key = "/".join(["?" if part is None else part for part in row.ident])
            row.slot = "/".join([known.get(part, "?") for known, part in zip(names, row.ident, strict=True)])


def by(rows: Sequence[AnyRow], names: Sequence[str], getters: Sequence[Getter]) -> list[AnyRow]:
    keyed, problems = [], []
    for row in rows:
        parts = _key_parts(row, getters)
        keyed.append(other := flagged(row, why_unknown(row) | PLACEHOLDER if Unknown in parts else 0))
        other.ident = ident_of(parts)
        empty = [name for name, part in zip(names, parts_of(other.ident), strict=True) if part == ""]
        if empty and not row.flags & ABSENT:
            problems.append(f"{row.label}: its key `{empty[0]}` is empty")
    if problems:
        raise Failure.listing(problems)
    name_slots(keyed)
    return keyed


def check_distinct(rows: Iterable[AnyRow], where: str) -> None:
    first: dict[Ident, AnyRow] = {}
    repeats = [
        f"the key `{row.key}` stands twice{where}: {earlier.label} and {row.label}"
        for row in rows
        if not row.flags & (ABSENT | PLACEHOLDER) and (earlier := first.setdefault(row.ident, row)) is not row
    ]
    if repeats:
        raise Failure.listing(repeats)


def comparable(value: Any) -> Any:
    """Equal for the values that group or join: 2, 2.0 and "2"."""
    if value is Unknown or isinstance(value, str):
        return value
    return text_for_key(int(value) if isinstance(value, float) and value.is_integer() else value)


def group(
    rows: Sequence[AnyRow], getters: Sequence[Getter], spelled: Sequence[Getter], notes: list[str]
) -> list[AnyRow]:
    members: dict[tuple[Any, ...], list[AnyRow]] = {}
    absent: dict[tuple[Any, ...], list[AnyRow]] = {}
    unplaced: dict[tuple[Any, ...], int] = {}  # of rows whose group is not known: what is, with their flags
    for row in rows:
        parts = tuple(map(comparable, _key_parts(row, getters)))
        if Unknown not in parts:
            (absent if row.flags & ABSENT else members).setdefault(parts, []).append(row)
        elif not row.flags & ABSENT:
            unplaced[parts] = unplaced.get(parts, 0) | why_unknown(row)
    groups: list[AnyRow] = []
    for parts, inside in (members | {parts: gone for parts, gone in absent.items() if parts not in members}).items():
        groups.append(one := as_one(inside))
        one.ident = ident_of([get(inside[0]) for get in spelled])
        for known, flags in unplaced.items():
            if all(part is Unknown or part == ours for part, ours in zip(known, parts, strict=True)):
                one.flags = one.flags & ~(ABSENT | DROPPED) | flags
    groups += [Unlisted(flags, len(getters)) for flags in set(unplaced.values())]
    name_slots(groups)
    for each in groups:
        each.label = each.key
    short = [
        f"{one.key} ({dropped:,} of {len(members.get(parts, ())) + dropped:,} dropped)"
        for parts, one in zip(members | absent, groups, strict=False)
        if (dropped := sum(bool(row.flags & DROPPED) for row in absent.get(parts, ())))
    ]
    if short:
        notes.append(f"these groups go on without their dropped rows: {', '.join(short)}")
    return groups


def as_one(members: Sequence[AnyRow]) -> Row:
    flags, outside = 0, OUTSIDE if members else 0
    for member in members:
        flags |= member.flags
        outside &= member.flags
    unsure = UNSURE if flags & PLACEHOLDER and not flags & (STUCK | ABSENT) else 0
    return Row("", "", "", "", members, flags & INHERITED & ~(OUTSIDE | PLACEHOLDER) | outside | unsure)
