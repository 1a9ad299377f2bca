"""The records of one typed task or map, and whether its units must run.

A record holds digests of its output, whole and by field. So a fingerprint is made from the plan and other records
alone, and a scan needs no pickle and none of the user's packages.
"""

from __future__ import annotations

import json
import os
from functools import cached_property, lru_cache
from stat import S_ISREG

from . import files
from .decision import COMPLETE, decide
from .names import digest_of, hashed_name, is_safe
from .records import Records, encode

Table = dict[str, str]  # the digests of an output: of the whole, and of each field

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping
    from typing import Any, TypedDict

    from .decision import Parts, Verdict
    from .plan import Plan
    from .records import Record

    Key = str | int
    Item = tuple[Key, str, list[str]]  # its key, its value's digest, and the texts in it that may name files
    Ref = tuple[str, str | None]

    class Node(TypedDict):
        """What compiling knows of a task."""

        name: str
        parts: dict[str, str]  # those of the fingerprint that no other task affects
        takes: dict[str, tuple[Any, list[Ref]]]  # the others: how each is put together, and from which outputs
        merges: tuple[str, list[str]] | None  # the output whose dumped fields it takes
        upstream: dict[str, bool]  # whether each is a map
        takers: dict[str, list[tuple[str, str | None, int]]]  # of each upstream output: who, which field, how often
        named: list[str]  # configured texts that may name files
        mapped: bool
        fail_fast: bool
        over: Ref | None
        items: list[Item] | None  # of a configured collection


WHOLE = ""
RESHAPED = "*"  # in the table of a model whose dump is more than its fields
LIVE = "live:"  # starts the random token that stands for a value which does not pickle
LIVE_NEEDED = "its live value is needed"
DAMAGED = "its record is damaged"
ALTERS = "it changes in place what others take"


@lru_cache(maxsize=16)
def slot_of(key: Key) -> str:
    return text if is_safe(text := str(key)) else hashed_name(text)


def own_records(plan: Plan, name: str, mapped: bool) -> Records:
    """A map's own record lies apart, so that its consumers need not read every item's."""
    return Records(plan.units_folder(name) + ("/whole" if mapped else ""))


def value_file(folder: str, slot: str) -> str:
    """Where the pickle of a unit's output lies, if it is too large for its record."""
    return f"{folder}/values/{digest_of(slot)}.pickle"


def data_of(record: Record | None) -> dict[str, Any]:
    data = record.get("data") if record else None
    return data if isinstance(data, dict) else {}


def is_live(data: Mapping[str, Any]) -> bool:
    return any(digest.startswith(LIVE) for digest in (data["digests"][WHOLE], *data.get("services", {}).values()))


class Known:
    """The digests of the outputs and services at one point of a run. None stands for one that may yet change."""

    def __init__(self, services: Mapping[str, str]) -> None:
        self.outputs: dict[str, Table | None] = {}
        self.services: dict[str, str | None] = dict(services)

    def digest(self, task: str, field: str | None) -> str | None:
        table = self.outputs[task]
        return None if table is None else table.get(field or WHOLE) or f"{table[WHOLE]}.{field}"

    def advance(self, node: Node, data: Mapping[str, Any] | None) -> None:
        """Past a task, with the data of its record, or with None if it may run."""
        # Whoever had a live value may have changed it. So its later users rerun if one before them is removed.
        for name, digest in self.services.items():
            if digest and digest.startswith(LIVE):
                self.services[name] = data and LIVE + digest_of(digest + node["name"])  # type: ignore[assignment]
        for name in node["upstream"]:
            if (table := self.outputs[name]) and table[WHOLE].startswith(LIVE):
                self.outputs[name] = {WHOLE: LIVE + digest_of(table[WHOLE] + node["name"])} if data else None
        self.outputs[node["name"]] = data["digests"] if data else None
        self.services |= data.get("services", {}) if data else {}


class Units:
    def __init__(self, plan: Plan, work: str, node: Node, forced: Callable[..., str], limit: int | None) -> None:
        """`work` is the working folder, from the document's. `forced` takes a task's name, and an item's names."""
        self.plan, self.node, self.forced, self.limit = plan, node, forced, limit
        self.name, self.work = node["name"], plan.path(work)
        self.folder = plan.units_folder(self.name)
        self.digests = plan.digests(work)
        self.own_records, self.item_records = own_records(plan, self.name, node["mapped"]), Records(self.folder)

    @cached_property
    def own(self) -> Record | None:
        return self.own_records.load().get("")

    @cached_property
    def recorded(self) -> dict[str, Record]:
        """The items' records, by slot."""
        return self.item_records.load()

    # The fingerprint.

    @cached_property
    def code(self) -> str:
        """Of the source files that the task's last job found. They are the same files until one of them changes."""
        try:
            names = json.loads(files.read(f"{self.folder}/code.json") or b"")
            return digest_of(encode([[name, self._content(self.plan.path(name))] for name in names]))
        except (ValueError, TypeError):
            return "unknown"

    def note_code(self, names: Iterable[str]) -> None:
        listing = encode(sorted(names)).encode()
        if files.read(f"{self.folder}/code.json") != listing:
            files.replace(f"{self.folder}/code.json", listing)
        vars(self).pop("code", None)

    def _content(self, path: str) -> str | None:
        try:
            status = os.stat(path)
            return self.digests.file(path, status) if S_ISREG(status.st_mode) else None
        except PermissionError:
            return "unreadable" if os.path.isfile(path) else None
        except (OSError, ValueError):  # most texts name no file, and some cannot
            return None

    def named_files(self, texts: Iterable[str]) -> dict[str, str]:
        found = {}
        for text in texts:
            if digest := self._content(text if text[0] == "/" else f"{self.work}/{text}"):
                found[f"file {text}"] = digest
        return found

    def parts(self, known: Known) -> dict[str, str | None]:
        """What all of the task's calls share, but for the named files."""
        parts: dict[str, str | None] = {**self.node["parts"], "code": self.code}
        for name, (form, refs) in self.node["takes"].items():
            digests = [known.digest(*ref) for ref in refs]
            parts[name] = None if None in digests else digest_of(encode([form, digests]))
        if merges := self.node["merges"]:
            table = known.outputs[merges[0]]
            for field in merges[1]:
                whole = table and (table[WHOLE] if table[WHOLE].startswith(LIVE) else table.get(RESHAPED))
                parts[f"input {field}"] = None if table is None else whole or table.get(field, "absent")
        return parts | {f"service {name}": digest for name, digest in known.services.items()}

    def own_parts(self, parts: Parts, known: Known) -> dict[str, str | None]:
        if not self.node["mapped"]:
            return {**parts, **self.named_files(self.node["named"])}
        # The items answer for the code, whose files are not known until one of them has run.
        return {**parts, "code": "", "collection": self._collection(known)}

    def _collection(self, known: Known) -> str | None:
        over = self.node["over"]
        source = known.digest(*over) if over else encode([item[:2] for item in self.node["items"] or ()])
        return source and digest_of(f"{source} {self.limit}")

    # The verdicts.

    def _lost(self, record: Record) -> str:
        data = data_of(record)
        if record.get("doubt") or "digests" not in data:
            return DAMAGED
        if data.get("alters") or any(self.node["takers"].get(k) != was for k, was in data.get("altered", {}).items()):
            return ALTERS
        if "file" in data and self._content(value_file(self.folder, record["slot"])) != data["file"]:
            return DAMAGED
        return ""

    def items(self, known: Known) -> list[Item] | None:
        """None if only the collection itself can tell."""
        if (configured := self.node["items"]) is not None:
            return configured[: self.limit]
        if self.own and self.own["parts"].get("collection", "") == self._collection(known):
            return data_of(self.own).get("items")
        return None

    def judge(self, parts: Parts, items: list[Item]) -> Iterator[tuple[Item, Record | None, Verdict]]:
        self.digests.load()
        shared = {**parts, **self.named_files(self.node["named"])}

        def item_parts() -> Parts:
            return {**shared, "item": item[1], **self.named_files(item[2])}

        for item in items:
            record = self.recorded.get(slot := slot_of(item[0]))
            yield item, record, decide(record, self.forced(self.name, slot, str(item[0])), item_parts, self._lost)

    def own_verdict(self, parts: Parts, known: Known) -> Verdict:
        return decide(self.own, self.forced(self.name), lambda: self.own_parts(parts, known), self._lost)

    def verdict(self, parts: Parts, known: Known) -> Verdict:
        """On the task as a whole. A map's reason is its first stale item's, if it has one."""
        own = self.own_verdict(parts, known)
        items = self.items(known) if self.node["mapped"] and self.own else []
        if items is None and own == COMPLETE:
            return "run", DAMAGED
        return next((verdict for _, _, verdict in self.judge(parts, items or []) if verdict[0] == "run"), own)

    # Writing.

    def write(self, slot: str, state: str, parts: Parts | None = None, **facts: Any) -> Record:
        """Replace the record of an item, or with the slot "" of the task."""
        record: Any = {"slot": slot, "state": state, "parts": parts or {}, "wrote": {}, **facts}
        if slot:
            self.recorded[slot] = self.item_records.add(record, self.recorded.get(slot))
        else:
            record["serial"] = self.own["serial"] + 1 if self.own else 1
            self.own_records.settle({"": record})
            self.own = record
        return record  # type: ignore[no-any-return]

    def disown(self) -> None:
        """Let none of the task's complete records count again."""
        for record in self.recorded.values() if self.node["mapped"] else ():
            if record.get("state") == "complete" and not record["data"].get("alters"):
                record["data"]["alters"] = True
                self.item_records.add(record, record)
        if self.own and self.own["state"] == "complete":
            self.own["data"]["alters"] = True
            self.own_records.settle({"": self.own})

    def open_map(self, parts: Parts, known: Known, items: list[Item], run: str) -> dict[str, str]:
        """Void the map's own record, and forget the items that are gone. Returns the shared files as they are now."""
        writes = data_of(self.own).get("writes", [])
        data = {"items": items if self.node["over"] else None, "writes": writes}
        self.write("", "started", self.own_parts(parts, known), run=run, data=data)
        gone = set() if self.limit is not None else self.recorded.keys() - {slot_of(item[0]) for item in items}
        for slot in gone:
            del self.recorded[slot]
            files.remove(value_file(self.folder, slot))
            files.remove(f"{self.folder}/logs/{slot}.log")
        if gone:
            self.item_records.settle(self.recorded)
        return self.named_files(self.node["named"])

    def close_map(self, keys: list[Key], ran: list[str], before: Mapping[str, str], run: str, **more: Any) -> Record:
        """Once every item is complete. `ran` has the slots that ran, and `before` is what `open_map` gave."""
        assert self.own
        records = [self.recorded[slot_of(key)] for key in keys]
        whole = digest_of(encode([keys, [record["data"]["digests"][WHOLE] for record in records]]))
        live = any(record["data"]["digests"][WHOLE].startswith(LIVE) for record in records)
        data = {
            "digests": {WHOLE: LIVE + whole if live else whole},
            "services": {name: each for record in records for name, each in record["data"].get("services", {}).items()},
            "keys": keys,
            "items": self.own["data"]["items"],
            "writes": self._accept_own_writing(records, ran, before),
        }
        if self.item_records.untidy():
            self.item_records.settle(self.recorded)
        return self.write("", "complete", self.own["parts"], run=run, data=data | more)

    def _accept_own_writing(self, records: list[Record], ran: list[str], before: Mapping[str, str]) -> list[str]:
        """A shared file that changes with call after call is one that the items write. None is stale for that."""
        assert self.own
        writes, now = [], self.named_files(self.node["named"])
        for part, digest in now.items():
            seen = {self.recorded[slot]["parts"].get(part) for slot in ran} - {before.get(part)}
            if part in self.own["data"].get("writes", ()) or len(seen) > max(1, len(ran) // 2):
                writes.append(part)
                for record in records:
                    if record["parts"].get(part) != digest:
                        record["parts"][part] = digest
                        self.item_records.add(record, record)
        return writes
