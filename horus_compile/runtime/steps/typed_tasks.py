"""The fingerprint of one typed task or map, and whether its units must run."""

from __future__ import annotations

import json
import os
from functools import cached_property
from stat import S_ISREG

from ..disk import files
from ..disk.names import digest_of
from ..state.records import encode
from ..units.decision import COMPLETE, DAMAGED, decide
from .typed_records import LIVE, RESHAPED, WHOLE, Table, TypedRecords, data_of, is_live, slot_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping
    from typing import Any, TypedDict

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.records import CallData, Record
    from ..units.decision import Decision, Parts

    Key = str | int
    TypedItem = tuple[Key, str, list[str]]  # its key, its value's digest, and the texts in it that may name files
    Ref = tuple[str, str | None]
    Taker = tuple[str, str | None, int]  # a task, the field that it takes, and 2 if several of its calls do, else 1

    class Node(TypedDict):
        """What compiling knows of a task."""

        name: str
        parts: dict[str, str]  # those of the fingerprint that no other task affects
        takes: dict[str, tuple[Any, list[Ref]]]  # the others: how each is put together, and from which outputs
        merges: tuple[str, list[str]] | None  # the output whose dumped fields it takes
        upstream: dict[str, bool]  # whether each is a map
        takers: list[Taker]  # of its own output
        named: list[str]  # configured texts that may name files
        mapped: bool
        numbered: bool  # its keys are integers
        fail_fast: bool
        over: Ref | None
        items: list[TypedItem] | None  # of a configured collection

    class PipelineData(TypedDict):
        """The body of a typed pipeline."""

        format: int
        work: str  # the working folder, from the document's
        paths: list[str]  # likewise, what leads `sys.path`
        services: dict[str, str]  # digests of the document's own
        nodes: list[Node]  # one task; or all, in one process; or none, if it only writes the result
        result: tuple[str, bool]  # the result task, and whether it is a map
        one_process: bool
        shares_input: bool  # several tasks take the job's input
        always: str  # why the job runs even if no task is stale
        recipe: str  # a pickle of what the job needs, in base64


LIVE_NEEDED = "its live value is needed"


def regular_file(path: str) -> os.stat_result | None:
    try:
        status = os.stat(path) if os.access(path, os.F_OK) else None  # most texts name no file, and raising is slow
    except (OSError, ValueError):  # some cannot name one
        return None
    return status if status and S_ISREG(status.st_mode) else None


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
        self, plan: Plan, choices: Choices, data: PipelineData, node: Node, find: Callable[[str], TypedTask | None]
    ) -> None:
        self.plan, self.choices, self.node, self.name, self.find = plan, choices, node, node["name"], find
        self.work, self.digests = plan.path(data["work"]), plan.digests(data["work"])
        self.records = TypedRecords(plan, self.name, node["mapped"])
        self.limit, self.one_process = choices.limit, data["one_process"]

    # The fingerprint.

    @cached_property
    def code(self) -> str:
        """The digest of the source files that the last job found. That list holds until one of them changes."""
        try:
            names = json.loads(files.read(f"{self.records.folder}/code.json") or b"")
            return digest_of(encode([[name, self._content(self.plan.path(name))] for name in names]))
        except (ValueError, TypeError):
            return "unknown"

    def note_code(self, names: Iterable[str]) -> str:
        """Save the list of the source files. Returns their digest."""
        path, listing = f"{self.records.folder}/code.json", encode(sorted(names)).encode()
        if files.read(path) != listing:
            files.replace(path, listing)
        vars(self).pop("code", None)
        return self.code

    def _content(self, path: str) -> str | None:
        return self.digests.file(path, status) if (status := regular_file(path)) else None

    def path(self, text: str) -> str:
        text = os.path.expanduser(text) if text.startswith("~/") else text
        return text if text[0] == "/" else f"{self.work}/{text}"

    def named_files(self, texts: Iterable[str]) -> dict[str, str]:
        return {f"file {text}": digest for text in texts if (digest := self._content(self.path(text)))}

    def parts(self, known: Known) -> dict[str, str | None]:
        """What all of the task's calls share, but for the named files."""
        parts: dict[str, str | None] = {**self.node["parts"], "code": self.code}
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
            return {**parts, **self.named_files(self.node["named"])}
        # The items answer for the code, whose files are not known until one of them has run.
        return {**parts, "code": "", "collection": self._collection(known)}

    def item_parts(self, item: TypedItem) -> dict[str, str]:
        return {"item": item[1], **self.named_files(item[2])}

    def _collection(self, known: Known) -> str | None:
        over = self.node["over"]
        source = known.digest(*over) if over else encode([item[:2] for item in self.node["items"] or ()])
        return source and digest_of(f"{source} {self.limit}")

    # The decisions.

    def _lost(self, record: Record) -> str | None:
        """Why a record whose fingerprint matches still does not count."""
        data = data_of(record)
        if record.get("doubt") or "digests" not in data:
            return DAMAGED
        if not self.one_process and (data.get("services") or is_live(data["digests"][WHOLE])):
            return "no other process can get what it made"
        if data.get("disturbed"):
            return "a named file changed while it last ran"
        if data.get("alters") or ("altered" in data and self._newly_shared(data)):
            return "it is part of a change in place that others see"
        if data.get("root", self.plan.root) != self.plan.root:
            return "its output names the folder from which the project has moved"
        if "file" in data and self._content(self.records.value_file(record["slot"])) != data["file"]:
            return DAMAGED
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

    def decide_items(self, parts: Parts, items: list[TypedItem]) -> Iterator[tuple[TypedItem, Record | None, Decision]]:
        self.digests.load()
        shared = {**parts, **self.named_files(self.node["named"])}

        def all_parts() -> Parts:
            return shared | self.item_parts(item)

        for item in items:
            record = self.records.items.get(slot := slot_of(item[0]))
            forced = "forced" if self.choices.forces(self.name, slot, str(item[0])) else None
            yield item, record, decide(record, forced, all_parts, self._lost)

    def decide_own(self, parts: Parts, known: Known) -> Decision:
        forced = "forced" if self.choices.forces(self.name) else None
        return decide(self.records.own, forced, lambda: self.own_parts(parts, known), self._lost)

    def decide(self, parts: Parts, known: Known) -> Decision:
        """The decision on the task as a whole. A map's reason is its first stale item's, if it has one."""
        own = self.decide_own(parts, known)
        items = self.items(known) if self.node["mapped"] and self.records.own else []
        if items is None and own == COMPLETE:
            return "run", "its keys changed"
        return next((decision for _, _, decision in self.decide_items(parts, items or []) if decision[0] == "run"), own)

    # A map's own record.

    def open_map(self, parts: Parts, known: Known, items: list[TypedItem], run: str) -> dict[str, str]:
        """Void the map's own record, and forget the items that are gone. Returns the shared files as they are now."""
        data = {"items": items if self.node["over"] else None, "writes": data_of(self.records.own).get("writes", [])}
        self.records.write("", "started", self.own_parts(parts, known), run=run, data=data)
        if self.limit is None:
            self.records.forget(self.records.items.keys() - {slot_of(item[0]) for item in items})
        return self.named_files(self.node["named"])

    def close_map(self, keys: list[Key], ran: list[str], before: Mapping[str, str], run: str, more: CallData) -> Record:
        """Record a map whose items are all complete. `ran` has those that ran; `before` is from `open_map`."""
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
            "writes": self._accept_own_writing(records, ran, before, data_of(own)["writes"]),
        }
        self.records.tidy()
        return self.records.write("", "complete", own["parts"], run=run, data=data | more)

    def _accept_own_writing(
        self, records: list[Record], ran: list[str], before: Mapping[str, str], known_writes: list[str]
    ) -> list[str]:
        """A shared file that changes with call after call is one that the items write. None is stale for that."""
        writes = []
        for part, digest in self.named_files(self.node["named"]).items():
            seen = {self.records.items[slot]["parts"].get(part) for slot in ran} - {before.get(part)}
            if part in known_writes or len(seen) > max(1, len(ran) // 2):
                writes.append(part)
                for record in records:
                    if record["parts"].get(part) != digest:
                        record["parts"][part] = digest
                        self.records.put(record)
        return writes
