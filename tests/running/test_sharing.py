"""Paths that several tasks have a hand in: a map's folder, chains, and files inside other outputs."""

import os
import shutil
import signal

import pytest
from scratch_project import edge, over, task, wait_until

SETUP = task("setup", "mkdir $out $out/notes; cp $seed $out/notes/seed", {"seed": "seed"}, {"out": "out/"})
FINISH = task(
    "finish",
    'for f in $out/[a-c]/n; do cat $stamp >> "$f"; done; rm $out/[a-c]/junk\n'
    "mkdir $out/all; cat $out/[a-c]/n >> $out/all/n",
    {"stamp": "stamp"},
    {"out": "out/"},
)


def fill(command="", **inputs):
    body = f"cat $item >> $out/n; touch $out/junk; {command}"
    return task("fill", body, {"items": "items/", **inputs}, {"out": "out/"}, over=over("items", key="name"))


@pytest.fixture
def filled(project):
    project.write({"items/a": "A", "items/b": "B", "seed": "1", "stamp": "!"})
    return project


@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.slow
def test_a_map_fills_the_folder_that_a_task_made(filled, fed):
    link = edge("setup.out", "fill.made") if fed else edge("setup", "fill")
    filled.define(SETUP, fill(made="out/") if fed else fill(), edges=[link])
    assert filled.run().ran == ["fill[a]", "fill[b]", "setup"]
    assert filled.run().ran == []
    filled.write({"items/c": "C"})
    (filled / "items/a").unlink()
    assert filled.run().ran == ["fill[c]"]
    assert filled.names("out") == ["b", "c", "notes"]
    filled.write({"seed": "2"})
    assert filled.run().ran == ["fill[b]", "fill[c]", "setup"]
    (filled / "out/notes/seed").unlink()
    assert "setup" in filled.run().ran
    assert (filled.read("out/notes/seed"), filled.read("out/b/n"), filled.attic()) == ("2", "B", [])


@pytest.mark.parametrize("first", [[], [SETUP]])
@pytest.mark.slow
def test_a_task_changes_a_maps_folder_in_place(filled, first):
    filled.define(*first, fill(), FINISH, edges=[edge("fill", "finish"), *(edge("setup", "fill") for _ in first)])
    filled.run()
    for change, result in [({}, "A!B!"), ({"stamp": "?"}, "A?B?"), ({"items/b": "b"}, "A?b?")]:
        filled.write(change)
        filled.run()
        assert filled.read("out/all/n") == result
        assert filled.run().ran == []
    (filled / "items/a").unlink()
    filled.run()
    assert (filled.read("out/all/n"), filled.attic()) == ("b?", [])
    shutil.rmtree(filled / "out/b")
    filled.run()
    assert filled.read("out/b/n") == "b?"


def test_a_map_in_a_chain_is_left_alone_when_only_passed_through(on_both):
    on_both.write({"items/a": "A", "stamp": "!"})
    tick = task("tick", "true")
    on_both.define(tick, fill(), FINISH, edges=[edge("tick", "fill"), edge("fill", "finish")])
    on_both.run()
    assert on_both.run().ran == ["tick"]
    assert on_both.read("out/all/n") == "A!"


def test_a_kill_in_a_chain_with_a_map(filled):
    slow = task("finish", f"echo + >> $out/a/n; test -e {filled / 'go'!s} || sleep 60", {}, {"out": "out/"})
    filled.define(fill(), slow, edges=[edge("fill", "finish")])
    engine = filled.start()
    wait_until(lambda: "finish" in filled.traced() and "+" in filled.read("out/a/n"))
    os.killpg(engine.pid, signal.SIGKILL)
    engine.wait()
    filled.write({"go": ""})
    filled.run()
    assert filled.read("out/a/n") == "A+\n"


def test_a_maps_inputs_may_lie_in_its_output(project):
    project.write({"out/config/c": "c"})
    split = task("split", "mkdir $parts; echo 1 > $parts/a", {}, {"parts": "out/parts/"})
    inputs = {"parts": "x/", "config": "out/config/c"}
    each = task("each", "cat $config $item > $out/n", inputs, {"out": "out/"}, over=over("parts", key="name"))
    project.define(split, each, edges=[edge("split.parts", "each.parts")])
    project.run()
    assert project.run().ran == []
    assert (project.read("out/a/n"), project.attic()) == ("c1\n", [])
    project.write({"out/parts/parts": ""})
    assert "would take the place of out/parts" in project.run(fails=True).output


def test_what_a_removed_task_did_in_place_goes_with_it(project):
    write, append = task("write", "echo 1 > $f", {}, {"f": "f"}), task("append", "echo 2 >> $f", {}, {"f": "f"})
    project.define(write, append, edges=[edge("write", "append")])
    project.run()
    project.define(write)
    project.run()
    assert project.read("f") == "1\n"


@pytest.mark.parametrize("early", [False, True])
def test_a_change_in_place_is_never_made_twice_by_a_retry(project, early):
    flaky = f"test -e {project / 'tried'!s} || {{ touch {project / 'tried'!s}; exit 1; }}"
    body = f"{flaky}; echo 2 >> $f" if early else f"echo 2 >> $f; {flaky}"
    tasks = task("write", "echo 1 > $f", {}, {"f": "f"}), task("append", body, {}, {"f": "f"}, retries=2)
    project.define(*tasks, edges=[edge("write", "append")])
    assert early != ("not tried again" in project.run(fails=not early).output)
    project.run()
    assert project.read("f") == "1\n2\n"


def test_a_link_to_nothing_is_no_output(project):
    project.write({"raw": "1"})
    project.define(task("link", "ln -s $raw $out", {"raw": "raw"}, {"out": "out"}))
    project.run()
    project.folder = project.folder.rename(project.folder.with_name("moved"))
    assert project.run().ran == ["link"]
    assert project.read("out") == "1"


def test_links_in_slots_are_made_again_when_their_targets_move(project):
    project.write({"d/a": "1"})
    project.define(task("link", "ln -s $item $o/v; ln -s /nowhere $o/w", {"d": "d/"}, {"o": "o/"}, over=over("d")))
    project.run()
    assert project.run().ran == []
    project.folder = project.folder.rename(project.folder.with_name("moved"))
    assert project.run().ran == ["link[0]"]
    assert (project.read("o/0/v"), project.attic()) == ("1", [])


@pytest.mark.parametrize("reads", [{}, {"old": "tree/conf"}])
def test_a_task_patches_a_file_that_another_wrote_in_its_folder(project, reads):
    project.write({"seed": "1", "patch": "+"})
    unpack = task("unpack", "mkdir $tree && cat $seed >> $tree/conf", {"seed": "seed"}, {"tree": "tree/"})
    patch = task("patch", "cat $patch >> $conf", {"patch": "patch", **reads}, {"conf": "tree/conf"})
    project.define(patch, unpack)
    for change, result in [({}, "1+"), ({"seed": "2"}, "2+"), ({"patch": "-"}, "2-")]:
        project.write(change)
        assert project.run().trace == ["unpack", "patch"]
        assert (project.read("tree/conf"), project.attic()) == (result, [])
        assert project.run().ran == []


def test_making_folders_for_other_tasks_is_no_chain(project):
    project.write({"seed": "1"})
    setup = task("setup", "mkdir -p $out/sub", {}, {"out": "out/"})
    project.define(setup, task("use", "mkdir -p $sub; cp $seed $sub", {"seed": "seed"}, {"sub": "out/sub/"}))
    project.run()
    project.write({"seed": "2"})
    assert project.run().ran == ["use"]


def test_a_path_that_is_declared_again_starts_clean(project):
    for first, second in ["ab", "cd", "ab", "ba", ("b/inner", "a")]:
        project.define(task("one", "echo 1 >> $f", {}, {"f": first}), task("two", "echo 2 >> $f", {}, {"f": second}))
        project.run()
        assert (project.read(first), project.read(second)) == ("1\n", "2\n")
    assert project.attic() == []


def test_a_map_becomes_a_task_and_back(project):
    project.write({"d/a": "1"})
    as_map = task("t", "touch $o/v", {"d": "d/"}, {"o": "o/"}, over=over("d"))
    for one, names in [
        (as_map, ["0"]),
        (task("t", "mkdir -p $o; touch $o/w", {}, {"o": "o/"}), ["w"]),
        (as_map, ["0"]),
    ]:
        project.define(one)
        project.run()
        assert (project.names("o"), project.attic()) == (names, [])


def test_the_way_to_a_maps_output_is_no_item(project):
    project.write({"d/a": "1"})
    project.define(task("t", "echo ${item.name} > $o/v", {"d": "d/"}, {"o": "d/results/slots/"}, over=over("d")))
    project.run()
    assert project.run().ran == []
    assert project.read("d/results/slots/0/v") == "d:a\n"


def test_item_files_do_not_keep_a_folder_from_starting_afresh(project):
    make = task("make", "mkdir $d && echo [1] > $d/l.json", {}, {"d": "d/"}, skip_if_complete=False)
    project.define(make, task("each", "cp $item $o", {"l": "d/l.json"}, {"o": "o/"}, over=over("l")))
    project.run()
    assert project.run().ran == ["make"]
    assert project.read("d/l.items/0.json") == "1"


def test_clean_takes_away_what_a_maps_follower_wrote(filled):
    filled.define(fill(), FINISH, edges=[edge("fill", "finish")])
    filled.run()
    filled.horus("clean", "wf.yaml")
    assert not (filled / "out").exists() and filled.attic() == []
