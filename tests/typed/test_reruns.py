"""Typed workflows in plans: what runs again, and what does not."""

import shutil

import pytest

from .sample_entries import MAP, TOTAL


@pytest.mark.smoke
def test_one_changed_item_costs_one_item(typed_on_both, shape):
    typed = typed_on_both
    typed.tasks(MAP % "", TOTAL, **shape)
    typed.inputs(each={"items": {"b": 1, "a": 2, "c": 3}})
    assert typed.run().trace == ["b", "a", "c", "total"]
    typed.inputs(each={"items": {"b": 1, "a": 5, "c": 3}})
    assert (typed.run().trace, typed.result) == (["a", "total"], {"n": -9})
    assert not list(typed.folder.glob("__pycache__"))


def test_a_finished_folder_is_up_to_date_even_when_moved_or_reshaped(typed):
    typed.tasks(MAP % ", max_concurrency: 2", TOTAL)
    typed.inputs(each={"items": [1, 2]})
    typed.run()
    typed.folder = shutil.copytree(typed.folder, typed.folder.with_name("elsewhere"), copy_function=shutil.copy)
    assert "nothing to do" in typed.again().output
    (typed / "horus-out/result.json").unlink()
    assert (typed.again().trace, typed.result) == ([], {"n": -3})
    typed.tasks(MAP % ", error_mode: collect_all", TOTAL, runner={"one_process": True})
    assert (typed.run().trace, typed.result) == ([], {"n": -3})
    assert "nothing to do" in typed.again().output


@pytest.mark.slow
def test_a_task_whose_input_came_out_equal_does_not_rerun(typed, shape):
    typed.code("""
        class Parts(BaseModel):
            n: int
            rest: int

        class Split(Task[Number, Parts]):
            def run(self, input, ctx):
                note("split")
                return Parts(n=input.n // 10, rest=input.n % 10)
    """)
    routed = "task: tasks.Double, name: routed, depends_on: {n: [tasks.Split, n]}"
    merged = "task: tasks.Negate, depends_on: tasks.Split"
    typed.tasks("task: tasks.Split", routed, merged, result="routed", **shape)
    for n, ran in (41, ["merged", "routed", "split"]), (42, ["split"]), (52, ["merged", "routed", "split"]):
        typed.inputs(Split={"n": n}, Negate={"key": "merged"})
        assert (typed.run().ran, typed.result) == (ran, {"n": n // 10 * 2})


@pytest.mark.slow
def test_named_files_count_but_what_the_calls_write_does_not(typed, shape):
    typed.code("""
        class Copying(BaseModel):
            key: str
            paths: dict[str, list[str]]
            journal: str

        class Copy(Task[Copying, Number]):
            def run(self, input, ctx):
                note(input.key)
                source, target = map(Path, input.paths["both"])
                with open(input.journal, "a") as journal:
                    journal.write(input.key)
                return Number(n=target.write_text(source.read_text() if source.exists() else ""))
    """)
    typed.tasks("task: tasks.Copy, map: {over: items, key_as: key, value_as: paths}", **shape)
    items = {key: {"both": [f"{key}.in", f"{key}.out"]} for key in "abc"}
    typed.inputs(Copy={"items": items, "journal": "journal.txt"})
    typed.write({"a.in": "1", "b.in": "22"})
    assert typed.run().trace == ["a", "b", "c"]
    typed.write({"c.in": "333"})
    (typed / "a.out").unlink()
    assert typed.again().trace == ["a", "c"]
    typed.write({"b.in": "55"})
    assert typed.again().trace == ["b"]
    assert "nothing to do" in typed.again().output


@pytest.mark.slow
def test_a_nested_workflow_is_one_record_that_covers_its_configuration(typed):
    inner = "workflow: {name: inner, tasks: [{task: tasks.Negate}, {task: tasks.Negate, name: back}]}"
    typed.write({"inner.yaml": inner, "values.yaml": "back: {key: x}"})
    typed.tasks(MAP.replace("task: tasks.Negate", "workflow: inner.yaml, workflow_input: values.yaml") % "")
    typed.inputs(each={"items": {"a": 1}})
    assert typed.run().trace == ["a", "x"]
    typed.inputs(each={"items": {"a": 1, "b": 2}})
    assert typed.run().trace == ["b", "x"]
    typed.write({"values.yaml": "back: {key: y}"})
    assert "values.yaml has changed" in typed.again(fails=True).output
    assert (typed.run().trace, typed.result) == (["a", "y", "b", "y"], {"a": {"n": 1}, "b": {"n": 2}})


@pytest.mark.slow
def test_a_map_over_an_upstream_collection_reruns_only_new_items(typed, shape):
    typed.code("""
        class Spot(BaseModel):
            n: int
            m: int

        class Spots(RootModel[dict[int, Spot]]):
            pass

        class Lay(Task[Number, Spots]):
            def run(self, input, ctx):
                return Spots({n: Spot(n=n, m=10) for n in range(input.n)})

        class Placed(Spot):
            index: int

        class Add(Task[Placed, Number]):
            def run(self, input, ctx):
                note(repr(input.index))
                return Number(n=input.n + input.m)
    """)
    typed.tasks("task: tasks.Lay", "task: tasks.Add, map: {over: tasks.Lay, key_as: index, value_as: [n, m]}", **shape)
    for n, ran in (2, ["0", "1"]), (3, ["2"]), (1, []):
        typed.inputs(Lay={"n": n})
        assert (typed.run().trace, typed.result) == (ran, {str(each): {"n": each + 10} for each in range(n)})
    assert "nothing to do" in typed.again().output


def test_after_a_move_only_a_task_whose_output_names_the_old_folder_reruns(typed):
    typed.code("""
        class Left(Number):
            path: Path

        class Leave(Task[Number, Left]):
            def run(self, input, ctx):
                note("leave")
                return Left(n=input.n, path=ctx.scratch_dir)
    """)
    typed.tasks("task: tasks.Double", "task: tasks.Leave")
    typed.inputs(Double={"n": 1})
    typed.run()
    assert typed.again().trace == []
    typed.folder = typed.folder.rename(typed.folder.with_name("moved"))
    assert typed.again().trace == ["leave"]
    assert typed.result["path"].startswith(str(typed.folder))


def test_a_file_named_from_the_home_folder_counts(typed):
    typed.env["HOME"] = str(typed / "home")
    typed.tasks("task: tasks.Negate")
    typed.inputs(Negate={"key": "~/notes.txt", "n": 1})
    for text in "12":
        typed.write({"home/notes.txt": text})
        assert typed.run().trace == ["~/notes.txt"]
