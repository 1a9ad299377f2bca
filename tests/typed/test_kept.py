"""Typed results that are set aside and restored, shared between documents, or accepted."""

import json

import pytest

from .sample_entries import MAP, TOTAL

pytestmark = pytest.mark.slow


def horus(typed, command, *arguments):
    return typed.horus(command, typed.document, "--input", "input.yaml", *arguments)


def actions(typed):
    units = json.loads(horus(typed, "plan", "--json").output.splitlines()[-1])["units"]
    return {unit["id"]: unit["action"] for unit in units}


def test_items_that_left_and_results_that_were_replaced_come_back(typed, shape):
    typed.code("""
        class Padded(Number):
            padding: str

        class Pad(Task[Keyed, Padded]):
            def run(self, input, ctx):
                note(input.key)
                return Padded(n=input.n, padding="-" * 5000)
    """)
    entries = MAP.replace("Negate", "Pad") % "", TOTAL

    def run(**items):
        typed.inputs(each={"items": items})
        ran = typed.run().ran
        assert typed.result == {"n": sum(items.values())}
        return ran

    typed.tasks(*entries, **shape)
    assert (run(a=1, b=2), run(a=1)) == (["a", "b", "total"], ["total"])
    typed.inputs(each={"items": {"a": 1, "b": 2}})
    assert actions(typed)["each[b]"] == "restore"
    assert (run(a=1, b=2), run(a=5, b=2), run(a=1, b=2)) == (["total"], ["a", "total"], ["a", "total"])
    typed.tasks(*entries, runner=shape.get("runner", {}) | {"keep": True})
    assert (run(a=5, b=2), run(a=1, b=2)) == (["a", "total"], [])
    (stored,) = (path for path in typed.folder.glob(".horus/kept/*/*") if path.suffix == ".0")
    stored.write_bytes(stored.read_bytes().replace(b"--", b"++"))
    assert run(a=5, b=2) == ["a"]
    horus(typed, "clean", "--kept")
    assert run(a=1, b=2) == ["a", "total"]


def test_documents_of_one_folder_share_their_results_but_not_a_file_that_the_other_wrote(typed):
    typed.code("""
        class Written(BaseModel):
            path: Path

        class Write(Task[Number, Written]):
            def run(self, input, ctx):
                note("write")
                Path("n.txt").write_text(str(input.n * (2 if "doubled" in ctx.services else 1)))
                return Written(path=Path("n.txt"))

        class Read(Task[Written, Number]):
            def run(self, input, ctx):
                return Number(n=int(input.path.read_text()))
    """)
    entries = "task: tasks.Write", "task: tasks.Read"
    typed.tasks(*entries)
    typed.inputs(Write={"n": 3})
    typed.run()
    (typed / "wf.yaml").rename(typed / "new.yaml")
    typed.document = "new.yaml"
    assert set(actions(typed).values()) == {"skip"} and typed.run().ran == []
    typed.document = "other.yaml"
    typed.tasks(*entries, context={"services": {"doubled": True}})
    assert (typed.run().ran, typed.result) == (["write"], {"n": 6})
    typed.document = "new.yaml"
    assert (typed.run().ran, typed.result, typed.attic()) == (["write"], {"n": 3}, [])


def test_an_accepted_edit_reruns_nothing_and_its_new_import_counts(typed):
    typed.tasks(MAP % "", TOTAL)
    typed.inputs(each={"items": {"a": 1}})
    typed.run()
    typed.write({"extra.py": ""})
    typed.code("import extra")
    assert "module `tasks.py` changed" in horus(typed, "plan").output
    horus(typed, "accept")
    assert typed.run().ran == []
    typed.write({"extra.py": "# edited"})
    assert typed.run().ran == ["a", "total"]


def test_a_limit_picks_from_the_first_map_and_later_maps_follow(typed):
    typed.code("""
        class Twice(Task[Numbers, RootModel[dict[str, int]]]):
            def run(self, input, ctx):
                return RootModel[dict[str, int]]({key + end: 1 for key in input.numbers for end in "12"})
    """)
    twice = "task: tasks.Twice, depends_on: {numbers: [each, root]}"
    typed.tasks(MAP % "", twice, "task: tasks.Negate, name: later, map: {over: tasks.Twice, key_as: key, value_as: n}")
    typed.inputs(each={"items": {"a": 1, "b": 2}})
    assert horus(typed, "run", "--limit", "1").ran == ["a", "a1", "a2"]
    assert json.loads(
        typed.horus("results", "wf.yaml", "each", "--input", "input.yaml", "--json", fails=True).output.partition("]")[
            0
        ]
        + "]"
    ) == [{"key": "a", "n": -1}]
