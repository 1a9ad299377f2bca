"""The Snakefile and the Makefile as files that people keep, read and run."""

import shutil

import pytest
from scratch_project import PLANS, ROOT, Project, edge, over, task

FIRST = task("first", "echo one > $o", outputs={"o": "one"})
SECOND = task("second", "cp $i $o", {"i": "one"}, {"o": "two"})
EACH = task("each", "cp $item $out", {"l": "l.json"}, {"out": "out/"}, over=over("l"))
ODD = "a b'\"$x%#{y};:*[z]\\é"


def test_a_dry_run_lists_what_is_stale_and_changes_nothing(on_both):
    on_both.write({"l.json": "[1]"})
    on_both.define(FIRST, SECOND, EACH, artifacts=[{"kind": "number", "id": "n", "path": "n"}])
    on_both.compile()
    for stale, fresh in [(["first", "second", "each"], []), (["second"], ["first", "each"])]:
        before = on_both.snapshot()
        result = on_both.call(on_both.engine, "-n")
        assert result.ran == [] and on_both.snapshot() == before
        assert all(name in result.output for name in stale) and not any(name in result.output for name in fresh)
        on_both.run()
        (on_both / "two").unlink()


def test_a_named_task_runs_with_what_it_needs(on_both):
    on_both.define(FIRST, SECOND, EACH)
    assert on_both.run("second").trace == ["first", "second"]


def test_make_knows_its_own_flags(project):
    project.define(FIRST)
    assert "did you mean `first`?" in project.run("frist", fails=True).output
    assert project.run("-q", fails=True).ran == []
    project.run()
    project.run("-q")
    assert project.run("-B").ran == ["first"]


def test_an_outdated_plan_stops_with_the_command_to_type(on_both):
    on_both.define(FIRST)
    on_both.compile()
    on_both.define(FIRST, SECOND)
    command = f"horus compile wf.yaml -o {PLANS[on_both.engine]}"
    result = on_both.call(on_both.engine, "-j1", fails=True)
    assert result.ran == [] and command in result.output and "Traceback" not in result.output
    on_both.horus("compile", "wf.yaml", "-o", "other.mk")
    assert command in on_both.call(on_both.engine, "-j1", fails=True).output
    shutil.rmtree(on_both / ".horus")
    result = on_both.call(on_both.engine, "-j1", fails=True)
    assert command in result.output and "Traceback" not in result.output


@pytest.mark.parametrize("generated", [False, True], ids=["foreign", "edited"])
def test_compiling_overwrites_only_what_it_generated(project, generated):
    project.define(FIRST)
    if generated:
        project.compile()
    with (project / "Makefile").open("a") as file:
        file.write("mine:\n")
    result = project.horus("compile", "wf.yaml", "-o", "Makefile", fails=True)
    assert result.status == 2 and "--force" in result.output and "mine:" in project.read("Makefile")
    project.horus("compile", "wf.yaml", "-o", "Makefile", "--force")
    assert "mine:" not in project.read("Makefile")


def test_the_engine_follows_from_the_name_or_the_flag(project):
    project.define(FIRST)
    assert "--to" in project.horus("compile", "wf.yaml", "-o", "plan", fails=True).output
    assert (
        "own documents"
        in project.horus("compile", "wf.yaml", "-o", "wf.yaml", "--to", "make", "--force", fails=True).output
    )
    project.horus("compile", "wf.yaml", "-o", "plans/plan", "--to", "make")
    assert project.call("make", "-f", "plans/plan").ran == ["first"]


@pytest.mark.parametrize("engine", PLANS)
def test_the_same_document_gives_the_same_bytes(tmp_path, engine):
    snapshots = []
    for name in ("here", "there"):
        project = Project(tmp_path, engine, name)
        project.define(FIRST, SECOND, EACH)
        project.compile()
        snapshots.append({name: data for name, (_, data) in project.snapshot().items()})
    assert snapshots[0] == snapshots[1]
    assert b"cp $item $out" in snapshots[0][PLANS[engine]]


@pytest.mark.parametrize("engine", PLANS)
def test_users_text_stays_text_in_a_plan(tmp_path, engine):
    with Project(tmp_path, engine, ODD) as project:
        project.document = f"{ODD}/{ODD}.yaml"
        ids = [ODD, "all", "rule", "include", "a-b", "a_b", "A_b", "7", "new\nline", "each__list"]
        tasks = [task(id, 'echo "$(error {x})" \\\n > $o #\\', outputs={"o": f"{ODD}{n}"}) for n, id in enumerate(ids)]
        project.write({f"{ODD}/l.json": "[1]"})
        project.define(*tasks, EACH, edges=[edge("all", "rule"), edge("7", "each")])
        project.compile()
        plan = str(project / PLANS[engine])
        project.folder = tmp_path
        result = project.call(engine, "-j2", "-f" if engine == "make" else "-s", plan)
        assert result.ran == sorted("\n".join([*ids, "each[0]"]).split("\n"))


@pytest.mark.parametrize("left", [b"", b"{", None])
def test_a_plan_runs_without_its_bytecode(project, left):
    project.define(task("t", "echo > $o", outputs={"o": "o"}))
    project.compile()
    (bytecode,) = project.folder.glob(".horus/*/plan/__pycache__/*")
    assert str(ROOT).encode() not in bytecode.read_bytes()
    bytecode.unlink() if left is None else bytecode.write_bytes(left)
    assert project.call("make").ran == ["t"]
