"""The slots that one pipeline must run, on their way from the job that lists them to those that run them."""

from __future__ import annotations

import json
import os
from itertools import islice, takewhile

from ..disk import files
from .records import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any, TypedDict

    from horus_compile.ir import Task

    from .records import Record
    from .run import Run

    class Entry(TypedDict, total=False):
        """A slot that must run."""

        slot: str
        key: str | int
        label: str  # its item, as the user knows it
        reason: str
        record: Record | None  # the one that it replaces
        items: list[dict[str, Any]]  # of a map over files or rows
        digest: str  # of a typed map's item

    class Listing(TypedDict, total=False):
        """What the job that gathers needs to know."""

        slots: list[tuple[str, Any]]  # all of them, each with its key
        stale: list[str]
        unchanged: bool  # nothing was done, so that the tasks after it see no change
        shared_files: dict[str, str]  # the digests of the files that all items of a typed map name


OFFSET = 8  # bytes


def claim_numbers(path: str, count: int) -> Iterator[int]:
    """Yields numbers below `count` that no other caller gets.

    The callers share a machine, where an append is atomic.
    """
    claims = files.append_to(path)
    while os.write(claims, b".") and (number := os.lseek(claims, 0, os.SEEK_CUR) - 1) < count:
        yield number


class Queue:
    """Batches of entries, a line each, behind an index: a job reads its own batch and no other."""

    def __init__(self, run: Run, task: Task) -> None:
        self.run = run
        self.base = f"{run.layout.queues}/{run.plan.task(task.fused[0]).file}"
        self.batch_size = task.map.batch if task.map else 1

    def publish(self, entries: Iterable[Entry], listing: Listing | None = None) -> None:
        offsets, stream = bytearray(OFFSET), iter(entries)
        with open(files.create(f"{self.base}.work", os.O_WRONLY | os.O_TRUNC), "wb") as work:
            end = 0
            while batch := list(islice(stream, self.batch_size)):
                end += work.write(encode(batch).encode() + b"\n")
                offsets += end.to_bytes(OFFSET)
        files.replace(f"{self.base}.listing", encode(listing).encode())
        files.replace(f"{self.base}.index", bytes(offsets))

    def __len__(self) -> int:
        """The number of batches."""
        try:
            return os.path.getsize(f"{self.base}.index") // OFFSET - 1
        except FileNotFoundError:
            return 0

    def jobs(self) -> dict[int, list[tuple[str, int]]]:
        """The numbers of this map's batches that have work, each with the batches of earlier maps that it waits for."""
        return {number: [] for number in range(len(self))}

    def listing(self) -> Listing | None:
        return json.loads(files.read(f"{self.base}.listing") or b"null")  # type: ignore[no-any-return]

    def claim(self) -> Iterator[int]:
        """Batch numbers that no other lane gets, until the run halts."""
        return takewhile(lambda _: not self.run.flagged("halted"), claim_numbers(f"{self.base}.claims", len(self)))

    def entries(self, batch: int | None) -> Iterator[Entry]:
        """The entries of one batch, or with None of all that can be claimed, until the run halts."""
        if not len(self):
            return
        with open(f"{self.base}.index", "rb", 0) as index, open(f"{self.base}.work", "rb", 0) as work:
            for number in self.claim() if batch is None else [batch]:
                bounds = os.pread(index.fileno(), 2 * OFFSET, number * OFFSET)
                start, end = int.from_bytes(bounds[:OFFSET]), int.from_bytes(bounds[OFFSET:])
                for position, entry in enumerate(json.loads(os.pread(work.fileno(), end - start, start))):
                    if (position or batch is not None) and self.run.flagged("halted"):
                        return
                    yield entry
