"""`horus graph`, `horus report`, and the events that the report reads."""

import json
from itertools import combinations
from random import Random

import pytest
from commands.screening import ask, reported, run, screening
from scratch_project import edge, over, task, workflow

from horus_compile.backends.graph_layout import Frame, GraphLayout
from horus_compile.ir.drawing import Edge, Group, Node, Picture
from horus_compile.runtime.engines.leader import RUNS_KEPT
from horus_compile.runtime.state.events import Events

MARKUP = "</script><img src=x onerror=alert(1)><!--"


def test_the_graph_before_anything_has_run(project):
    screening(project, over=over("ligands", key="stem"))
    mermaid = ask(project, "graph", "wf.yaml")
    assert 'dock[["dock<br/>map over: ligands<br/>3 slots"]]' in mermaid
    assert "prepare -->|grid: file| dock" in mermaid and "dock -->|poses: folder| rank" in mermaid
    dot = ask(project, "graph", "wf.yaml", "--to", "dot")
    assert '"dock" -> "rank" [label="poses: folder"];' in dot
    assert "aspirin" not in mermaid + dot and not (project / ".horus").exists()


def test_the_graph_has_sub_workflows_orders_and_conditions_but_no_values(project):
    condition = {"kind": "declarative", "op": "eq", "value": "hunter2"}
    project.define(
        task("test", "echo 1 > $verdict", outputs={"verdict": "verdict.json"}),
        task("use", "true", {"verdict": "verdict.json"}),
        {"id": "child", "sub": workflow(task("inner", "true"))},
        edges=[edge("test.verdict", "use.verdict", condition=condition), edge("use", "child")],
    )
    mermaid = ask(project, "graph", "wf.yaml")
    assert "test -.->|verdict: json, if verdict| use" in mermaid and "use -.-> child_inner" in mermaid
    assert 'subgraph group__child["child"]' in mermaid and "hunter2" not in mermaid
    assert run(project, "child").ran == ["test"]


def test_a_condition_on_a_param_is_drawn(project):
    project.write(
        {"wf.horus": 'workflow w\nparam deep: bool = true\ntask t() { when deep; run "true" }\n'.replace("; ", "\n")}
    )
    assert "input__deep__0 -.->|if deep| t" in ask(project, "graph", "wf.horus")


@pytest.mark.parametrize("downwards", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_boxes_and_frames_never_overlap_and_edges_run_forward(seed, downwards):
    random = Random(seed)
    groups = [Group(name, (name * 15,)) for name in "abcd"]
    groups[0].members.append(groups[1])
    picture = Picture("", [groups[0], *groups[2:]])
    picture.edges = [Edge(a, b, "label") for a, b in combinations(range(24), 2) if random.random() < 0.08]
    for number in range(24):
        random.choice([picture, picture, *groups]).members.append(Node(number, ("x" * (2 * number + 1), "y")))
    layout = GraphLayout(picture, downwards)
    areas = {
        box: (box.x - box.width / 2, box.y - box.height / 2, box.x + box.width / 2, box.y + box.height / 2)
        for box in layout.boxes
    }
    areas |= {frame: (frame.left, frame.top, frame.right, frame.bottom) for frame in layout.frames}
    for (one, a), (other, b) in combinations(areas.items(), 2):
        related = isinstance(other, Frame) and bool({*getattr(one, "boxes", [one])} & {*other.boxes})
        assert (a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]) == related
    assert all(min(area) > 0 and area[2] < layout.width and area[3] < layout.height for area in areas.values())
    places = {box.node.key: areas[box][downwards::2] for box in layout.boxes}
    assert all(places[edge.source][1] < places[edge.target][0] for edge in picture.edges)


@pytest.mark.slow
def test_the_report_of_a_bare_engines_run(on_both):
    screening(on_both, on_item_failure="collect_all")
    on_both.horus("run", "wf.yaml")
    on_both.write({"ligands/aspirin.sdf": "new\n", "ligands/caffeine.sdf": f"bad {MARKUP}\n"})
    on_both.run(fails=True)
    ask(on_both, "report")
    units = reported(on_both)
    assert {name: (unit["state"], unit["reason"]) for name, unit in units.items()} == {
        "prepare": ("skipped", "complete"),
        "dock[0]": ("ran", "item changed"),
        "dock[1]": ("failed", "item changed"),
        "dock[2]": ("skipped", "complete"),
        "rank": ("not run", "a task before it did not complete"),
    }
    assert units["dock[1]"]["log"] == f"docking bad {MARKUP}\nno atoms\n"
    assert units["dock[2]"]["seconds"] > 0 and units["dock[2]"]["start"] is None
    assert 0 < units["dock[0]"]["start"] < units["dock[0]"]["end"]
    page = on_both.read("horus-report.html")
    assert "<img" not in page and "://" not in page and str(on_both.folder) not in page


def test_the_report_has_the_slots_that_a_failure_cut_off(project):
    screening(project)
    project.write({"ligands/aspirin.sdf": "bad\n"})
    assert "2 left undone" in run(project, "-j1", fails=True).output
    ask(project, "report")
    assert [unit["state"] for unit in reported(project).values()] == ["ran", "failed", *["not run"] * 3]


def test_a_report_overwrites_only_a_report(project):
    screening(project)
    assert "has not run yet" in ask(project, "report", "wf.yaml", status=2)
    run(project, "prepare")
    ask(project, "report")
    ask(project, "report")
    for text in ("mine", project.read("horus-report.html") + "my note\n"):
        project.write({"horus-report.html": text})
        assert "--force" in ask(project, "report", status=2)
        assert project.read("horus-report.html") == text
    assert "not a plain file" in ask(project, "report", "-o", "ligands", "--force", status=2)
    ask(project, "report", "--force")
    assert list(reported(project)) == ["prepare"]
    assert ask(project, "report", "-o", "-") == project.read("horus-report.html") and not (project / "-").exists()


def test_events_have_timings_and_ids_that_extend_their_parents(on_both):
    screening(on_both)
    run(on_both)
    (path,) = on_both.folder.glob(".horus/wf.yaml/runs/*/events/*.jsonl")
    events = list(map(json.loads, path.read_text().splitlines()))
    assert (events[0]["event"], events[-1]["event"], events[-1]["outcome"]) == ("begin", "end", "succeeded")
    assert all(event["id"].startswith(event["parent"] + ":") for event in events[1:-1])
    assert {event["parent"] for event in events[1:-1]} <= {event["id"] for event in events}
    start, end = (event for event in events if event["slot"] == "1")
    assert (start["event"], start["item"], start["reason"]) == ("start", "caffeine.sdf", "never ran")
    assert end["event"] == "complete" and 0 < end["seconds"] <= end["time"] - start["time"] + 0.001


def test_a_follower_waits_for_whole_lines_and_passes_over_torn_ones(tmp_path):
    (tmp_path / "events").mkdir()
    follower = Events(str(tmp_path))
    with (tmp_path / "events/host.jsonl").open("ab", 0) as file:
        file.write(b'{"time":1}\n{"ti')
        assert list(follower.news()) == [[{"time": 1}]]
        file.write(b'me":2}\n{"torn\n{"time":3}\n')
        assert list(follower.news()) == [[{"time": 2}, {"time": 3}]]
        assert list(follower.news()) == []


def test_old_runs_do_not_pile_up(project):
    project.define(task("t", "true"))
    for number in range(RUNS_KEPT + 5):
        (project / f".horus/wf.yaml/runs/old-{number}").mkdir(parents=True)
    run(project)
    assert len(set(project.names(".horus/wf.yaml/runs")) - {"latest"}) == RUNS_KEPT
