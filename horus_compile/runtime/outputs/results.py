"""Setting one task's results aside, and bringing them back."""

from __future__ import annotations

import os
from functools import cached_property

from ..disk import files, looks
from ..disk.fences import is_litter
from ..state.claims import claim_of, key_of
from .kept import Shelf
from .output import DANGLING, FOLDER, within
from .scratch import scratch_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping

    from ..state.records import Record, Records
    from .attic import Attic
    from .kept import Kept, Why
    from .output import Output
    from .places import Places


class Results:
    def __init__(self, places: Places, records: Records) -> None:
        self.places, self.plan, self.task, self.records = places, places.plan, places.task, records
        # A change in place builds on what was there, so it can only be made again.
        self.restorable = (
            bool(self.task.outputs)
            and not self.task.always
            and not any(port.follows or port.followers or port.edited for port in self.task.outputs)
        )

    @cached_property
    def shelf(self) -> Shelf:
        return Shelf(self.plan, key_of(claim_of(self.plan, self.task)))

    def kept(self, slot: str) -> list[Kept]:
        return self.shelf.by_slot.get(slot, []) if self.restorable else []

    def _roots(self, output: Output, path: str, name: str, wrote: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """The largest pieces of an output that are the unit's alone."""
        if wrote.get(name, FOLDER) != FOLDER or (name in wrote and output.in_slot and not output.is_shared(path)):
            yield name, path
            return
        children = files.names_in(path) if name in wrote or name == output.name else []
        foreign = any(child[0] == "." and f"{name}/{child}" not in wrote and not is_litter(child) for child in children)
        if name in wrote and not foreign and not output.is_shared(path):
            yield name, path
        elif looks.isdir(path) and (name == output.name or not looks.islink(path)):
            for child in files.names_in(path):
                if f"{name}/{child}" in wrote or any(other.startswith(f"{name}/{child}/") for other in wrote):
                    yield from self._roots(output, f"{path}/{child}", f"{name}/{child}", wrote)

    def set_aside(self, record: Record, why: Why, attic: Attic) -> bool | None:
        """Move a result to the store. Returns False if it is not whole, and None if it was edited by hand."""
        if (
            record["state"] != "complete"
            or record.get("consumed")
            or (self.places.rivals and self.places.rivals.overtook(record))
        ):
            return False
        wrote, roots, strays = self.places.lasting(record), {}, []
        sound: dict[str, int] = {}
        written = record["serial"] * 1000  # nearly enough: the store verifies whatever leaves it
        for place in record.get("places", ()):
            output = self.places.output(place, record)
            for name, path in list(self._roots(output, output.path, place, wrote)):
                output.path, output.name, roots[name] = path, name, path
                output.through_link = False
                found, edited, unknown = output.audit(wrote, written)
                if edited:
                    return None
                sound |= found
                strays += unknown
        if any(
            digest != FOLDER and name not in sound and not is_litter(name.rpartition("/")[2])
            for name, digest in wrote.items()
        ):
            return False
        for path in strays:
            attic.take(path, "not written by its task")
        sizes = [size for size in sound.values() if size >= 0]
        self.shelf.put(record, why, roots, sizes, self.plan.layout.log(self.task.id, record["slot"]))
        attic.grew()
        return True

    def leave(self, record: Record, attic: Attic) -> bool:
        """Take away a result whose slot has left. Returns whether it was kept. An edited one goes to the attic."""
        kept = self.set_aside(record, "left", attic)
        if not kept or "stands" in record:
            spared = record | {"consumed": True} if kept is None else record

            def keep(path: str, why: str) -> None:
                attic.take(path, "its slot has left, and part of it was edited" if kept is None else why)

            self.places.clear(record.get("places", ()), spared, keep)
            files.remove(self.plan.layout.log(self.task.id, record["slot"]))
        self.discard_scratch(record, attic, may_hold_input=record["state"] == "started")
        self.records.forget(record)
        return bool(kept)

    def discard_scratch(self, record: Record, attic: Attic, may_hold_input: bool = False) -> None:
        name = record.get("scratch", "")
        if name and "/" not in name and name[0] != ".":
            path = f"{scratch_root(self.plan, self.task)}/{name}"
            if (record.get("consumed") or may_hold_input) and files.sizes_in(f"{path}/work"):
                attic.take(f"{path}/work", "its body may have moved an input there")
            files.remove(path)

    def replace(self, record: Record | None, attic: Attic) -> None:
        """Keep a result that one with another fingerprint is about to replace, if the task asks for that."""
        if record and self.task.keep and self.restorable:
            self.set_aside(record, "replaced", attic)

    def outdate(self, kept: Iterable[Kept], attic: Attic) -> None:
        """A unit runs again, so a result of it that was only moved out of the way has been replaced."""
        for entry in kept:
            if entry["why"] == "in the way" and not self.task.keep:
                self.shelf.drop(entry, attic.take)

    def discard(self, slot: str, attic: Attic) -> None:
        for entry in self.shelf.by_slot.pop(slot, ()):
            self.shelf.drop(entry, attic.take)

    def restore(self, entry: Kept, present: Record | None, clear: Callable[[], None], attic: Attic) -> Record | None:
        """Put a kept result in place of the `present` one, which `clear` removes. None if it is not sound."""
        record = entry["result"]
        outside = (path for path in record.get("targets", ()) if not any(within(path, root) for root in entry["roots"]))
        dangles = not any(digest.endswith(DANGLING) for digest in record["wrote"].values()) and not all(
            looks.exists(self.plan.path(path)) for path in outside
        )
        if dangles or not self.shelf.is_sound(entry):
            self.shelf.drop(entry, attic.take)
            return None
        if present or self.places.rivals or len(record.get("places", ())) != len(entry["roots"]):
            self.replace(present, attic)
            clear()
        paths = {
            root: self.places.output(root, record).path if "links" in record else self.plan.path(root)
            for root in entry["roots"]
        }
        for path in paths.values():
            if looks.lexists(path) and not files.remove_if_empty(path):
                attic.take(path, "a kept result belongs there")
        # The record comes first: without its files it is only stale, while they would be of unknown origin without it.
        self.records.add(record, present)
        self.shelf.take(entry, paths, self.plan.layout.log(self.task.id, record["slot"]))
        for name, digest in self.places.lasting(record).items():
            if digest == FOLDER and name not in paths:
                os.makedirs(self.plan.path(name), exist_ok=True)
        return record
