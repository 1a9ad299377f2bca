"""What reruns, and what becomes of the files that are in the way."""

import os
import shutil

import pytest
from scratch_project import edge, task


@pytest.fixture
def pipeline(project):
    project.write({"raw": "b\na\n"})
    project.define(
        task("tidy", "sort $raw > $o", {"raw": "raw"}, {"o": "sorted"}),
        task("count", "wc -l < $i >> $o", {"i": "sorted"}, {"o": "n"}),
        task("show", "cat $i > $o", {"i": "n"}, {"o": "page"}),
    )
    project.run()
    return project


def test_content_counts_and_dates_do_not(pipeline):
    before = (pipeline / "raw").stat()
    for name in ("raw", "sorted", "wf.yaml"):
        os.utime(pipeline / name)
    assert pipeline.run().ran == []
    pipeline.write({"raw": "c\na\n"})
    os.utime(pipeline / "raw", ns=(before.st_atime_ns, before.st_mtime_ns))
    result = pipeline.run()
    assert result.trace == ["tidy", "count"] and "running tidy (input `raw` changed)" in result.output
    assert pipeline.read("n") == "2\n"


def test_a_deleted_output_reruns_only_its_task(pipeline):
    (pipeline / "sorted").unlink()
    assert pipeline.run().ran == ["tidy"]


def test_a_hand_edit_is_kept_until_it_is_in_the_way(pipeline):
    pipeline.write({"n": "mine\n"})
    assert pipeline.run().ran == ["show"] and pipeline.read("page") == "mine\n"
    pipeline.write({"raw": "z\n"})
    assert "attic" in pipeline.run().output
    assert pipeline.read("page") == "1\n" and pipeline.attic() == ["mine\n"]


def test_a_copied_project_is_complete(pipeline):
    shutil.copytree(pipeline.folder, pipeline.folder.with_name("copy"), copy_function=shutil.copy)
    original = str(pipeline.folder).encode()
    shutil.rmtree(pipeline.folder)
    pipeline.folder = pipeline.folder.with_name("copy")
    assert pipeline.call("make").ran == []
    assert [name for name, (_, data) in pipeline.snapshot().items() if original in data and ".pyc" not in name] == []


@pytest.mark.slow
def test_one_engine_does_not_redo_the_others_work(pipeline):
    pipeline.engine = "snakemake"
    assert pipeline.run().ran == []
    (pipeline / "page").unlink()
    assert pipeline.run().ran == ["show"]
    assert pipeline.call("make").ran == []


def test_a_renamed_task_cleans_up_after_its_former_self(pipeline):
    pipeline.write({"wf.yaml": pipeline.read("wf.yaml").replace("id: count", "id: tally")})
    assert pipeline.run().ran == ["tally"] and pipeline.read("n") == "2\n"


def splitter(project, body):
    project.define(task("split", body, {"words": "words"}, {"parts": "parts/"}))


def test_a_folder_that_the_task_made_starts_afresh(project):
    project.write({"words": "a b"})
    splitter(project, "mkdir $parts; for w in $(cat $words); do mkdir $parts/$w; echo $w > $parts/$w/f; done")
    project.run()
    project.write({"words": "c", "parts/a/note": "mine"})
    project.run()
    assert project.names("parts") == ["c"] and project.attic() == ["mine"]


@pytest.mark.parametrize("linked", [False, True])
def test_a_folder_that_was_there_stays_the_users(project, linked):
    if linked:
        (project / "disk").mkdir()
        (project / "parts").symlink_to("disk")
    project.write({"words": "a", "parts/old": "old", "parts/log": "mine\n"})
    splitter(project, "echo > $parts/$(cat $words); echo ran >> $parts/log")
    project.run()
    project.write({"words": "b", "parts/new": "new"})
    project.run()
    assert project.names("parts") == ["b", "log", "new", "old"]
    assert project.attic() == ["mine\nran\n"]


def test_an_output_supplied_after_a_failure_is_the_users(project):
    project.write({"words": ""})
    splitter(project, "true")
    project.run(fails=True)
    project.write({"parts/a": "mine"})
    project.run()
    assert project.read("parts/a") == "mine"


def test_clearing_a_link_leaves_its_target(project):
    project.write({"words": "a", "data/precious": "p"})
    splitter(project, "ln -s $(dirname $words)/data $parts")
    project.run()
    project.write({"words": "b"})
    assert project.run().ran == ["split"]
    assert project.names("data") == ["precious"] and project.attic() == []


def test_a_failure_voids_the_success_before_it(project):
    project.define(task("t", "echo a > $o; grep -q good $mode && echo b >> $o", {"mode": "mode"}, {"o": "o"}))
    for mode in ("good", "bad", "good"):
        project.write({"mode": mode})
        assert project.run(fails=mode == "bad").ran == ["t"]
    assert project.read("o") == "a\nb\n"


@pytest.mark.parametrize("restore", ["echo one > $i", "cp -p copy $i"])
def test_an_input_that_changed_and_changed_back_is_not_trusted(project, restore):
    project.write({"i": "one\n", "once": ""})
    body = f"cp -p $i copy; if rm ${{i.path.parent}}/once; then echo two > $i; cp $i $o; {restore}; else cp $i $o; fi"
    project.define(task("t", body, {"i": "i"}, {"o": "o"}))
    assert "changed while t ran" in project.run().output
    assert project.run().ran == ["t"] and project.read("o") == "one\n"
    assert project.run().ran == []


def test_linking_an_input_does_not_change_it(project):
    project.write({"i": "x"})
    project.define(task("t", "ln $i $o", {"i": "i"}, {"o": "o"}))
    project.run()
    assert project.run().ran == []


def test_other_tasks_outputs_inside_a_folder_are_theirs(project):
    project.write({"seed": "1"})
    project.define(
        task("setup", "mkdir -p $home; cp $seed $home/seed", {"seed": "seed"}, {"home": "results/"}),
        *(task(name, "ls $home/seed > $o", {"home": "results/"}, {"o": f"results/{name}/o"}) for name in "ab"),
        task("fixed", "echo kept > $o", outputs={"o": "results/fixed"}),
    )
    assert project.run().trace[0] == "setup"
    assert project.run().ran == []
    project.write({"seed": "2"})
    assert project.run().ran == ["a", "b", "setup"]
    assert project.read("results/fixed") == "kept\n" and project.attic() == []


def test_an_input_inside_an_output_waits_for_it(project):
    project.write({"seed": "1"})
    project.define(
        task("read", "cp $i $o", {"i": "made/f"}, {"o": "o"}),
        task("make", "mkdir $made; cp $seed $made/f", {"seed": "seed"}, {"made": "made/"}),
    )
    project.run()
    project.write({"seed": "2"})
    assert project.run().trace == ["make", "read"] and project.read("o") == "2"


@pytest.fixture
def chain(project):
    project.write({"a": "a\n", "b": "b\n", "c": "c\n"})
    project.define(
        task("start", "cat $i >> $log", {"i": "a"}, {"log": "log"}),
        task("peek", "cat $log $i > $o", {"log": "x", "i": "c"}, {"o": "peeked"}),
        task("prepare", "cp $i $o", {"i": "b"}, {"o": "prepared"}),
        task("extend", "cat $i >> $log", {"log": "log", "i": "prepared"}, {"log": "log"}),
        task("read", "cp $log $o", {"log": "log"}, {"o": "final"}),
        edges=[edge("start.log", "peek.log"), edge("start.log", "extend.log")],
    )
    project.run()
    assert project.run().ran == []
    return project


@pytest.mark.parametrize(
    ("changed", "final", "peeked"), [("a", "X\nb\n", "X\nc\n"), ("b", "a\nX\n", "a\nc\n"), ("c", "a\nb\n", "a\nX\n")]
)
def test_a_chain_restarts_from_its_first_writer(chain, changed, final, peeked):
    chain.write({changed: "X\n"})
    assert {"start", "peek", "extend"} <= set(chain.run().ran)
    assert (chain.read("final"), chain.read("peeked"), chain.attic()) == (final, peeked, [])
    assert chain.run().ran == []


def test_a_chain_recovers_from_a_failure_in_its_middle(chain):
    good = chain.read("wf.yaml")
    chain.write({"wf.yaml": good.replace("id: extend", "id: extend\n  timeout: 0.0001")})
    (chain / "log").unlink()
    chain.run(fails=True)
    chain.write({"wf.yaml": good})
    chain.run()
    assert chain.read("log") == "a\nb\n"


def test_a_task_that_edits_the_users_file_in_place(project):
    project.write({"list": "b\na\n"})
    project.define(task("sort", "sort -o $list $list", {"list": "list"}, {"list": "list"}))
    assert project.run().ran == ["sort"]
    assert project.run().ran == []
    project.write({"list": "d\nc\n"})
    assert project.run().ran == ["sort"] and project.read("list") == "c\nd\n"


def test_the_file_of_an_input_with_its_own_value_counts_if_the_body_reads_it(project):
    project.write({"s": "1"})
    project.define(task("t", "cp ${s.path} $o", {"s": {"kind": "string", "value": "x"}}, {"o": "o"}))
    project.run()
    project.write({"s": "2"})
    project.run()
    assert project.read("o") == "2"


@pytest.mark.skipif(os.geteuid() == 0 and not shutil.which("setpriv"), reason="root ignores permissions")
def test_read_only_folders_that_a_body_made_are_cleared(project):
    body = "mkdir $o $o/sub && touch $o/sub/f && chmod -R a-w $o && chmod 0 $o/sub/f"
    project.define(task("t", body, {}, {"o": "o/"}, skip_if_complete=False))
    project.compile()
    as_user = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    for _ in range(2):
        assert project.call(*as_user, "make").ran == ["t"]


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="it takes two users")
def test_what_a_container_left_as_another_user_goes_to_the_attic(project):
    project.define(task("t", "mkdir $o $o/sub && echo 1 > $o/sub/f", {}, {"o": "o/"}, skip_if_complete=False))
    project.run()
    os.chown(project / "o/sub", 4242, 4242)
    project.call("setpriv", "--bounding-set", "-dac_override,-fowner", "make")
    assert project.attic() == ["1\n"]


@pytest.mark.parametrize("present", ["", "mine\n"])
def test_an_output_that_is_the_users_link_to_a_file_starts_afresh(project, present):
    project.write({"disk/result": present} if present else {"disk/other": ""})
    (project / "o").symlink_to("disk/result")
    project.define(task("t", "cat $i >> $o", {"i": "i"}, {"o": "o"}))
    for text in ("1\n", "2\n", "3\n"):
        project.write({"i": text})
        project.run()
    assert (project / "o").is_symlink() and project.read("disk/result") == "3\n"
    assert project.attic() == ["mine\n1\n"] * bool(present) and project.run().ran == []
