"""The slots that one pipeline must run, on their way from the job that lists them to those that run them."""

from __future__ import annotations

import json
import os
from itertools import islice, takewhile
from math import gcd

from ..disk import files
from ..disk.json_lines import encode, line_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any, Literal, TypedDict

    from horus_compile.ir import Task

    from .records import Record
    from .run import Run

    class Entry(TypedDict, total=False):
        """A slot that may have to run. What the queue holds for maps of files is a row, with the `units` of all."""

        slot: str
        key: str | int
        label: str  # its item, as the user knows it
        reason: str
        record: Record | None  # the one that it replaces
        digest: str  # of a typed map's item
        units: dict[str, Entry]  # by task
        cells: list[Any]  # one for each of the listing's `uses`
        paths: list[str]  # of the outputs whose paths name the item
        tests: list[Any]  # those of its `where` that had to wait for a value
        kept: list[Record]  # the kept results that may turn out to fit
        mode: str  # `forced`, `remake` or ""
        unsure: bool  # only when the maps before it are done does it show whether it must run
        temps: dict[str, list[str]]  # of a row: each map's temporary outputs that no later job reads

    class Listing(TypedDict, total=False):
        """What the jobs of one map need to know."""

        slots: list[tuple[str, Any]]  # all of them, each with its key
        stale: list[str]
        restored: int
        fates: dict[str, Fate]  # of the slots that cannot be complete in this run
        uses: list[Any]
        unchanged: bool  # nothing was done, so that the tasks after it see no change
        shared_files: dict[str, str]  # the digests of the files that all items of a typed map name

    Fate = Literal["ran", "skipped", "restored", "left out", "dropped", "failed", "held back", "waiting"]

OFFSET = 8  # bytes


def claim_numbers(path: str, count: int) -> Iterator[int]:
    """Yields numbers below `count` that no other caller gets.

    The callers share a machine, where an append is atomic.
    """
    claims = files.append_to(path)
    while os.write(claims, b".") and (number := os.lseek(claims, 0, os.SEEK_CUR) - 1) < count:
        yield number


def _batch_size(task: Task) -> int:
    return task.map.batch if task.map else 1


class Queue:
    """Entries in lines behind an index, so that a job reads its own and no other.

    Fused maps share the lines. Each counts its batches by its own `batch`, which is a whole number of lines.
    """

    def __init__(self, run: Run, task: Task) -> None:
        self.run, self.task, self.fused = run, task, list(map(run.plan.task, task.fused))
        self.base, self.own = (f"{run.layout.queues}/{each.file}" for each in (self.fused[0], task))
        self.per_line = gcd(*map(_batch_size, self.fused))
        self.step = _batch_size(task) // self.per_line

    def publish(self, entries: Iterable[Entry]) -> None:
        offsets, stream = bytearray(OFFSET), iter(entries)
        with open(files.create(f"{self.base}.work", os.O_WRONLY | os.O_TRUNC), "wb") as work:
            end = 0
            while line := list(islice(stream, self.per_line)):
                end += work.write(line_of(line))
                offsets += end.to_bytes(OFFSET)
        files.replace(f"{self.base}.index", bytes(offsets))

    def publish_listing(self, listing: Listing) -> None:
        files.replace(f"{self.own}.uses", encode(listing.get("uses")).encode())
        files.replace(f"{self.own}.listing", encode(listing).encode())

    def listing(self) -> Listing | None:
        return json.loads(files.read(f"{self.own}.listing") or b"null")  # type: ignore[no-any-return]

    def uses(self) -> list[Any]:
        """That part of the listing, which is all that a lane needs of it."""
        return json.loads(files.read(f"{self.own}.uses") or b"")  # type: ignore[no-any-return]

    def __len__(self) -> int:
        """The number of lines. For a map by itself, each is a batch."""
        try:
            return os.path.getsize(f"{self.base}.index") // OFFSET - 1
        except FileNotFoundError:
            return 0

    def batches_before(self, batch: int) -> Iterator[tuple[Task, int]]:
        """The batches of the earlier maps that hold the rows of one of this map's."""
        size = _batch_size(self.task)
        for task in self.fused[: self.task.fused.index(self.task.id)]:
            for number in range(batch * size // _batch_size(task), ((batch + 1) * size - 1) // _batch_size(task) + 1):
                yield task, number

    def jobs(self) -> dict[int, list[tuple[str, int]]]:
        """The numbers of this map's batches that have work, each with the batches of earlier maps that it waits for."""
        if len(self.fused) == 1:
            return {number: [] for number in range(len(self))}
        above = set(self.run.plan.needed([self.task.id]))
        busy: set[tuple[str, int]] = set()
        for number, line in enumerate(self._lines(range(len(self)))):
            sizes = ((name, _batch_size(self.run.plan.task(name))) for row in line for name in row["units"])
            busy.update((name, number * self.per_line // size) for name, size in sizes if name in above)
        return {
            batch: [(task.id, number) for task, number in self.batches_before(batch) if (task.id, number) in busy]
            for batch in sorted(batch for name, batch in busy if name == self.task.id)
        }

    def claim(self) -> Iterator[int]:
        """Line numbers that no other lane gets, until the run halts."""
        return takewhile(lambda _: not self.run.flagged("halted"), claim_numbers(f"{self.base}.claims", len(self)))

    def nearly_drained(self) -> bool:
        """Whether some lanes may find nothing more to claim."""
        return os.path.getsize(f"{self.base}.claims") + self.run.choices.jobs > len(self)

    def entries(self, batch: int | None) -> Iterator[Entry]:
        """The entries of one batch, or with None of all that can be claimed, until the run halts."""
        own = None if batch is None else range(batch * self.step, min((batch + 1) * self.step, len(self)))
        for line in self._lines(self.claim() if own is None else own):
            for position, entry in enumerate(line):
                if (position or own) and self.run.flagged("halted"):
                    return
                yield entry

    def _lines(self, numbers: Iterable[int]) -> Iterator[list[Entry]]:
        if not len(self):
            return
        with open(f"{self.base}.index", "rb", 0) as index, open(f"{self.base}.work", "rb", 0) as work:
            for number in numbers:
                bounds = os.pread(index.fileno(), 2 * OFFSET, number * OFFSET)
                start, end = int.from_bytes(bounds[:OFFSET]), int.from_bytes(bounds[OFFSET:])
                yield json.loads(os.pread(work.fileno(), end - start, start))
