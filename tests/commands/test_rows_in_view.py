"""The commands that look, on rows that flow, fail, wait, leave and come back."""

import json
import subprocess

import pytest
from commands.screening import ask, planned, reported, run, status

from horus_compile import show_unit
from horus_compile.api.documents.predictions import STATES
from horus_compile.runtime.items import cells
from horus_compile.runtime.steps.slot_decisions import SlotDecisions

STUDY = r'''workflow study
input sheet: table(sample: str, lane: str, reads: file, note: str) = "samples.csv"
param least: int = 2

map align(u in sheet by (sample, lane)) -> bam: file = "lane.bam" [temp] {
    on_item_failure collect_all
    run """
        echo "aligning ${u.sample}: ${u.note}" '${u.note}' ${u.note}
        grep -v bad ${u.reads} > $bam
    """
}
map merge(s in align group sample) -> all: file = "merged/${s.sample}.txt", depth: int {
    run "cat ${s.bam} > $all; wc -l < $all > ${depth.path}"
}
map call(s in merge where depth >= least) -> calls: file {
    run "sort ${s.all} > $calls"
}
task summary(call) -> table: file = "summary.txt" {
    run "cat ${call.calls} > $table"
}
'''
NOTE = "it's $HOME `x` \\ !"
SHEET = f"sample,lane,reads,note\na,1,a1,{NOTE}\na,2,a2,ok\nb,1,b1,ok\nc,1,c1,ok\n"


def study(project, b1="q\nr\n"):
    project.document = "wf.horus"
    project.write({"wf.horus": STUDY, "samples.csv": SHEET, "a1": "x\n", "a2": "y\n", "b1": b1, "c1": "z\n"})


def states(project):
    ask(project, "report")
    return {name: unit["state"] for name, unit in reported(project).items()}


def test_the_graph_has_clauses_and_outputs(project):
    study(project)
    graph = ask(project, "graph", "wf.horus", "--to", "dot")
    assert r"align\nmap over: sheet\nby sample, lane\nmakes: bam (temp)\n4 slots" in graph
    assert r"map over: align\ngroup sample\nmakes: all, depth" in graph and "where depth >= least" in graph
    assert '"align" -> "merge" [label="rows"]' in graph and "all rows of: call" in graph


def test_a_failed_row_and_those_that_it_holds_back(project):
    study(project, b1="bad\n")
    assert ": 6 ran, 1 failed, 1 left out, 2 held back, 1 task not started" in run(project, fails=True).output
    assert "2 of 3 slots complete, 1 held back" in ask(project, "status")
    assert {"align[b/1]": "failed", "merge[b]": "held back", "call[a]": "ran"}.items() <= states(project).items()
    assert (
        ask(project, "logs", "--where", "sample=a", "--where", "lane=2")
        == "==> align[a/2] (row 3)\naligning a: ok ok ok\n"
    )
    assert "align[b/1]" in ask(project, "logs", "--failed", "--where", "key=b*")
    assert "did you mean `sample`?" in ask(project, "logs", "--where", "smaple=a", status=2)

    failed = json.loads(ask(project, "show", "align[b/1]", "--json"))
    assert (failed["state"], failed["attempts"], failed["columns"]["lane"]) == ("failed", 1, "1")
    assert failed["peak_memory_mb"] > 0 and failed["error"].startswith("exit status 1 at wf.horus:9")
    assert {"name": "u.reads", "paths": ["b1"], "value": None, "missing": []} in failed["inputs"]
    assert "--keep-temp" in ask(project, "debug", "merge[a]", status=2)
    assert "such as align[a/1]" in ask(project, "show", "align", status=2)

    pasted = ask(project, "show", "align[a/1]").partition("\nCommand\n")[2]
    printed = subprocess.run(["bash", "-c", pasted], capture_output=True, text=True, check=True).stdout
    assert printed == f"aligning a: {NOTE} {NOTE} {NOTE}\n" == ask(project, "logs", "align[a/1]")


@pytest.mark.slow
def test_rows_that_wait_leave_and_come_back(project):
    study(project)
    assert "left waiting" in run(project, "--where", "sample=a").output
    assert "only where sample=a" in ask(project, "status")
    assert {"align[b/1]": "waiting", "merge[a]": "ran", "summary": "waiting"}.items() <= states(project).items()
    run(project)
    project.write({"samples.csv": SHEET.replace("c,1,c1,ok\n", "")})
    run(project)
    assert status(project)["kept"] == {"files": 2, "bytes": 4} and "Kept results: 2 files" in ask(project, "status")
    project.write({"samples.csv": SHEET})
    assert status(project)["tasks"][1]["slots"] == {"complete": 2, "to restore": 1}
    assert "2 restored" in run(project).output
    assert {"merge[a]": "skipped", "merge[c]": "restored"}.items() <= states(project).items()


def test_why_goes_back_to_the_raw_data(project):
    study(project)
    run(project)
    trace = json.loads(ask(project, "why", "merged/b.txt", "--json"))
    assert (trace["made_by"], trace["current"]) == (["merge[b]"], True)
    assert [[unit["id"] for unit in step["units"]] for step in trace["steps"]] == [["merge[b]"], ["align[b/1]"]]
    assert [path for read in trace["steps"][1]["inputs"] for path in read["raw"]] == ["samples.csv", "b1"]
    told = ask(project, "why", "summary.txt")
    assert "It is current." in told and "  least  2\n" in told and "a1, a2, b1  raw" in told and " c1" not in told
    assert "raw data" in ask(project, "why", "a1", status=1) and "does not exist" in ask(project, "why", "zz", status=2)
    assert "temporary" in ask(project, "why", "horus-out/align/bam/a/1/lane.bam")
    project.write({"merged/c.txt": "mine\n", "a1": "new\n"})
    assert "not current: it was edited after merge[c] wrote it" in ask(project, "why", "merged/c.txt")
    assert "not current: merge[a]: " in ask(project, "why", "wf.horus", "merged/a.txt")
    assert "It is current." in project.call("sh", "-c", "cd / && horus why $OLDPWD/merged/b.txt").output


def test_a_stale_unit_is_said_to_have_its_present_inputs(project):
    study(project)
    run(project)
    assert "would take now" not in ask(project, "show", "align[b/1]") + ask(project, "why", "merged/b.txt")
    project.write({"samples.csv": SHEET.replace("b1,ok", "b1,new")})
    assert "would take now" in ask(project, "show", "align[b/1]")
    assert "would take now" in ask(project, "why", "merged/b.txt").partition("\nalign[b/1]")[2]
    ask(project, "report")
    assert [reported(project)[name]["stale"] for name in ("align[a/1]", "align[b/1]")] == [False, True]


LINE = """workflow line
input sheet: table(name: str, data: file) = "rows.csv"
map one(x in sheet by name) -> p: file { run "cp ${x.data} $p" }
map two(x in one) -> q: file = "two/${x.name}" { run "cp ${x.p} $q" }
map both(x in two zip y in one) -> r: file { run "cat ${x.q} ${y.p} > $r" }
map whole(x in one, one.p) -> s: file { run "ls $p > $s" }
"""


def test_a_command_about_one_slot_decides_only_its_row_and_agrees_with_the_plan(project, monkeypatch):
    project.document = "wf.horus"
    project.write({"wf.horus": LINE, "rows.csv": "name,data\na,a\nb,b\nc,c\n", "a": "a", "b": "b", "c": "c"})
    run(project)
    project.write({"b": "new"})
    pending = planned(project)
    assert {"one[b]", "two[b]", "whole[a]"} <= pending.keys() and "two[a]" not in pending
    for unit in (f"{task}[{slot}]" for task in ("one", "two", "both", "whole") for slot in "ab"):
        assert show_unit(project / "wf.horus", unit)["state"] == STATES[pending.get(unit, ["skip"])[0]], unit

    decided, each = set(), SlotDecisions.each
    monkeypatch.setattr(SlotDecisions, "each", lambda self, *more: decided.update(self.slots) or each(self, *more))
    assert "two[a]: complete" in ask(project, "show", "two[a]")
    assert "It is current" in ask(project, "why", "two/a") and "one[a]: complete" in ask(project, "why", "two/a")
    assert ask(project, "results", "one", "--where", "name=a").count("\n") == 2
    assert decided == {"a"}
    assert "did you mean `b`" in ask(project, "show", "two[bb]", status=2)


def test_a_forced_slot_outside_the_rows_asked_for_is_named(project):
    study(project)
    run(project)
    for rows in (["--where", "sample=a"], ["--limit", "1"]):
        told = ask(project, "plan", "wf.horus", "--force", "align[c/1]", "--force", "align[a/1]", *rows)
        assert "`align[c/1]` is forced, but does not run" in told and "`align[a/1]` is forced" not in told


@pytest.mark.slow
def test_results_say_that_rows_are_not_known_and_a_round_has_its_own_index(project):
    project.document = "wf.horus"
    text = """workflow w
map m(n in [1, 2]) -> q: int {
    on_item_failure collect_all
    run "test $n = 1; echo 1 > ${q.path}"
}
map g(x in m group q) -> o: file { run "touch $o" }
loop l() -> go: json {
    until go
    max_iterations 2
    index r
    run "echo '{\\"continue\\": true}' > $go; echo $r"
}
"""
    project.write({"wf.horus": text})
    run(project, "l")
    run(project, fails=True)
    told = ask(project, "results", "g", status=1)
    assert "may have more rows" in told and "?" not in told
    assert {"name": "r", "paths": [], "value": 1, "missing": []} in show_unit(project / "wf.horus", "l#2")["inputs"]


JOINED = """workflow joined
input sheet: table(name: str, batch: int) = "rows.csv"
map one(x in sheet by name) -> v: int { run "echo 1 > ${v.path}" }
map all(x in one group batch) -> t: int { run "echo 1 > ${t.path}" }
map each(x in one join y in all on batch) -> o: file { run "echo ${y.t} > $o" }
"""


@pytest.mark.slow
def test_a_group_is_not_walked_again_for_each_row_that_is_joined_to_it(project, monkeypatch):
    count = 200
    project.document = "wf.horus"
    project.write({"wf.horus": JOINED, "rows.csv": "name,batch\n" + "".join(f"r{n},0\n" for n in range(count))})
    run(project, "--limit", "1")
    looked, leaf = [], cells._leaf
    monkeypatch.setattr(cells, "_leaf", lambda column: lambda row: looked.append(1) or leaf(column)(row))
    ask(project, "results", "each", "--where", f"name=r{count - 1}", status=1)
    ask(project, "report")
    assert count < len(looked) < count * count / 2
