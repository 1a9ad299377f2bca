"""A scan that finds a task complete leaves a proof. The next trusts it only while nothing that it rests on changes."""

import os
import random
import shutil
import sys
import time
from contextlib import suppress

import pytest

from horus_compile.runtime.disk import files, looks
from horus_compile.runtime.disk.failure import Refusal
from horus_compile.runtime.scan.proofs import Proofs
from horus_compile.runtime.scan.scan import Scan
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.plan import Plan
from horus_compile.runtime.steps.pipeline import MANY_SLOTS

DOCUMENT = """
input reads: folder = "reads"
input sheet: table(id: str, ref: file) = "s.csv"
input library: folder = "library"
map size(x in reads match "{lane}/{name}.txt") -> n: int { run "wc -c < $x > ${n.path}" }
map large(x in size where n > 1) -> o: file { run "echo $FLAVOUR > $o" }
task total(large) -> o: file = "total" { run "cat ${large.o} > $o" }
map copy(r in sheet by id) -> o: folder = "copies" { run "cat ${r.ref} extra > $o/f" }
task index(library) -> o: file = "index" { run "ls $library > $o" }
"""
FILES = {"reads/1/a.txt": "aa", "reads/1/b.txt": "b", "s.csv": "id,ref\nx,ref\n", "ref": "r", "extra": "e"}
EVERY = ["copy", "index", "large", "size", "total"]


def scan(flow, **choices):
    """The stale tasks, and those that were not predicted afresh."""
    looks.wait_a_tick()
    done = Scan(Plan(flow / ".horus/wf.horus"), Choices(**choices), proving=True)
    return sorted(done.todo), sorted(name for name, each in done.predictions.items() if each.is_proven)


def rewrite(path, text):
    """With the size and date that it had."""
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.slow
def test_each_change_voids_the_proofs_that_rest_on_it(flow, monkeypatch):
    monkeypatch.setenv("FLAVOUR", "plain")
    flow.define(DOCUMENT, FILES | {f"library/{n}/f": "x" for n in range(30)}).run()
    rows = ["large", "size", "total"]
    changes = [
        (lambda: rewrite(flow / "reads/1/b.txt", "c"), rows),
        (lambda: flow.project.write({"reads/1/c.txt": "ccc"}), rows),
        (lambda: (flow / "horus-out/size/n/1/b/n").write_text("5"), ["large", "total"]),
        (lambda: monkeypatch.setenv("FLAVOUR", "salted"), ["large", "total"]),
        (lambda: (flow / "horus-out/large/o/1/a/o").write_text("edited"), ["total"]),
        (lambda: rewrite(flow / "ref", "s"), ["copy"]),
        (lambda: rewrite(flow / "extra", "f"), ["copy"]),
        (lambda: rewrite(flow / "s.csv", "id,ref\ny,ref\n"), ["copy"]),
        (lambda: (flow / "copies/y/f").unlink(), ["copy"]),
        (lambda: (flow / "copies/stray").mkdir(), ["copy"]),
        (lambda: shutil.rmtree(flow / ".horus/wf.horus/units/copy"), ["copy"]),
        (lambda: rewrite(flow / "library/7/f", "y"), ["index"]),
        (lambda: (flow / "library/7/new").touch(), ["index"]),
    ]
    for number, (change, stale) in enumerate(changes):
        assert scan(flow)[0] == [] and scan(flow) == ([], EVERY)
        change()
        todo, proven = scan(flow)
        assert todo == stale and set(proven) >= set(EVERY) - {*stale, "size", "large"}, number
        flow.run()
    scan(flow)
    assert scan(flow, force={"copy": []})[0] == ["copy"]


VARIED = """
input nests: folder = "nests"
input names: lines = "names.txt"
input limits: json = "limits.json"
map inner(d in nests cross f in d.d) -> raw: file [temp], seen: file? = "seen/${d.key}-${f.key}" {
    run "cp $f $raw; test -s $f && touch $seen || true"
}
map linked(i in inner) -> o: file [with ".idx"], link: file {
    run "cp ${i.raw} $o; touch $o.idx; ln -s $o $link"
}
map named(n in names cross l in limits) -> o: folder { run "mkdir $o/deep; echo $n > $o/deep/f" }
task all(linked, dirs = named.o, nests) -> o: file = "all" {
    ignores "*.log"
    run "cat ${linked.link} > $o"
}
"""
MORE = {"nests/a/1": "1", "nests/a/2": "", "nests/b/1": "1", "names.txt": "x\ny\n", "limits.json": "[1]"}


def meddle(rng, path):
    """Does something to a file or folder. Returns the path of a copy of it, which is to be put back."""
    copy, hidden = path.with_name("~" + path.name + "~"), path.with_name("copy~")
    path.rename(copy)
    action = rng.choice(["remove", "other", "same", "folder", "link", "dangling", "more"])
    if action in ("same", "more", "other"):
        shutil.copytree(copy, path, symlinks=True) if copy.is_dir() else shutil.copy2(copy, path)
    if action in ("more", "other"):
        target = path / rng.choice(["new", "new.log", "new/"]) if path.is_dir() else path
        target.write_text("7\n") if action == "other" or target.exists() else target.mkdir()
    elif action == "folder":
        path.mkdir()
    elif action in ("link", "dangling"):
        path.symlink_to(copy if action == "link" else hidden)
    return copy


@pytest.mark.slow
def test_a_scan_finds_the_same_with_proofs_as_without(flow, monkeypatch):
    monkeypatch.setenv("FLAVOUR", "plain")
    flow.define(DOCUMENT + VARIED, FILES | MORE | {f"library/{n}/f": "x" for n in range(30)}).run()
    paths = [path for path in flow.project.folder.rglob("*") if not {"plan", "runs", "library"} & set(path.parts)]
    paths, rng, stale = sorted(paths), random.Random(1), 0
    for path in rng.choices(paths, k=int(os.environ.get("HORUS_HISTORIES", 60))):
        scan(flow)
        assert len(scan(flow)[1]) == 9
        copy = meddle(rng, path)
        with monkeypatch.context() as patch, suppress(Refusal):
            with_proofs = Scan(Plan(flow / ".horus/wf.horus"), Choices()).todo
            patch.setattr(Proofs, "_check", lambda *_: None)
            assert with_proofs == Scan(Plan(flow / ".horus/wf.horus"), Choices()).todo, path
            stale += bool(with_proofs)
        files.remove(str(path))
        copy.rename(path)
    assert stale > 10


@pytest.mark.parametrize("damage", [lambda text: text[:-5], lambda text: text[: len(text) // 2], lambda _: b"[1,2,3]"])
def test_a_damaged_proof_is_no_proof(flow, damage):
    flow.define('map m(n in range 2) -> o: file { run "touch $o" }').run()
    scan(flow)
    proof = flow / ".horus/wf.horus/proofs/m.jsonl"
    proof.write_bytes(damage(proof.read_bytes()))
    assert scan(flow) == ([], []) and scan(flow) == ([], ["m"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows the clock that stamps files")
def test_a_file_that_could_still_change_unseen_proves_nothing(tmp_path, monkeypatch):
    true_time = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: true_time() + 10**8)  # as when that clock has fallen behind
    with looks.Trail() as trail:
        (tmp_path / "fresh").touch()
        looks.stat(str(tmp_path / "fresh"))
    assert not trail.sound


@pytest.mark.slow
def test_a_run_of_many_bodies_leaves_proofs_and_a_look_leaves_none(flow):
    flow.define('map m(n in range 3) -> o: file { run "touch $o" }').run()
    assert flow.plan() == {} and not (flow / ".horus/wf.horus/proofs").exists()
    flow.define(f'map m(n in range {MANY_SLOTS + 1}) -> o: file {{ run ": > $o" }}').run()
    assert scan(flow) == ([], ["m"])
