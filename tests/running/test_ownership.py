"""The project owns its outputs, and a consumer sees what it would see in a fresh copy."""

import os
import shutil
import subprocess
import sys

import pytest
from scratch_project import wait_until

from horus_compile.api import run_workflow
from horus_compile.runtime.disk.fences import Ignores

PARTS = """
param n: int = 2
input d: folder = "d"
map each(x in d, n) -> o: folder = "each" { run "echo ${x.key} >> $TRACE; cp $x $o/f$n" }
task split(each.o, n) -> parts: folder = "parts" { run "echo split >> $TRACE; seq $n | split -l1 - $parts/" }
"""


def test_renaming_a_document_or_a_task_reruns_nothing(flow):
    flow.define(PARTS, {"d/a": "1"}).run()
    flow.path.unlink()
    assert flow.define(PARTS.replace("task split", "task cut"), document="new.horus").run() == []
    shutil.rmtree(flow / ".horus/wf.horus")
    flow.edit("new.horus", "= 2", "= 1")
    assert flow.run() == ["a", "split"]
    assert (flow.project.names("parts"), flow.project.names("each/a"), flow.project.attic()) == (["aa"], ["f1"], [])


def test_two_documents_that_share_one_of_their_outputs_take_turns(flow):
    one = 'task t() -> o: file = "shared" { run "echo one | tee -a $TRACE > $o" }'
    two = 'task u() -> o: file = "shared", p: file = "own" { run "echo two | tee -a $TRACE $p > $o" }'
    for text, name in [(one, "one"), (two, "two"), (one, "one"), (two, "two")]:
        assert flow.define(text, document=f"{name}.horus").run() == [name] == flow.words("shared")
    assert flow.project.attic() == []


def test_a_path_that_a_param_names_again_is_complete(flow):
    flow.define('param k: int = 1\ntask t(k) -> o: file = "k$k" { run "echo $k | tee -a $TRACE > $o" }').run()
    flow.edit("wf.horus", "= 1", "= 2")
    assert flow.run() == ["2"]
    flow.edit("wf.horus", "= 2", "= 1")
    assert flow.run() == [] and flow.words("k2") == ["2"]


@pytest.mark.slow
def test_a_second_document_is_refused_only_where_it_would_write_the_same_paths(flow):
    body = '{ run "touch $TRACE.on; until test -e $TRACE.go; do sleep 0.02; done; touch $o" }'
    flow.define(f'task t() -> o: file = "out/a" {body}')
    first = flow.project.start(sys.executable, "-m", "horus_compile", "run", "wf.horus")
    wait_until(flow.project.trace.with_suffix(".on").exists)
    flow.define('task t() -> o: file = "out/b" { run "touch $o" }', document="apart.horus").run()
    flow.define('task t() -> o: folder = "out" { run "true" }', document="around.horus")
    assert "a run of wf.horus is in progress" in flow.project.horus("run", "around.horus", fails=True).output
    flow.project.trace.with_suffix(".go").touch()
    assert first.wait() == 0


def test_what_is_of_unknown_origin_leaves_a_default_path_only(flow):
    text = 'task t() -> o: folder, p: folder = "p" { run "touch $o/new $p/new" }'
    flow.define(text, {"horus-out/t/o/old": "old", "p/mine": "mine"}).run()
    assert (flow.project.names("horus-out/t/o"), flow.project.names("p")) == (["new"], ["mine", "new"])
    assert flow.project.attic() == ["old"]


def test_inputs_and_hidden_entries_stay_in_a_maps_folder(flow):
    text = PARTS + 'input ref: file = "each/ref/genome"\ntask use(ref) -> o: file { run "cp $ref $o" }'
    flow.define(text, {"d/a": "1", "each/ref/genome": "g", "each/.git/HEAD": "h", "each/stray/f": "stray"}).run()
    assert (flow.project.names("each"), flow.project.attic()) == ([".git", "a", "ref"], ["stray"])


def test_nothing_is_cleared_through_a_link_that_a_body_made(flow):
    flow.define(
        'input raw: folder = "raw"\ntask t(raw) -> o: folder = "o" { run "rmdir $o; ln -s $raw $o" }', {"raw/a": "a"}
    )
    (flow / "o").mkdir()
    flow.run()
    flow.run(force=["t"])
    assert flow.project.names("raw") == ["a"]


def test_nothing_is_written_through_a_link_to_an_input(flow):
    flow.define('input raw: folder = "raw"\ntask t(raw) -> o: file = "o" { run "echo new > $o" }', {"raw/a": "raw"})
    (flow / "o").symlink_to("raw/a")
    flow.run()
    assert (flow.words("raw/a"), flow.words("o")) == (["raw"], ["new"])


def test_a_map_that_gains_an_output_takes_over_its_slots_and_forgets_its_former_records(flow):
    flow.define(PARTS, {"d/a": "1"}).run()
    flow.edit("wf.horus", '= "each" { run "', '= "each", more: file { run "touch $more; ')
    assert flow.run() == ["a"] and flow.project.attic() == flow.project.names(".horus/wf.horus/parked") == []


def test_a_copy_makes_again_what_links_into_the_original(flow):
    flow.define(PARTS.replace("cp $x", "ln -s $x"), {"d/a": "1"}).run()
    shutil.copytree(flow.project.folder, copy := flow / "../copy", symlinks=True)
    assert run_workflow(copy / "wf.horus") == 0
    assert os.readlink(copy / "each/a/f2") == str((copy / "d/a").resolve())


def test_what_a_condition_leaves_out_is_not_seen(flow):
    text = """
    param on: bool = true
    input parts: folder = "parts"
    task base() -> o: file = "parts/a" { run "echo base > $o" }
    task patch(base.o) -> p: file = "parts/a" { when on\n run "echo patch >> $p" }
    task extra() -> o: file = "parts/b" { when on\n run "echo extra | tee -a $TRACE > $o" }
    task aside() -> o: file = "aside" { when on\n run "touch $o" }
    task join(parts) -> o: file = "all" { run "cat $parts/* > $o" }
    task count(join.o) -> n: file = "parts/n" { run "wc -l < $o > $n" }
    """
    flow.define(text).run()
    flow.edit("wf.horus", "= true", "= false")
    flow.run()
    assert flow.words("all") == ["base"] and (flow / "aside").exists() and "left out by a condition" in flow.said
    flow.edit("wf.horus", "= false", "= true")
    assert (flow.run(), flow.words("all")) == ([], ["base", "patch", "extra"])


def test_litter_and_what_is_ignored_do_not_count(flow):
    text = PARTS.replace('{ run "echo ${x.key}', '{ ignores "*.log"\n run "echo ${x.key}')
    flow.define(text, {"d/a": "1"}).run()
    flow.project.write({"d/.DS_Store": "", "d/a~": "", "d/run.log": "", "each/a/.f.swp": ""})
    assert flow.run() == []


@pytest.mark.skipif(not shutil.which("git"), reason="git is the reference")
def test_patterns_mean_what_they_mean_to_git(tmp_path):
    paths = ["a.log", "d/a.log", "d/e/a.log", "d/e/b.txt", "e/x", "logs", "d/logs/x", "a b", "d/[x]", "keep.log"]
    for path in paths:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    for patterns in [
        ["*.log", "!keep.log"], ["/a.log"], ["d/*.log"], ["d/**/a.log"], ["**/e"], ["logs/"], ["d/**"], ["e/"],
        ["?.log"], ["[a-b].*"], ["[!a].txt"], ["a b  "], ["\\[x]"], ["d", "!d/a.log"],
    ]:  # fmt: skip
        (tmp_path / ".gitignore").write_text("\n".join(patterns))
        answer = subprocess.run(["git", "check-ignore", *paths], cwd=tmp_path, capture_output=True, text=True)
        ours = Ignores(str(tmp_path), patterns)
        assert [path for path in paths if ours.covers(f"{tmp_path}/{path}")] == answer.stdout.splitlines(), patterns
