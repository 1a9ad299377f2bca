"""Whose records are whose. A project owns its outputs, so a task's records go with the paths that it writes.

Each folder of records holds a claim that lists those paths. A task takes the folder that claims its paths, under
whichever name or document it lies. A folder that claims only some of them, or paths around them, is its rival.
"""

from __future__ import annotations

import json
import os

from ..disk import files
from ..disk.json_lines import encode
from ..disk.names import digest_of, task_file
from ..disk.path_sets import ANY, PathSet
from .records import Records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator
    from typing import TypedDict

    from horus_compile.ir import Task

    from .plan import Plan, Rival

    class Claim(TypedDict):
        task: str
        kind: str  # `task`, `map` or `loop`
        paths: list[str]
        turn: int  # how many tasks write there before it


CLAIM = "claim.json"


def paths_of(task: Task) -> list[str]:
    """Where a task writes, with ANY for what an item fills in."""
    if task.loop:
        return [task.loop.folder]
    spelled = ("".join(part if isinstance(part, str) else ANY for part in port.pattern) for port in task.outputs)
    return sorted(pattern or port.path for pattern, port in zip(spelled, task.outputs, strict=True))


def claim_of(plan: Plan, task: Task) -> Claim:
    turn, earlier = 0, task
    while before := next((port.follows for port in earlier.outputs if port.follows), None):
        turn, earlier = turn + 1, plan.task(before)
    return {
        "task": task.id,
        "kind": "loop" if task.loop else "map" if task.map else "task",
        "paths": paths_of(task),
        "turn": turn,
    }


def key_of(claim: Claim) -> str:
    return digest_of(encode([claim["kind"], claim["paths"], claim["turn"]]))[:16]


def _stored_claim(folder: str) -> Claim | None:
    try:
        claim = json.loads(files.read(f"{folder}/{CLAIM}") or b"")
    except (ValueError, OSError):
        return None
    return claim if isinstance(claim, dict) and claim.keys() == {"task", "kind", "paths", "turn"} else None  # type: ignore[return-value]


def claim_in(folder: str) -> Claim | None:
    """Format 1 has no claims, but a plain task's record lists its paths."""
    if claim := _stored_claim(folder):
        return claim
    try:
        record = next(Records(folder).each(), None)
    except OSError:  # another user's typed records
        return None
    if not record or record["slot"] or not record.get("places"):
        return None
    return {"task": os.path.basename(folder), "kind": "task", "paths": sorted(record["places"]), "turn": 0}


class Claims:
    """Finds each task's records, and tells the plan's layout where they lie. Only `settle` writes."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.layout = plan, plan.layout
        self.layout.elsewhere = {}
        tasks = [task for task in map(plan.task, plan.outline.tasks) if task.outputs and task.body.kind != "typed"]
        self.claims = {task.id: claim_of(plan, task) for task in tasks}
        self.unclaimed: list[str] = []  # tasks whose own folders lack the right claim
        self.spare: dict[str, Claim] = {}  # the folders that are no task's
        homeless = [name for name in self.claims if not self._is_at_home(name)]
        taken = {self.layout.units(name) for name in set(plan.outline.tasks).difference(homeless)}
        self.spare = {
            folder: claim for folder in self._folders() if folder not in taken and (claim := claim_in(folder))
        }
        by_key = {key_of(claim): folder for folder, claim in self.spare.items()}
        for name in homeless:
            if folder := by_key.get(key_of(self.claims[name])):
                self.layout.elsewhere[name] = folder
                del self.spare[folder]
            elif os.path.exists(self.layout.units(name)):
                self.layout.elsewhere[name] = f"{self.layout.parked}/none"
        plan.rivals = self._rivals()

    def _is_at_home(self, task_id: str) -> bool:
        folder, wanted = self.layout.units(task_id), self.claims[task_id]
        claim = _stored_claim(folder)
        if claim == wanted or not os.path.isdir(folder):
            return claim is not None
        if claim is None and (former := claim_in(folder)) and not set(former["paths"]) & set(wanted["paths"]):
            return False
        if claim and (claim["kind"], claim["paths"]) != (wanted["kind"], wanted["paths"]):
            return False
        self.unclaimed.append(task_id)
        return True

    def _folders(self) -> Iterator[str]:
        for layout in (*self.layout.others(), self.layout):
            for top in (layout.given_up, layout.parked, layout.all_units):
                try:
                    yield from (f"{top}/{name}" for name in files.names_in(top) if name[0] != ".")
                except PermissionError:
                    continue

    def _rivals(self) -> dict[str, list[Rival]]:
        spare, paths = list(self.spare.items()), PathSet()
        for number, (_, claim) in enumerate(spare):
            for path in claim["paths"]:
                paths.add(self.plan.path(path), number)
        rivals = {}
        if spare:
            for name, claim in self.claims.items():
                if numbers := {number for path in claim["paths"] for number in paths.overlapping(self.plan.path(path))}:
                    rivals[name] = [spare[number] for number in sorted(numbers)]
        return rivals

    def _is_abandoned(self, folder: str) -> bool:
        """Whether a folder lies with this document, or with one that is gone."""
        document = os.path.basename(os.path.dirname(os.path.dirname(folder)))
        return document == self.plan.document or not os.path.exists(self.plan.path(document))

    @property
    def unsettled(self) -> bool:
        found = (folder for folder in self.layout.elsewhere.values() if os.path.isdir(folder))
        return bool(self.unclaimed) or any(map(self._is_abandoned, found))

    def settle(self, todo: Collection[str]) -> None:
        """Bring records home. Those that another document holds stay there while their task has nothing to do."""
        layout, elsewhere = self.layout, self.layout.elsewhere
        homes = {name: f"{layout.all_units}/{task_file(name)}" for name in self.claims}
        coming = [name for name, folder in elsewhere.items() if name in todo or self._is_abandoned(folder)]
        for name in coming:  # first out of the way, since two tasks may have swapped their names
            if os.path.isdir(home := homes[name]):
                os.renames(home, parked := f"{layout.parked}/{task_file(name)[:40]}-{os.urandom(4).hex()}")
                elsewhere |= {other: parked for other, folder in elsewhere.items() if folder == home}
                if home in self.spare:
                    self.spare[parked] = self.spare.pop(home)
        for name in coming:
            if os.path.isdir(folder := elsewhere.pop(name)):
                files.move(folder, homes[name])
        for name, claim in self.claims.items():
            there = name in todo or ((name in coming or name in self.unclaimed) and os.path.isdir(homes[name]))
            if there and _stored_claim(homes[name]) != claim:
                files.replace(f"{homes[name]}/{CLAIM}", encode(claim).encode())
        self.unclaimed, self.plan.rivals = [], self._rivals()
