"""The slots of a map: its collections' items, zipped and crossed."""

from __future__ import annotations

from itertools import islice, product

from ..disk.failure import Failure
from ..disk.names import digest_of
from .item import Item
from .listing import numbered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from horus_compile.ir import Map, Over

    from ..disk.digests import Digests, Stats
    from ..state.queue import Entry
    from ..state.records import Record

MOST_SLOTS = 5_000_000


class Slot:
    __slots__ = ("items", "key", "label", "name")

    def __init__(self, name: str, key: str, label: str, items: Sequence[Item]) -> None:
        self.name, self.key, self.label, self.items = name, key, label, items

    def entry(self, record: Record | None, reason: str) -> Entry:
        items = [item.packed() for item in self.items]
        return {
            "slot": self.name,
            "key": self.key,
            "label": self.label,
            "items": items,
            "record": record,
            "reason": reason,
        }

    @classmethod
    def of(cls, entry: Entry) -> Slot:
        return cls(entry["slot"], str(entry["key"]), entry["label"], [Item(**item) for item in entry["items"]])


def combine(spec: Map, collections: list[list[Item]], limit: int | None = None) -> list[Slot]:
    """`collections` has the items of each of `spec.over`, then of each of `spec.cross`."""
    zipped, crossed = collections[: len(spec.over)], collections[len(spec.over) :]
    if limit is not None and len(zipped) > 1:
        # A map before this one was cut short too, so the keys that it lacks are no mistake.
        for over, items in zip(spec.over, list(zipped), strict=True):
            keys = {item.key for item in items}
            zipped = [[item for item in each if item.key in keys] for each in zipped] if over.chained else zipped
    size = len(zipped[0]) if zipped else spec.count or 0
    for items in crossed:
        size *= len(items)
    if size > MOST_SLOTS:
        raise Failure(f"it would have {size:,} slots, and the limit is {MOST_SLOTS:,}")
    if not zipped:
        return [Slot(name, name, name, ()) for name in numbered(size)[:limit]]
    if len(collections) == 1:
        return [Slot(item.slot, item.key, item.label, (item,)) for item in zipped[0][:limit]]
    slots = []
    for paired, others in islice(product(_zip(spec.over, zipped), product(*crossed)), limit):
        axes = [paired[0], *others]
        name, key = "/".join([item.slot for item in axes]), "/".join([item.key for item in axes])
        slots.append(Slot(name, key, "/".join([item.label for item in axes]), (*paired, *others)))
    return slots


def _zip(overs: Sequence[Over], collections: list[list[Item]]) -> list[tuple[Item, ...]]:
    by_key = [{item.key: item for item in items} for items in collections]
    unmatched = [
        f"the key `{key}` is in `{have.input}` and not in `{lack.input}`"
        for have, ours in zip(overs, by_key, strict=True)
        for lack, theirs in zip(overs, by_key, strict=True)
        for key in ours
        if key not in theirs
    ]
    if unmatched:
        raise Failure.listing(unmatched)
    return [tuple(items[key] for items in by_key) for key in by_key[0]]


def item_digest(item: Item, digests: Digests, seen: Stats | None) -> str:
    if item.value is None:
        try:
            return f"{digests.content(item.path, (), seen)} {item.path.removeprefix(digests.top)[1:]}"
        except FileNotFoundError:
            raise Failure(f"its item does not exist, or is a link to nothing: {item.label}") from None
    text = item.value
    for column in sorted(item.files):
        text += digests.content(item.files[column], (), seen)
    return digest_of(text)
