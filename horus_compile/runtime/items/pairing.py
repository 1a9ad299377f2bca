"""`zip`, `cross` and `join`: from the rows so far and one more collection, to longer rows."""

from __future__ import annotations

from ..disk.failure import Failure
from .cells import some
from .clauses import comparable, text_for_key
from .rows import (
    ABSENT,
    INHERITED,
    PLACEHOLDER,
    Row,
    Unknown,
    Unlisted,
    parts_of,
    why_unknown,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any

    from .cells import Getter
    from .item import Ident
    from .rows import AnyRow

    # Applies the clauses that name an earlier item to the partners of one row.
    Narrowing = Callable[[Row, Sequence[AnyRow]], Sequence[AnyRow]]

MOST_SLOTS = 5_000_000


def check_size(size: int) -> None:
    if size > MOST_SLOTS:
        raise Failure(f"it would have {size:,} slots, and the limit is {MOST_SLOTS:,}")


def first_items(rows: Sequence[AnyRow]) -> list[Row]:
    check_size(len(rows))
    slots = [Row(row.key, row.ident, row.slot, row.label, (row,), row.flags & INHERITED) for row in rows]
    for slot in slots:
        if slot.flags:
            slot.tests = slot.items[0].tests
    return slots


def _beside(left: Row, right: AnyRow) -> Row:
    row = Row(left.key, left.ident, left.slot, left.label, (*left.items, right), left.flags | right.flags & INHERITED)
    row.tests = left.tests + right.tests
    return row


def _pair(left: Row, right: AnyRow) -> Row:
    row = _beside(left, right)
    row.key, row.label = f"{left.key}/{right.key}", f"{left.label}/{right.label}"
    row.ident = parts_of(left.ident) + parts_of(right.ident) if left.ident and right.ident != () else ()
    row.slot = row.name = f"{left.slot}/{right.slot}"
    return row


class _Index:
    """Finds a row by its key, or else one that stands for rows among which that key may be."""

    def __init__(self, rows: Iterable[AnyRow]) -> None:
        self.exact: dict[Ident, AnyRow] = {}
        self.partly: dict[tuple[int, ...], dict[tuple[Any, ...], AnyRow]] = {}  # by the parts that are known
        for row in rows:
            table: dict[Any, AnyRow] = self.exact
            known = ident = row.ident
            if not isinstance(ident, str) and (None in ident or not ident):
                table = self.partly.setdefault(tuple(at for at, part in enumerate(ident) if part is not None), {})
                known = tuple(part for part in ident if part is not None)
            if known not in table or table[known].flags & ABSENT:
                table[known] = row

    def find(self, ident: Ident) -> AnyRow | None:
        if row := self.exact.get(ident):
            return row
        parts = parts_of(ident)
        fitting = (
            table.get(tuple(parts[at] for at in known if at < len(parts))) for known, table in self.partly.items()
        )
        return min(filter(None, fitting), key=lambda row: row.flags & ABSENT, default=None)


def zipped(left: list[Row], right: Sequence[AnyRow], titles: tuple[str, str], narrow: Narrowing | None) -> list[Row]:
    lefts, rights = _Index(left), _Index(right)
    rows, unmatched = [], []
    for row in left:
        partner = rights.find(row.ident) or (Unlisted(row.flags) if row.flags & (ABSENT | PLACEHOLDER) else None)
        if partner is None:
            unmatched.append(f"the key `{row.key}` is in {titles[0]} and not in {titles[1]}")
        else:
            rows.append(_beside(row, narrow(row, [partner])[0] if narrow else partner))
    alone = (row for row in right if not row.flags & (ABSENT | PLACEHOLDER) and not lefts.find(row.ident))
    unmatched += [f"the key `{row.key}` is in {titles[1]} and not in {titles[0]}" for row in alone]
    if unmatched:
        raise Failure.listing(unmatched)
    return rows


def crossed(left: list[Row], partners: Callable[[Row], Sequence[AnyRow]], width: int) -> list[Row]:
    """`width` is the number of parts in a partner's key. A row that is absent is not multiplied."""
    rows: list[Row] = []
    for row in left:
        others = [Unlisted(row.flags, width)] if row.flags & ABSENT else partners(row)
        check_size(len(rows) + len(others))
        rows += [_pair(row, other) for other in others]
    return rows


class Join:
    """Finds the partners of each row among those of one collection."""

    def __init__(self, right: Sequence[AnyRow], lefts: Sequence[Getter], rights: Sequence[Getter], width: int) -> None:
        self.lefts, self.width = lefts, width
        self.by_value: dict[tuple[Any, ...], list[AnyRow]] = {}
        self.unplaced = 0  # the flags of the rows whose values are not known
        self.alone: list[Row] = []
        self.sought: dict[tuple[Any, ...], None] = {}
        for row in right:
            try:
                self.by_value.setdefault(self._values(rights, row), []).append(row)
            except Unknown:
                self.unplaced |= 0 if row.flags & ABSENT else why_unknown(row)
            except Failure:
                if not row.flags & ABSENT:
                    raise

    @staticmethod
    def _values(getters: Sequence[Getter], row: AnyRow) -> tuple[Any, ...]:
        return tuple(comparable(get(row)) for get in getters)

    def partners(self, row: Row) -> list[AnyRow]:
        try:
            wanted = self._values(self.lefts, row)
        except Unknown:
            return [Unlisted(why_unknown(row), self.width)]
        found = [] if "" in wanted else [other for other in self.by_value.get(wanted, ()) if not other.flags & ABSENT]
        if self.unplaced and "" not in wanted:
            return [*found, Unlisted(self.unplaced, self.width)]
        if not found:
            self.alone.append(row)
            self.sought[wanted] = None
        return found or [Unlisted(ABSENT, self.width)]

    def notes(self, on: str, rows: Iterable[Row]) -> Iterator[str]:
        if self.alone:
            yield f"the join on {on} found no partner for {some([row.label for row in self.alone])}"
        if all(row.flags & ABSENT for row in rows):
            offered = [found for found, others in self.by_value.items() if any(not o.flags & ABSENT for o in others)]
            left, right = (some(["/".join(map(text_for_key, one)) for one in side]) for side in (self.sought, offered))
            saw = f"{left or 'none'} on the left, and {right or 'none'} on the right"
            yield f"the join on {on} leaves no row; it saw {saw}"
