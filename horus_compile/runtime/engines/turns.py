"""Keeping apart the runs of a folder's documents, where they would write the same paths."""

from __future__ import annotations

import fcntl
import json
import os
from contextlib import contextmanager

from ..disk import files
from ..disk.failure import Refusal
from ..disk.path_sets import PathSet
from ..items.values import file_bytes
from ..state.claims import paths_of
from ..state.locks import is_running, lead
from ..state.plan import Plan
from ..state.run import Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator


@contextmanager
def turn(plan: Plan) -> Iterator[None]:
    """Held while a run begins, until the others can see what it writes."""
    descriptor = files.create(plan.layout.turns, os.O_RDWR)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def paths_in_use(plan: Plan, needed: Collection[str], todo: Collection[str]) -> dict[str, list[str]]:
    """What a run `writes`, and what else it `relies` on staying as it is."""
    paths = {name: [path for path in paths_of(plan.task(name)) if path] for name in needed}
    if plan.outline.result:
        paths[plan.outline.result] = [f"{plan.outline.work}/horus-out/result.json"]
    values = plan.outline.values
    changing = [port.path for port in values if files.read(plan.path(port.path)) != file_bytes(port)]
    return {
        "writes": [*changing, *(path for name in todo for path in paths.get(name, ()))],
        "relies": [
            *(port.path for port in values),
            *(path for name in set(needed).difference(todo) for path in paths[name]),
        ],
    }


def rivals_in_flight(plan: Plan, ours: dict[str, list[str]]) -> Iterator[Plan]:
    """The other documents whose killed runs were at the same paths. Raises Refusal if one is there now."""
    for layout in plan.layout.others():
        other = Plan(layout.state)
        run = Run.latest(other)
        if not run or run.flagged("over"):
            continue
        theirs, paths = json.loads(files.read(run.layout.paths) or b"{}"), PathSet()
        for owner, kind in enumerate(("relies", "writes")):
            for path in theirs.get(kind, ()):
                paths.add(plan.path(path), owner)
        shared = [path for path in ours["writes"] if paths.overlapping(plan.path(path))]
        shared += [path for path in ours["relies"] if 1 in paths.overlapping(plan.path(path))]
        if shared and is_running(other):
            where = shared[0].replace("\0", "*")
            raise Refusal(
                f"a run of {other.document} is in progress, and also uses {where}; wait for it to end, or stop it"
            )
        if shared:
            yield other


@contextmanager
def alone(plan: Plan, todo: Collection[str], outlast: Callable[[Plan], None]) -> Iterator[None]:
    """For a command that changes results outside a run. It keeps runs out, and outlasts what killed ones have left."""
    lock = lead(plan)
    try:
        outlast(plan)
        with turn(plan):
            for other in rivals_in_flight(plan, paths_in_use(plan, todo, todo)):
                outlast(other)
            yield
    finally:
        lock.release()
