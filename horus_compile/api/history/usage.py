"""What a task's units used, and what it asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from horus_compile.ir import Task

MEASURES = ("seconds", "cpu_seconds", "peak_memory_mb", "attempts")
USAGE = (*MEASURES, "host")  # fields of a record
ASKED = ("cpus", "memory_gb", "walltime", "later_memory_gb", "later_walltime")


def largest_use(records: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    """The largest of each measure that any unit recorded, a failed one too. `cores` is CPU time over wall time."""
    timed = [record for record in records if record.get("seconds")]
    columns = {name: [record[name] for record in timed if name in record] for name in MEASURES}
    columns["cores"] = [round(r["cpu_seconds"] / r["seconds"], 2) for r in timed if "cpu_seconds" in r]
    return {name: max(values) for name, values in columns.items() if values}


def asked_for(task: Task) -> dict[str, Any]:
    return {name: value for name in ASKED if (value := getattr(task.resources, name))}
