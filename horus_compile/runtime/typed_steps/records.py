"""The records of one typed task or map, on disk.

A record's `data` holds the output as a pickle, and its digests, whole and by field. So a fingerprint is made from the
plan and other records alone, and a scan needs no pickle and none of the user's packages.
"""

from __future__ import annotations

from binascii import crc32
from functools import cached_property, lru_cache

from ..disk import files
from ..disk.json_lines import encode
from ..disk.names import digest_of, hashed_name, is_safe
from ..state.records import Records

Table = dict[str, str]  # the digests of an output: of the whole, and of each field

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from ..state.plan import Plan
    from ..state.records import CallData, Record
    from ..units.decision import Parts

WHOLE = ""  # in a table
RESHAPED = "*"  # in the table of a model whose dump is more than its fields
LIVE = "live:"  # starts the random token that stands for a value which does not pickle


@lru_cache(maxsize=16)
def slot_of(key: str | int | None) -> str:
    """The slot of an item, or "" for a whole task, which has no key."""
    return "" if key is None else text if is_safe(text := str(key)) else hashed_name(text)


def own_records(folder: str, mapped: bool) -> Records:
    """Where a task's own record lies. A map keeps that apart from the records of its items."""
    return Records(f"{folder}/whole" if mapped else folder)


def data_of(record: Record | None) -> CallData:
    data = record.get("data") if record else None
    return data if isinstance(data, dict) else {}


def is_live(digest: str | None) -> bool:
    return digest is not None and digest.startswith(LIVE)


def holds_live(data: CallData) -> bool:
    """Whether a call's output, or a service that it registered, did not pickle."""
    return any(map(is_live, (data["digests"][WHOLE], *data.get("services", {}).values())))


class TypedRecords:
    """The records of one typed task: its own, under the slot "", and those of its items."""

    def __init__(self, plan: Plan, name: str, mapped: bool) -> None:
        self.folder, self.mapped = plan.layout.units(name), mapped
        self._own, self._items = own_records(self.folder, mapped), Records(self.folder)

    @cached_property
    def own(self) -> Record | None:
        return _verified(self._own.load()).get("")

    @cached_property
    def items(self) -> dict[str, Record]:
        return _verified(self._items.load())

    def get(self, slot: str) -> Record | None:
        return self.items.get(slot) if slot else self.own

    def all(self) -> list[Record]:
        """Those of the items, and then the task's own."""
        return [*(self.items.values() if self.mapped else ()), *filter(None, [self.own])]

    def recent_items(self) -> Collection[Record]:
        """The items' records that were written since the map was last gathered."""
        return self._items.recent().values()

    def value_file(self, slot: str) -> str:
        """Where the pickle of an output lies, if it is too large for its record."""
        return f"{self.folder}/values/{digest_of(slot)}.pickle"

    def write(self, slot: str, state: str, parts: Parts | None = None, **facts: Any) -> Record:
        record: Any = {"slot": slot, "state": state, "parts": parts or {}, "wrote": {}, **facts}
        return self.put(record)

    def put(self, record: Any) -> Record:
        """Make this its slot's record."""
        if record["state"] == "complete":
            record["checksum"] = _checksum(record)
        if slot := record["slot"]:
            self.items[slot] = self._items.add(record, self.items.get(slot))
        else:
            record["serial"] = self.own["serial"] + 1 if self.own else 1
            self._own.settle({"": record})
            self.own = record
        return record  # type: ignore[no-any-return]

    def disown(self, slot: str = "") -> None:
        """Make an item, or every unit, run again because of a change in place. Its output can still be loaded."""
        for record in [self.items[slot]] if slot else self.all():
            if record["state"] == "complete" and not data_of(record).get("alters"):
                data_of(record)["alters"] = True
                self.put(record)

    def forget(self, slots: Collection[str]) -> None:
        for slot in slots:
            del self.items[slot]
            files.remove(self.value_file(slot))
            files.remove(f"{self.folder}/logs/{slot}.log")
        if slots:
            self._items.settle(self.items)

    def forget_all(self) -> None:
        self._own.settle({})
        self._items.settle({})

    def tidy(self) -> None:
        if self._items.untidy():
            self._items.settle(self.items)


def _checksum(record: Record) -> int:
    return crc32(encode([record["slot"], record.get("data")]).encode())


def is_intact(record: Record) -> bool:
    """A changed letter can leave valid JSON. Early records have no checksum."""
    return "checksum" not in record or record["checksum"] == _checksum(record)


def _verified(records: dict[str, Any]) -> dict[str, Record]:
    for slot, record in records.items():
        if not is_intact(record):
            records[slot] = {"slot": slot, "serial": record["serial"], "state": "damaged", "parts": {}, "wrote": {}}
    return records
