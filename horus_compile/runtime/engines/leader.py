"""The beginning and the end of a run, done once, by whoever holds the lock."""

from __future__ import annotations

import json
import os
import time

from ..bodies.processes import end_processes
from ..disk import files
from ..disk.failure import printable
from ..items import values
from ..outputs.attic import Attic
from ..outputs.owned import Owned
from ..state.layout import RunLayout
from ..state.locks import GRACE, Lock
from ..state.pools import pool_sizes
from ..state.run import Run, tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..scan.scan import Scan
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


def begin(plan: Plan, run_id: str, choices: Choices, scan: Scan) -> Run:
    outlast_previous_run(plan)
    runs = plan.layout.runs
    older = sorted((f"{runs}/{name}" for name in files.names_in(runs) if name != "latest"), key=os.path.getmtime)
    for folder in older[: 1 - RUNS_KEPT]:
        files.remove(folder)
    if not os.path.exists(plan.layout.gitignore):
        files.replace(plan.layout.gitignore, b"*\n")
    files.remove(plan.layout.failures)
    settings = {
        "choices": vars(choices),
        "keep_going": plan.outline.keep_going,
        "pools": pool_sizes(plan, choices, scan.todo),
        "caller": {name: os.environ.get(name) for name in ENGINE_VARIABLES},
    }
    layout = RunLayout(f"{runs}/{run_id}")
    files.replace(layout.todo, json.dumps(scan.todo).encode())
    files.replace(layout.settings, json.dumps(settings).encode())
    files.replace(plan.layout.latest_run, run_id.encode())
    run = Run(plan, run_id)
    run.events.emit("begin", jobs=choices.jobs)
    for task_id in scan.left_out:
        run.mark(task_id, "left out")
    if plan.outline.values:
        Owned(plan, "values", Attic(run)).write(_value_files(plan))
    if scan.todo and plan.outline.result:
        from ..steps.typed_pipeline import TypedPipeline

        # A run that fails or is killed must leave no result.
        TypedPipeline(plan, plan.task(plan.outline.result), choices).result.clear(run)
    plan.save_digests()
    return run


def outlast_previous_run(plan: Plan) -> None:
    """Let the jobs of a killed engine record what is in flight, and end the processes that they left."""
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
    files.remove(previous.layout.queues)


def end_what_went_away(run: Run) -> None:
    """End the containers and SLURM jobs that a stopped run left behind."""
    if files.names_in(run.layout.containers):
        from ..bodies.containers import end_containers

        end_containers(run)
    if files.names_in(run.layout.slurm):
        from .slurm import Cluster

        Cluster(run).cancel_all()


def finish(run: Run, engine_succeeded: bool, interrupted: bool = False) -> bool:
    """Sum up the failures, for people and for scripts. Returns whether the run succeeded."""
    run.close()
    failures = list(run.events.read("fail")) if run.flagged("troubled") else []
    succeeded = engine_succeeded and all(failure["dropped"] for failure in failures)
    # A map fails with its slots, and they are the news.
    failures = sorted((event for event in failures if not event.get("summary")), key=lambda e: (e["task"], e["slot"]))
    if failures:
        keys = ("task", "slot", "item", "error", "log", "dropped")
        listing = [
            {"id": run.plan.unit_id(e["task"], e["slot"]), **{key: e.get(key) for key in keys}} for e in failures
        ]
        path = run.plan.layout.failures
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
        files.remove(run.layout.queues)
    run.events.emit("end", outcome="interrupted" if interrupted else "succeeded" if succeeded else "failed")
    return succeeded
