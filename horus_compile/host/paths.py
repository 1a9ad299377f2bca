"""Finding the paths, and the texts that could be paths, inside values."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path, PurePath
from typing import Any

from pydantic import BaseModel

from horus_compile.typed.graph.fitting import classes_within, member_types

LONGEST_PATH = 4096
NUMBERS = {int, float, bool, bytes, type(None)}


def _leaves(values: list[Any], texts: bool) -> Iterator[str | PurePath]:
    seen: set[int] = set()
    while values:
        if type(value := values.pop()) in NUMBERS:
            continue
        if isinstance(value, str | PurePath):
            text = os.fspath(value)
            if (texts or isinstance(value, Path)) and 0 < len(text) <= LONGEST_PATH and "\0" not in text:
                yield value
        elif id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, Mapping):
                values += [*value, *value.values()]
            elif isinstance(value, list | tuple | set | frozenset):
                values += value
            elif isinstance(value, BaseModel):
                values += _fields(value) if texts or may_hold_paths(type(value)) else ()
            elif hasattr(type(value), "__dataclass_fields__"):
                values += [getattr(value, name, None) for name in value.__dataclass_fields__]


def _fields(model: BaseModel) -> list[Any]:
    return [*vars(model).values(), getattr(model, "__pydantic_extra__", None)]


@cache
def may_hold_paths(model: type) -> bool:
    """Whether a model's instances are worth searching. A field may hold a subclass that has further fields."""
    return any(
        each is Any or issubclass(each, os.PathLike) or (member_types(each) and each.__subclasses__())
        for each in classes_within(model)
    )


def paths_in(value: Any) -> list[Any]:
    return list(_leaves([value], texts=False))


def path_like(values: list[Any]) -> list[str]:
    """Each text, at any depth, that could name a file."""
    return sorted({str.__str__(os.fspath(leaf)) for leaf in _leaves(values, texts=True)})


class PathFinder:
    """Finds each `Path` in the inputs and outputs of a task's calls. What they all share is searched once."""

    def __init__(self, covered: Collection[str] = ()) -> None:
        """A path that is one of the absolute paths in `covered`, or lies inside one, is passed over."""
        self.covered = covered
        self._last: dict[type, dict[int, tuple[Any, list[Any]]]] = {}
        self.repeated: set[Path] = set()  # those that two calls in a row were given

    def within(self, model: Any) -> list[Path]:
        if not isinstance(model, BaseModel) or not may_hold_paths(type(model)):
            return []
        last = self._last.get(type(model), {})
        now = {id(each): last.get(id(each)) or (each, self._uncovered(each)) for each in _fields(model)}
        self._last[type(model)] = now
        paths = [path for _, found in now.values() for path in found]
        self.repeated |= {path for _, found in last.values() for path in found}.intersection(paths)
        return paths

    def _uncovered(self, value: Any) -> list[Path]:
        return [path for path in paths_in(value) if not self.is_covered(path)]

    def is_covered(self, path: str | Path) -> bool:
        if not self.covered:
            return False
        whole = Path(os.path.abspath(path))
        return any(str(each) in self.covered for each in (whole, *whole.parents))
