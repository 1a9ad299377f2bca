"""Digests of values, pickles, and the source files behind a class."""

import os
import pickle
import subprocess
import sys
from collections import OrderedDict
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, PrivateAttr

from horus_compile import MappedOutput, ObjectModel
from horus_compile.host.code import source_files
from horus_compile.host.digests import digest
from horus_compile.host.importer import importing_from
from horus_compile.typed.pickling import dumps


class Box(BaseModel):
    held: Any = None
    _private: int = PrivateAttr(0)

    @cached_property
    def costly(self):
        return 1


class Crate(Box):
    pass


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.dates() | st.uuids()
VALUES = st.recursive(
    SCALARS | st.sets(st.text()) | st.frozensets(st.integers()),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner) | st.builds(Box, held=inner),
    max_leaves=10,
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(VALUES)
def test_a_digest_survives_reloading(value):
    assert digest(pickle.loads(dumps(value))) == digest(value)


def test_values_that_a_task_could_tell_apart_differ():
    hidden = Box()
    hidden._private = 1
    values = [1, 1.0, True, "1", b"1", [1], (1,), {1}, frozenset([1]), [[1]], [(1,)], 0.0, -0.0, Path("1")]
    values += [{"a": 1, "b": 2}, {"b": 2, "a": 1}, OrderedDict(a=1, b=2), date(2020, 1, 1), date(2020, 1, 2)]
    values += [Box(), Crate(), Box(held=None), hidden, ObjectModel[int](value=1), ObjectModel[Any](value=1)]
    assert len(set(map(digest, values))) == len(values)


def test_identity_and_cached_properties_do_not_count():
    shared, box = [1], Box()
    before = digest(box)
    assert (box.costly, digest(box)) == (1, before)
    assert digest([shared, shared]) == digest([[1], [1]])


def test_reading_a_data_frame_does_not_count_and_writing_does():
    frame = pandas.DataFrame({"x": [2, 1], "name": ["a", "b"]})
    frame["y"] = 0
    before = digest(frame)
    frame.loc[1], frame.to_numpy(), frame.sort_values("x")
    assert digest(frame) == digest(pickle.loads(dumps(frame))) == before
    others = [frame.rename(columns={"y": "z"}), frame.set_axis([5, 6]), frame.astype({"y": float})]
    frame.loc[1, "y"] = 1
    assert len({before, digest(frame), *map(digest, others)}) == 5


def test_cycles_sharing_and_depth_all_end():
    loop, wide, deep = [], [1], []
    loop.append(loop)
    for _ in range(60):
        wide = [wide, wide]
    for _ in range(300):
        deep = [deep]
    assert len({digest(loop), digest(wide), digest(deep)}) == 3


def test_the_order_of_a_set_does_not_count_between_processes():
    program = (
        "from horus_compile.host.digests import digest; print(digest({'k': {*'abcdefgh', ('x', frozenset('yz'))}}))"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(outputs) == 1


def test_generic_models_pickle():
    value = MappedOutput[ObjectModel[list[int]]]({"a": ObjectModel[list[int]](value=[1])})
    loaded = pickle.loads(dumps(value))
    assert (loaded, type(loaded)) == (value, type(value))


def test_source_files_follow_every_import_without_running_any(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    sources = {
        "survey_kit/__init__.py": "raise SystemExit",
        "survey_kit/steps.py": "import json, pydantic\nfrom . import near\ndef late():\n    import survey_late",
        "survey_kit/near.py": "from .deep.inner import thing",
        "survey_kit/deep/inner.py": "from ..steps import late",
        "survey_kit/unused.py": "",
        "survey_late.py": "import survey_missing",
    }
    for name, text in sources.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    with importing_from(tmp_path):
        found = {os.path.relpath(path, tmp_path) for path in source_files(["survey_kit.steps"], str(tmp_path))}
    assert found == sources.keys() - {"survey_kit/unused.py"} | {"survey_missing.py"}
