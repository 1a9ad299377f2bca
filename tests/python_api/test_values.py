"""Functions that take and return values."""

import json
import pickle
from dataclasses import dataclass

import numpy
import pandas
import pytest

from horus_compile import ir
from horus_compile.host import results
from horus_compile.runtime.disk.failure import Failure

STEPS = """\
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
import pandas

@dataclass
class Box:
    label: str
    width: int

class Sizes(NamedTuple):
    area: int
    note: str | None

def note(*words):
    print(*words, file=open(os.environ["TRACE"], "a"))

def measure(key: str, width: float, scale, depth: int = 7, unnamed: int = 1) -> Sizes:
    note("measure", key)
    assert type(width) is float
    if width < 0:
        raise ValueError(f"a width of {width}")
    return Sizes(width * depth * scale * unnamed, "deep" if depth > 7 else None)

def describe(box: Box, area: int, text: Path) -> set:
    text.write_text(f"{box.label} {box.width} {area}")
    return {area}

def by_shelf(shelf: str, area: list[int], members: pandas.DataFrame) -> int:
    assert list(members["area"]) == area and set(members["shelf"]) == {shelf}
    return members["area"].sum()

def gather(all: list[dict], bag: list[set], boxes: list[dict]) -> dict:
    return {"texts": [row["text"].read_text() for row in all], "bags": bag, "widths": [row["width"] for row in boxes]}

def constant() -> int:
    return 3
"""
HEAD = 'workflow values\ninput boxes: table(label: str, shelf: str, width: int, depth: int?) = "boxes.csv"\n'
MEASURE = """\
task constant() -> scale: int { function "value_steps:constant" }
map measure(b in boxes by label, constant.scale) -> area: int, note: str? {
    function "value_steps:measure"
    on_item_failure drop
    reuse_process true
}
"""
REST = """\
map describe(box in measure) -> text: file, bag: pickle { function "value_steps:describe" }
map by_shelf(members in measure group shelf) -> total: int { function "value_steps:by_shelf" }
task gather(all in describe, boxes) -> out: json = "out.json" { function "value_steps:gather" }
"""
BOXES = "label,shelf,width,depth\na,top,1,\nb,top,2,10\nc,low,-1,\n"


@pytest.mark.slow
def test_values_flow_from_columns_through_groups_to_a_task(project):
    project.write({"value_steps.py": STEPS, "wf.horus": HEAD + MEASURE + REST, "boxes.csv": BOXES})
    assert "ValueError: a width of -1.0" in project.horus("run", "wf.horus").output
    assert json.loads(project.read("out.json")) == {
        "texts": ["a 1 21", "b 2 60"],
        "bags": [[21], [60]],
        "widths": [1, 2, -1],
    }
    shelves = json.loads(project.horus("results", "wf.horus", "by_shelf", "--json").output)
    assert [(row["shelf"], row["total"]) for row in shelves] == [("top", 81)]
    assert not (project / "horus-out/measure").exists() or not any((project / "horus-out/measure").rglob("a"))
    assert project.names(".horus/wf.horus/units/measure/logs") == ["c.log"]
    project.write({"boxes.csv": "label,shelf,width,depth\na,low,1,\nb,top,3,10\n"})
    assert project.horus("run", "wf.horus").ran == ["measure b"]


@pytest.mark.parametrize(
    "parameters, message",
    [
        ("widht: int", "did you mean `width`?"),
        ("width: int, out: FileArtifact", "takes `width` as a value, and `out` as an artifact"),
        ("label: str", "a column of `x` and of `y`"),
    ],
)
def test_the_compiler_checks_the_parameters(project, parameters, message):
    module = f"signature_{len(parameters)}"
    items = "x in boxes by label" + " cross y in boxes by label" * ("label" in parameters)
    project.write({f"{module}.py": f"from horus_compile import FileArtifact\ndef f({parameters}): pass"})
    project.write({"wf.horus": HEAD + f'map m({items}) -> out: file {{ function "{module}:f" }}\n', "boxes.csv": BOXES})
    project.document = "wf.horus"
    assert message in project.refusal()


@dataclass
class Row:
    n: object


FRAME = pandas.DataFrame({"site": ["a", "b"], "n": [1.5, None]})


@pytest.mark.parametrize(
    "kind, name, value, written",
    [
        ("number", "x", numpy.float32(0.5), b"0.5"),
        ("boolean", "x", numpy.True_, b"true"),
        ("string", "x", "two\r\nlines", b"two\r\nlines"),
        ("list", "x", numpy.arange(2), b"[0, 1]"),
        ("lines", "x", ["a", 1], b"a\n1\n"),
        ("table", "x.csv", FRAME.set_index("site"), b"site,n\na,1.5\nb,\n"),
        ("table", "x.csv", FRAME[:0], b"site,n\n"),
        ("table", "x.tsv", [Row(numpy.int64(1)), {"m": "a,b"}], b"n\tm\n1\t\n\ta,b\n"),
        ("table", "x.jsonl", FRAME[:1], b'{"site": "a", "n": 1.5}\n'),
        ("json", "x", [float("nan")], b"[\n  null\n]\n"),
        ("pickle", "x", {1}, pickle.dumps({1})),
    ],
)
def test_a_value_is_written_by_its_outputs_kind(tmp_path, kind, name, value, written):
    results.write(ir.Port("out", kind, name), tmp_path / name, value)
    assert (tmp_path / name).read_bytes() == written


@pytest.mark.parametrize(
    "kind, value, message",
    [
        ("number", "3", "must be a number"),
        ("number", 2.5, "not a whole number"),
        ("boolean", "no", "must be true or false"),
        ("table", {"a": 1}, "needs a list of rows"),
        ("json", object(), "only an output of type `pickle`"),
        ("file", FRAME, "make it a `table`"),
    ],
)
def test_a_value_that_does_not_fit_is_named(tmp_path, kind, value, message):
    with pytest.raises(Failure, match=message):
        results.write(ir.Port("out", kind, "x", limits=ir.Limits(whole=True)), tmp_path / "x", value)


@pytest.mark.slow
def test_in_a_burst_each_call_runs_once_and_has_its_own_log_and_failure(project):
    code = """\
import os
TRACE = open(os.environ["TRACE"], "a", buffering=1)
def square(n: int) -> int:
    print(n, file=TRACE)
    if n == 100:
        print("a hundred")
    if n == 150 and not os.path.exists("mended"):
        os._exit(3)
    return n * n // (n != 200 or os.path.exists("mended"))
"""
    body = 'function "quick:square"\nreuse_process true\non_item_failure collect_all'
    project.write({"quick.py": code, "wf.horus": f"workflow w\nmap m(n in range 300) -> area: int {{\n{body}\n}}\n"})
    first = project.horus("run", "wf.horus", "-j", "1", "--engine", "make", fails=True)
    assert first.trace == list(map(str, range(300)))
    assert "m[150]: exit status 3" in first.output and "m[200]: ZeroDivisionError" in first.output
    logs = ".horus/wf.horus/units/m/logs"
    assert (project.names(logs), project.read(f"{logs}/100.log")) == (["100.log", "200.log"], "a hundred\n")
    project.write({"mended": ""})
    assert project.horus("run", "wf.horus", "--engine", "make").ran == ["150", "200"]
    rows = json.loads(project.horus("results", "wf.horus", "m", "--json").output)
    assert [row["area"] for row in rows] == [n * n for n in range(300)]


def test_a_parameter_with_a_default_takes_an_undeclared_column_only_where_there_is_one(project):
    head = 'workflow w\ninput sheet: table = "s.csv"\ninput things: json = "t.json"\n'
    maps = (
        f'map of_{name}(x in {name}) -> out: file = "{name}-${{x.key}}" {{ function "loose:f" }}\n'
        for name in ("sheet", "things")
    )
    code = "def f(n: int, m: int = 10, absent: int = 100) -> str:\n    return str(n + m + absent)"
    project.write({"wf.horus": head + "".join(maps), "loose.py": code, "s.csv": "n,m\n1,2\n", "t.json": '[{"n": 1}]'})
    project.document = "wf.horus"
    project.run()
    assert (project.read("sheet-0"), project.read("things-0")) == ("103", "111")


def test_a_column_without_an_annotation_is_refused_with_the_cure(project):
    task = 'map m(b in boxes) -> out: file { function "bare:f" }\n'
    project.write({"bare.py": "def f(width, out): pass", "wf.horus": HEAD + task})
    assert "to take a column, annotate the parameter" in project.horus("check", "wf.horus", fails=True).output
