"""Which types may travel along an edge that expects another."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import pytest
from pydantic import Field, JsonValue

from horus_compile import (
    MappedOutput,
    ObjectModel,
)
from horus_compile.typed.graph.fitting import fits

from .sample_tasks import Even, Number


@pytest.mark.parametrize(
    ("produced", "expected", "fitting"),
    [
        (Even, Number, True),
        (Number, Even, False),
        (int, float, False),
        (dict[str, list[int]], JsonValue, True),
        (Any, Even, True),
        (list[Even], Sequence[Number], True),
        (dict[str, Even], Mapping[str, Number], True),
        (dict[int, Even], dict[str, Number], False),
        (list, list[int], True),
        (int | None, int, False),
        (int, str | int | None, True),
        (int | str, str | int | None, True),
        (Literal["a"], str, True),
        (Literal["a"], Literal["a", "b"], True),
        (str, Literal["a"], False),
        (tuple[int, int], tuple[int, ...], True),
        (tuple[int, ...], tuple[int, int], False),
        (tuple[int, str], Sequence[int], False),
        (Annotated[int, Field(gt=0)], int, True),
        (MappedOutput[Even], MappedOutput[Number], True),
        (MappedOutput[Number], MappedOutput[Even], False),
        (ObjectModel[bool], ObjectModel[int], True),
        (ObjectModel[str], ObjectModel[int], False),
    ],
)
def test_fitting(produced, expected, fitting):
    assert fits(produced, expected) is fitting
