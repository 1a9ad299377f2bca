"""Rows move on without waiting, and what fails or is not asked for holds back only what needs it."""

import os

import pytest

from horus_compile.api import accept_workflow, check_workflow, results
from horus_compile.api.documents.document import Document
from horus_compile.runtime.disk.failure import Refusal

SHEET = {"s.csv": "sample,lane,n\na,1,1\na,2,2\nb,1,3\n"}
LANES = """
input sheet: table(sample: str, lane: str, n: int) = "s.csv"
map lane(u in sheet by (sample, lane)) -> part: file, twice: int {
    # settings
    run "echo lane-${u.key} >> $TRACE; test ${u.n} != 0; echo ${u.n} > $part; echo $((${u.n} * 2)) > ${twice.path}"
}
map merge(s in lane group sample) -> all: file = "out/${s.sample}" {
    run "echo merge-${s.key} >> $TRACE; cat ${s.part} > $all"
}
task total(merge) -> all: file = "total" { run "echo total >> $TRACE; cat ${merge.all} /dev/null > $all" }
"""
MEET = "touch $TRACE.{0}; for i in $(seq 500); do test -e $TRACE.{1} && break; sleep 0.02; done; test -e $TRACE.{1}"


def test_only_maps_that_take_rows_one_for_one_are_fused(flow):
    maps = {
        "a": "x in range 2", "b": "x in a where x > 0", "c": "x in b zip y in a", "grouped": "x in a group x",
        "crossed": "x in a cross y in range 2", "whole": "x in a, a.o", "later": "x in a", "next": "x in grouped",
    }  # fmt: skip
    text = "".join(
        f'map {name}({over}) -> o: file {{ {"after a" * (name == "later")}\n run "touch $o" }}\n'
        for name, over in maps.items()
    )
    fused = {
        task.fused for task in check_workflow(Document(flow.define(text.replace("a.o)", "all = a.o)")).path)).tasks
    }
    assert fused == {("a", "b", "c"), ("grouped", "next"), ("crossed",), ("whole",), ("later",)}


@pytest.mark.parametrize("engine", ["make", "snakemake"])
def test_a_row_moves_on_while_another_is_at_its_first_step(flow, engine):
    text = f"""
    map first(n in range 2) -> o: file {{ run "if test $n = 0; then {MEET.format("slow", "quick")}; fi; touch $o" }}
    map second(f in first) -> o: file {{ run "touch $TRACE.quick; cp ${{f.o}} $o" }}
    """
    flow.define(text).run(engine=engine)


def test_two_maps_of_one_row_run_side_by_side(flow):
    text = f"""
    map a(n in range 1) -> o: file [temp] {{ run "touch $o" }}
    map b(x in a) -> o: file {{ run "{MEET.format("b", "c")}; cp ${{x.o}} $o" }}
    map c(x in a) -> o: file {{ run "{MEET.format("c", "b")}; cp ${{x.o}} $o" }}
    """
    flow.define(text).run()
    assert flow.project.names("horus-out/a/o") == [] and flow.run() == []


def test_a_failed_row_holds_back_its_group_alone_and_nothing_is_set_aside(flow):
    flow.define(LANES.replace("# settings", "on_item_failure collect_all"), SHEET).run()
    flow.project.write({"s.csv": "sample,lane,n\na,1,0\na,2,2\nb,1,4\n"})
    assert flow.run(status=1) == ["lane-a/1", "lane-b/1", "merge-b"]
    assert (flow.words("out/a"), flow.words("out/b"), flow.words("total")) == (["1", "2"], ["4"], ["1", "2", "3"])
    with pytest.warns(UserWarning, match="left out 1 of the rows of `lane`"):
        assert [(row["key"], row["twice"]) for row in results(flow.path, "lane")] == [("a/2", 4), ("b/1", 8)]
    flow.edit("wf.horus", "collect_all", "drop")
    assert flow.run() == ["lane-a/1", "merge-a", "total"] and "a (1 of 2 dropped)" in flow.said


def test_where_touches_no_other_row_and_a_limit_leaves_no_group_short(flow):
    flow.define(LANES, SHEET)
    assert flow.run(where={"key": "a/1"}) == ["lane-a/1"] and "left waiting" in flow.said
    with pytest.raises(Refusal, match="no row fits `--where sample=c`"):
        flow.plan(where={"sample": "c"})
    assert flow.plan(where={"sample": "b"}) == {"lane[b/1]": "run", "merge[b]": "run"}
    assert flow.run(limit=2) == ["lane-a/2", "merge-a", "total"] and flow.words("total") == ["1", "2"]
    assert flow.run() == ["lane-b/1", "merge-b", "total"]
    flow.edit("wf.horus", "!= 0;", "!= 0 ;")
    assert flow.run(limit=1) == ["lane-a/1", "total"]
    assert not (flow / "out/a").exists() and not (flow / "horus-out/lane/part/a/2").exists()


def test_a_where_on_a_computed_value_that_leaves_no_row_names_the_values(flow):
    flow.define(LANES + 'map big(u in lane where twice > 9) -> o: file { run "touch $o" }', SHEET).run(jobs=1)
    assert "big: `where twice` leaves no row; the values that it saw are `2`, `4`, `6`" in flow.said


def test_a_large_folder_that_every_row_names_is_walked_once_in_a_scan(flow, monkeypatch):
    text = 'input s: table(ref: folder) = "s.csv"\nmap m(r in s) -> o: file { run "ls ${r.ref} > $o" }'
    flow.define(text, {"s.csv": "ref\n" + "./ref\n" * 5} | {f"ref/{n}": "" for n in range(60)}).run()
    stat, asked = os.stat, []
    monkeypatch.setattr(os, "stat", lambda path, **more: asked.append(path) or stat(path, **more))
    assert flow.plan() == {} and sum(str(path).endswith("ref/7") for path in asked) == 1


def test_such_a_folder_that_is_edited_during_the_map_and_then_restored_leaves_nothing_stale(flow):
    body = "cat ${r.ref}/0 > $o; if test ${r.n} = 3 && mkdir $TRACE.once; then echo new > ${r.ref}/0; fi"
    text = f'input s: table(n: int, ref: folder) = "s.csv"\nmap m(r in s) -> o: file {{ run "{body}" }}'
    reference = {f"ref/{n}": "old" for n in range(60)}
    flow.define(text, {"s.csv": "n,ref\n" + "".join(f"{n},ref\n" for n in range(8))} | reference).run(jobs=1)
    assert "folder `ref` changed while m ran" in flow.said
    flow.project.write(reference)
    flow.run()
    assert flow.texts_in("horus-out") == ["old"] * 8


def test_a_placeholder_that_turns_from_a_value_into_a_path_reruns_its_body(flow):
    text = """
    task one() -> n: int { run "echo 1 > ${n.path}" }
    task two(n = one.n) -> o: file { run "echo two >> $TRACE; echo $n > $o" }
    map three() -> o: file { range 1
        index i
        run "echo three >> $TRACE; echo $i > $o" }
    """
    assert flow.define(text).run() == ["three", "two"]
    assert flow.define(text.replace("n = one", "n: file = one").replace("index", "index_input")).run() == [
        "three",
        "two",
    ]
    assert flow.run() == []
    flow.define(text.replace("echo $n", "true $n; echo $n"))
    assert accept_workflow(flow.path).accepted == ["two", "three[0]"] and flow.run() == []


TEMP = """
input sheet: table(id: str, note: str) = "s.csv"
map raw(r in sheet by id) -> o: file [temp] { run "echo raw-${r.id} >> $TRACE; date +%N > $o" }
map one(r in raw) -> o: file { run "echo one-${r.id} >> $TRACE; echo ${r.note} | cat - ${r.o} > $o" }
map two(r in raw) -> o: file { run "echo two-${r.id} >> $TRACE; cp ${r.o} $o" }
"""


def test_a_temporary_that_comes_out_differently_still_stands_for_the_old_one(flow):
    flow.define(TEMP, {"s.csv": "id,note\na,x\nb,x\n"}).run()
    flow.edit("s.csv", "b,x", "b,y")
    assert (flow.run(), flow.run(), flow.project.names("horus-out/raw/o")) == (["one-b", "raw-b"], [], [])


def test_a_plain_tasks_temporary_goes_and_comes_back_for_its_reader(flow):
    text = """
    task make() -> o: file = "t" [temp] { run "echo make | tee -a $TRACE > $o" }
    task use(make.o) -> p: file = "p" { run "echo use >> $TRACE; cp $o $p" }
    """
    assert flow.define(text).run(keep_temp=True) == ["make", "use"] and (flow / "t").exists()
    assert flow.run() == [] and not (flow / "t").exists()
    (flow / "p").unlink()
    assert flow.run() == ["make", "use"] and not (flow / "t").exists()


def test_a_reader_may_use_its_temporary_up(flow):
    flow.define(
        TEMP.rpartition("map two")[0].replace("echo ${r.note} | cat - ${r.o} >", "mv ${r.o}"),
        {"s.csv": "id,note\na,x\n"},
    ).run()
    assert flow.run() == []


def test_a_restored_result_is_read_in_the_store_and_not_in_what_it_replaces(flow):
    text = """
    param k: int = 1
    map raw(n in range 1, k) -> o: file [temp] { keep true\n run "echo raw >> $TRACE; echo $k > $o" }
    map use(r in raw) -> o: file = "o${r.n}" { run "echo use >> $TRACE; cp ${r.o} $o" }
    """
    flow.define(text).run()
    flow.edit("wf.horus", "= 1", "= 2")
    flow.run(keep_temp=True)
    flow.edit("wf.horus", "= 2", "= 1")
    assert (flow.run(), flow.words("o0")) == (["raw", "use"], ["1"])


def test_a_path_that_is_an_input_or_another_maps_fails_the_map(flow):
    text = """
    input sheet: table(id: str, f: file) = "s.csv"
    map a(r in sheet by id) -> o: file = "d/${r.id}" { run "echo a >> $TRACE; touch $o" }
    """
    assert (
        flow.define(text, {"s.csv": "id,f\nx,d/x\n", "d/x": "mine"}).run(status=1) == [] and "is an input" in flow.said
    )
    other = text + 'map b(r in sheet by id) -> o: file = "d/${r.id}" { run "touch $o" }'
    assert flow.define(other, {"s.csv": "id,f\ny,d/x\n"}).run(status=1) == [] and "both write d/y" in flow.said


def test_a_path_passes_from_one_map_to_another_when_a_computed_value_changes(flow):
    text = """
    input sheet: table(id: str, n: int) = "s.csv"
    map score(r in sheet by id) -> v: int { run "echo ${r.n} > ${v.path}" }
    map low(r in score where v < 5) -> o: file = "out/${r.id}" { run "echo low | tee -a $TRACE > $o" }
    map high(r in score where v >= 5) -> o: file = "out/${r.id}" { run "echo high | tee -a $TRACE > $o" }
    """
    flow.define(text)
    for n, word, ran in [(1, "low", ["low"]), (9, "high", ["high"]), (1, "low", []), (9, "high", [])]:
        flow.project.write({"s.csv": f"id,n\na,{n}\n"})
        assert (flow.run(jobs=1), flow.words("out/a"), flow.project.attic()) == (ran, [word], [])


def test_a_gather_only_may_run_while_its_members_are_unsure(flow):
    text = """
        input d: folder = "d"
        map size(x in d) -> n: int { run "wc -c < $x > ${n.path}" }
        task large(s in size where n > 3) -> o: file { run "echo large >> $TRACE; echo ${s.key} > $o" }
    """
    flow.define(text, {"d/a": "12345", "d/b": "1"}).run()
    flow.project.write({"d/b": "12"})
    assert flow.plan() == {"size[b]": "run", "large": "maybe"}
    assert flow.run() == []
