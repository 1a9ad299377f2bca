"""`horus why`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

from horus_compile.api.documents.document import Document
from horus_compile.api.figures import count_list, some_of
from horus_compile.cli.json_answers import answering, json_option, print_json
from horus_compile.cli.options import reading_options
from horus_compile.cli.styles import bold, dim, painted, show, spelled, table
from horus_compile.runtime.disk.failure import printable


@click.command("why")
@click.argument("words", metavar="[DOCUMENT] FILE", nargs=-1, required=True)
@reading_options
@json_option
def command(words: tuple[str, ...], input: str | None, settings: dict[str, str], as_json: bool) -> None:
    """Show which unit made a file, whether it is current, and what it came from. The status is 1 if no unit made it."""
    from horus_compile.api.history.last_plan import document_here
    from horus_compile.api.history.why import trace_file

    if len(words) > 2:
        raise click.UsageError(f"Got unexpected extra argument ({words[2]})")
    with answering(as_json):
        named = words[0] if len(words) == 2 else document_here() if input or settings else None
        trace = trace_file(words[-1], named and Document(named, input, settings))
    print_json(trace) if as_json else show(_lines(trace))
    sys.exit(not trace["made_by"])


def _lines(trace: dict[str, Any]) -> Iterator[str]:
    path = bold(printable(trace["path"]))
    if not trace["made_by"]:
        yield f"{path} was made by no unit that has a record: it is raw data, or a file of your own"
        return
    yield f"{path} was made by " + printable(f"{some_of(trace['made_by'])} of {trace['document']}")
    yield "It is current." if trace["current"] else printable(f"It is not current: {trace['reason']}.")
    for step in trace["steps"]:
        rows = [[printable(read["name"]), _origin(read)] for read in step["inputs"]]
        packages = ", ".join(f"{name} {' or '.join(versions)}" for name, versions in step["packages"].items())
        yield from ("", _heading(step["task"], step["units"]))
        if rows and any(unit["state"] != "complete" for unit in step["units"]):
            yield dim("  These are the inputs that it would take now. Its last run may have had others.")
        yield from table(rows + [["packages", printable(packages)]] * bool(packages))


def _heading(task: str, units: list[dict[str, Any]]) -> str:
    if len(units) != 1:
        states = count_list(*((count, state) for state, count in Counter(unit["state"] for unit in units).items()))
        return f"{bold(printable(task))}: {states} " + dim(printable(f"({some_of([unit['id'] for unit in units])})"))
    (unit,) = units
    ran = f"; run {unit['run']}" * bool(unit["run"]) + f" on {unit['host']}" * bool(unit["host"])
    why = "" if unit["state"] in ("complete", "failed") else f" ({unit['reason']})"
    return f"{bold(printable(unit['id']))}: {painted(unit['state'])}{printable(why)}{dim(printable(ran))}"


def _origin(read: dict[str, Any]) -> str:
    what = some_of(list(map(spelled, read["values"]))) if read["values"] else some_of(read["paths"])
    origins = [f"from {', '.join(read['from'])}"] * bool(read["from"]) + ["raw"] * bool(read["raw"])
    return f"{printable(what)}  {dim(printable(', and '.join(origins)))}".strip() if origins else printable(what)
