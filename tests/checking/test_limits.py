"""Values at the edges of their limits."""

import pytest

from horus_compile.ir import Limits
from horus_compile.runtime.items.values import breach


@pytest.mark.parametrize(
    ("value", "limits", "problem"),
    [
        (123456789.1, Limits(step=0.1), ""),
        (123456789.15, Limits(step=0.1), "not a step"),
        (["a"], Limits(min=1), "not a number"),
        ([1, 1.0], Limits(unique=True), "twice"),
        ([1, "1", [2]], Limits(unique=True), ""),
    ],
)
def test_breach(value, limits, problem):
    found = breach(value, limits)
    assert problem in found if problem else not found
