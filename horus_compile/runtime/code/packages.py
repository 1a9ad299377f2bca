"""The versions of the packages with which a task ran, and which of them have changed since."""

from __future__ import annotations

import json
import time

from ..disk import files
from ..state.records import Records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Versions = dict[str, str]


def package_parts(versions: Versions) -> dict[str, str]:
    return {f"package {name}": version for name, version in versions.items()}


def _history(units: str) -> list[tuple[int, Versions]]:
    """Each set of versions, with the time from which it held. A record's serial tells which was its own."""
    try:
        return [(int(since), dict(versions)) for since, versions in json.loads(files.read(_file(units)) or b"[]")]
    except (ValueError, TypeError):
        return []


def _file(units: str) -> str:
    return f"{units}/packages.json"


def note_versions(units: str, versions: Versions) -> None:
    """Before bodies run. `units` is the folder of the task's records."""
    history = _history(units)
    if versions != (history[-1][1] if history else {}):
        files.replace(_file(units), json.dumps([*history, (time.time_ns() // 1000, versions)]).encode())


def versions_at(units: str, serials: list[int]) -> dict[str, list[str]]:
    """Each package, with its versions when the records with these serials were written."""
    history, found = _history(units), dict[str, dict[str, None]]()
    # A typed task's own serial only counts its runs. That gives the era -1, which is rightly the last.
    eras = {sum(since <= serial for since, _ in history) - 1 for serial in serials} if history else set()
    for era in sorted(eras):
        for name, version in history[era][1].items():
            found.setdefault(name, {})[version] = None
    return {name: list(versions) for name, versions in found.items()}


def changed_versions(units: str, task_id: str, installed: Callable[[], Versions]) -> list[str]:
    """A line for each package of which a complete unit had another version."""
    if not (history := _history(units)):
        return []
    now = installed()
    if all(now.get(name, then) == then for _, had in history for name, then in had.items()):
        return []  # without reading the records
    serials = [record["serial"] for record in Records(units).each() if record["state"] == "complete"]
    return [
        f"package `{name}` is now {now[name]}, and was {then} when `{task_id}` ran"
        for name, versions in versions_at(units, serials).items()
        for then in versions
        if now.get(name, then) != then
    ]
