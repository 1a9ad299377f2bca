"""Events, the built-in hooks, and the contexts of items."""

import json
import logging

import pytest

from horus_compile import (
    ExecutionContext,
    HookError,
)
from horus_compile.hooks import BaseHook, LoggingHook, ResultPersistenceHook, TimingHook

from .sample_tasks import (
    Invert,
    Recorder,
    run_map,
)


def test_events_of_a_map_that_fails_fast():
    recorder = Recorder()
    job = run_map(Invert, {"b": 4, "zero": 0, "a": 3}, [recorder])
    assert recorder.seen == [
        "job_start",
        "task_start each",
        "map_item_start each b",
        "map_item_complete each b",
        "map_item_start each zero",
        "map_item_fail each zero",
        "task_fail each",
        "job_fail",
    ]
    assert [(each.task_name, each.status) for each in job.mapped_item_results["each"]] == [
        ("each[b]", "completed"),
        ("each[zero]", "failed"),
    ]
    assert job.result is None


def test_built_in_hooks_and_one_that_raises(tmp_path, caplog):
    class Broken(BaseHook):
        def on_job_start(self, job):
            raise RuntimeError("no")

    timing = TimingHook()
    with caplog.at_level(logging.INFO), pytest.warns(HookError, match="Broken"):
        job = run_map(Invert, {"a/b": 4}, [Broken(), LoggingHook(), timing, ResultPersistenceHook(tmp_path)])
    assert job.status == "completed"
    assert "Map item completed: each[a/b]" in caplog.messages
    assert timing.job_duration >= timing.task_timings["each"] >= timing.mapped_item_timings["each"]["a/b"] > 0
    saved = {path.name: json.loads(path.read_text()) for path in tmp_path.iterdir()}
    assert saved == {"each.json": {"a/b": {"n": 3}}, "each[a%2Fb].json": {"n": 3}}


def test_child_contexts_never_collide(tmp_path):
    parent = ExecutionContext("run", scratch_dir=tmp_path)
    pairs = [("t", "a/b"), ("t", "a_b"), ("t", ".."), ("t", "x" * 300), ("t", "x" * 301), ("t:a", "b"), ("t", "a:b")]
    children = [parent.child(task_name=name, item_key=key) for name, key in pairs]
    assert len({child.correlation_id for child in children}) == len({child.scratch_dir for child in children}) == 7
    assert all(child.scratch_dir.parent == tmp_path and len(child.scratch_dir.name) < 120 for child in children)
    children[0].register("shared", 1)
    assert (parent.resolve("shared"), children[1].parent_correlation_id) == (1, "run")
