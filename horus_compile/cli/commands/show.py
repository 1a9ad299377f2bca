"""`horus show`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import unit_title
from horus_compile.api.figures import duration, some_of
from horus_compile.cli.json_answers import answering, json_option, print_json
from horus_compile.cli.options import may_take_document
from horus_compile.cli.styles import bold, dim, painted, show, spelled, table, use_cells
from horus_compile.runtime.disk.failure import printable


@click.command("show")
@may_take_document("UNIT", most=1, least=1)
@json_option
def command(document: Document, names: tuple[str, ...], as_json: bool) -> None:
    """Show one unit: its state, what it used, its inputs and outputs, and its command ready to paste.

    A UNIT is a task, a slot such as 'dock[aspirin]', or a round such as 'refine#2'.
    """
    from horus_compile.api.history.show import show_unit

    with answering(as_json):
        unit = show_unit(document, names[0])
    print_json(unit) if as_json else show(_lines(unit))


def _lines(unit: dict[str, Any]) -> Iterator[str]:
    why = unit["error"] if unit["state"] == "failed" else "" if unit["state"] == "complete" else unit["reason"]
    first, *more = map(printable, (why or "").split("\n"))
    title = bold(unit_title(unit["id"], unit["slot"], unit["item"]))
    yield ": ".join(filter(None, [title, painted(unit["state"]), first]))
    yield from more
    if unit["outdated"]:
        yield printable(f"{unit['outdated']} has changed since it was compiled; this is as it was then")
    if unit["run"] and unit["state"] != "complete":
        yield dim("Its columns, inputs and command are those that it would take now. Its last run may have had others.")
    used = {name: unit[name] for name in ("seconds", "peak_memory_mb") if unit[name] is not None}
    time, memory, _ = use_cells(used, unit["asked"]) if "seconds" in used else ("", "", "")
    cores = f", with {unit['asked']['cpus']} cores asked for" if "cpus" in unit["asked"] else ""
    last_run = {
        "run": unit["run"],
        "host": unit["host"],
        "attempts": unit["attempts"],
        "time": time,
        "CPU time": unit["cpu_seconds"] is not None and duration(unit["cpu_seconds"]) + cores,
        "peak memory": memory,
        "log": unit["log"],
    }
    sections = {
        "Last run": [[name, str(fact)] for name, fact in last_run.items() if fact],
        "Columns": list(map(list, unit["columns"].items())),
        "Inputs": list(map(_row, unit["inputs"])),
        "Outputs": list(map(_row, unit["outputs"])),
    }
    for heading, rows in sections.items():
        if rows:
            yield from ("", bold(heading), *table([list(map(printable, row)) for row in rows]))
    inside = f" (it runs in its {printable(unit['environment'])} environment)" if unit["environment"] else ""
    yield from ("", bold("Command") + dim(inside))
    if unit["command"]:
        yield from ("\t".join(map(printable, line.split("\t"))) for line in unit["command"].split("\n"))
    elif unit["calls"]:
        yield printable(f"  It calls {unit['calls']}; `horus debug` makes that call.")
    else:
        yield printable(f"  It cannot be told yet: {unit['no_command']}")


def _row(read: dict[str, Any]) -> list[str]:
    value = [] if read["value"] is None else [spelled(read["value"])]
    missing = [f"(not there: {some_of(read['missing'])})" if read["missing"] != read["paths"] else "(not there)"]
    return [read["name"], "  ".join(filter(None, [*value, some_of(read["paths"]), *missing * bool(read["missing"])]))]
