"""Removing what runs wrote, and nothing else."""

from __future__ import annotations

import os
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import several, tasks_named
from horus_compile.api.history.last_plan import present_plan
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import Refusal
from horus_compile.runtime.disk.names import digest_of
from horus_compile.runtime.engines.leader import outlast_previous_run
from horus_compile.runtime.engines.turns import alone
from horus_compile.runtime.outputs.attic import Attic
from horus_compile.runtime.outputs.chains import with_inner_chains
from horus_compile.runtime.outputs.kept import shelves
from horus_compile.runtime.outputs.map_folder import folders_of
from horus_compile.runtime.outputs.output import ONLY_COPY
from horus_compile.runtime.outputs.owned import read_ledger
from horus_compile.runtime.outputs.places import Places
from horus_compile.runtime.outputs.results import Results
from horus_compile.runtime.outputs.scratch import scratch_root
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.claims import CLAIM, Claims
from horus_compile.runtime.state.locks import is_running
from horus_compile.runtime.state.plan import Plan
from horus_compile.runtime.state.records import SETTLED, Records
from horus_compile.runtime.state.run import Run
from horus_compile.runtime.steps.task_unit import TaskUnit

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from horus_compile.api.documents.document import PathLike
    from horus_compile.ir import Task
    from horus_compile.runtime.outputs.kept import Shelf
    from horus_compile.runtime.state.records import Record


class Cleaning:
    """What was removed, or with `dry_run` would be. Paths start at the document's folder."""

    def __init__(self, plan: Plan, attic: Attic | None) -> None:
        self.plan, self.attic, self.dry_run = plan, attic, attic is None
        self.removed: dict[str, int] = {}  # each file, with its size
        self.kept: dict[str, str] = {}  # each path that is not as a run wrote it, with why
        self.forgotten = 0  # units that will run again

    def _delete(self, path: str) -> None:
        if os.path.isdir(path) and not os.path.islink(path):
            self._prune(path)
            return
        self.removed[self.plan.shown(path)] = os.lstat(path).st_size
        if not self.dry_run:
            os.unlink(path)

    def _keep(self, path: str, why: str) -> None:
        if why == ONLY_COPY and self.attic:
            self.attic.take(path, why)
        else:
            self.kept[self.plan.shown(path)] = why

    def _prune(self, folder: str) -> None:
        if not self.dry_run:
            files.remove_if_empty(folder)

    def _discard(self, *paths: str) -> None:
        """Remove state of our own, which is neither listed nor counted."""
        if not self.dry_run:
            for path in paths:
                files.remove(path)

    def clean_tasks(self, tasks: list[Task]) -> None:
        """Files go before records, so that a kill in between leaves tasks that are plainly stale."""
        staying: dict[str, dict[str, Record]] = {}
        for task in reversed(tasks):  # inner outputs before the folders that hold them, as a rule
            places = Places(self.plan, with_inner_chains(self.plan, task))
            results = Results(places, self.plan.records(task))
            records = results.records.load()
            self.forgotten += sum(record["state"] != "cleaned" for record in records.values())
            if self.attic:
                for record in records.values():
                    results.discard_scratch(record, self.attic)
            if task.map or task.loop:
                records = self._clean_slots(places, records)
            elif records:
                TaskUnit(places).remove(records.get(""), self._keep, self._delete)
            if task.outputs:
                self.empty(results.shelf)
            staying[task.id] = records
            self.plan.unload_digests(task)
        if self.dry_run:
            return
        for task in tasks:
            keeps = task.map or task.loop or self._keeps_any(port.path for port in task.outputs)
            self._forget(task, staying[task.id] if keeps else {})

    def empty(self, shelf: Shelf) -> None:
        for entry in list(shelf.each()):
            for stored in entry["roots"].values():
                for number, size in enumerate(files.sizes_in(self.plan.path(stored))):
                    self.removed[f"{stored}/{number}" if number else stored] = size
            if self.attic:
                shelf.drop(entry, self.attic.take)
        if self.attic:
            shelf.index.close()
            for name in files.names_in(shelf.folder):
                if name.endswith((".journal", SETTLED)):
                    files.remove(f"{shelf.folder}/{name}")
            self._prune(shelf.folder)

    def clean_typed(self, names: list[str]) -> None:
        """Remove the records of typed tasks, which hold their outputs."""
        from horus_compile.runtime.typed_steps.pipeline import TypedPipeline

        plan = self.plan
        for folder in map(plan.layout.units, names):
            self.forgotten += len(Records(folder).load())
            self._discard(f"{folder}/whole", f"{folder}/{SETTLED}", folder)
        pipelines = [TypedPipeline(plan, last, Choices()) for last in plan.rules_of(names)]
        plan.layout.elsewhere = {}  # another document's records are not this one's to clean
        for task in (task for pipeline in pipelines for name, task in pipeline.tasks.items() if name in names):
            self.empty(task.shelf)
        if set(names) >= set(plan.own_tasks):
            self._discard(plan.layout.units(plan.outline.tasks[-1]), plan.layout.correlation_id)

    def _keeps_any(self, outputs: Iterable[str]) -> bool:
        tops = tuple(f"{self.plan.shown(self.plan.path(output))}/" for output in outputs)
        return any(f"{path}/".startswith(tops) for path in self.kept)

    def _clean_slots(self, places: Places, records: dict[str, Record]) -> dict[str, Record]:
        """Returns the records of the slots or rounds in which something stays."""
        task, staying = places.task, {}
        folders = [] if task.loop else folders_of(places)
        for folder in folders:
            if not folder.port.follows:
                folder.take_back(self._keep, self._delete)
        for port in task.outputs:
            self.plan.digests(task.loop.folder if task.loop else port.path).load()
        for slot, record in records.items():
            before = len(self.kept)
            places.clear(record.get("places", ()), record, self._keep, self._delete)
            if len(self.kept) > before:
                staying[slot] = record
            if not self.dry_run:
                for folder in folders:
                    folder.prune_above(slot)
        if os.path.isdir(self.plan.layout.units(task.id)):
            for path in [self.plan.path(task.loop.folder)] if task.loop else [folder.path for folder in folders]:
                self._prune(path)
        return staying

    def _forget(self, task: Task, staying: dict[str, Record]) -> None:
        """What stays needs its record: the next run then moves it to the attic, and does not write over it."""
        folder = self.plan.layout.units(task.id)
        if staying:
            for record in staying.values():
                if record["state"] != "started":  # a start note tells what a killed body left
                    record["state"] = "cleaned"
            Records(folder).settle(staying)
            self._discard(*(f"{folder}/{name}" for name in set(files.names_in(folder)) - {SETTLED, CLAIM}))
        else:
            # The settled records go first: alone, they could pass for the newest.
            self._discard(f"{folder}/{SETTLED}", folder)
        self._discard(scratch_root(self.plan, task), self.plan.layout.items(task.id), self.plan.layout.proof(task.id))

    def clean_owned(self) -> None:
        """Root values, the items of lists, and a typed workflow's result."""
        ledgers, tasks = self.plan.layout.owned, map(self.plan.task, self.plan.outline.tasks)
        # A value that the document no longer gives may have become the user's input.
        inputs = {port.path for task in tasks for port in task.inputs}
        inputs -= {port.path for port in self.plan.outline.values}
        for name in files.names_in(ledgers):
            for written, digests in read_ledger(f"{ledgers}/{name}").items():
                path = self.plan.path(written)
                if written in inputs:
                    continue
                if os.path.isfile(path) and not os.path.islink(path) and digest_of(files.read(path) or b"") in digests:
                    self._delete(path)
                    if os.path.dirname(path).endswith((".items", "/horus-out")):
                        self._prune(os.path.dirname(path))
                elif os.path.lexists(path):
                    self._keep(path, "edited since it was written")
        self._discard(ledgers)

    def clean_history(self) -> None:
        layout = self.plan.layout
        self._discard(layout.runs, layout.failures, layout.typed_scratch, layout.trials)
        if not self.dry_run:
            for folder, _, _ in os.walk(self.plan.path("horus-out"), topdown=False):
                self._prune(folder)


@contextmanager
def _alone(plan: Plan, dry_run: bool, tasks: Sequence[str] = ()) -> Iterator[Attic | None]:
    """Keep out other runs, and what a killed one left. A dry run has no attic."""
    if dry_run:
        yield None
        return
    with alone(plan, tasks, outlast_previous_run), TemporaryDirectory() as notes:
        yield Attic(Run.aside(plan, Choices(), notes))


def _with_chains(plan: Plan, names: Iterable[str]) -> list[Task]:
    """Tasks that change one path in place answer for it together."""
    chosen = set(names)
    waiting = list(chosen)
    while waiting:
        for port in plan.task(waiting.pop()).outputs:
            others = {*port.followers, *filter(None, [port.follows])} - chosen
            chosen |= others
            waiting += others
    return [plan.task(name) for name in plan.outline.tasks if name in chosen]


def clean_workflow(document: Document | PathLike, tasks: Sequence[str] = (), dry_run: bool = False) -> Cleaning:
    """Remove the files that are exactly as these tasks, or all, wrote them. Whatever else is there stays in place."""
    plan = present_plan(Document.of(document))
    names = [task for name in several(tasks) for task in tasks_named(plan, name)]
    if not os.path.isdir(plan.layout.home):
        return Cleaning(plan, None)
    with _alone(plan, dry_run, names or plan.outline.tasks) as attic:
        cleaning = Cleaning(plan, attic)
        Claims(plan)  # which finds the records that lie under another name or document
        if not names or plan.outline.result:  # a result stands only while all tasks are complete
            cleaning.clean_owned()
        if plan.outline.result:
            cleaning.clean_typed(names or plan.own_tasks)
        else:
            cleaning.clean_tasks(_with_chains(plan, names or plan.own_tasks))
        if not names:
            cleaning.clean_history()
    return cleaning


def empty_kept(document: Document | PathLike, dry_run: bool = False) -> tuple[int, int]:
    """Delete the kept results of the document's folder. Returns how many files they held, and their bytes."""
    plan = present_plan(Document.of(document))
    if not os.path.isdir(plan.layout.kept):
        return 0, 0
    with _alone(plan, dry_run) as attic:
        if attic and (busy := [other.document for other in plan.layout.others() if is_running(Plan(other.state))]):
            raise Refusal(f"a run of {busy[0]} is in progress, and shares the kept results; wait for it to end")
        cleaning = Cleaning(plan, attic)
        for shelf in shelves(plan):
            cleaning.empty(shelf)
    return len(cleaning.removed), sum(cleaning.removed.values())


def empty_attic(document: Document | PathLike, dry_run: bool = False) -> tuple[int, int]:
    """Returns how many files it held, and their bytes."""
    document = Document.of(document)
    plan = Plan(document.state)
    if not os.path.isdir(plan.state):
        os.stat(document.path)  # a misspelt name is an error
        return 0, 0
    with _alone(plan, dry_run):
        sizes = files.sizes_in(os.path.realpath(plan.layout.attic))
        if not dry_run:
            files.remove(attic := plan.layout.attic)
            if os.path.lexists(attic):
                raise Refusal(f"part of {plan.shown(attic)} could not be removed; look at its permissions")
    return len(sizes), sum(sizes)
