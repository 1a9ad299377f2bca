"""`horus plan` says what will run and why, and that is what then runs."""

import json
import os
import random
import re

import pytest
from commands.screening import DOCK, EVERYTHING, SLOTS, ask, planned, run, screening
from running.test_histories import Model
from scratch_project import edge, over, task

from horus_compile.api import run_workflow


def test_sees_past_the_fan_out_and_writes_nothing(project):
    screening(project)
    before = project.snapshot()
    assert planned(project) == dict.fromkeys(EVERYTHING, ("run", "never ran"))
    assert project.snapshot() == before and not (project / ".horus").exists() and not project.traced()
    unit = json.loads(ask(project, "plan", "wf.yaml", "--json"))["units"][1]
    assert unit == {"id": "dock[0]", "task": "dock", "action": "run", "reason": "never ran", "item": "aspirin.sdf"}


def test_gives_each_reason_after_a_bare_engine(on_both):
    screening(on_both, on_item_failure="drop")
    on_both.write({"ligands/nicotine.sdf": "bad\n"})
    on_both.run()
    on_both.write({"ligands/aspirin.sdf": "changed\n"})
    (on_both / "poses/1/pose").unlink()
    before = on_both.snapshot()
    assert ask(on_both, "plan", "wf.yaml", "-j2").splitlines()[:8] == [
        "complete  prepare",
        "will run  dock: 3 of 3 slots",
        "            dock[0] (aspirin.sdf)   item changed",
        "            dock[1] (caffeine.sdf)  output deleted",
        "            dock[2] (nicotine.sdf)  failed last time",
        "may run   rank: input `poses` may change",
        "",
        "3 will run, 1 may run, 1 complete.",
    ]
    assert on_both.snapshot() == before


def test_what_waits_on_a_stale_task_only_may_run(project):
    screening(project)
    run(project)
    assert "Nothing to do" in ask(project, "plan", "wf.yaml")
    project.write({"receptor": "r\nmore\n"})
    assert planned(project)["dock[1]"] == ("maybe", "input `grid` may change")
    screening(project, DOCK + "\n:")
    assert planned(project)["dock[1]"] == ("run", "body edited")


def test_a_collection_that_is_not_there_yet_is_one_unit(project):
    project.define(
        task("split", "mkdir $parts; touch $parts/a", outputs={"parts": "parts/"}),
        task("each", "touch $out/f", {"parts": "parts/"}, {"out": "out/"}, over=over("parts")),
        edges=[edge("split.parts", "each.parts")],
    )
    assert list(planned(project)) == ["split", "each"]
    assert "each: never ran (its slots are not known yet)" in ask(project, "plan", "wf.yaml")


def test_a_large_map_is_summed_up_unless_verbose(project):
    project.write({f"ligands/{number:04}": "" for number in range(1200)} | {"receptor": ""})
    screening(project)
    brief = ask(project, "plan", "wf.yaml")
    assert "dock: 1,200 of 1,200 slots" in brief and "and 1,195 more: never ran" in brief
    assert (brief.count("dock["), ask(project, "plan", "wf.yaml", "-v").count("dock[")) == (5, 1200)


def test_estimates_from_earlier_timings(project):
    screening(project)
    assert json.loads(ask(project, "plan", "wf.yaml", "--json"))["estimate"] is None
    run(project)
    for path in project.folder.glob(".horus/*/units/*/*.jsonl"):
        path.write_text(re.sub(r'"seconds":[\d.]+', '"seconds":60', path.read_text()))
    project.write({"ligands/new.sdf": "", "ligands/aspirin.sdf": "changed"})  # three slots, one of them new
    assert "About 3 min 00 s to 4 min 00 s at -j 1." in ask(project, "plan", "wf.yaml", "-j1")
    assert "About 1 min 00 s to 2 min 00 s at -j 8." in ask(project, "plan", "wf.yaml", "-j8")


def test_takes_the_choices_of_a_run(project):
    screening(project)
    assert sorted(planned(project, "dock", "--limit", "2")) == [*SLOTS[:2], "prepare"]
    assert "partial" in ask(project, "plan", "wf.yaml", "--limit", "2")


def test_a_name_cannot_steer_the_terminal(project):
    screening(project)
    project.write({"ligands/\x1b[2J\n.sdf": ""})
    assert r"(\x1b[2J\n.sdf)" in ask(project, "plan", "wf.yaml")


@pytest.mark.parametrize("seed", range(int(os.environ.get("HORUS_HISTORIES", 4))))
@pytest.mark.slow
def test_what_it_promises_is_what_then_runs(project, monkeypatch, seed):
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    rng = random.Random(seed)
    model, whole = Model(rng), False
    for _ in range(8):
        if whole:
            model.change(project)
        model.write(project)
        if rng.random() < 0.15:
            ask(project, "clean", "wf.yaml", rng.choice(list(model.nodes)))
        goals = rng.sample(list(model.nodes), rng.random() < 0.25)
        force = rng.sample(list(model.units()), rng.random() < 0.3 and bool(model.units()))
        limit = rng.randint(1, 3) if rng.random() < 0.25 and not force else None
        flags = [*goals, *(f"--force={unit}" for unit in force if not goals), *[f"--limit={limit}"] * bool(limit)]
        promised = planned(project, *flags)
        project.trace.write_text("")
        assert run_workflow(project / "wf.yaml", tasks=goals, force=[] if goals else force, limit=limit, jobs=2) == 0
        ran = set(project.traced())
        assert {unit for unit, (action, _) in promised.items() if action == "run"} <= ran <= promised.keys()
        assert not planned(project, *goals, *[f"--limit={limit}"] * bool(limit))
        whole = not goals and not limit
