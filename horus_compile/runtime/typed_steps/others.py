"""The typed results of a folder's other documents, which a renamed or copied document starts from."""

from __future__ import annotations

import json
import os
from functools import lru_cache

from ..disk import files
from ..disk.names import task_file
from ..state.records import Records
from .records import data_of, own_records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..state.layout import Layout
    from ..state.plan import Plan


@lru_cache(maxsize=1)
def others_of(plan: Plan) -> list[Layout]:
    """The folder's other documents whose records we may read."""
    return [other for other in plan.layout.others() if os.access(other.all_units, os.R_OK)]


def lenders(plan: Plan) -> dict[str, Layout]:
    """For each task of a document that never ran, the document that has the latest records of the same class."""
    return {} if os.path.isdir(plan.layout.all_units) or not others_of(plan) else _lenders(plan)


@lru_cache(maxsize=1)
def _lenders(plan: Plan) -> dict[str, Layout]:
    found = {}
    for last in plan.rules_of(plan.own_tasks):
        for node in json.loads(plan.read(f"typed/{last.file}.json") or b'{"nodes":[]}')["nodes"]:
            ages = {}
            for other in others_of(plan):
                own = next(own_records(other.units(node["name"]), node["mapped"]).each(), None)
                if own and own["parts"].get("task") == node["parts"]["task"]:
                    ages[other] = own.get("run", "")
            if ages:
                found[node["name"]] = max(ages, key=ages.__getitem__)
    return found


def take_over(plan: Plan) -> None:
    """Copies the lenders' records to this document. A lender that was renamed to it gives them up."""
    from shutil import copy2, copytree

    def link_or_copy(source: str, target: str) -> None:
        try:  # a value's file is replaced and never edited, so two folders can share it
            (os.link if source.endswith(".pickle") else copy2)(source, target)
        except OSError:
            copy2(source, target)

    layout, found = plan.layout, lenders(plan)
    layout.elsewhere = {}
    draft = f"{layout.all_units}.draft"  # all or none, since a document with any records looks for no more
    for name, other in found.items():
        os.makedirs(draft, 0o700, exist_ok=True)
        files.remove(target := f"{draft}/{task_file(name)}")
        copytree(other.units(name), target, copy_function=link_or_copy)
        if correlation := files.read(other.correlation_id):
            files.replace(f"{draft}/{os.path.basename(other.correlation_id)}", correlation)
    if found:
        os.rename(draft, layout.all_units)
    os.makedirs(layout.all_units, 0o700, exist_ok=True)
    for other in set(found.values()):
        renamed = other.document.endswith((".yaml", ".yml", ".json")) and not os.path.exists(plan.path(other.document))
        taken = {task_file(name) for name, lender in found.items() if lender is other}
        left = set(files.names_in(other.all_units)) - taken - {task_file(plan.outline.result or "")}
        if renamed and all(name.startswith(".") for name in left):
            files.remove(other.all_units)  # so that its old name, should it come back, starts from the latest


@lru_cache(maxsize=1)
def written_by_others(plan: Plan) -> set[tuple[str, str]]:
    """The paths that the calls of other documents wrote, each with its digest."""
    folders = [f"{other.all_units}/{name}" for other in others_of(plan) for name in files.names_in(other.all_units)]
    return {
        pair for each in folders for record in Records(each).each() for pair in data_of(record).get("made", {}).items()
    }
