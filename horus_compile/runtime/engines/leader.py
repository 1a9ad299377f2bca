"""The beginning and the end of a run, done once, by whoever holds the lock."""

from __future__ import annotations

import json
import os
import time

from ..bodies.placement import end_what_went_away
from ..bodies.processes import end_processes
from ..disk import files
from ..disk.failure import printable
from ..items import values
from ..outputs.attic import Attic
from ..outputs.owned import Owned
from ..state.locks import GRACE, Lock
from ..state.pools import pool_sizes
from ..state.run import Run, tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..scan.scan import Survey
    from ..state.choices import Choices
    from ..state.plan import Plan

RUNS_KEPT = 10
FAILURES_LISTED = 20
WORTH_REMEMBERING = 16 << 20  # bytes hashed by a scan that found nothing to run
# Snakemake sets these for its jobs and Make does not. Bodies get the caller's under both.
ENGINE_VARIABLES = (
    "OMP_NUM_THREADS", "GOTO_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS", "TMPDIR", "TMP", "TEMPDIR", "TEMP",
)  # fmt: skip


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


def _value_files(plan: Plan) -> dict[str, bytes]:
    return {port.path: values.file_bytes(port) for port in plan.outline.values}


def has_chores(plan: Plan) -> bool:
    """Whether a run has work of its own even if no task is stale."""
    stale = any(files.read(plan.path(path)) != data for path, data in _value_files(plan).items())
    return stale or plan.unsaved_bytes() > WORTH_REMEMBERING


def begin(plan: Plan, run_id: str, choices: Choices, survey: Survey) -> Run:
    outlast_previous_run(plan)
    runs = f"{plan.state}/runs"
    older = sorted((f"{runs}/{name}" for name in files.names_in(runs) if name != "latest"), key=os.path.getmtime)
    for folder in older[: 1 - RUNS_KEPT]:
        files.remove(folder)
    if not os.path.exists(ignore := f"{plan.root}/.horus/.gitignore"):
        files.replace(ignore, b"*\n")
    files.remove(f"{plan.state}/failures.json")
    settings = {
        "choices": vars(choices),
        "keep_going": plan.outline.keep_going,
        "pools": pool_sizes(plan, choices, survey.todo),
        "caller": {name: os.environ.get(name) for name in ENGINE_VARIABLES},
    }
    files.replace(f"{runs}/{run_id}/todo.json", json.dumps(survey.todo).encode())
    files.replace(f"{runs}/{run_id}/run.json", json.dumps(settings).encode())
    files.replace(f"{runs}/latest", run_id.encode())
    run = Run(plan, run_id)
    run.events.emit("begin", jobs=choices.jobs)
    for task_id in survey.left_out:
        run.mark(task_id, "left out")
    if plan.outline.values:
        Owned(plan, "values", Attic(run)).write(_value_files(plan))
    if survey.todo and plan.task(survey.todo[0]).body.kind == "typed":
        from ..steps.typed_pipeline import begin_typed

        begin_typed(run, survey.todo)
    plan.save_digests()
    return run


def outlast_previous_run(plan: Plan) -> None:
    """If only its engine was killed, its jobs live on: let them record what is in flight, and end their orphans."""
    previous = Run.latest(plan)
    if previous is None:
        return
    previous.close()
    end_what_went_away(previous)
    for name in ("jobs", "bodies"):
        lock = Lock(plan, name)
        if name == "bodies" and not lock.take():
            end_processes(marker=f"/{previous.id}-")
        if not lock.take(GRACE):
            tell(f"waiting for the {name} of a killed run to end (they hold {plan.shown(lock.path)})")
            lock.take(float("inf"))
        lock.release()
    files.remove(f"{previous.folder}/queues")


def finish(run: Run, engine_succeeded: bool, interrupted: bool = False) -> bool:
    """Sum up the failures, for people and for scripts. Returns whether the run succeeded."""
    run.close()
    failures = list(run.events.read("fail")) if run.flagged("troubled") else []
    succeeded = engine_succeeded and all(failure["dropped"] for failure in failures)
    # A map fails with its slots, and they are the news.
    failures = sorted((event for event in failures if not event.get("summary")), key=lambda e: (e["task"], e["slot"]))
    if failures:
        keys = ("task", "slot", "item", "error", "log", "dropped")
        listing = [{"id": run.unit_id(e["task"], e["slot"]), **{key: e.get(key) for key in keys}} for e in failures]
        path = f"{run.plan.state}/failures.json"
        files.replace(path, json.dumps(listing, indent=1).encode() + b"\n")
        lines = [f"{len(failures):,} failed (the list is in {run.plan.shown(path)}):"]
        for entry in listing[:FAILURES_LISTED]:
            item = f" ({entry['item']})" if entry["item"] not in (None, "", entry["slot"]) else ""
            cause = str(entry["error"]).partition("\n")[0]
            lines.append(printable(f"  {entry['id']}{item}: {cause}{'; dropped' if entry['dropped'] else ''}"))
        if len(listing) > FAILURES_LISTED:
            lines.append(f"  ... and {len(listing) - FAILURES_LISTED:,} more")
        run.say("\n".join(lines))
    if run.choices.limit is not None:
        run.say(f"each map was limited to {run.choices.limit:,} of its items, so the results are partial")
    if engine_succeeded:
        files.remove(f"{run.folder}/queues")
    run.events.emit("end", outcome="interrupted" if interrupted else "succeeded" if succeeded else "failed")
    return succeeded
