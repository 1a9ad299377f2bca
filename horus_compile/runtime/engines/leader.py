"""The beginning and the end of a run, done once, by whoever holds the lock."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from ..bodies.stopping import end_processes
from ..disk import files
from ..disk.failure import Refusal, printable
from ..disk.looks import wait_a_tick
from ..disk.names import size_text
from ..items import values
from ..outputs.attic import GREW, Attic
from ..outputs.owned import Owned
from ..outputs.rivals import Rivals
from ..scan.scan import Scan
from ..state.choices import Choices
from ..state.claims import Claims
from ..state.fates import publish_shortfall
from ..state.layout import RunLayout
from ..state.locks import GRACE, Lock
from ..state.pools import pool_sizes
from ..state.run import THREAD_VARIABLES, Run, tell
from ..steps.step import store_amended
from .turns import paths_in_use, rivals_in_flight, turn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..state.events import Event
    from ..state.plan import Plan

RUNS_KEPT = 10
FAILURES_LISTED = 20
WORTH_REMEMBERING = 16 << 20  # bytes hashed by a scan that found nothing to run
# Snakemake sets these for its jobs and Make does not. Bodies get the caller's under both.
ENGINE_VARIABLES = (*THREAD_VARIABLES, "TMPDIR", "TMP", "TEMPDIR", "TEMP")


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


def _value_files(plan: Plan) -> dict[str, bytes]:
    return {port.path: values.file_bytes(port) for port in plan.outline.values}


def has_chores(scan: Scan) -> bool:
    """Whether a run has work of its own even if no task is stale."""
    plan, predictions = scan.plan, scan.predictions
    if any(files.read(plan.path(path)) != data for path, data in _value_files(plan).items()):
        return True
    if (
        plan.unsaved_bytes() > WORTH_REMEMBERING
        or scan.claims.unsettled
        or any(p.amended for p in predictions.values())
    ):
        return True
    if plan.outline.result:
        from ..typed_steps.chores import has_typed_chores

        return has_typed_chores(plan)
    spare = [name for name, prediction in predictions.items() if prediction.has_spare_temporaries]
    if not spare or scan.choices.where or scan.choices.limit is not None:
        return False
    from ..steps.temporaries import Sweep

    return any(map(Sweep(plan, scan.choices).sweep, map(plan.task, spare)))


def left_undone(scan: Scan) -> Iterator[str]:
    """What a run that has nothing to do has not done."""
    predictions, choices = scan.predictions.items(), scan.choices
    left_out = [name for name, each in predictions if each.action == "left out"]
    waiting = [name for name, each in predictions if each.action == "wait" or (each.fates and choices.where)]
    return _omissions(left_out, waiting, choices)


def _omissions(left_out: list[str], waiting: list[str], choices: Choices) -> Iterator[str]:
    if left_out:
        yield f"left out by a condition: {some_of(left_out)}"
    if waiting:
        yield f"left waiting for rows that `--where` does not choose: {some_of(waiting)}"
    if choices.limit is not None:
        yield f"it was limited to the first {choices.limit:,} of the items, so the results may be partial"


def some_of(names: list[str]) -> str:
    more = f", and {len(names) - FAILURES_LISTED:,} more" if len(names) > FAILURES_LISTED else ""
    return printable(", ".join(names[:FAILURES_LISTED]) + more)


def begin(plan: Plan, run_id: str, choices: Choices, scan: Scan) -> Run:
    if any(port.kind == "table" for name in scan.todo for port in plan.task(name).inputs):
        from ..scan.headers import check_headers

        check_headers(plan, scan.todo)
    outlast_previous_run(plan)
    with turn(plan):
        run = _open(plan, run_id, choices, scan)
    run.events.emit("begin", jobs=choices.jobs)
    for name, prediction in scan.predictions.items():
        if prediction.amended:
            store_amended(plan, plan.task(name), prediction.amended)
        if name not in scan.todo and prediction.fates:
            publish_shortfall(run, name, prediction.fates)
        if name not in scan.todo and (prediction.action == "wait" or (prediction.fates and choices.where)):
            run.mark(name, "blocked" if prediction.action == "wait" else "partial")
    for task_id in scan.left_out:
        run.mark(task_id, "left out")
    if plan.outline.values:
        Owned(plan, "values", Attic(run)).write(_value_files(plan))
    if plan.outline.result:
        from ..typed_steps.chores import begin_typed

        begin_typed(run, has_work=bool(scan.todo))
    plan.save_digests()
    return run


def _open(plan: Plan, run_id: str, choices: Choices, scan: Scan) -> Run:
    paths = paths_in_use(plan, plan.needed(choices.goals), scan.todo)
    for other in rivals_in_flight(plan, paths):
        outlast_previous_run(other)
    Claims(plan).settle(scan.todo)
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
        "claims": {
            "elsewhere": {name: plan.shown(folder) for name, folder in plan.layout.elsewhere.items()},
            "rivals": plan.rivals,
        },
    }
    layout = RunLayout(f"{runs}/{run_id}")
    files.replace(layout.todo, json.dumps(scan.todo).encode())
    files.replace(layout.paths, json.dumps(paths).encode())
    files.replace(layout.settings, json.dumps(settings).encode())
    files.replace(plan.layout.latest_run, run_id.encode())
    return Run(plan, run_id)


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


def _tidy_up(run: Run) -> None:
    """Delete the temporary outputs that are done with, the records that are, and the kept results past the cap."""
    plan = run.plan
    tasks = list(map(plan.task, plan.needed(run.choices.goals)))
    if makers := [task for task in tasks if any(port.readers for port in task.outputs)]:
        from ..steps.temporaries import Sweep

        list(map(Sweep(plan, run.choices, run).sweep, makers))
    for name, rivals in plan.rivals.items():
        if run.outcome(name) == "ran":
            list(map(files.remove, Rivals(plan.task(name), rivals).superseded(plan)))
    if os.path.exists(run.layout.flag(GREW)):
        from ..outputs.kept import trim

        dropped, count, size = trim(plan, Attic(run).take)
        past = f"; the oldest {dropped:,} were past the cap, and are deleted" if dropped else ""
        if count or dropped:
            held = f"{count:,} file{'s' * (count != 1)} ({size_text(size)})"
            run.say(f"the kept results hold {held}{past}; `horus clean --kept` deletes them")


def _list_failures(run: Run, failures: list[Event]) -> None:
    keys, path = ("task", "slot", "item", "error", "log", "dropped"), run.plan.layout.failures
    listing = [
        {"id": run.plan.unit_id(event["task"], event["slot"]), **{key: event.get(key) for key in keys}}
        for event in sorted(failures, key=lambda event: (event["task"], event["slot"]))
    ]
    files.replace(path, json.dumps(listing, indent=1).encode() + b"\n")
    lines = [f"{len(failures):,} failed (the list is in {run.plan.shown(path)}):"]
    for entry in listing[:FAILURES_LISTED]:
        item = f" ({entry['item']})" if entry["item"] not in (None, "", entry["slot"]) else ""
        cause = str(entry["error"]).partition("\n")[0]
        lines.append(printable(f"  {entry['id']}{item}: {cause}{'; dropped' if entry['dropped'] else ''}"))
    if len(listing) > FAILURES_LISTED:
        lines.append(f"  ... and {len(listing) - FAILURES_LISTED:,} more")
    run.say("\n".join(lines))


def finish(run: Run, engine_succeeded: bool, interrupted: bool = False) -> bool:
    """Sum up the failures, for people and for scripts. Returns whether the run succeeded."""
    run.close()
    failures = list(run.events.read("fail")) if run.flagged("troubled") else []
    succeeded = engine_succeeded and all(failure["dropped"] for failure in failures)
    # A map fails with its slots, and they are the news.
    if failures := [event for event in failures if not event.get("summary")]:
        _list_failures(run, failures)
    if not interrupted:
        _tidy_up(run)
    outcomes = {name: run.outcome(name) for name in run.plan.needed(run.choices.goals)}
    left_out = [name for name, outcome in outcomes.items() if outcome == "left out"]
    waiting = [name for name, outcome in outcomes.items() if outcome in ("blocked", "partial") and succeeded]
    for note in _omissions(left_out, waiting, run.choices):
        run.say(note)
    if engine_succeeded:
        files.remove(run.layout.queues)
    run.events.emit("end", outcome="interrupted" if interrupted else "succeeded" if succeeded else "failed")
    if succeeded and not failures and run.flagged("bulky"):
        _prove(run)
    return succeeded


def _prove(run: Run) -> None:
    """Scan once more, which costs little beside so many bodies, so that the next scan finds proofs."""
    if not run.choices.where and run.choices.limit is None:
        run.plan.put_digests_away()  # the jobs have added to the caches
        wait_a_tick()
        with suppress(Refusal, OSError):
            Scan(run.plan, Choices(goals=run.choices.goals), for_a_run=False, proving=True)
            run.plan.save_digests()
