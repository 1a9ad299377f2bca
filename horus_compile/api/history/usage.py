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
    largest = dict.fromkeys([*MEASURES, "cores"], -1.0)
    for record in records:
        if record.get("seconds"):
            for name in MEASURES:
                if record.get(name, -1) > largest[name]:
                    largest[name] = record[name]
            if "cpu_seconds" in record:
                largest["cores"] = max(largest["cores"], round(record["cpu_seconds"] / record["seconds"], 2))
    return {name: value for name, value in largest.items() if value >= 0}


def asked_for(task: Task) -> dict[str, Any]:
    return {name: value for name in ASKED if (value := getattr(task.resources, name))}
