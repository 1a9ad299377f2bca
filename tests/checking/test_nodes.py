"""IR nodes behave as frozen dataclasses do."""

import dataclasses
import pickle

import pytest

from horus_compile import ir
from horus_compile.diagnostics import Source, Span


def test_a_place_takes_no_part_in_equality():
    here, there = (ir.Text("echo", span=Span(Source("wf", ""), line)) for line in (1, 2))
    assert here == there and hash(here) == hash(there) and repr(here) == "Text(written='echo', parts=())"
    assert ir.Command(here) != ir.Code(here) and dataclasses.replace(here, written="ls") != here
    assert pickle.loads(pickle.dumps(here)) == here


def test_a_node_is_frozen_and_takes_exactly_its_fields():
    with pytest.raises(dataclasses.FrozenInstanceError):
        ir.Text("echo").written = "ls"
    for values, named in [((), {}), (("echo",), {"other": 1}), (("echo", (), 3), {})]:
        with pytest.raises(TypeError, match="Text takes written"):
            ir.Text(*values, **named)
