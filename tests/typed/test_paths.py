"""The files, folders, globs and variables that count for a typed task, and the values that may be stored."""

import datetime
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy
import pandas
import pytest
from pydantic import BaseModel

from horus_compile import survives_pickling
from horus_compile.host.paths import PathFinder
from horus_compile.typed.pickling import is_storable

CHAIN = """
class Sources(BaseModel):
    folder: Path
    pattern: str
    results: Path
    offset: Path = Path("offset.txt")

class Written(BaseModel):
    path: Path

class Add(Task[Sources, Written]):
    def run(self, input, ctx):
        note("add")
        paths = [input.offset, *input.folder.glob("*.txt"), *Path().glob(input.pattern)]
        total = sum(int(path.read_text()) for path in paths) * int(os.environ.get("FACTOR", 1))
        (input.results / "total").write_text(str(total))
        return Written(path=input.results / "total")

class Read(Task[Written, Number]):
    def run(self, input, ctx):
        note("read")
        return Number(n=int(input.path.read_text()))
"""


@pytest.mark.slow
def test_every_path_counts_and_a_written_one_is_an_output(typed, shape):
    typed.code(CHAIN)
    typed.tasks("task: tasks.Add, ignores: ['*.log']", "task: tasks.Read", **shape)
    typed.inputs(Add={"folder": "data", "pattern": "more-*.txt", "results": "results"})
    typed.write({"data/a.txt": "1", "offset.txt": "10", "results/mine": ""})
    assert (typed.run().ran, typed.result) == (["add", "read"], {"n": 11})
    typed.write({"data/.DS_Store": "", "data/visits.log": "", "results/another": ""})
    assert "nothing to do" in typed.again().output
    for edit, total in ({"data/b.txt": "2"}, 13), ({"offset.txt": "20"}, 23), ({"more-1.txt": "100"}, 123):
        typed.write(edit)
        assert (typed.again().ran, typed.result) == (["add", "read"], {"n": total})
    (typed / "results/total").unlink()
    assert typed.again().ran == ["add"]
    typed.write({"results/total": "5"})
    assert (typed.again().ran, typed.result) == (["read"], {"n": 5})
    typed.env["FACTOR"] = "2"
    assert "variable `FACTOR` changed" in typed.again().output and typed.result == {"n": 246}


@pytest.mark.slow
def test_a_file_that_changes_unseen_reruns_the_call_until_it_is_ignored(typed):
    typed.code("""
        class Shell(Task[Keyed, Number]):
            def run(self, input, ctx):
                note("shell")
                return Number(n=os.system(f"echo more >> {input.key}"))
    """)
    typed.tasks("task: tasks.Shell")
    typed.inputs(Shell={"key": "ledger", "n": 0})
    typed.write({"ledger": ""})
    assert re.search("file `ledger` changed while Shell ran.*`ignores`", typed.run().output)
    typed.tasks("task: tasks.Shell", runner={"ignores": "ledger"})
    assert (typed.run().ran, typed.again().ran) == (["shell"], [])


@pytest.mark.slow
@pytest.mark.parametrize("one_process", [False, True])
def test_a_large_folder_that_is_changed_and_changed_back_during_a_map_is_noticed(typed, one_process):
    typed.code("""
        class Looks(Keyed):
            folder: Path

        class Look(Task[Looks, Number]):
            def run(self, input, ctx):
                editing = input.key == "2" and os.path.exists("editing")
                os.system(f"echo 9 1<> {input.folder}/0" if editing else ":")  # as someone else would
                seen = int((input.folder / "0").read_text())
                os.system(f"echo 1 1<> {input.folder}/0; rm editing" if editing else ":")
                return Number(n=seen)
    """)
    spec = "over: items, key_as: key, value_as: n, max_concurrency: 2"
    typed.tasks(f"task: tasks.Look, map: {{{spec}}}", runner={"one_process": one_process})
    typed.inputs(Look={"items": [0, 0, 0], "folder": "data"})
    typed.write({"editing": "", **{f"data/{number}": "1\n" for number in range(60)}})
    assert "file `data` changed while" in typed.run().output and typed.result["2"] == {"n": 9}
    typed.again()
    assert list(typed.result.values()) == [{"n": 1}] * 3 and "nothing to do" in typed.again().output


@pytest.mark.slow
def test_forked_items_draw_their_own_numbers_and_a_seed_repeats_them(typed):
    typed.code("""
        import numpy.random
        numpy.random.seed(1)

        class Draw(Task[Keyed, Number]):
            def run(self, input, ctx):
                return Number(n=int(numpy.random.randint(10**15)))
    """)
    entry = "task: tasks.Draw, map: {over: items, key_as: key, value_as: n, max_concurrency: %d}"
    typed.inputs(Draw={"items": [1, 2, 3]})
    draws = []
    for at_once in (2, 3):
        typed.tasks(entry % at_once, runner={"one_process": True})
        typed.horus("run", typed.document, "--input", "input.yaml", "--force-all")
        draws.append([each["n"] for each in typed.result.values()])
    assert draws[0] == draws[1] and len(set(draws[0])) == 3


def test_a_path_is_found_in_a_subclass_of_a_fields_type():
    class Step(BaseModel):
        n: int

    class Reading(Step):
        path: Path

    class Recipe(BaseModel):
        step: Step

    assert PathFinder().within(Recipe(step=Reading(n=1, path=Path("a")))) == [Path("a")]


class Forgetful:
    def __getstate__(self):
        return {}


@survives_pickling
class Vouched(Forgetful):
    pass


@dataclass(frozen=True, slots=True)
class Point:
    x: object


def test_only_a_faithful_pickle_is_stored():
    frame = pandas.DataFrame({"when": pandas.to_datetime(["2020-01-01"], utc=True), "what": ["a"]})
    for value in (Point(1), Vouched(), frame, numpy.eye(2), Counter("ab"), datetime.date.max, re.compile("a")):
        assert is_storable(value, faithful=True), value
    for value in (Forgetful(), Point([Forgetful()]), frame.assign(what=[Forgetful()])):
        assert is_storable(value) and not is_storable(value, faithful=True), value
