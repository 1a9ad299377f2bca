"""Time limits of tasks, items and jobs."""

import signal
import time

import pytest

from horus_compile import (
    TaskTimeoutError,
    Workflow,
    WorkflowTaskError,
)

from .sample_tasks import Keyed, Number, Pid, run_map, task


@pytest.mark.parametrize("at_once", [1, 2])
def test_an_item_that_times_out_fails_alone_but_the_deadline_ends_the_job(at_once):
    Limited = task(Keyed, Number, lambda given, _: time.sleep(given.n) or given, "limited", timeout_seconds=0.2)
    options = {"error_mode": "collect_all", "max_concurrency": at_once}
    errors = run_map(Limited, {"stuck": 30, "fine": 0}, **options).exception.errors
    assert {key: str(error) for key, error in errors.items()} == {"stuck": "each[stuck] timed out after 0.2s"}
    job = run_map(Pid, [3000] * 5, timeout=0.2, **options)
    assert (type(job.exception), job.error) == (TaskTimeoutError, "Job timed out after 0.2s")
    assert len(job.mapped_item_results["each"]) == at_once


def test_an_outer_limit_still_holds_after_an_inner_one_has_ended():
    Quick = task(Number, Number, lambda given, _: given, "quick", timeout_seconds=30)
    Stuck = task(Number, Number, lambda given, _: time.sleep(30), "stuck")
    Nested = Workflow("inner", [Quick, Stuck]).as_task()
    Nested.timeout_seconds = 0.2
    before = signal.getsignal(signal.SIGALRM)
    job = Workflow("outer", [Nested]).run(Number(n=1), timeout_seconds=30)
    assert isinstance(job.exception, WorkflowTaskError)
    assert (job.exception.inner_job.failed_task, job.exception.inner_job.error) == (
        "stuck",
        "inner timed out after 0.2s",
    )
    assert (signal.getsignal(signal.SIGALRM), signal.getitimer(signal.ITIMER_REAL)) == (before, (0, 0))


def test_a_task_cannot_swallow_the_deadline():
    def stubborn(given, _):
        try:
            time.sleep(30)
        except Exception:
            return given

    job = Workflow("late", [task(Number, Number, stubborn, "stubborn")]).run(Number(n=1), timeout_seconds=0.05)
    assert job.error == "Job timed out after 0.05s"
