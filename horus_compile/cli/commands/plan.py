"""`horus plan`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import unit_noun, unit_title
from horus_compile.api.figures import count_list, counted, duration, size
from horus_compile.cli.json_answers import answering, json_option, print_json
from horus_compile.cli.options import takes_document, takes_work
from horus_compile.cli.styles import bold, dim, painted, show, width_of
from horus_compile.runtime.disk.failure import printable

if TYPE_CHECKING:
    from horus_compile.api.runs.plan import Forecast

WORDS = {
    "run": "will run",
    "maybe": "may run",
    "restore": "restored",
    "skip": "complete",
    "left out": "left out",
    "wait": "waiting",
}
FIRST_FEW = 5


@click.command("plan")
@takes_document
@takes_work
@click.option("-v", "--verbose", is_flag=True, help="List every slot.")
@json_option
def command(document: Document, verbose: bool, as_json: bool, **work: Any) -> None:
    """Show what `horus run` would run, and why. Runs no body, and writes nothing."""
    from horus_compile.api.runs.plan import plan_workflow

    with answering(as_json):
        forecast = plan_workflow(document, **work)
    if as_json:
        print_json(forecast.as_json())
    else:
        lines = [line for task in forecast.predictions for line in _task(forecast, task, verbose)]
        show([*lines, *[""] * bool(lines), *_totals(forecast)])


def _task(forecast: Forecast, task: str, verbose: bool) -> Iterator[str]:
    prediction, part = forecast.predictions[task], unit_noun(forecast.plan, task)
    head = f"{painted(WORDS[prediction.action], 8)}  {bold(printable(task))}"
    if prediction.slots is None:
        unknown = " (its slots are not known yet)" if part == "slot" and prediction.pending else ""
        first, *rest = f"{prediction.reason}{unknown}".split("\n")
        aside = ", and its results will be set aside" * prediction.withdraws
        yield head + (printable(f": {first}{aside}") if prediction.pending or prediction.action == "wait" else "")
        yield from (f"{'':12}{printable(line)}" for line in rest)
        return
    total, counts = counted(len(prediction.slots), part), forecast.counts(task)
    pending = [slot for slot in prediction.slots if slot.action != "skip"]
    if not pending:
        yield f"{head}: {total}" + (f" complete, but {prediction.reason}" if prediction.pending else "")
    elif part == "round":
        yield f"{head}: from round {pending[0].slot}"
    else:
        more = f", and {counts['maybe']:,} more may" if counts["run"] and counts["maybe"] else ""
        if counts["restore"] and prediction.action != "restore":
            more += f", and {counts['restore']:,} will be restored"
        yield f"{head}: {counts['run'] or counts['maybe'] or counts['restore']:,} of {total}{more}"
    if prediction.leaving:
        yield f"{'':12}{counted(prediction.leaving, part)} will be set aside"
    if waiting := sum(map(bool, prediction.fates or ())):
        yield dim(f"{'':12}{counted(waiting, 'other')} not asked for, and not complete")
    listed = prediction.slots if verbose else sorted(pending, key=lambda slot: slot.action != "run")[:FIRST_FEW]
    titles = [unit_title(forecast.plan.unit_id(task, slot.slot), slot.slot, slot.label) for slot in listed]
    width = width_of(titles)
    for slot, title in zip(listed, titles, strict=True):
        doubt = "may run: " if slot.action == "maybe" else ""
        yield f"{'':12}{title:{width}}  {doubt}{printable(slot.reason)}"
    if not verbose and len(pending) > FIRST_FEW:
        reasons = Counter(slot.reason for slot in pending)
        reasons.subtract(slot.reason for slot in listed)
        common = (+reasons).most_common(3)
        why = common[0][0] if len(common) == 1 else ", ".join(f"{count:,} {reason}" for reason, count in common)
        yield dim(printable(f"{'':12}and {len(pending) - FIRST_FEW:,} more: {why}"))


def _totals(forecast: Forecast) -> Iterator[str]:
    from horus_compile.runtime.outputs.kept import kept_size
    from horus_compile.runtime.units.code_parts import changed_packages

    yield from (printable(note) for task in forecast.predictions for note in changed_packages(forecast.plan, task))
    counts = sum(map(forecast.counts, forecast.predictions), Counter[str]())
    if any(prediction.pending for prediction in forecast.predictions.values()):
        totals = count_list(*((counts[action], words) for action, words in WORDS.items()))
        yield f"{totals}." if counts["run"] or counts["maybe"] else "No body will run."
    elif forecast.chore:
        yield f"No body will run, but {forecast.chore}."
    else:
        yield "Nothing to do: all is up to date."
    if any(prediction.leaving or prediction.withdraws for prediction in forecast.predictions.values()):
        count, held = kept_size(forecast.plan)
        yield f"The kept results will grow, from {counted(count, 'file')} ({size(held)})."
    if estimate := forecast.estimate:
        least, most = (duration(max(seconds, 1)) for seconds in (estimate.seconds, estimate.longest))
        time = f"Up to {most}" if not estimate.seconds else f"About {least}" + f" to {most}" * (least != most)
        untimed = f", and {counted(len(estimate.untimed), 'task')} not timed before" * bool(estimate.untimed)
        yield f"{'Under a second' if estimate.longest < 1 else time} at -j {forecast.choices.jobs}{untimed}."
    if forecast.choices.limit is not None:
        yield f"Only the first {counted(forecast.choices.limit, 'item')}: the results would be partial."
