"""The store of results that were set aside. Each is renamed into it, with its record and its log."""

from __future__ import annotations

import errno
import os
from functools import cached_property

from ..disk import files, looks
from ..disk.digests import Digests
from ..disk.json_lines import encode
from ..disk.large_files import LargeFiles
from ..disk.names import digest_of
from ..state.layout import HOME
from ..state.records import Records
from .output import Output, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator, Mapping
    from typing import Literal

    from ..state.plan import Plan
    from ..state.records import Record
    from .output import Keeper

    # Those that `left` stay when the store is full. One that was `in the way` waits for its task, later in the run.
    Why = Literal["left", "replaced", "in the way"]

    class Kept(Record, total=False):
        """An entry of a shelf's index. Its `slot` is its own name there."""

        result: Record
        why: Why
        roots: dict[str, str]  # each file or folder that was moved, by its name in the record, with where it lies now
        files: int
        bytes: int


MOST_FILES = 100_000


class Shelf:
    """The kept results of one task. `key` is the same under any name or document that it goes by."""

    def __init__(self, plan: Plan, key: str) -> None:
        self.plan, self.key, self.folder = plan, key, f"{plan.layout.kept}/{key}"
        self.index = Records(self.folder)
        self._shown, self._large = plan.shown(self.folder), LargeFiles(plan.layout.large_files)
        self._shrunk = False

    def each(self) -> Iterator[Kept]:
        return self.index.each()  # type: ignore[return-value]

    @cached_property
    def by_slot(self) -> dict[str, list[Kept]]:
        """The newest first."""
        entries: dict[str, list[Kept]] = {}
        for entry in sorted(self.each(), key=lambda entry: -entry["serial"]):
            entries.setdefault(entry["result"]["slot"], []).append(entry)
        return entries

    def put(self, record: Record, why: Why, roots: Mapping[str, str], sizes: Collection[int], log: str) -> None:
        """`roots` has the paths to move, by name. The entry comes first, so a kill leaves no file unexplained."""
        name = f"{digest_of(encode([record['slot'], record['parts']]))[:16]}-{record['serial']}"
        entry: Kept = {"slot": name, "state": "complete", "parts": {}, "wrote": {}, "result": record, "why": why}
        entry["files"], entry["bytes"] = len(sizes), sum(sizes)
        entry["roots"] = {root: f"{self._shown}/{name}.{n}" for n, root in enumerate(roots)}
        self.index.add(entry, None)
        for root, path in roots.items():
            try:
                files.move(path, self.plan.path(entry["roots"][root]))
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                entry["roots"][root] = f"{self._beside(path)}/{os.path.basename(entry['roots'][root])}"
                self.index.add(entry, entry)
                files.move(path, entry["roots"][root])
        _move_log(log, f"{self.folder}/{name}.log")

    def _beside(self, path: str) -> str:
        """This shelf's folder on the file system of a path, outside every output as far as that one reaches."""
        plan, folder = self.plan, os.path.realpath(os.path.dirname(path))
        while any(within(folder, output) for output in self._outputs):
            above = os.path.dirname(folder)
            if (
                above == folder
                or looks.stat(above).st_dev != looks.stat(folder).st_dev
                or not os.access(above, os.W_OK)
            ):
                break
            folder = above
        return f"{folder}/{HOME}/kept/{digest_of(plan.root)[:8]}-{self.key}"

    @cached_property
    def _outputs(self) -> set[str]:
        tasks = map(self.plan.task, self.plan.outline.tasks)
        return {os.path.realpath(self.plan.path(port.path)) for task in tasks for port in task.outputs}

    def _stored(self, entry: Kept) -> list[Output]:
        outputs = []
        for root, stored in entry["roots"].items():
            path = self.plan.path(stored)
            outputs.append(output := Output(path, root, Digests(path, "", self._large)))
            output.exclusive = output.in_slot = True
        return outputs

    def is_sound(self, entry: Kept) -> bool:
        """Whether all of it is there, as it was written."""
        wrote, count = entry["result"]["wrote"], 0
        for output in self._stored(entry):
            sound, edited, strays = output.audit(wrote)
            if edited or strays or not sound:
                return False
            count += sum(size >= 0 for size in sound.values())
        return count == entry["files"]

    def take(self, entry: Kept, paths: Mapping[str, str], log: str) -> None:
        """Move it back. `paths` has the place for each root."""
        for root, stored in entry["roots"].items():
            files.move(self.plan.path(stored), paths[root])
        _move_log(f"{self.folder}/{entry['slot']}.log", log)
        self._forget(entry)

    def drop(self, entry: Kept, keep: Keeper) -> None:
        """Delete it. What was changed in the store goes to `keep`."""
        for output in self._stored(entry):
            if output.name in entry["result"]["wrote"]:
                output.clear(entry["result"], keep)
            else:  # a file of our own, such as a pickle
                files.remove(output.path)
        files.remove(f"{self.folder}/{entry['slot']}.log")
        self._forget(entry)

    def _forget(self, entry: Kept) -> None:
        self.index.forget(entry)
        self._shrunk = True
        for stored in filter(os.path.isabs, entry["roots"].values()):  # on another file system
            for _ in range(3):
                files.remove_if_empty(stored := os.path.dirname(stored))

    def tidy(self) -> None:
        """For the one job that has the task to itself."""
        if (self._shrunk or self.index.has_many_journals()) and self.index.untidy():
            self.index.settle(self.index.load())
        self.index.close()


def _move_log(log: str, to: str) -> None:
    try:
        files.move(log, to)
    except FileNotFoundError:  # its body printed nothing
        files.remove(to)


def shelves(plan: Plan) -> list[Shelf]:
    return [
        Shelf(plan, key)
        for key in files.names_in(plan.layout.kept)
        if os.access(f"{plan.layout.kept}/{key}", os.R_OK | os.X_OK)
    ]


def kept_size(plan: Plan) -> tuple[int, int]:
    """The files of the project's kept results, and their bytes."""
    sizes = [(entry["files"], entry["bytes"]) for shelf in shelves(plan) for entry in shelf.each()]
    return sum(count for count, _ in sizes), sum(size for _, size in sizes)


def trim(plan: Plan, keep: Keeper) -> tuple[int, int, int]:
    """Delete the oldest replaced results, past the cap. Returns how many, and the files and bytes that stay."""
    entries = [(entry, shelf) for shelf in shelves(plan) for entry in shelf.each()]
    count = size = dropped = 0
    for entry, shelf in sorted(
        (pair for pair in entries if pair[0]["why"] != "left"), key=lambda pair: -pair[0]["serial"]
    ):
        count, size = count + max(entry["files"], 1), size + entry["bytes"]
        if count > MOST_FILES or size > plan.outline.keep_gb * 1e9:
            shelf.drop(entry, keep)
            entry["files"] = entry["bytes"] = 0
            dropped += 1
    return dropped, sum(entry["files"] for entry, _ in entries), sum(entry["bytes"] for entry, _ in entries)
