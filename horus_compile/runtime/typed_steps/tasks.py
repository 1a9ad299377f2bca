"""The fingerprint of one typed task or map, and whether its units must run."""

from __future__ import annotations

import os
from functools import cached_property, partial

from ..code.interpreters import is_library
from ..code.paths import FILE, GLOB, IGNORED, FileScan, TypedFiles
from ..code.typed_code import TypedCode, note_code
from ..disk.json_lines import encode
from ..disk.names import digest_of
from ..units.decision import COMPLETE, DAMAGED, decide, spoken
from .kept import TypedShelf
from .others import others_of, written_by_others
from .records import LIVE, RESHAPED, WHOLE, Table, TypedRecords, data_of, holds_live, is_intact, is_live, slot_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping
    from typing import Literal

    from ..outputs.kept import Kept
    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.records import CallData, Record
    from ..state.run import Run
    from ..units.decision import Decision, Parts
    from .data import Key, Node, PipelineData, TypedItem

    Decided = tuple[TypedItem, Record | None, Decision]

LIVE_NEEDED = "its live value is needed"
RESTORE: Decision = ("restore", "kept from an earlier run")
LATER = ("variable ", "package ")  # the parts that format 1 lacks


class Known:
    """The digests of the outputs and services at one point of a run. None stands for one that may yet change."""

    def __init__(self, services: Mapping[str, str]) -> None:
        self.outputs: dict[str, Table | None] = {}
        self.services: dict[str, str | None] = dict(services)

    def digest(self, task: str, field: str | None = None) -> str | None:
        table = self.outputs[task]
        return None if table is None else table.get(field or WHOLE) or f"{table[WHOLE]}.{field}"

    def advance(self, node: Node, data: CallData | None) -> None:
        """Move past a task, with the data of its record, or with None if it may run."""
        # Any user of a live value may have changed it. So its later users rerun if one before them is removed.
        for name, digest in self.services.items():
            if is_live(digest):
                self.services[name] = LIVE + digest_of(f"{digest}{node['name']}") if data else None
        for name in node["upstream"]:
            if is_live(digest := self.digest(name)):
                self.outputs[name] = {WHOLE: LIVE + digest_of(f"{digest}{node['name']}")} if data else None
        self.outputs[node["name"]] = data["digests"] if data else None
        self.services |= data.get("services", {}) if data else {}


class TypedTask:
    """One typed task or map. `find` gives any other of the workflow by its name."""

    def __init__(
        self,
        plan: Plan,
        choices: Choices,
        data: PipelineData,
        node: Node,
        find: Callable[[str], TypedTask | None],
        variables: Mapping[str, str],
    ) -> None:
        self.plan, self.choices, self.node, self.name, self.find = plan, choices, node, node["name"], find
        self.files, self.variables = TypedFiles(plan, data["work"], node["ignores"]), variables
        self.records = TypedRecords(plan, self.name, node["mapped"])
        self.limit, self.one_process = None if node["follows"] else choices.limit, data["one_process"]
        self.restorable: dict[str, Kept] = {}  # by slot, as the latest decisions found them

    @cached_property
    def shelf(self) -> TypedShelf:
        return TypedShelf(self.plan, self.name, self.node["parts"]["task"], self.records)

    # The fingerprint.

    @cached_property
    def code(self) -> TypedCode:
        return TypedCode(self.plan, self.name, self.files)

    @cached_property
    def code_parts(self) -> dict[str, str]:
        return self.code.parts(self.node["track_packages"], self.node["ignores"], self.variables)

    def note_code(self, names: Iterable[str]) -> None:
        """Saves the list of its source files, and forgets what followed from the last one."""
        note_code(self.plan, self.name, names)
        for name in ("code", "code_parts"):
            vars(self).pop(name, None)

    def parts(self, known: Known) -> dict[str, str | None]:
        """The parts that all of the task's calls share, except the named files."""
        parts: dict[str, str | None] = {**self.node["parts"], **self.code_parts}
        for name, (form, refs) in self.node["takes"].items():
            digests = [known.digest(*ref) for ref in refs]
            parts[name] = None if None in digests else digest_of(encode([form, digests]))
        if merges := self.node["merges"]:
            table = known.outputs[merges[0]]
            whole = table and (table[WHOLE] if is_live(table[WHOLE]) else table.get(RESHAPED))
            for field in merges[1]:
                parts[f"input {field}"] = None if table is None else whole or table.get(field, "absent")
        return parts | {f"service {name}": digest for name, digest in known.services.items()}

    def own_parts(self, parts: Parts, known: Known) -> dict[str, str | None]:
        if not self.node["mapped"]:
            return dict(parts)
        # The items answer for the code, whose files are not known until one of them has run.
        rest = {name: digest for name, digest in parts.items() if name not in self.code_parts}
        return {**rest, "code": "", "collection": self._collection(known)}

    def _collection(self, known: Known) -> str | None:
        over = self.node["over"]
        source = known.digest(*over) if over else encode([item[:2] for item in self.node["items"] or ()])
        return source and digest_of(f"{source} {self.limit}")

    # The decisions.

    def _parts_now(self, record: Record, parts: Parts, texts: list[str], scan: FileScan) -> Parts:
        """The whole fingerprint to compare with a record's. `texts` are the unit's own that may name files."""
        then, is_old = record["parts"], record.get("format") == 1
        if None in parts.values():  # the task before it may yet write any of its files
            paths = {name: part for name, part in then.items() if name.startswith((FILE, GLOB))}
        else:
            paths = scan.parts(then, texts, data_of(record).get("made", {}), globs=not is_old)
        if is_old:
            parts = {name: part for name, part in parts.items() if name in then or not name.startswith(LATER)}
        return {**parts, **paths}

    def _decide(self, slot: str, forced: bool, parts: Parts, texts: list[str], scan: FileScan) -> Decision:
        def on(record: Record | None, lost: Callable[[Record], str | None]) -> Decision:
            now = partial(self._parts_now, record or {}, parts, texts, scan)
            return decide(record, "forced" if forced else None, now, lost)

        decision = on(self.records.get(slot), self._lost)
        if decision[0] == "run" and not forced:
            for entry in self.shelf.by_slot.get(slot, ()):
                if (verdict := on(entry["result"], partial(self._lost, kept=entry)))[0] == "maybe":
                    return verdict
                if verdict == COMPLETE:
                    self.restorable[slot] = entry
                    return RESTORE
        return ("run", self.code.change) if decision[1] == "code changed" else decision

    def _lost(self, record: Record, kept: Kept | None = None) -> str | None:
        """Why a record whose fingerprint matches still does not count."""
        data = data_of(record)
        if record.get("doubt") or "digests" not in data or (kept and not is_intact(record)):
            return DAMAGED
        if not self.one_process and (data.get("services") or is_live(data["digests"][WHOLE])):
            return "no other process can get what it made"
        if changed := data.get("disturbed"):
            return f"{spoken(changed) if isinstance(changed, str) else 'a named file'} changed while it last ran"
        if data.get("alters") or ("altered" in data and self._newly_shared(data)):
            return "it is part of a change in place that others see"
        if data.get("root", self.plan.root) != self.plan.root:
            return "its output names the folder from which the project has moved"
        if "file" in data:
            path = self.shelf.value_file(kept) if kept else self.records.value_file(record["slot"])
            if self.files.file_digest(path) != data["file"]:
                return DAMAGED
        return self._lost_output(data["made"], bool(kept)) if "made" in data else None

    def _lost_output(self, made: Mapping[str, str], exact: bool) -> str | None:
        """Why a path that the call wrote no longer counts. An edit by hand is allowed, unless it must be `exact`."""
        for part, digest in made.items():
            if part.startswith(FILE) and not os.path.exists(self.files.path(part.removeprefix(FILE))):
                return f"its output {spoken(part)} is gone"
            now = self.files.digest(part) if digest and (exact or others_of(self.plan)) else digest
            if now not in (digest, IGNORED) and (exact or (part, now) in written_by_others(self.plan)):
                return f"its output {spoken(part)} was written anew"
        return None

    def _newly_shared(self, data: CallData) -> bool:
        """Whether another call may now see outputs that this one changed while it alone took them."""
        for name, takers in data["altered"].items():
            source = self.find(name)
            if source is None or source.node["takers"] != takers:
                return True
            if data_of(source.records.own).get("borrows") and name not in data.get("borrowers", ()):
                return True
        return False

    def items(self, known: Known) -> list[TypedItem] | None:
        """A map's items, or None if only the collection itself can tell."""
        if (configured := self.node["items"]) is not None:
            return configured[: self.limit]
        own = self.records.own
        if not own or own["parts"].get("collection", "") != self._collection(known):
            return None
        items: list[TypedItem] | None = data_of(own).get("items")
        return None if items and isinstance(items[0][0], int) != self.node["numbered"] else items

    def decide_items(self, parts: Parts, items: list[TypedItem]) -> Iterator[Decided]:
        self.files.digests.load()
        scan = FileScan(self.files, self.node["named"])
        for item in items:
            record = self.records.items.get(slot := slot_of(item[0]))
            forced = self.choices.forces(self.name, slot, str(item[0]))
            yield item, record, self._decide(slot, forced, {**parts, "item": item[1]}, item[2], scan)

    def decide_own(self, parts: Parts, known: Known) -> Decision:
        scan = FileScan(self.files, [] if self.node["mapped"] else self.node["named"])
        return self._decide("", self.choices.forces(self.name), self.own_parts(parts, known), [], scan)

    def decide(self, parts: Parts, known: Known) -> Decision:
        """The decision on the task as a whole. A map's reason is its first stale item's, if it has one."""
        own = self.decide_own(parts, known)
        items = self.items(known) if self.node["mapped"] and self.records.own else []
        if items is None and own == COMPLETE:
            return "run", "its keys changed"
        restores = False
        for _, _, decision in self.decide_items(parts, items or []):
            if decision[0] == "run":
                return decision
            restores |= decision == RESTORE
        return RESTORE if restores else own

    def accept(self, known: Known) -> list[str]:
        """Gives the chosen units whose outputs are intact the present fingerprint. Returns their slots."""
        if self.records.own:
            self.note_code([*self.node["code"], *filter(is_library, self.code.digests)])
        parts, scan = self.parts(known), FileScan(self.files, self.node["named"])
        units: list[tuple[str, str, Parts, list[str]]] = [("", "", parts, [])]
        if self.node["mapped"]:
            items = self.items(known) or []
            units = [(slot_of(key), str(key), {**parts, "item": digest}, texts) for key, digest, texts in items]
            self._adopt("", self.own_parts(parts, known), [], FileScan(self.files, []))
        return [
            slot
            for slot, label, now, texts in units
            if self.choices.accepts(self.name, slot, label) and self._adopt(slot, now, texts, scan)
        ]

    def _adopt(self, slot: str, parts: Parts, texts: list[str], scan: FileScan) -> bool:
        """Gives a complete record these parts. Returns whether that changed it."""
        if not (record := self.records.get(slot)) or record["state"] != "complete":
            return False
        was_disturbed, then = data_of(record).pop("disturbed", None), record["parts"]
        now = {
            # A map whose items are not those of its last run must still be gathered.
            name: then.get(name, "") if digest is None or name == "collection" else digest
            for name, digest in self._parts_now(record, parts, texts, scan).items()
        }
        if (now == then and not was_disturbed) or self._lost(record):
            return False
        self.records.put(record | {"parts": now})
        return True

    # Setting results aside, and back.

    def leaving(self, items: list[TypedItem]) -> set[str]:
        return self.records.items.keys() - {slot_of(item[0]) for item in items} if self.choices.limit is None else set()

    def make_way(self, run: Run, decisions: Iterable[tuple[str, Decision]]) -> None:
        """Restores the slots that have a fitting kept result, and clears the way for those that must run."""
        for slot, decision in decisions:
            self._make_way(slot, decision)
        self.shelf.report(run)

    def _make_way(self, slot: str, decision: Decision) -> None:
        record = self.records.get(slot)
        if decision == ("run", "forced"):
            self.shelf.discard(slot)
        elif self.node["keep"] and decision[1] != LIVE_NEEDED and record:
            self._set_aside(record, "replaced")
        if decision == RESTORE:
            self.shelf.restore(self.restorable.pop(slot))

    def _set_aside(self, record: Record, why: Literal["left", "replaced"]) -> None:
        if record["state"] == "complete" and not self._lost(record) and not holds_live(data_of(record)):
            self.shelf.set_aside(record, why)

    # A map's own record.

    def open_map(self, run: Run, parts: Parts, known: Known, decided: list[Decided]) -> None:
        """Voids the map's own record, sets aside the items that have left it, and makes way for the stale ones."""
        items = [item for item, _, _ in decided]
        data = {"items": items if self.node["over"] else None}
        self.records.write("", "started", self.own_parts(parts, known), run=run.id, data=data)
        for slot in (gone := self.leaving(items)):
            self._set_aside(self.records.items[slot], "left")
        self.records.forget(gone)
        self.make_way(run, ((slot_of(item[0]), decision) for item, _, decision in decided if decision != COMPLETE))

    def close_map(self, keys: list[Key], run: str, more: CallData) -> Record:
        """Record a map whose items are all complete."""
        own, records = self.records.own, [self.records.items[slot_of(key)] for key in keys]
        assert own
        digests = [data_of(record)["digests"][WHOLE] for record in records]
        data: CallData = {
            "digests": {WHOLE: (LIVE if any(map(is_live, digests)) else "") + digest_of(encode([keys, digests]))},
            "services": {
                name: each for record in records for name, each in data_of(record).get("services", {}).items()
            },
            "borrows": any(data_of(record).get("borrows") for record in records),
            "keys": keys,
            "items": data_of(own)["items"],
        }
        self.records.tidy()
        return self.records.write("", "complete", own["parts"], run=run, data=data | more)
