"""`horus status`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import unit_noun, unit_title
from horus_compile.api.figures import count_list, counted, duration, size
from horus_compile.cli.json_answers import answering, json_option, print_json
from horus_compile.cli.options import may_take_document
from horus_compile.cli.styles import bold, dim, logs_hint, painted, show, table, use_cells, width_of
from horus_compile.runtime.disk.failure import printable

if TYPE_CHECKING:
    from horus_compile.api.history.status import Status, TaskStatus, Timing

MOST_LISTED = 10


@click.command("status")
@may_take_document()
@json_option
def command(document: Document, as_json: bool) -> None:
    """Show where a workflow stands, also during a run: its tasks, failures and slowest units."""
    from horus_compile.api.history.status import workflow_status

    with answering(as_json):
        status = workflow_status(document)
    if as_json:
        print_json(status.as_json())
    else:
        show(_lines(status, document.path))


def _lines(status: Status, document: str) -> Iterator[str]:
    yield f"{bold(printable(status.plan.document))}: {_last_run(status)}"
    if status.outdated:
        yield printable(f"{status.outdated} has changed since it was compiled; `horus plan` takes that into account")
    if status.chore:
        yield status.chore
    yield from map(printable, status.notes)
    yield ""
    width = width_of(task.id for task in status.tasks)
    room = max(8, width_of(task.state for task in status.tasks))
    for task in status.tasks:
        yield f"  {printable(task.id):{width}}  {painted(task.state, room)}  {_detail(status, task)}".rstrip()
    yield from _timings("Running", sorted(status.running, reverse=True)[:MOST_LISTED])
    if failures := status.failures:
        yield from ("", bold("Failed") + dim(f" ({logs_hint(document)})"))
        width = width_of(unit.title for unit in failures[:MOST_LISTED])
        for unit in failures[:MOST_LISTED]:
            yield f"  {unit.title:{width}}  " + printable(unit.error.partition("\n")[0])
        if len(failures) > MOST_LISTED:
            yield dim(f"  and {len(failures) - MOST_LISTED:,} more")
    yield from _timings("Slowest", status.slowest)
    if used := [[printable(task.id), *use_cells(task.largest, task.asked)] for task in status.tasks if task.largest]:
        yield from ("", bold("Largest use") + dim(" by one unit, and what the task asked for"))
        heading, *rows = table([["", "time", "memory", "cores"], *used])
        yield from (dim(heading), *rows)
    if status.kept_files:
        held = f"{counted(status.kept_files, 'file')}, {size(status.kept_bytes)}"
        yield from ("", f"{bold('Kept results')}: {held}" + dim(" (`horus clean --kept` deletes them)"))
    if status.attic_files:
        held = f"{counted(status.attic_files, 'file')}, {size(status.attic_bytes)}"
        where = printable(status.plan.shown(status.plan.layout.attic))
        yield from ("", f"{bold('Attic')}: {held} in {where}" + dim(" (`horus clean --attic` empties it)"))


def _last_run(status: Status) -> str:
    progress = status.last_run
    if progress is None:
        return status.state
    limit = progress.run.choices.limit
    partial = "" if limit is None else f"; partial: limited to {counted(limit, 'item')}"
    if where := progress.run.choices.where:
        partial += printable("; only where " + ", ".join(f"{name}={'|'.join(texts)}" for name, texts in where.items()))
    if status.state == "running":
        return f"{painted('running')} for {duration(progress.seconds)}{partial}"
    ago = duration(max(status.now - progress.latest, 1))
    was = "was " * (status.state in ("killed", "interrupted"))
    return f"the last run {was}{painted(status.state)} {ago} ago, after {duration(progress.seconds)}{partial}"


def _detail(status: Status, task: TaskStatus) -> str:
    if task.slots is None:
        return "" if task.state in ("complete", "failed") else printable(task.reason)
    total = counted(sum(task.slots.values()), unit_noun(status.plan, task.id))
    if task.slots.keys() <= {"complete"}:
        return total + ("" if task.state in ("complete", "running") else f" complete, but {task.reason}")
    others = count_list(*((count, state) for state, count in sorted(task.slots.items()) if state != "complete"))
    left = f", {duration(max(task.seconds_left, 1))} left" if task.seconds_left else ""
    return f"{task.slots.get('complete', 0):,} of {total} complete, {others}{left}"


def _timings(heading: str, timings: list[Timing]) -> Iterator[str]:
    titles = [unit_title(timing.id, timing.slot, timing.item) for timing in timings]
    yield from ("", bold(heading)) if timings else ()
    for title, timing in zip(titles, timings, strict=True):
        yield f"  {title:{width_of(titles)}}  {duration(timing.seconds)}"
