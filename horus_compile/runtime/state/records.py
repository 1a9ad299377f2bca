"""What is remembered of each unit of one task.

A task has one file of settled records, and a journal for each job that has written since. All are JSON Lines. No
two jobs share a file, which makes appending safe on a cluster's disk. The newest record of a slot is the one in
force; a plain task's slot is "".
"""

from __future__ import annotations

import json
import os
import time
from itertools import chain, islice

from ..disk import files, looks
from ..disk.failure import Refusal
from ..disk.json_lines import encode, line_of, parsed, whole_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator
    from typing import Any, Literal, TypedDict

    State = Literal["started", "complete", "failed", "disturbed", "cleaned", "damaged", "gone"]

    class CallData(TypedDict, total=False):
        """What the record of a typed call, or of a whole typed map, holds beyond other records."""

        digests: dict[str, str]  # of the output: of the whole, and of each field
        services: dict[str, str]  # the digests of those that it registered
        pickle: str  # of a small output, in base64
        file: str  # the digest of a larger pickle, which has a file
        json: str  # its part of the workflow's result
        root: str  # the project's folder, if the output names it
        lane: str  # of a start note: the process that makes the call
        disturbed: str | bool  # the file that somebody else changed while it ran
        made: dict[str, str]  # the paths that it wrote, with their digests unless other calls write there too
        alters: bool  # it is part of a change in place that other calls see
        altered: dict[str, Any]  # the outputs that it changed while no other call took them, with their takers
        borrows: bool  # its output holds objects that it was given
        borrowers: list[str]  # those of `altered` that do so
        keys: list[str | int]  # a map's
        items: list[Any] | None  # of a map over another task's output

    class Record(TypedDict, total=False):
        slot: str
        serial: int  # grows with each record of the slot, whatever the clocks do
        state: State
        parts: dict[str, str]  # the fingerprint
        reached: dict[str, str]  # those of its parts that were found only as it ran
        types: str  # of its ports; older records lack it, so it is in no fingerprint
        wrote: dict[str, str]  # path to digest
        found: dict[str, str]  # a start note's list of what was already there
        places: list[str]  # the outputs that `found` and `wrote` cover
        links: dict[str, str]  # the outputs that are the user's links, with their targets
        targets: list[str]  # where the links that it wrote lead
        root: str  # the project's folder, if one of those names it
        consumed: bool  # an input changed or went while its body ran, so its outputs may be the only copy
        values: dict[str, Any]  # the outputs that have no file
        stands: dict[str, str]  # the digests that readers know its temporary outputs by
        temps: dict[str, list[str]]  # the places of each of those
        remade: dict[str, str]  # those outputs' own digests, where they came out differently since
        format: int  # set while it is still as an earlier format had it
        label: str  # the item, as the user knows it
        run: str
        seconds: float  # like the next two, of all its attempts in that run
        cpu_seconds: float
        peak_memory_mb: float
        attempts: int
        host: str
        scratch: str
        error: str
        changed: list[str]  # files that the body names, and made itself
        doubt: bool  # a damaged journal may have held a newer record
        data: CallData | list[str]  # of a typed call; or, at the end of a chain, digests of the user's own files
        checksum: int  # of a typed call's data


FORMAT = 2
HEADER = b'{"format":%d}\n' % FORMAT
LINES_AT_ONCE = 1000
MANY_JOURNALS = 32
FEW_SLOTS = 10  # searching for more takes longer than parsing every line
SETTLED = "records.jsonl"
REQUIRED = {"slot", "serial", "state", "parts", "wrote"}


class Records:
    def __init__(self, folder: str, slots_in: str = "") -> None:
        """`slots_in` is the folder of a map's slots or a loop's rounds, from which format 1 counts their files."""
        self.folder, self.slots_in = folder, slots_in
        self.damaged: set[str] = set()  # the files in which reading has met a bad line
        self._journal: int | None = None

    def _journals(self) -> list[str]:
        return [f"{self.folder}/{name}" for name in files.names_in(self.folder) if name.endswith(".journal")]

    def load(self) -> dict[str, Record]:
        return {record["slot"]: record for record in self.each()}

    def mentioning(self, text: str) -> Iterator[Record]:
        """At least the records in force that hold this text, in any field. Most others are never parsed."""
        if not text:
            return self.each()
        paths = *self._journals(), f"{self.folder}/{SETTLED}"
        return self.each({record["slot"] for path in paths for _, record in self._read(path, [encode(text)[1:-1]])})

    def each(self, slots: Collection[str] | None = None) -> Iterator[Record]:
        """The records in force, of these slots or of all, for a caller that need not hold them all."""
        if slots is not None and not slots:
            return
        texts = [f'"slot":{encode(slot)}' for slot in slots] if slots and len(slots) <= FEW_SLOTS else ()
        for slot, line, record in self._in_force(texts):
            if slots is None or slot in slots:
                yield record or json.loads(line)

    def _in_force(self, texts: Collection[str] = ()) -> Iterator[tuple[str, bytes, Record | None]]:
        """Each slot with the line of its newest record, and that record if it is parsed already."""
        # Journals first: if they are settled and removed meanwhile, the settled file has them.
        recent = self._recent_lines()

        def newest() -> Iterator[tuple[str, bytes, Record | None]]:
            for line, record in self._read(f"{self.folder}/{SETTLED}", texts):
                later = recent.pop(slot := record["slot"], None)
                if not later or later[0] <= record["serial"]:
                    yield slot, line, record
                elif later[1]:
                    yield slot, later[2], None
            for slot in list(recent):
                _, is_there, line = recent.pop(slot)
                if is_there:
                    yield slot, line, None

        if any(path.endswith(".journal") for path in self.damaged):  # the unreadable line may have voided any of them
            return ((slot, line_of(json.loads(line) | {"doubt": True}), None) for slot, line, _ in newest())
        return newest()

    def _recent_lines(self) -> dict[str, tuple[int, bool, bytes]]:
        """Each slot's newest line in the journals, after its serial and whether it tells of a result.

        They are held as text, which takes a quarter of the memory.
        """
        lines: dict[str, tuple[int, bool, bytes]] = {}
        for path in self._journals():
            for line, record in self._read(path):
                known = lines.get(record["slot"])
                if known is None or known[0] < record["serial"]:
                    lines[record["slot"]] = record["serial"], record["state"] != "gone", line
        return lines

    def recent(self) -> dict[str, Record]:
        """The records that are not settled yet."""
        return {slot: json.loads(line) for slot, (_, _, line) in self._recent_lines().items()}

    def has_many_journals(self) -> bool:
        return len(self._journals()) > MANY_JOURNALS

    def untidy(self) -> bool:
        """Whether settling would pay. One changed slot of many should not cost a rewrite of them all."""
        journals, settled = self._journals(), f"{self.folder}/{SETTLED}"
        size = os.path.getsize(settled) if os.path.exists(settled) else 0
        return bool(self.damaged) or len(journals) > MANY_JOURNALS or sum(map(os.path.getsize, journals)) > size / 4

    def _read(self, path: str, texts: Collection[str] = ()) -> Iterator[tuple[bytes, Record]]:
        """Each record with its line. With `texts`, it may pass over lines that hold none of them."""
        try:
            file = open(looks.before_reading(path), "rb")  # noqa: SIM115
        except (FileNotFoundError, NotADirectoryError):
            return
        with file:
            (header,) = parsed([first := file.readline()])
            version = header.get("format") if isinstance(header, dict) else None
            if isinstance(version, int) and version > FORMAT:
                raise Refusal(f"{path} was written by a newer horus-compile; upgrade, and compile again")
            sound, unsound = 0, int(version is None and first.endswith(b"\n"))
            wanted = [text.encode() for text in texts] if version == FORMAT else []
            # A line with no end is of a write that has not finished, so nothing was done on its strength.
            for lines in whole_lines(file) if first.endswith(b"\n") else ():
                if wanted:
                    chunk = b"".join(lines)
                    found = [text for text in wanted if text in chunk]
                    lines = [line for line in lines if any(text in line for text in found)] if found else []
                pairs = zip(lines, parsed(lines), strict=True)
                records: list[Any] = [pair for pair in pairs if type(pair[1]) is dict and pair[1].keys() >= REQUIRED]
                unsound += len(lines) - len(records)
                sound += len(records)
                yield from records if version != 1 else (self._from_format_1(record) for _, record in records)
            if unsound or (path.endswith(SETTLED) and not (sound or wanted)):
                self.damaged.add(path)

    def _from_format_1(self, record: Record) -> tuple[bytes, Record]:
        record["format"] = 1
        if record["state"] == "disturbed":  # nothing says by whom
            record["consumed"] = True
        if self.slots_in and record["slot"]:
            place = f"{self.slots_in}/{record['slot']}"
            inside = {f"{place}/{name}": digest for name, digest in record["wrote"].items()}
            record["places"], record["wrote"] = [place], {place: "folder", **inside}
        return line_of(record), record

    def forget(self, record: Record) -> None:
        """Note that a unit has no result any more."""
        self.add({"slot": record["slot"], "state": "gone", "parts": {}, "wrote": {}}, record)

    def add(self, record: Record, previous: Record | None) -> Record:
        record["serial"] = max(time.time_ns() // 1000, previous["serial"] + 1 if previous else 0)
        line = line_of(record)
        if self._journal is None:
            self._journal = files.append_to(f"{self.folder}/{files.WRITER}-{os.urandom(4).hex()}.journal")
            line = HEADER + line
        try:
            files.write_all(self._journal, line)
        except OSError:
            self.close()  # nothing may follow a torn line
            raise
        return record

    def settle(self, records: dict[str, Record]) -> None:
        """Make these the only records. For the one job that has the task to itself."""
        self._rewrite(line_of(records[slot]) for slot in sorted(records))  # as a map will look at them

    def compact(self) -> None:
        """Settle the records in force."""
        lines = {slot: line for slot, line, _ in self._in_force()}
        self._rewrite(lines.pop(slot) for slot in sorted(lines))

    def _rewrite(self, lines: Iterator[bytes]) -> None:
        self.close()
        pieces = iter(lambda: b"".join(islice(lines, LINES_AT_ONCE)), b"")
        files.replace_in_pieces(f"{self.folder}/{SETTLED}", chain([HEADER], pieces))
        for path in self._journals():
            os.unlink(path)
        self.damaged.clear()

    def close(self) -> None:
        if self._journal is not None:
            os.close(self._journal)
            self._journal = None
